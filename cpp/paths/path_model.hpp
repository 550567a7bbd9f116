// The Hamiltonian in the form that a worm reads: each site's couplings to each of its neighbours.
#pragma once

#include <map>
#include <vector>

#include "operators/operator.hpp"
#include "paths/world_lines.hpp"

namespace bhnqs {

// The sum of all terms of the Hamiltonian on one pair of sites.
struct Coupling {
  int site = 0;
  double hopping = 0;  // minus the matrix element, so it is not negative
  double interaction = 0;
};

struct PathModel {
  const Operator& hamiltonian;
  double length;                                 // of a path, in imaginary time
  std::vector<std::vector<Coupling>> couplings;  // [site]

  PathModel(const Operator& hamiltonian, double length)
      : hamiltonian(hamiltonian), length(length), couplings(hamiltonian.space.site_count) {
    std::vector<std::map<int, Coupling>> merged(couplings.size());
    for (int bond = 0; const auto [from, to] : hamiltonian.hop_graph.hops) {
      merged[from][to].hopping -= hamiltonian.hopping[bond++];
    }
    for (int bond = 0; const auto [from, to] : hamiltonian.pair_graph.hops) {
      merged[from][to].interaction += hamiltonian.pair_coefficients[bond++];
    }
    for (std::size_t site = 0; site < merged.size(); ++site) {
      for (auto& [neighbour, coupling] : merged[site]) {
        coupling.site = neighbour;
        couplings[site].push_back(coupling);
      }
    }
  }

  int get_site_count() const { return hamiltonian.space.site_count; }
  int get_max_occupation() const { return hamiltonian.space.max_occupation; }
  double get_tick_duration() const { return length / static_cast<double>(kEndTick); }
};

}  // namespace bhnqs
