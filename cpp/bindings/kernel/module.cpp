// The entry point of a kernel module. One module is built per instruction set.
#include "bindings/kernel/kernel.hpp"

PYBIND11_MODULE(BHNQS_MODULE, module) {
  bhnqs::bind_operators(module);
  bhnqs::bind_wavefunctions(module);
  bhnqs::bind_sampling(module);
  bhnqs::bind_estimators(module);
  bhnqs::bind_algebra(module);
  bhnqs::bind_projection(module);
  bhnqs::bind_paths(module);
}
