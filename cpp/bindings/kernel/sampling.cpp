// Bindings of the Markov chains and of the search for duplicate samples.
#include <string>

#include "bindings/kernel/kernel.hpp"
#include "sampling/markov_chains.hpp"
#include "sampling/unique_samples.hpp"

namespace bhnqs {
namespace {

MoveRule parse_move_rule(const std::string& name) {
  if (name == "thinned") return MoveRule::kThinned;
  if (name == "metropolis") return MoveRule::kMetropolis;
  check_argument(name == "site", "rule must be 'thinned', 'metropolis' or 'site', got '", name,
                 "'");
  return MoveRule::kSite;
}

// Returns the samples [chain][sample][site], and the MoveStatistics of all chains as one array: the
// concatenation of `proposal_counts`, `acceptance_sums` and `accepted_count`. Only the hop graph of
// `hamiltonian` is used, as the blur graph.
template <class Scalar>
py::tuple run_chains(Wavefunction<Scalar>& psi, const HopGraph& proposal_graph,
                     const Operator& hamiltonian, OutputArray<Occupation> configurations,
                     OutputArray<std::uint64_t> random_states, const std::string& rule,
                     int samples_per_chain, double proposals_per_sample,
                     double distant_hops_per_sample, double blur_probability, double exponent,
                     const InputArray<int>& rates, double collective_moves_per_sample,
                     const InputArray<int>& permutations, int thread_count) {
  const FockSpace& space = psi.space;
  check_graph("proposal_graph", proposal_graph, space);
  check_operator("hamiltonian", hamiltonian, space);
  const std::int64_t chain_count = check_configurations(space, configurations);
  const int class_count = (space.max_occupation + 1) * (space.max_occupation + 1);
  check_size("random_states", random_states, chain_count * RandomGenerator::kStateWordCount);
  check_size("rates", rates, class_count);
  const auto permutation_count =
      static_cast<int>(check_columns("permutations", permutations, space.site_count));
  const SamplingSettings settings{
      .rule = parse_move_rule(rule),
      .proposal_plan = psi.get_hop_plan(proposal_graph),
      .blur_graph = hamiltonian.hop_graph,
      .samples_per_chain = samples_per_chain,
      .proposals_per_sample = proposals_per_sample,
      .distant_hops_per_sample = distant_hops_per_sample,
      .blur_probability = blur_probability,
      .exponent = exponent,
      .rates = rates.data(),
      .collective_moves_per_sample = collective_moves_per_sample,
      .permutations = {.images = permutations.data(), .permutation_count = permutation_count}};
  OutputArray<Occupation> samples(
      {chain_count, std::int64_t{samples_per_chain}, std::int64_t{space.site_count}});
  Occupation* configuration_data = configurations.mutable_data();
  std::uint64_t* random_state_data = random_states.mutable_data();
  Occupation* sample_data = samples.mutable_data();
  const auto thread_statistics = run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    return draw_samples(psi, settings, chain_count, configuration_data, random_state_data,
                        sample_data, executor);
  });
  OutputArray<std::int64_t> totals((2 * class_count) + 1);
  std::int64_t* output = totals.mutable_data();
  std::fill_n(output, totals.size(), 0);
  for (const MoveStatistics& statistics : thread_statistics) {
    for (int k = 0; k < class_count; ++k) {
      output[k] += statistics.proposal_counts[k];
      output[class_count + k] += statistics.acceptance_sums[k];
    }
    output[2 * class_count] += statistics.accepted_count;
  }
  return py::make_tuple(samples, totals);
}

template <class Scalar>
void bind_draw_samples(py::module_& module) {
  module.def("draw_samples", &run_chains<Scalar>, "psi"_a, "proposal_graph"_a, "hamiltonian"_a,
             "configurations"_a.noconvert(), "random_states"_a.noconvert(), "rule"_a,
             "samples_per_chain"_a, "proposals_per_sample"_a, "distant_hops_per_sample"_a,
             "blur_probability"_a, "exponent"_a, "rates"_a, "collective_moves_per_sample"_a,
             "permutations"_a, "thread_count"_a);
}

// Returns the first and the inverse indices of `find_unique_samples`. `translations` may be empty.
py::tuple find_unique_rows(const InputArray<Occupation>& samples, int filling,
                           const InputArray<int>& translations, int thread_count) {
  check_argument(samples.ndim() == 2, "samples must have 2 dimensions, got ", samples.ndim());
  const std::int64_t sample_count = samples.shape(0);
  const std::int64_t site_count = samples.shape(1);
  const bool has_translations = translations.size() > 0;
  if (has_translations) check_size("translations", translations, site_count * site_count);
  const ConfigurationHasher hasher{
      .site_count = static_cast<int>(site_count),
      .filling = filling,
      .translations = has_translations ? translations.data() : nullptr};
  OutputArray<std::int64_t> inverse_indices(sample_count);
  std::int64_t* output = inverse_indices.mutable_data();
  const Occupation* n = samples.data();
  const auto first_indices = run_without_gil(thread_count, [&](ParallelExecutor& executor) {
    return find_unique_samples(hasher, n, sample_count, output, executor);
  });
  return py::make_tuple(OutputArray<std::int64_t>(std::ssize(first_indices), first_indices.data()),
                        inverse_indices);
}

}  // namespace

void bind_sampling(py::module_& module) {
  module.attr("RATE_SCALE") = kRateScale;
  module.attr("PROBABILITY_SCALE") = MoveStatistics::kProbabilityScale;
  bind_draw_samples<float>(module);
  bind_draw_samples<std::complex<float>>(module);
  module.def("find_unique_samples", &find_unique_rows, "samples"_a, "filling"_a, "translations"_a,
             "thread_count"_a);
}

}  // namespace bhnqs
