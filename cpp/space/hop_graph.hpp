// An undirected graph on the sites, in compressed sparse row format.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "space/fock_space.hpp"

namespace bhnqs {

// Each input bond is stored as two directed bonds, sorted by source site. Throughout the core,
// `bond` is the index of a directed bond.
struct HopGraph {
  int site_count;
  std::vector<int> bond_offsets;   // [site + 1]: the index of the site's first outgoing bond
  std::vector<Hop> hops;           // [bond]
  std::vector<int> input_indices;  // [bond]: 2 b for input bond b, and 2 b + 1 for its reverse

  // `bond_sites` [input bond][2] holds two different sites per bond.
  HopGraph(int site_count, std::span<const int> bond_sites)
      : site_count(site_count),
        bond_offsets(site_count + 1),
        hops(bond_sites.size()),
        input_indices(bond_sites.size()) {
    for (const int site : bond_sites) ++bond_offsets[site + 1];
    std::partial_sum(bond_offsets.begin(), bond_offsets.end(), bond_offsets.begin());
    std::vector<int> next_bond = bond_offsets;
    for (int index = 0; index < get_bond_count(); ++index) {
      const int bond = next_bond[bond_sites[index]]++;
      hops[bond] = {.from = bond_sites[index], .to = bond_sites[index ^ 1]};
      input_indices[bond] = index;
    }
  }

  bool operator==(const HopGraph&) const = default;

  int get_bond_count() const { return static_cast<int>(hops.size()); }

  template <class Visitor>
  void for_each_neighbour(int site, const Visitor& visitor) const {
    for (int bond = bond_offsets[site], end = bond_offsets[site + 1]; bond < end; ++bond) {
      visitor(hops[bond].to);
    }
  }

  // Converts one value per input bond to one value per directed bond.
  std::vector<double> expand_to_directed_bonds(std::span<const double> values) const {
    std::vector<double> expanded;
    expanded.reserve(input_indices.size());
    for (const int index : input_indices) expanded.push_back(values[index / 2]);
    return expanded;
  }
};

}  // namespace bhnqs
