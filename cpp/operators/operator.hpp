// An operator that conserves the particle number, as flat arrays:
//   A = Σ_(bonds i → j) hopping_ij b†_j b_i + Σ_i on_site[i][n_i] + Σ_(pairs i < j) c_ij n_i n_j.
// The hopping term and the density-density term have independent graphs.
#pragma once

#include <vector>

#include "space/fock_space.hpp"
#include "space/hop_graph.hpp"

namespace bhnqs {

struct Operator {
  FockSpace space;
  HopGraph hop_graph;
  std::vector<double> hopping;  // [bond of hop_graph]
  std::vector<double> on_site;  // [site][occupation]
  HopGraph pair_graph;
  std::vector<double> pair_coefficients;  // [bond of pair_graph]: c_ij = c_ji

  // Sets factors[bond] to the bosonic factor of each bond of `hop_graph`.
  void compute_bosonic_factors(const Occupation* n, double* factors) const {
    const double* square_roots = space.square_roots.data();
    const Hop* hops = hop_graph.hops.data();
    for (int site = 0, bond = 0; site < space.site_count; ++site) {
      const double source_factor = square_roots[n[site]];
      for (const int end = hop_graph.bond_offsets[site + 1]; bond < end; ++bond) {
        factors[bond] = source_factor * square_roots[n[hops[bond].to] + 1];
      }
    }
  }

  double get_on_site_term(int site, int occupation) const {
    return on_site[(site * (space.max_occupation + 1)) + occupation];
  }

  // Returns <n|A|n>.
  double compute_diagonal_element(const Occupation* n) const {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int site = 0; site < space.site_count; ++site) sum += get_on_site_term(site, n[site]);
    if (pair_coefficients.empty()) return sum;
    for (int site = 0; site < space.site_count; ++site) {
      sum += 0.5 * n[site] * compute_pair_field(n, site, Hop::kNoSite);
    }
    return sum;
  }

  // Returns <n'|A|n'> - <n|A|n> for an allowed hop from n to n'. It reads only the pairs that
  // contain hop.from or hop.to.
  double compute_diagonal_change(const Occupation* n, Hop hop) const {
    const auto [from, to] = hop;
    return (get_on_site_term(from, n[from] - 1) - get_on_site_term(from, n[from])) +
           (get_on_site_term(to, n[to] + 1) - get_on_site_term(to, n[to])) +
           (compute_pair_field(n, to, from) - compute_pair_field(n, from, Hop::kNoSite));
  }

 private:
  // Returns Σ_j c_ij n_j for i = `site`, with n_j reduced by 1 for j = `annihilation_site`.
  double compute_pair_field(const Occupation* n, int site, int annihilation_site) const {
    double field = 0;
    for (int bond = pair_graph.bond_offsets[site]; bond < pair_graph.bond_offsets[site + 1];
         ++bond) {
      const int j = pair_graph.hops[bond].to;
      field += pair_coefficients[bond] * (n[j] - static_cast<int>(j == annihilation_site));
    }
    return field;
  }
};

}  // namespace bhnqs
