// Expectation values of one- and two-site operators in a real symmetric state.
//
// Only the representative of each orbit of configurations is evaluated, with the weight of the
// whole orbit. The caller must therefore average each result over the orbits of sites or of pairs.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "exact/basis.hpp"

namespace bhnqs::exact {

using Table = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Calls body(task, table) for each task, and returns the sum of the tables. Tasks are assigned to
// fixed partitions, so the result is reproducible for a given thread count.
template <class Body>
Table sum_tables(ParallelExecutor& executor, std::int64_t task_count, int row_count,
                 int column_count, const Body& body) {
  const std::int64_t partition_count =
      std::min<std::int64_t>(executor.get_thread_count(), task_count);
  std::vector<Table> partial_sums(partition_count, Table::Zero(row_count, column_count));
  executor.for_each(partition_count, 1, [&](std::int64_t partition, int) {
    for (std::int64_t task = partition; task < task_count && !executor.is_cancelled();
         task += partition_count) {
      body(task, partial_sums[partition]);
    }
  });
  for (std::int64_t partition = 1; partition < partition_count; ++partition) {
    partial_sums[0] += partial_sums[partition];
  }
  return partial_sums[0];
}

// Calls body(occupations, orbit probability, table) for each row, and returns the sum of the
// tables.
template <class Body>
Table sum_over_rows(const Basis& basis, const double* probabilities, int column_count,
                    ParallelExecutor& executor, const Body& body) {
  return sum_tables(executor, get_block_count(basis.get_row_count()),
                    basis.get_sector().get_site_count(), column_count,
                    [&](std::int64_t block, Table& sum) {
    const std::int64_t end_row = std::min(basis.get_row_count(), (block + 1) * kRowsPerBlock);
    for (std::int64_t row = block * kRowsPerBlock; row < end_row; ++row) {
      body(basis.get_state(row), probabilities[row], sum);
    }
  });
}

// Returns P(n_i = x), indexed [i, x].
inline Table compute_occupation_probabilities(const Basis& basis, const double* probabilities,
                                              ParallelExecutor& executor) {
  return sum_over_rows(basis, probabilities, basis.get_sector().get_max_occupation() + 1, executor,
                       [](const std::uint8_t* n, double probability, Table& sum) {
    for (int i = 0; i < sum.rows(); ++i) sum(i, n[i]) += probability;
  });
}

// Returns <left[n_i] right[n_j]>, indexed [i, j].
inline Table compute_diagonal_correlation(const Basis& basis, const double* probabilities,
                                          const double* left, const double* right,
                                          ParallelExecutor& executor) {
  const int site_count = basis.get_sector().get_site_count();
  return sum_over_rows(basis, probabilities, site_count, executor,
                       [&](const std::uint8_t* n, double probability, Table& sum) {
    for (int i = 0; i < site_count; ++i) {
      const double weight = probability * left[n[i]];
      if (weight == 0) continue;
      for (int j = 0; j < site_count; ++j) sum(i, j) += weight * right[n[j]];
    }
  });
}

// Returns <b†_i b_j> = Σ_m <m|b_i|ψ> <m|b_j|ψ>, indexed [i, j], where m runs over the
// configurations of N - 1 bosons. This form needs one look-up per site instead of one per pair of
// sites.
inline Table compute_one_body_matrix(const Basis& basis, const double* amplitudes,
                                     ParallelExecutor& executor) {
  const int site_count = basis.get_sector().get_site_count();
  const int max_occupation = basis.get_sector().get_max_occupation();
  if (basis.get_sector().get_particle_count() == 0) return Table::Zero(site_count, site_count);
  const Sector reduced_sector = basis.get_sector().create_reduced_sector();
  return sum_tables(executor, reduced_sector.get_partition_count(), site_count, site_count,
                    [&](std::int64_t partition, Table& sum) {
    OrbitHasher hasher(basis.get_hash_terms());
    std::vector<Key> keys(site_count);
    Eigen::RowVectorXd annihilated(site_count);  // <m|b_i|ψ>
    reduced_sector.for_each_representative(partition, executor,
                                           [&](const std::uint8_t* m, int orbit_size) {
      hasher.set_occupations(m);
      for (int i = 0; i < site_count; ++i) {
        if (m[i] < max_occupation) {
          basis.get_index().prefetch_key(keys[i] = hasher.compute_key_after_creation(i));
        }
      }
      for (int i = 0; i < site_count; ++i) {
        annihilated[i] =
            m[i] < max_occupation
                ? std::sqrt(m[i] + 1) * amplitudes[basis.get_index().find_index(keys[i])]
                : 0;
      }
      for (int i = 0; i < site_count; ++i) {
        if (annihilated[i] != 0) sum.row(i) += orbit_size * annihilated[i] * annihilated;
      }
    });
  });
}

}  // namespace bhnqs::exact
