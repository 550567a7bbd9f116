// Multithreaded products with the Jacobian O_sk = ∂ log ψ(n_s) / ∂θ_k, whose row s is a sample.
// The rows are split into one fixed partition per thread, so rounding depends on the thread count
// but not on scheduling.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/pack.hpp"
#include "support/parallel.hpp"

namespace bhnqs {

template <class Scalar>
using RowMatrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Scalar>
using JacobianView = Eigen::Map<const RowMatrix<Scalar>>;

template <class Scalar>
using RowVector = Eigen::Matrix<Scalar, 1, Eigen::Dynamic>;

// Calls function(partition, first_row, block_size) for blocks of rows (or of columns) that fit in
// the CPU cache.
template <class Function>
void for_each_block(std::int64_t row_count, ParallelExecutor& executor, const Function& function) {
  constexpr std::int64_t kRowsPerBlock = 256;
  const int partition_count = executor.get_thread_count();
  executor.for_each(partition_count, 1, [&](std::int64_t partition, int /*thread*/) {
    [[maybe_unused]] const DenormalFlushGuard flush_guard;
    const std::int64_t end_row = row_count * (partition + 1) / partition_count;
    for (auto row = row_count * partition / partition_count;
         row < end_row && !executor.is_cancelled(); row += kRowsPerBlock) {
      function(partition, row, std::min(kRowsPerBlock, end_row - row));
    }
  });
}

template <class Sum>
Sum reduce_partial_sums(std::vector<Sum>& partial_sums) {
  for (std::size_t partition = 1; partition < partial_sums.size(); ++partition) {
    partial_sums[0] += partial_sums[partition];
  }
  return partial_sums[0];
}

// Returns Σ_s coefficients[s] (O_s - centre). The blocks are summed in double precision.
template <class Scalar>
RowVector<DoublePrecision<Scalar>> combine_rows(const JacobianView<Scalar>& jacobian,
                                                const RowVector<Scalar>& centre,
                                                const Scalar* coefficients,
                                                ParallelExecutor& executor) {
  using Sum = RowVector<DoublePrecision<Scalar>>;
  std::vector<Sum> partial_sums(executor.get_thread_count(), Sum::Zero(jacobian.cols()));
  for_each_block(jacobian.rows(), executor, [&](auto partition, auto first_row, auto block_size) {
    RowVector<Scalar> sum = RowVector<Scalar>::Zero(jacobian.cols());
    for (auto row = first_row; row < first_row + block_size; ++row) {
      sum += coefficients[row] * (jacobian.row(row) - centre);
    }
    partial_sums[partition] += sum.template cast<DoublePrecision<Scalar>>();
  });
  return reduce_partial_sums(partial_sums);
}

// Sets output[s] = (O_s - centre) · vector.
template <class Scalar>
void multiply_vector(const JacobianView<Scalar>& jacobian, const RowVector<Scalar>& centre,
                     const RowVector<Scalar>& vector, Scalar* output, ParallelExecutor& executor) {
  for_each_block(jacobian.rows(), executor,
                 [&](auto /*partition*/, auto first_row, auto block_size) {
    for (auto row = first_row; row < first_row + block_size; ++row) {
      output[row] = (jacobian.row(row) - centre).cwiseProduct(vector).sum();
    }
  });
}

// Returns Σ_s weights[s] |O_sk - centre_k|² for each column k.
template <class Scalar>
RowVector<Real<Scalar>> compute_gram_diagonal(const JacobianView<Scalar>& jacobian,
                                              const RowVector<Scalar>& centre,
                                              const Real<Scalar>* weights,
                                              ParallelExecutor& executor) {
  using Sum = RowVector<Real<Scalar>>;
  std::vector<Sum> partial_sums(executor.get_thread_count(), Sum::Zero(jacobian.cols()));
  for_each_block(jacobian.rows(), executor, [&](auto partition, auto first_row, auto block_size) {
    for (auto row = first_row; row < first_row + block_size; ++row) {
      partial_sums[partition] += weights[row] * (jacobian.row(row) - centre).cwiseAbs2();
    }
  });
  return reduce_partial_sums(partial_sums);
}

// Sets output = decay × output + Σ_s weights[s] (O_s - centre)† (O_s - centre). `output` is
// column-major, and only its lower triangle is updated.
template <class Scalar>
void accumulate_gram(const JacobianView<Scalar>& jacobian, const RowVector<Scalar>& centre,
                     const Real<Scalar>* weights, Real<Scalar> decay, Scalar* output,
                     ParallelExecutor& executor) {
  using Matrix = Eigen::MatrixX<Scalar>;
  const auto column_count = jacobian.cols();
  std::vector<Matrix> partial_sums(executor.get_thread_count());
  for_each_block(jacobian.rows(), executor, [&](auto partition, auto first_row, auto block_size) {
    Matrix block(column_count, block_size);
    for (std::int64_t k = 0; k < block_size; ++k) {
      block.col(k) =
          (jacobian.row(first_row + k) - centre).adjoint() * std::sqrt(weights[first_row + k]);
    }
    if (partial_sums[partition].size() == 0) {
      partial_sums[partition].setZero(column_count, column_count);
    }
    partial_sums[partition].template selfadjointView<Eigen::Lower>().rankUpdate(block);
  });
  Eigen::Map<Matrix> gram_matrix(output, column_count, column_count);
  executor.for_each(column_count, 32, [&](std::int64_t column, int /*thread*/) {
    auto lower_column = gram_matrix.col(column).tail(column_count - column);
    lower_column *= decay;
    for (const Matrix& sum : partial_sums) {
      if (sum.size() > 0) lower_column += sum.col(column).tail(column_count - column);
    }
  });
}

// Returns the column-major matrix G_st = Σ_k scales[k]² (O_sk - centre_k) (O_tk - centre_k)*, of
// which only the lower triangle is set. The sum runs over `column_count` columns k from
// `first_column`.
template <class Scalar>
Eigen::MatrixX<Scalar> compute_sample_gram(const JacobianView<Scalar>& jacobian,
                                           const RowVector<Scalar>& centre,
                                           const Real<Scalar>* scales, std::int64_t first_column,
                                           std::int64_t column_count, ParallelExecutor& executor) {
  using Matrix = Eigen::MatrixX<Scalar>;
  const auto row_count = jacobian.rows();
  std::vector<Matrix> partial_sums(executor.get_thread_count(), Matrix::Zero(row_count, row_count));
  for_each_block(column_count, executor, [&](auto partition, auto offset, auto block_size) {
    const auto first = first_column + offset;
    const auto block_scales = RowVector<Real<Scalar>>::Map(scales + first, block_size);
    RowMatrix<Scalar> block(row_count, block_size);
    for (std::int64_t row = 0; row < row_count; ++row) {
      block.row(row) =
          (jacobian.row(row) - centre).segment(first, block_size).cwiseProduct(block_scales);
    }
    partial_sums[partition].template selfadjointView<Eigen::Lower>().rankUpdate(block);
  });
  return reduce_partial_sums(partial_sums);
}

}  // namespace bhnqs
