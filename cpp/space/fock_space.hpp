// The Fock space of bosons on a set of sites, with a cutoff on the occupation of each site.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace bhnqs {

using Occupation = std::uint8_t;

// Moves one boson from site `from` to site `to`. If either is kNoSite, the hop creates or
// annihilates a boson.
struct Hop {
  static constexpr int kNoSite = -1;
  int from;
  int to;

  bool operator==(const Hop&) const = default;
};

// Throughout the core, `n` is a configuration: an array with the occupation of each site.
struct FockSpace {
  int site_count;
  int max_occupation;
  // [k]: √k for k ≤ max_occupation, and 0 for k = max_occupation + 1, which enforces the cutoff.
  std::vector<double> square_roots;

  FockSpace(int site_count, int max_occupation)
      : site_count(site_count), max_occupation(max_occupation), square_roots(max_occupation + 2) {
    for (int k = 0; k <= max_occupation; ++k) square_roots[k] = std::sqrt(k);
  }

  bool is_allowed(const Occupation* n, Hop hop) const {
    return n[hop.from] > 0 && n[hop.to] < max_occupation;
  }

  // Returns <n'| b†_to b_from |n>, which is 0 for a forbidden hop.
  double get_bosonic_factor(const Occupation* n, Hop hop) const {
    return square_roots[n[hop.from]] * square_roots[n[hop.to] + 1];
  }
};

}  // namespace bhnqs
