// Bindings of the estimators: local values, log-derivatives and correlations of given samples.
#include "bindings/kernel/kernel.hpp"
#include "estimators/correlations.hpp"
#include "estimators/local_value.hpp"

namespace bhnqs {
namespace {

// Returns LocalValue::off_diagonal [configuration], and an array [4][configuration] with the rows
// `diagonal`, `mean_ratio_power`, `max_off_diagonal_term` and log |ψ|. The last row is 0 if
// `exponent` is 2. Sets jacobian[configuration][k] = ∂ log ψ / ∂θ_k for each column k.
template <class Scalar>
py::tuple compute_local_values(Wavefunction<Scalar>& psi, const Operator& op,
                               const InputArray<Occupation>& configurations,
                               OutputArray<Scalar> jacobian, double exponent, int thread_count) {
  check_operator("operator", op, psi.space);
  const std::int64_t row_count = check_configurations(psi.space, configurations);
  check_argument(jacobian.ndim() == 2 && jacobian.shape(0) == row_count &&
                     jacobian.shape(1) <= psi.parameter_count,
                 "jacobian must have ", row_count, " rows and at most ", psi.parameter_count,
                 " columns");
  const std::int64_t column_count = jacobian.shape(1);
  const HopPlan& plan = psi.get_hop_plan(op.hop_graph);
  OutputArray<DoublePrecision<Scalar>> off_diagonal(row_count);
  OutputArray<double> real_values({std::int64_t{4}, row_count});
  auto off_diagonal_view = off_diagonal.template mutable_unchecked<1>();
  auto real_view = real_values.mutable_unchecked<2>();
  Scalar* jacobian_data = jacobian.mutable_data();
  const Occupation* n = configurations.data();
  run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    std::vector walkers(thread_count, GraphWalker<Scalar>(psi, plan));
    std::vector<Column<double>> scratch(thread_count);
    executor.for_each(row_count, 8, [&](std::int64_t row, int thread) {
      [[maybe_unused]] const DenormalFlushGuard flush_guard;
      GraphWalker<Scalar>& walker = walkers[thread];
      walker.set_occupations(n + (row * psi.space.site_count));
      real_view(3, row) = exponent == 2 ? 0 : std::real(walker.compute_log_amplitude());
      if (column_count > 0) {
        std::copy_n(walker.compute_log_derivatives().data(), column_count,
                    jacobian_data + (row * column_count));
      }
      const auto value = compute_local_value(op, walker, exponent, scratch[thread]);
      off_diagonal_view(row) = value.off_diagonal;
      real_view(0, row) = value.diagonal;
      real_view(1, row) = value.mean_ratio_power;
      real_view(2, row) = value.max_off_diagonal_term;
    });
  });
  return py::make_tuple(off_diagonal, real_values);
}

// Adds sample k with weight weights[k] to sums[bins[k]], which has the layout of CorrelationSums.
// source_quantiles[k] in [0, 1) selects the source site for the one-body sums; a negative value
// excludes the sample from them.
template <class Scalar>
void accumulate_correlations(const Wavefunction<Scalar>& psi, const InputArray<Occupation>& samples,
                             const InputArray<double>& weights, const InputArray<int>& bins,
                             const InputArray<double>& source_quantiles,
                             const InputArray<int>& site_orbit, const InputArray<int>& pair_orbit,
                             std::int64_t pair_orbit_count, int filling, OutputArray<double> sums,
                             int thread_count) {
  const FockSpace& space = psi.space;
  const std::int64_t sample_count = check_configurations(space, samples);
  check_size("weights", weights, sample_count);
  check_size("bins", bins, sample_count);
  check_size("source_quantiles", source_quantiles, sample_count);
  const SymmetryOrbits orbits{.site_count = space.site_count,
                              .level_count = space.max_occupation + 1,
                              .filling = filling,
                              .site_orbit = site_orbit.data(),
                              .pair_orbit = pair_orbit.data()};
  const std::int64_t bin_count = sums.shape(0);
  const std::int64_t row_size = sums.shape(1);
  double* output = sums.mutable_data();
  run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    std::vector walkers(thread_count, Walker<Scalar>(psi));
    executor.for_each(bin_count, 1, [&](std::int64_t bin, int thread) {
      [[maybe_unused]] const DenormalFlushGuard flush_guard;
      const CorrelationSums bin_sums(output + (bin * row_size), row_size, pair_orbit_count,
                                     orbits.level_count);
      IndexList defects;
      for (std::int64_t k = 0; k < sample_count; ++k) {
        if (bins.data()[k] != bin) continue;
        const Occupation* n = samples.data() + (k * space.site_count);
        const double weight = weights.data()[k];
        add_diagonal_correlations(orbits, n, weight, defects, bin_sums);
        const double quantile = source_quantiles.data()[k];
        if (quantile < 0) continue;
        if (executor.is_cancelled()) return;
        walkers[thread].set_occupations(n);
        add_one_body_correlations(walkers[thread], orbits, quantile, weight, bin_sums);
      }
    });
  });
}

// Exposes the incremental updates to tests. Applies the allowed `hops` [hop][from, to] in order.
// Returns the log ratio of each hop, and the final ratios for all bonds of `graph`, in the order of
// HopGraph::input_indices.
template <class Scalar>
py::tuple apply_hops(Wavefunction<Scalar>& psi, const HopGraph& graph,
                     const InputArray<Occupation>& initial_configuration,
                     const InputArray<int>& hops) {
  check_graph("graph", graph, psi.space);
  check_configurations(psi.space, initial_configuration);
  check_size("initial_configuration", initial_configuration, psi.space.site_count);
  [[maybe_unused]] const DenormalFlushGuard flush_guard;
  GraphWalker<Scalar> walker(psi, psi.get_hop_plan(graph));
  walker.set_occupations(initial_configuration.data());
  OutputArray<Scalar> log_ratios(hops.shape(0));
  for (py::ssize_t k = 0; k < hops.shape(0); ++k) {
    walker.compute_bond_ratios();  // so that the next call updates the ratios incrementally
    const PlannedHop planned = walker.plan_hop({.from = hops.at(k, 0), .to = hops.at(k, 1)});
    log_ratios.mutable_at(k) = walker.compute_log_ratio(planned);
    walker.apply_hop(planned);
  }
  OutputArray<Scalar> ratios(graph.get_bond_count());
  const Column<Scalar>& bond_ratios = walker.compute_bond_ratios();
  for (int bond = 0; bond < graph.get_bond_count(); ++bond) {
    ratios.mutable_at(graph.input_indices[bond]) = bond_ratios[bond];
  }
  return py::make_tuple(log_ratios, ratios);
}

template <class Scalar>
void bind_estimator_overloads(py::module_& module) {
  module.def("compute_local_values", &compute_local_values<Scalar>, "psi"_a, "operator"_a,
             "configurations"_a, "jacobian"_a.noconvert(), "exponent"_a, "thread_count"_a);
  module.def("accumulate_correlations", &accumulate_correlations<Scalar>, "psi"_a, "samples"_a,
             "weights"_a, "bins"_a, "source_quantiles"_a, "site_orbit"_a, "pair_orbit"_a,
             "pair_orbit_count"_a, "filling"_a, "sums"_a.noconvert(), "thread_count"_a);
  module.def("apply_hops", &apply_hops<Scalar>, "psi"_a, "graph"_a, "initial_configuration"_a,
             "hops"_a);
}

}  // namespace

void bind_estimators(py::module_& module) {
  bind_estimator_overloads<float>(module);
  bind_estimator_overloads<std::complex<float>>(module);
}

}  // namespace bhnqs
