// Reports the kernel modules that this CPU can run, and the CPUs of OpenMP's place list.
// Compiled for the baseline instruction set.
#include <omp.h>
#include <pybind11/pybind11.h>

#include <vector>

namespace py = pybind11;

PYBIND11_MODULE(BHNQS_MODULE, module) {
  module.def("list_supported_kernels", [] {
    py::list slowest_first;
    slowest_first.append("baseline");
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      slowest_first.append("avx2");
    }
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
      slowest_first.append("avx512");
    }
#endif
    return slowest_first;
  });

  // The set is empty unless OpenMP binds its threads.
  module.def("get_place_cpus", [] {
    py::set cpus;
    for (int place = 0; place < omp_get_num_places(); ++place) {
      std::vector<int> cpu_ids(omp_get_place_num_procs(place));
      omp_get_place_proc_ids(place, cpu_ids.data());
      for (const int cpu_id : cpu_ids) cpus.add(cpu_id);
    }
    return cpus;
  });
}
