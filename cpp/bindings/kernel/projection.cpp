// Bindings of Green's function Monte Carlo. Each population is independent and runs on one thread.
#include "bindings/kernel/kernel.hpp"
#include "projection/sums.hpp"

namespace bhnqs {
namespace {

// Advances each population by `step_count` steps. The first axis of every OutputArray is the
// population; see Population for the other axes. After each step, adds to `scalar_sums` (see
// `get_scalar_row_size`), unless that array is empty.
void advance_populations(Wavefunction<float>& psi, const Operator& hamiltonian,
                         OutputArray<Occupation> occupations, OutputArray<double> path_scalars,
                         OutputArray<double> weights, OutputArray<double> log_growth,
                         OutputArray<std::uint64_t> random_states, OutputArray<double> scalar_sums,
                         int step_count, int substep_count, double time_step,
                         double reference_energy, const InputArray<double>& density_modes,
                         int thread_count) {
  const FockSpace& space = psi.space;
  check_sign_free_hamiltonian(hamiltonian, space);
  check_argument(weights.ndim() == 2, "weights must have 2 dimensions, got ", weights.ndim());
  const std::int64_t population_count = weights.shape(0);
  if (population_count == 0) return;
  const ProjectionSettings settings{.walker_count = static_cast<int>(weights.shape(1)),
                                    .substep_count = substep_count,
                                    .time_step = time_step,
                                    .reference_energy = reference_energy,
                                    .mode_count = static_cast<int>(check_columns(
                                        "density_modes", density_modes, space.site_count)),
                                    .density_modes = density_modes.data()};
  const int path_scalar_count = settings.get_path_scalar_count();
  const std::int64_t ancestor_count = weights.size() * kLagCount;
  check_size("occupations", occupations, weights.size() * space.site_count);
  check_size("path_scalars", path_scalars, ancestor_count * path_scalar_count);
  check_size("log_growth", log_growth, population_count * kGrowthHistoryLength);
  check_size("random_states", random_states, population_count * RandomGenerator::kStateWordCount);
  const bool has_scalar_sums = scalar_sums.size() > 0;
  if (has_scalar_sums) {
    check_size("scalar_sums", scalar_sums,
               population_count * get_scalar_row_size(path_scalar_count));
  }
  const HopPlan& plan = psi.get_hop_plan(hamiltonian.hop_graph);
  run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    executor.for_each(population_count, 1, [&](std::int64_t index, int /*thread*/) {
      [[maybe_unused]] const DenormalFlushGuard flush_guard;
      Propagator propagator(psi, plan, hamiltonian);
      RandomGenerator random(get_row(random_states, index));
      Population population(settings, space.site_count, get_row(occupations, index),
                            get_row(path_scalars, index), get_row(weights, index),
                            get_row(log_growth, index));
      for (int step = 0; step < step_count && !executor.is_cancelled(); ++step) {
        const StepStatistics statistics = population.advance_step(propagator, random, executor);
        if (has_scalar_sums) {
          add_scalar_sums(population, statistics, path_scalar_count, get_row(scalar_sums, index));
        }
      }
    });
  });
}

}  // namespace

void bind_projection(py::module_& module) {
  module.def("advance_populations", &advance_populations, "psi"_a, "hamiltonian"_a,
             "occupations"_a.noconvert(), "path_scalars"_a.noconvert(), "weights"_a.noconvert(),
             "log_growth"_a.noconvert(), "random_states"_a.noconvert(), "scalar_sums"_a.noconvert(),
             "step_count"_a, "substep_count"_a, "time_step"_a, "reference_energy"_a,
             "density_modes"_a, "thread_count"_a);
}

}  // namespace bhnqs
