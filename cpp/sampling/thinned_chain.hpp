// A continuous-time Metropolis chain that proposes rarely accepted hops at a reduced rate.
//
// Each directed bond proposes its hop at the rate w(n_from, n_to) ≤ 1; plain Metropolis has w = 1.
// The hop is accepted with probability min(1, |ψ'/ψ|^exponent w' / w), where w' is the rate of the
// reverse hop. This satisfies detailed balance for any positive table w. If w is near the mean
// acceptance of each class (n_from, n_to), the chain mixes about as fast as plain Metropolis but
// evaluates far fewer ratios.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/random.hpp"
#include "wavefunction/walker.hpp"

namespace bhnqs {

inline constexpr double kRateScale = 0x1p20;

// The vectors are indexed by hop class, [n_from][n_to]. All values are integers, so their sums do
// not depend on the order of addition.
struct MoveStatistics {
  static constexpr double kProbabilityScale = 0x1p30;
  std::vector<std::int64_t> proposal_counts;
  std::vector<std::int64_t> acceptance_sums;  // kProbabilityScale × Σ min(1, |ψ'/ψ|^exponent)
  std::int64_t accepted_count = 0;

  explicit MoveStatistics(int level_count)
      : proposal_counts(level_count * level_count), acceptance_sums(level_count * level_count) {}
};

template <class Scalar>
class ThinnedChain {
 public:
  // rates[n_from][n_to] is kRateScale × w, and 0 for forbidden hops. The rates are integers, so
  // that incremental updates of their sums are exact. The chain samples |ψ|^exponent.
  ThinnedChain(Walker<Scalar>& walker, const HopPlan& plan, const int* rates, double exponent)
      : walker_(walker),
        plan_(plan),
        graph_(plan.get_graph()),
        level_count_(walker.get_space().max_occupation + 1),
        rates_(rates),
        exponent_(static_cast<Real<Scalar>>(exponent)),
        n_(walker.get_occupations(), walker.get_occupations() + graph_.site_count),
        site_rates_(graph_.site_count),
        block_rates_((graph_.site_count / kSitesPerBlock) + 1) {
    for (const Hop& hop : graph_.hops) {
      add_rate(hop.from, rates_[get_hop_class(n_[hop.from], n_[hop.to])]);
    }
  }

  // Updates the rates after a hop. Must also be called when other code applies a hop to the walker.
  void record_hop(Hop hop) {
    change_occupation(hop.from, -1);
    change_occupation(hop.to, 1);
  }

  // Advances by the time in which plain Metropolis makes `proposal_count` proposals.
  void advance_chain(double proposal_count, RandomGenerator& random, MoveStatistics& statistics) {
    double remaining_time = proposal_count / graph_.get_bond_count() / kRateScale;
    while (total_rate_ > 0) {
      const auto total_rate = static_cast<double>(total_rate_);
      remaining_time -= random.draw_exponential() / total_rate;
      if (remaining_time <= 0) return;
      const int bond = select_bond(static_cast<std::int64_t>(random.draw_uniform() * total_rate));
      const PlannedHop planned = plan_.get_hop(bond);
      const Hop hop = planned.hop;
      const int forward_class = get_hop_class(n_[hop.from], n_[hop.to]);
      const int reverse_class = get_hop_class(n_[hop.to] + 1, n_[hop.from] - 1);
      const double probability_ratio =
          std::exp(exponent_ * std::real(walker_.compute_log_ratio(planned)));
      ++statistics.proposal_counts[forward_class];
      statistics.acceptance_sums[forward_class] += static_cast<std::int64_t>(
          std::min(1.0, probability_ratio) * MoveStatistics::kProbabilityScale);
      if (random.draw_uniform() * rates_[forward_class] <
          probability_ratio * rates_[reverse_class]) {
        walker_.apply_hop(planned);
        ++statistics.accepted_count;
        record_hop(hop);
      }
    }
  }

 private:
  static constexpr unsigned kSitesPerBlock = 16;  // `select_bond` searches blocks first, then sites

  int get_hop_class(int n_from, int n_to) const { return (n_from * level_count_) + n_to; }

  void add_rate(int site, std::int64_t change) {
    site_rates_[site] += change;
    block_rates_[site / kSitesPerBlock] += change;
    total_rate_ += change;
  }

  void change_occupation(int site, int occupation_change) {
    const int old_occupation = n_[site];
    const int new_occupation = n_[site] = old_occupation + occupation_change;
    std::int64_t outgoing_rate = 0;
    graph_.for_each_neighbour(site, [&](int neighbour) {
      outgoing_rate += rates_[get_hop_class(new_occupation, n_[neighbour])];
      add_rate(neighbour, rates_[get_hop_class(n_[neighbour], new_occupation)] -
                              rates_[get_hop_class(n_[neighbour], old_occupation)]);
    });
    add_rate(site, outgoing_rate - site_rates_[site]);
  }

  // Returns the first bond at which the running sum of the rates exceeds `cumulative_rate`.
  int select_bond(std::int64_t cumulative_rate) const {
    int block = 0;
    while (cumulative_rate >= block_rates_[block]) cumulative_rate -= block_rates_[block++];
    int site = block * static_cast<int>(kSitesPerBlock);
    while (cumulative_rate >= site_rates_[site]) cumulative_rate -= site_rates_[site++];
    int bond = graph_.bond_offsets[site];
    graph_.for_each_neighbour(site, [&](int neighbour) {
      cumulative_rate -= rates_[get_hop_class(n_[site], n_[neighbour])];
      bond += static_cast<int>(cumulative_rate >= 0);
    });
    return bond;
  }

  Walker<Scalar>& walker_;
  const HopPlan& plan_;
  const HopGraph& graph_;
  int level_count_;  // max_occupation + 1
  const int* rates_;
  Real<Scalar> exponent_;
  std::vector<int> n_;                    // the occupations at the last update of the rates
  std::vector<std::int64_t> site_rates_;  // summed over the site's outgoing bonds
  std::vector<std::int64_t> block_rates_;
  std::int64_t total_rate_ = 0;
};

}  // namespace bhnqs
