// Propagates one walker in continuous imaginary time, guided by a positive wavefunction.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "operators/operator.hpp"
#include "support/random.hpp"
#include "wavefunction/graph_walker.hpp"

namespace bhnqs {

// A hop n → n' occurs at the rate -<n'|H|n> ψ(n') / ψ(n), and the log weight grows at the rate
// E_ref - E_local(n). On average this applies exp(-τ (H - E_ref)) with no time-step error.
class Propagator {
 public:
  // `plan` is the plan of `psi` for hamiltonian.hop_graph, and no hopping element may be positive.
  Propagator(const Wavefunction<float>& psi, const HopPlan& plan, const Operator& hamiltonian)
      : walker_(psi, plan),
        hamiltonian_(hamiltonian),
        cumulative_rates_(hamiltonian.hop_graph.get_bond_count()) {}

  const Operator& get_hamiltonian() const { return hamiltonian_; }

  // Advances `n` by `time`, and adds to `hop_count`. Returns the
  // increment of the log weight. All caches are rebuilt from `n` first, so the result does not
  // depend on earlier calls, and a resumed run is bit-identical to an uninterrupted one.
  double advance_walker(Occupation* n, double time, double reference_energy,
                        RandomGenerator& random, std::int64_t& hop_count) {
    walker_.set_occupations(n);
    recompute_diagonal_energy();
    double log_weight = 0;
    while (true) {
      const double total_rate = accumulate_rates();
      const double growth_rate = reference_energy + total_rate - diagonal_energy_;
      const double scaled_waiting_time = random.draw_exponential();
      if (scaled_waiting_time >= total_rate * time) {
        std::copy_n(walker_.get_occupations(), hamiltonian_.space.site_count, n);
        return log_weight + (growth_rate * time);
      }
      log_weight += growth_rate * scaled_waiting_time / total_rate;
      time -= scaled_waiting_time / total_rate;
      apply_selected_hop(total_rate * (1 - random.draw_uniform()));
      ++hop_count;
    }
  }

 private:
  static constexpr float kMaxRatio = 1e30F;
  // The diagonal energy is recomputed after this many incremental updates per site. This bounds its
  // rounding error, and keeps the mean cost per hop linear in site_count even for dense pair terms.
  static constexpr int kMaxUpdatesPerSite = 4;

  void recompute_diagonal_energy() {
    diagonal_energy_ = hamiltonian_.compute_diagonal_element(walker_.get_occupations());
    remaining_update_count_ = kMaxUpdatesPerSite * hamiltonian_.space.site_count;
  }

  // Fills `cumulative_rates_`, and returns the total rate.
  double accumulate_rates() {
    const HopGraph& graph = hamiltonian_.hop_graph;
    const Occupation* n = walker_.get_occupations();
    const float* ratios = walker_.compute_bond_ratios().data();
    double sum = 0;
    for (int bond = 0, bond_count = graph.get_bond_count(); bond < bond_count; ++bond) {
      const double element =
          hamiltonian_.hopping[bond] * hamiltonian_.space.get_bosonic_factor(n, graph.hops[bond]);
      // A forbidden hop has a matrix element of 0 and an unspecified ratio. std::min replaces an
      // infinite or NaN ratio by kMaxRatio, so the product is 0.
      sum -= element * std::min(kMaxRatio, ratios[bond]);
      cumulative_rates_[bond] = sum;
    }
    return sum;
  }

  // Applies the first hop whose cumulative rate reaches `threshold`. Since threshold > 0, a hop of
  // rate 0 is never selected.
  void apply_selected_hop(double threshold) {
    const auto bond = static_cast<int>(std::ranges::lower_bound(cumulative_rates_, threshold) -
                                       cumulative_rates_.begin());
    const PlannedHop planned = walker_.get_plan().get_hop(bond);
    diagonal_energy_ +=
        hamiltonian_.compute_diagonal_change(walker_.get_occupations(), planned.hop);
    walker_.apply_hop(planned);
    if (--remaining_update_count_ == 0) recompute_diagonal_energy();
  }

  GraphWalker<float> walker_;
  const Operator& hamiltonian_;
  std::vector<double> cumulative_rates_;  // [bond]
  double diagonal_energy_ = 0;            // <n|H|n>
  int remaining_update_count_ = 0;        // until `diagonal_energy_` is recomputed
};

}  // namespace bhnqs
