// The sums that a population accumulates after each step.
//
// Normalising the weights to a fixed population size biases every average (population control
// bias). The correction G is the product of the normalisation factors of the last few steps.
// Multiplying the weights by G reduces the bias exponentially in that number of steps.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "projection/population.hpp"

namespace bhnqs {

constexpr std::array<int, 3> kCorrectionLengths{kGrowthHistoryLength / 4, kGrowthHistoryLength / 2,
                                                kGrowthHistoryLength};

// A row of scalar sums holds, in order:
//   the step count, the hop count and the log-weight variance;
//   for each of kCorrectionLengths: G without the latest step, G, log G and (log G)²;
//   three weighted blocks [lag][scalar]: x(lag), x(lag)² and (x(0) - x(lag))² for each scalar x.
inline std::int64_t get_scalar_row_size(int path_scalar_count) {
  return 3 + (4 * std::ssize(kCorrectionLengths)) +
         (3 * std::int64_t{kLagCount} * path_scalar_count);
}

// Returns G. The clamp keeps the sums finite while the reference energy is inaccurate; the caller
// discards those sums.
inline double compute_bias_correction(const Population& population, int first_lag, int end_lag) {
  return std::exp(std::clamp(population.sum_log_growth(first_lag, end_lag), -100.0, 100.0));
}

inline void add_scalar_sums(const Population& population, StepStatistics statistics,
                            int path_scalar_count, double* row) {
  *row++ += 1;
  *row++ += static_cast<double>(statistics.hop_count);
  *row++ += statistics.log_weight_variance;
  for (const int length : kCorrectionLengths) {
    const double log_correction = population.sum_log_growth(0, length);
    *row++ += compute_bias_correction(population, 1, length);
    *row++ += compute_bias_correction(population, 0, length);
    *row++ += log_correction;
    *row++ += log_correction * log_correction;
  }
  const double normalisation =
      compute_bias_correction(population, 0, kGrowthHistoryLength) / population.get_walker_count();
  const int block_size = kLagCount * path_scalar_count;
  for (int walker = 0; walker < population.get_walker_count(); ++walker) {
    const double weight = normalisation * population.get_weight(walker);
    const double* path_scalars = population.get_path_scalars(walker);
    for (int offset = 0; offset < block_size; offset += path_scalar_count) {
      for (int scalar = 0, k = offset; scalar < path_scalar_count; ++scalar, ++k) {
        const double change = path_scalars[scalar] - path_scalars[k];
        row[k] += weight * path_scalars[k];
        row[block_size + k] += weight * path_scalars[k] * path_scalars[k];
        row[(2 * block_size) + k] += weight * change * change;
      }
    }
  }
}

}  // namespace bhnqs
