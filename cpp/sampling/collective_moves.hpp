// Metropolis moves that relocate many bosons at once. Single hops practically never translate a
// bound cluster or a density wave, because the intermediate amplitudes are close to 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "support/random.hpp"
#include "wavefunction/walker.hpp"

namespace bhnqs {

// Permutations of the sites, [permutation][site]. They need not be symmetries of the model.
struct SitePermutations {
  const int* images;
  int permutation_count;
};

template <class Scalar>
class CollectiveMoves {
 public:
  // The chain samples |ψ|^exponent.
  CollectiveMoves(Walker<Scalar>& walker, SitePermutations permutations, double exponent)
      : walker_(walker),
        permutations_(permutations),
        exponent_(exponent),
        current_(walker.get_space().site_count),
        proposed_(current_.size()) {}

  // Proposes a permutation or a swap, and returns whether the walker has moved.
  bool try_move(RandomGenerator& random) {
    std::copy_n(walker_.get_occupations(), current_.size(), current_.begin());
    if (permutations_.permutation_count > 0 && random.draw_uniform() < 0.5) {
      propose_permutation(random);
    } else {
      propose_swap(random);
    }
    if (proposed_ == current_) return false;
    const double current_log_modulus = compute_log_modulus(current_);
    if (random.draw_uniform() <
        std::exp(exponent_ * (compute_log_modulus(proposed_) - current_log_modulus))) {
      return true;
    }
    walker_.set_occupations(current_.data());
    return false;
  }

 private:
  // A permutation and its inverse are equally likely, so the proposal is symmetric.
  void propose_permutation(RandomGenerator& random) {
    const auto site_count = static_cast<std::int64_t>(current_.size());
    const int* permutation =
        permutations_.images + (random.draw_index(permutations_.permutation_count) * site_count);
    const bool is_inverse = random.draw_uniform() < 0.5;
    for (int site = 0; site < site_count; ++site) {
      proposed_[is_inverse ? site : permutation[site]] =
          current_[is_inverse ? permutation[site] : site];
    }
  }

  // Swaps the occupations of a random boson's site i and a random site j. The pair has a
  // probability proportional to n_i + n_j, which the swap conserves, so the proposal is symmetric.
  void propose_swap(RandomGenerator& random) {
    proposed_ = current_;
    const int boson_count = std::accumulate(current_.begin(), current_.end(), 0);
    if (boson_count == 0) return;
    int site = 0;
    for (int boson = random.draw_index(boson_count); boson >= current_[site]; ++site) {
      boson -= current_[site];
    }
    std::swap(proposed_[site], proposed_[random.draw_index(static_cast<int>(current_.size()))]);
  }

  // Also sets the walker to `occupations`.
  double compute_log_modulus(const std::vector<Occupation>& occupations) {
    walker_.set_occupations(occupations.data());
    return std::real(walker_.compute_log_amplitude());
  }

  Walker<Scalar>& walker_;
  SitePermutations permutations_;
  double exponent_;
  std::vector<Occupation> current_, proposed_;
};

}  // namespace bhnqs
