// Bindings of Wavefunction, which is constructed from the tables of a Python `Layout`.
#include <memory>

#include "bindings/kernel/kernel.hpp"
#include "wavefunction/walker.hpp"

namespace bhnqs {
namespace {

Layout read_layout(const py::object& source) {
  py::object factor = source.attr("on_site");
  const auto read_integer = [&](const char* name) { return factor.attr(name).cast<int>(); };
  const auto read_integers = [&](const char* name) {
    return convert_to_vector<int>(factor.attr(name));
  };
  const auto read_reals = [&](const char* name) {
    return convert_to_vector<double>(factor.attr(name));
  };
  Layout layout{};
  layout.site_count = static_cast<int>(py::len(factor.attr("index")));
  layout.max_occupation = static_cast<int>(py::len(factor.attr("constant"))) - 1;
  layout.parameter_count = source.attr("parameter_count").cast<int>();
  layout.on_site = {.constant = read_reals("constant"),
                    .features = read_reals("features"),
                    .index = read_integers("index")};
  if (factor = source.attr("jastrow"); !factor.is_none()) {
    layout.jastrow = {.centre = read_integers("centre"), .index = read_integers("index")};
  }
  if (factor = source.attr("many_body"); !factor.is_none()) {
    const auto bonds = factor.attr("bonds").cast<InputArray<int>>();
    layout.many_body = {.centre = read_integers("centre"),
                        .bonds = read_bonds("many_body.bonds", bonds, layout.site_count),
                        .index = read_integer("index")};
  }
  if (factor = source.attr("hidden"); !factor.is_none()) {
    layout.hidden = {.width = read_integer("width"),
                     .degree = read_integer("degree"),
                     .spins = factor.attr("spins").cast<bool>(),
                     .features = read_reals("features"),
                     .level_offset = read_integers("level_offset"),
                     .group = read_integers("group"),
                     .site = read_integers("site"),
                     .row = read_integers("row"),
                     .row_start = read_integers("row_start"),
                     .weight_index = read_integers("weight_index"),
                     .bias_class = read_integers("bias_class"),
                     .bias_index = read_integers("bias_index"),
                     .quadratic_index = read_integers("quadratic_index"),
                     .output_index = read_integers("output_index")};
    check_argument(layout.hidden->width % kLaneCount == 0, "hidden.width must be a multiple of ",
                   kLaneCount, ", got ", layout.hidden->width);
  }
  if (factor = source.attr("second"); !factor.is_none()) {
    layout.second = {.weight_index = read_integers("weight_index"),
                     .bias_index = read_integers("bias_index"),
                     .output_index = read_integers("output_index")};
  }
  if (factor = source.attr("backflow"); !factor.is_none()) {
    layout.backflow = {.centre = read_integers("centre"),
                       .bare_index = read_integers("bare_index"),
                       .weight_index = read_integers("weight_index"),
                       .potential = {.pair_class = read_integers("pair_class"),
                                     .kernels = read_reals("kernels"),
                                     .index = read_integers("kernel_index")}};
  }
  return layout;
}

template <class Scalar>
void set_parameters(Wavefunction<Scalar>& psi,
                    const InputArray<DoublePrecision<Scalar>>& parameters) {
  check_size("parameters", parameters, psi.parameter_count);
  psi.set_parameters(convert_to_vector<DoublePrecision<Scalar>>(parameters));
}

template <class Scalar>
OutputArray<DoublePrecision<Scalar>> compute_log_amplitudes(
    const Wavefunction<Scalar>& psi, const InputArray<Occupation>& configurations,
    int thread_count) {
  const std::int64_t configuration_count = check_configurations(psi.space, configurations);
  OutputArray<DoublePrecision<Scalar>> log_amplitudes(configuration_count);
  DoublePrecision<Scalar>* output = log_amplitudes.mutable_data();
  const Occupation* n = configurations.data();
  run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    std::vector walkers(thread_count, Walker<Scalar>(psi));
    executor.for_each(configuration_count, 16, [&](std::int64_t k, int thread) {
      walkers[thread].set_occupations(n + (k * psi.space.site_count));
      output[k] = walkers[thread].compute_log_amplitude();
    });
  });
  return log_amplitudes;
}

template <class Scalar>
void bind_wavefunction(py::module_& module, const char* name) {
  py::class_<Wavefunction<Scalar>>(module, name, py::module_local())
      .def(py::init([](const py::object& layout) {
    return std::make_unique<Wavefunction<Scalar>>(read_layout(layout));
  }),
           "layout"_a)
      .def("set_parameters", &set_parameters<Scalar>, "parameters"_a)
      .def("compute_log_amplitudes", &compute_log_amplitudes<Scalar>, "configurations"_a,
           "thread_count"_a);
}

}  // namespace

void bind_wavefunctions(py::module_& module) {
  // Samplers and estimators accept only single precision. Double precision is for log amplitudes.
  bind_wavefunction<float>(module, "Wavefunction_float32");
  bind_wavefunction<std::complex<float>>(module, "Wavefunction_complex64");
  bind_wavefunction<double>(module, "Wavefunction_float64");
  bind_wavefunction<std::complex<double>>(module, "Wavefunction_complex128");
}

}  // namespace bhnqs
