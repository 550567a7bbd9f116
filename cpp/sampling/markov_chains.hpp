// Draws configurations from |ψ|^exponent with independent Markov chains.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "sampling/collective_moves.hpp"
#include "sampling/thinned_chain.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"
#include "wavefunction/walker.hpp"

namespace bhnqs {

enum class MoveRule : std::uint8_t {
  kThinned,     // hops along bonds, see ThinnedChain
  kMetropolis,  // hops along uniformly drawn bonds
  kSite,        // a uniformly drawn new occupation of one site, which changes N
};

struct SamplingSettings {
  MoveRule rule;
  const HopPlan& proposal_plan;  // hops are proposed along the bonds of its graph
  // With `blur_probability`, one hop along a uniformly drawn bond of `blur_graph` is applied to a
  // sample, but not to its chain. The importance weight of a blurred sample is computed from
  // LocalValue::mean_ratio_power, so `blur_graph` must be the Hamiltonian's hop graph.
  const HopGraph& blur_graph;
  int samples_per_chain;
  double proposals_per_sample;
  double distant_hops_per_sample;  // mean number of hops proposed between arbitrary sites
  double blur_probability;
  double exponent;                     // the chains sample |ψ|^exponent
  const int* rates;                    // the proposal rates of ThinnedChain
  double collective_moves_per_sample;  // mean number of proposals of CollectiveMoves
  SitePermutations permutations;
};

namespace moves {

template <class Scalar>
bool draw_acceptance(Scalar log_ratio, double exponent, RandomGenerator& random) {
  return random.draw_uniform() < std::exp(exponent * std::real(log_ratio));
}

// Applies the hop with the Metropolis probability, and returns whether it was accepted.
template <class Scalar>
bool try_hop(Walker<Scalar>& walker, const PlannedHop& planned, double exponent,
             RandomGenerator& random) {
  if (!walker.is_allowed(planned.hop)) return false;
  if (!draw_acceptance(walker.compute_log_ratio(planned), exponent, random)) return false;
  walker.apply_hop(planned);
  return true;
}

// Proposes a new occupation for one site. The ratio is accumulated one boson at a time, and the
// intermediate changes are reverted if the proposal is rejected.
template <class Scalar>
bool try_occupation_change(Walker<Scalar>& walker, double exponent, RandomGenerator& random) {
  const FockSpace& space = walker.get_space();
  // With max_occupation = 1 and an acceptance of 1, the parity of N would be periodic. Skipping
  // some proposals makes the chain aperiodic.
  if (space.max_occupation == 1 && random.draw_uniform() < 0.1) return false;
  const int site = random.draw_index(space.site_count);
  const int old_occupation = walker.get_occupations()[site];
  const int new_occupation =
      (old_occupation + 1 + random.draw_index(space.max_occupation)) % (space.max_occupation + 1);
  const Hop hop =
      new_occupation > old_occupation ? Hop{Hop::kNoSite, site} : Hop{site, Hop::kNoSite};
  const int step_count = std::abs(new_occupation - old_occupation);
  const PlannedHop planned = walker.plan_hop(hop);
  Scalar log_ratio = walker.compute_log_ratio(planned);
  for (int step = 1; step < step_count; ++step) {
    walker.apply_hop(planned);
    log_ratio += walker.compute_log_ratio(planned);
  }
  if (draw_acceptance(log_ratio, exponent, random)) {
    walker.apply_hop(planned);
    return true;
  }
  for (int step = 1; step < step_count; ++step) {
    walker.apply_hop(walker.plan_hop({.from = hop.to, .to = hop.from}));
  }
  return false;
}

// Rounds `mean` up or down at random, so that the expected result is `mean`.
inline std::int64_t round_randomly(double mean, RandomGenerator& random) {
  return static_cast<std::int64_t>(mean + random.draw_uniform());
}

}  // namespace moves

// Advances one chain from the configuration of `walker`, and fills `samples` [sample][site].
template <class Scalar>
void run_chain(Walker<Scalar>& walker, const SamplingSettings& settings, RandomGenerator& random,
               MoveStatistics& statistics, Occupation* samples, ParallelExecutor& executor) {
  constexpr double kProposalsPerPoll = 1e4;
  const FockSpace& space = walker.get_space();
  const HopPlan& plan = settings.proposal_plan;
  const int bond_count = plan.get_graph().get_bond_count();
  std::optional<ThinnedChain<Scalar>> thinned_chain;
  if (settings.rule == MoveRule::kThinned) {
    thinned_chain.emplace(walker, plan, settings.rates, settings.exponent);
  }
  CollectiveMoves<Scalar> collective(walker, settings.permutations, settings.exponent);

  const auto advance_chain = [&](double proposal_count) {
    if (thinned_chain) return thinned_chain->advance_chain(proposal_count, random, statistics);
    for (auto remaining = moves::round_randomly(proposal_count, random); remaining > 0;
         --remaining) {
      ++statistics.proposal_counts[0];
      if (settings.rule == MoveRule::kSite) {
        statistics.accepted_count +=
            moves::try_occupation_change(walker, settings.exponent, random);
      } else if (bond_count > 0) {
        const PlannedHop planned = plan.get_hop(random.draw_index(bond_count));
        statistics.accepted_count += moves::try_hop(walker, planned, settings.exponent, random);
      }
    }
  };

  double proposals_since_poll = 0;
  for (int sample = 0; sample < settings.samples_per_chain; ++sample, samples += space.site_count) {
    for (double remaining = settings.proposals_per_sample; remaining > 0;) {
      const double chunk = std::min(remaining, kProposalsPerPoll);
      advance_chain(chunk);
      remaining -= chunk;
      proposals_since_poll += chunk;
      if (proposals_since_poll >= kProposalsPerPoll) {
        if (executor.is_cancelled()) return;
        proposals_since_poll = 0;
      }
    }
    for (auto remaining = moves::round_randomly(settings.distant_hops_per_sample, random);
         remaining > 0; --remaining) {
      const Hop hop{random.draw_index(space.site_count), random.draw_index(space.site_count)};
      if (hop.from == hop.to || !walker.is_allowed(hop)) continue;
      const bool is_accepted =
          moves::try_hop(walker, walker.plan_hop(hop), settings.exponent, random);
      if (is_accepted && thinned_chain) thinned_chain->record_hop(hop);
    }
    if (settings.collective_moves_per_sample > 0) {
      for (auto remaining = moves::round_randomly(settings.collective_moves_per_sample, random);
           remaining > 0; --remaining) {
        if (collective.try_move(random) && thinned_chain) {
          thinned_chain.emplace(walker, plan, settings.rates, settings.exponent);
        }
      }
    }
    std::copy_n(walker.get_occupations(), space.site_count, samples);
    const HopGraph& blur_graph = settings.blur_graph;
    if (random.draw_uniform() < settings.blur_probability && blur_graph.get_bond_count() > 0) {
      const Hop hop = blur_graph.hops[random.draw_index(blur_graph.get_bond_count())];
      if (space.is_allowed(samples, hop)) {
        --samples[hop.from];
        ++samples[hop.to];
      }
    }
  }
}

// Advances `configurations` [chain][site] and `random_states` [chain][word] in place, and fills
// `samples` [chain][sample][site]. Returns the move statistics of each thread.
template <class Scalar>
std::vector<MoveStatistics> draw_samples(const Wavefunction<Scalar>& psi,
                                         const SamplingSettings& settings, std::int64_t chain_count,
                                         Occupation* configurations, std::uint64_t* random_states,
                                         Occupation* samples, ParallelExecutor& executor) {
  const std::int64_t site_count = psi.space.site_count;
  std::vector walkers(executor.get_thread_count(), Walker<Scalar>(psi));
  std::vector<MoveStatistics> thread_statistics(executor.get_thread_count(),
                                                MoveStatistics(psi.space.max_occupation + 1));
  executor.for_each(chain_count, 1, [&](std::int64_t chain, int thread) {
    [[maybe_unused]] const DenormalFlushGuard flush_guard;
    Walker<Scalar>& walker = walkers[thread];
    RandomGenerator random(random_states + (chain * RandomGenerator::kStateWordCount));
    MoveStatistics statistics = thread_statistics[thread];  // a local copy avoids false sharing
    walker.set_occupations(configurations + (chain * site_count));
    run_chain(walker, settings, random, statistics,
              samples + (chain * settings.samples_per_chain * site_count), executor);
    std::copy_n(walker.get_occupations(), site_count, configurations + (chain * site_count));
    thread_statistics[thread] = statistics;
  });
  return thread_statistics;
}

}  // namespace bhnqs
