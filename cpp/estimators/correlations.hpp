// Weighted sums of one- and two-site observables, accumulated per symmetry orbit.
#pragma once

#include <cstdint>
#include <utility>

#include "support/index_list.hpp"
#include "wavefunction/walker.hpp"

namespace bhnqs {

struct SymmetryOrbits {
  int site_count;
  int level_count;  // max_occupation + 1
  int filling;      // a holon has filling - 1 bosons, and a doublon filling + 1
  const int* site_orbit;
  const int* pair_orbit;  // [i][j]

  int get_pair_orbit(int i, int j) const { return pair_orbit[(std::int64_t{i} * site_count) + j]; }
};

// A view of one array of `row_size` sums, which consists of these consecutive blocks:
//   source_weights [site orbit]
//   occupation     [site orbit][n]
//   charge, doublon_holon and one_body, each [pair orbit]
struct CorrelationSums {
  double *source_weights, *occupation, *charge, *doublon_holon, *one_body;

  CorrelationSums(double* data, std::int64_t row_size, std::int64_t pair_orbit_count,
                  int level_count)
      : source_weights(data),
        occupation(data + ((row_size - (3 * pair_orbit_count)) / (level_count + 1))),
        charge(data + row_size - (3 * pair_orbit_count)),
        doublon_holon(charge + pair_orbit_count),
        one_body(doublon_holon + pair_orbit_count) {}
};

// Adds `weight` to the histogram `occupation`, weight × (n_i - filling)(n_j - filling) to `charge`,
// and `weight` to `doublon_holon` if i is a doublon and j a holon. The cost is quadratic in the
// number of defects (sites with n ≠ filling). `defects` is scratch space.
inline void add_diagonal_correlations(const SymmetryOrbits& orbits, const Occupation* n,
                                      double weight, IndexList& defects,
                                      const CorrelationSums& sums) {
  for (int site = 0; site < orbits.site_count; ++site) {
    sums.occupation[(orbits.site_orbit[site] * orbits.level_count) + n[site]] += weight;
  }
  defects.select_indices(orbits.site_count, [&](int site) { return n[site] != orbits.filling; });
  for (const int i : defects) {
    const int charge_i = n[i] - orbits.filling;
    for (const int j : defects) {
      const int charge_j = n[j] - orbits.filling;
      const int orbit = orbits.get_pair_orbit(i, j);
      sums.charge[orbit] += weight * charge_i * charge_j;
      if (charge_i == 1 && charge_j == -1) sums.doublon_holon[orbit] += weight;
    }
  }
}

// Samples a site i with probability p_i ∝ n_i², by inverting the cumulative distribution at
// `quantile` in [0, 1). Returns i and 1 / p_i, or kNoSite if all sites are empty. The distribution
// favours doublons, which are rare but contribute the largest terms.
inline std::pair<int, double> select_source_site(const Occupation* n, int site_count,
                                                 double quantile) {
  std::int64_t total_weight = 0;
  for (int site = 0; site < site_count; ++site) total_weight += std::int64_t{n[site]} * n[site];
  auto remaining_weight = static_cast<std::int64_t>(quantile * static_cast<double>(total_weight));
  for (int site = 0; site < site_count; ++site) {
    const int site_weight = n[site] * n[site];
    remaining_weight -= site_weight;
    if (remaining_weight < 0) return {site, static_cast<double>(total_weight) / site_weight};
  }
  return {Hop::kNoSite, 0};
}

// Bennett's bridge estimator Re r / (1 + |r|²), with r = ψ(n') / ψ(n). Summed over the hops i → j
// and j → i, its mean is Re <b†_j b_i>. The direct estimator r / 2 has the same sum, but in a Mott
// state it is dominated by configurations that are too rare to be sampled.
template <class Scalar>
double compute_bridge_estimate(Scalar log_ratio) {
  const Real<Scalar> modulus = std::exp(-std::abs(std::real(log_ratio)));
  double result = modulus / (1 + (modulus * modulus));
  if constexpr (kIsComplex<Scalar>) result *= std::cos(log_ratio.imag());
  return result;
}

// Samples a source site i, and adds √(n_i (n_j + 1)) × the bridge estimate to `one_body` for every
// site j ≠ i, where r = ψ(n') / ψ(n) for the hop i → j. The terms are reweighted to a uniform
// distribution of i. `source_weights` accumulates the corresponding normalisation.
template <class Scalar>
void add_one_body_correlations(Walker<Scalar>& walker, const SymmetryOrbits& orbits,
                               double quantile, double weight, const CorrelationSums& sums) {
  const Occupation* n = walker.get_occupations();
  const auto [source, importance_weight] = select_source_site(n, orbits.site_count, quantile);
  weight /= orbits.site_count;
  for (int site = 0; site < orbits.site_count; ++site) {
    sums.source_weights[orbits.site_orbit[site]] += weight;
    if (source == Hop::kNoSite || site == source) continue;
    const Hop hop{.from = source, .to = site};
    const double factor = walker.get_space().get_bosonic_factor(n, hop);
    if (factor == 0) continue;
    sums.one_body[orbits.get_pair_orbit(source, site)] +=
        weight * importance_weight * factor *
        compute_bridge_estimate(walker.compute_log_ratio(walker.plan_hop(hop)));
  }
}

}  // namespace bhnqs
