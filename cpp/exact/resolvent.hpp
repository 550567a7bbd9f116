// The second-order response <v|A⁻¹|v>, by conjugate gradients.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <utility>

#include "exact/hamiltonian.hpp"

namespace bhnqs::exact {

// `matrix` must be positive semidefinite, and `vector` orthogonal to its null space. Each iteration
// adds a positive term. Returns their sum, and whether the terms have fallen below `tolerance`.
inline std::pair<double, bool> compute_inverse_expectation(const SparseHamiltonian& matrix,
                                                           const double* vector, double tolerance,
                                                           ParallelExecutor& executor) {
  constexpr int kMaxIterationCount = 100'000;
  constexpr int kRequiredSmallTermCount = 5;  // the terms do not decrease monotonically
  Eigen::VectorXd residual = Eigen::Map<const Eigen::VectorXd>(vector, matrix.get_row_count());
  Eigen::VectorXd direction = residual;
  Eigen::VectorXd product(residual.size());
  double squared_norm = residual.squaredNorm();
  const double rounding_level = 1e-24 * squared_norm;
  double sum = 0;
  for (int iteration = 0, small_term_count = 0; iteration < kMaxIterationCount; ++iteration) {
    if (small_term_count == kRequiredSmallTermCount || squared_norm <= rounding_level) {
      return {sum, true};
    }
    for_each_block(executor, residual.size(), [&](std::int64_t first_row, std::int64_t block_size) {
      for (std::int64_t row = first_row; row < first_row + block_size; ++row) {
        product[row] = matrix.multiply_row(row, direction.data());
      }
    });
    const double curvature = direction.dot(product);
    if (curvature <= 0) break;
    const double step = squared_norm / curvature;
    sum += step * squared_norm;
    small_term_count = step * squared_norm <= tolerance ? small_term_count + 1 : 0;
    residual -= step * product;
    const double previous_squared_norm = std::exchange(squared_norm, residual.squaredNorm());
    direction = residual + ((squared_norm / previous_squared_norm) * direction);
  }
  return {sum, false};
}

}  // namespace bhnqs::exact
