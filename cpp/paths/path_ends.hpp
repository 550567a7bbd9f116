// The configurations at the ends of a path, whose amplitudes in the guide ψ weight the path.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "paths/world_lines.hpp"
#include "support/random.hpp"
#include "wavefunction/walker.hpp"

namespace bhnqs {

class PathEnds {
 public:
  PathEnds(const Wavefunction<float>& psi, WorldLines& lines)
      : walkers_(2 * lines.lines.size() / lines.site_count, Walker<float>(psi)),
        n_(lines.site_count) {
    for (int replica = 0; replica < lines.get_replica_count(); ++replica) {
      reset_walkers(lines, replica);
    }
  }

  // Applies `hop` to one end with the probability min(1, `factor` × ψ(n') / ψ(n)).
  bool try_hop(int end, int replica, Hop hop, double factor, RandomGenerator& random) {
    Walker<float>& walker = get_walker(end, replica);
    const PlannedHop planned = walker.plan_hop(hop);
    ++ratio_count;
    const double probability = factor * std::exp(double{walker.compute_log_ratio(planned)});
    const bool is_accepted = random.draw_uniform() < probability;
    if (is_accepted) walker.apply_hop(planned);
    return is_accepted;
  }

  const Occupation* get_occupations(int end, int replica) {
    return get_walker(end, replica).get_occupations();
  }

  // A Metropolis move that applies a symmetry of the Hamiltonian to one replica. It carries a bound
  // cluster or a density wave between its equivalent positions, which worms cannot do.
  void try_symmetry(WorldLines& lines, int replica, const int* permutation,
                    RandomGenerator& random) {
    double log_ratio = 0;
    std::vector<Occupation> permuted(n_.size());
    for (const int end : {kBackward, kForward}) {
      Walker<float>& walker = get_walker(end, replica);
      std::copy_n(walker.get_occupations(), n_.size(), n_.begin());
      for (std::size_t site = 0; site < n_.size(); ++site) permuted[permutation[site]] = n_[site];
      walker.set_occupations(n_.data());
      log_ratio -= walker.compute_log_amplitude();
      walker.set_occupations(permuted.data());
      log_ratio += walker.compute_log_amplitude();
    }
    if (-random.draw_exponential() < log_ratio) {
      lines.permute_sites(replica, permutation);
    } else {
      reset_walkers(lines, replica);
    }
  }

  void swap_later_ends() { std::swap(get_walker(kForward, 0), get_walker(kForward, 1)); }

  std::int64_t ratio_count = 0;

 private:
  Walker<float>& get_walker(int end, int replica) { return walkers_[(2 * replica) + end]; }

  void reset_walkers(WorldLines& lines, int replica) {
    for (const int end : {kBackward, kForward}) {
      lines.find_occupations(replica, end * (kEndTick - 1), n_.data());
      get_walker(end, replica).set_occupations(n_.data());
    }
  }

  std::vector<Walker<float>> walkers_;
  std::vector<Occupation> n_;  // scratch space
};

}  // namespace bhnqs
