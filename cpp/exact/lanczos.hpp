// The lowest eigenpair by thick-restart Lanczos, which stores a bounded number of vectors.
#pragma once

#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "exact/basis.hpp"
#include "exact/hamiltonian.hpp"

namespace bhnqs::exact {

struct Eigenpair {
  double value;
  Eigen::VectorXd vector;
  bool has_converged;
};

class Lanczos {
 public:
  static constexpr int kMaxVectorCount = 20;      // excluding the residual vector
  static constexpr int kRetainedVectorCount = 6;  // Ritz vectors retained at a restart
  static constexpr int kMaxRestartCount = 20000;
  static constexpr double kTolerance = 1e-14;  // on |H v - E v| / |H|

  Lanczos(const SparseHamiltonian& matrix, ParallelExecutor& executor)
      : matrix_(matrix),
        executor_(executor),
        vectors_(matrix.get_row_count(), kMaxVectorCount + 1),
        block_sums_(kMaxVectorCount + 1, get_block_count(matrix.get_row_count())) {}

  // Returns the lowest eigenpair whose eigenvector overlaps with `initial_vector`.
  Eigenpair find_lowest_eigenpair(const double* initial_vector) {
    vectors_.col(0) =
        Eigen::Map<const Eigen::VectorXd>(initial_vector, matrix_.get_row_count()).normalized();
    for (int vector_count = 0, restart_count = 0;; ++restart_count) {
      double next_norm = 0;
      do {
        next_norm = extend_basis(vector_count++);
      } while (vector_count < kMaxVectorCount && next_norm > 0);

      const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> ritz(
          projected_matrix_.topLeftCorner(vector_count, vector_count));
      const Eigen::VectorXd couplings = next_norm * ritz.eigenvectors().row(vector_count - 1);
      const bool has_converged = std::abs(couplings[0]) <= kTolerance * matrix_norm_;
      if (has_converged || restart_count == kMaxRestartCount) {
        rotate_basis(ritz.eigenvectors().leftCols(1));
        return {ritz.eigenvalues()[0], vectors_.col(0).normalized(), has_converged};
      }
      rotate_basis(ritz.eigenvectors().leftCols(kRetainedVectorCount));
      vectors_.col(kRetainedVectorCount) = vectors_.col(kMaxVectorCount);
      projected_matrix_.setZero();
      projected_matrix_.diagonal().head(kRetainedVectorCount) =
          ritz.eigenvalues().head(kRetainedVectorCount);
      projected_matrix_.row(kRetainedVectorCount).head(kRetainedVectorCount) =
          couplings.head(kRetainedVectorCount);
      vector_count = kRetainedVectorCount;
    }
  }

 private:
  // Computes vector j + 1 from H times vector j. Returns its norm before normalisation, or 0 if
  // vectors 0 .. j span an invariant subspace.
  double extend_basis(int j) {
    const auto get_next_block = [&](std::int64_t first_row, std::int64_t block_size) {
      return vectors_.col(j + 1).segment(first_row, block_size);
    };
    // Vector j couples to vector j - 1, or directly after a restart to all retained vectors.
    const int first_coupled = j == kRetainedVectorCount ? 0 : std::max(j - 1, 0);
    const Eigen::VectorXd couplings =
        projected_matrix_.row(j).segment(first_coupled, j - first_coupled);
    const double alpha =
        sum_over_blocks(1, [&](std::int64_t first_row, std::int64_t block_size, auto sum) {
      for (std::int64_t row = first_row; row < first_row + block_size; ++row) {
        vectors_(row, j + 1) = matrix_.multiply_row(row, vectors_.col(j).data());
      }
      get_next_block(first_row, block_size).noalias() -=
          vectors_.block(first_row, first_coupled, block_size, j - first_coupled) * couplings;
      sum[0] =
          get_next_block(first_row, block_size).dot(vectors_.col(j).segment(first_row, block_size));
    })[0];

    // Full reorthogonalisation removes the overlaps with earlier vectors that rounding introduces.
    const Eigen::VectorXd overlaps =
        sum_over_blocks(j + 1, [&](std::int64_t first_row, std::int64_t block_size, auto sum) {
      get_next_block(first_row, block_size) -=
          alpha * vectors_.col(j).segment(first_row, block_size);
      sum.noalias() = vectors_.block(first_row, 0, block_size, j + 1).transpose() *
                      get_next_block(first_row, block_size);
    });
    const double beta = std::sqrt(
        sum_over_blocks(1, [&](std::int64_t first_row, std::int64_t block_size, auto sum) {
      get_next_block(first_row, block_size).noalias() -=
          vectors_.block(first_row, 0, block_size, j + 1) * overlaps;
      sum[0] = get_next_block(first_row, block_size).squaredNorm();
    })[0]);

    projected_matrix_(j, j) = alpha + overlaps[j];
    matrix_norm_ = std::max(matrix_norm_, std::abs(alpha) + beta);
    if (beta <= kTolerance * matrix_norm_) return 0;
    projected_matrix_(j + 1, j) = beta;
    for_each_block(executor_, matrix_.get_row_count(),
                   [&](std::int64_t first_row, std::int64_t block_size) {
      get_next_block(first_row, block_size) *= 1 / beta;
    });
    return beta;
  }

  // Replaces vector k by Σ_j weights(j, k) × vector j, for each column k of `weights`.
  void rotate_basis(const Eigen::MatrixXd& weights) {
    for_each_block(executor_, matrix_.get_row_count(),
                   [&](std::int64_t first_row, std::int64_t block_size) {
      const Eigen::MatrixXd combined =
          vectors_.block(first_row, 0, block_size, weights.rows()) * weights;
      vectors_.block(first_row, 0, block_size, weights.cols()) = combined;
    });
  }

  // body(first_row, block_size, sum) writes `value_count` numbers to `sum`. Returns their totals
  // over all blocks.
  template <class Body>
  Eigen::VectorXd sum_over_blocks(int value_count, const Body& body) {
    for_each_block(executor_, matrix_.get_row_count(),
                   [&](std::int64_t first_row, std::int64_t block_size) {
      body(first_row, block_size, block_sums_.col(first_row / kRowsPerBlock).head(value_count));
    });
    return block_sums_.topRows(value_count).rowwise().sum();
  }

  const SparseHamiltonian& matrix_;
  ParallelExecutor& executor_;
  Eigen::MatrixXd vectors_;
  Eigen::MatrixXd block_sums_;
  // The lower triangle of H in the basis of the Lanczos vectors.
  Eigen::MatrixXd projected_matrix_ =
      Eigen::MatrixXd::Zero(kMaxVectorCount + 1, kMaxVectorCount + 1);
  double matrix_norm_ = 0;  // an estimate of |H|
};

}  // namespace bhnqs::exact
