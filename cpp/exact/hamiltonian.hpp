// H = diagonal + Σ_bonds hopping (b†_i b_j + h.c.) in a symmetric basis.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "exact/basis.hpp"

namespace bhnqs::exact {

struct Bond {
  int first_site, second_site;
  double hopping;
  double reverse_hopping;  // of the hop from `second_site`; it differs only for a current
};

struct Hamiltonian {
  const Basis& basis;
  std::vector<Bond> bonds;
  const double* diagonal;  // [row]

  // Calls visitor(from, to, matrix element) for each allowed hop of the row's representative.
  template <class Visitor>
  void for_each_hop(std::int64_t row, const Visitor& visitor) const {
    const std::uint8_t* n = basis.get_state(row);
    const int max_occupation = basis.get_sector().get_max_occupation();
    const auto visit_hop = [&](int from, int to, double hopping) {
      if (n[from] > 0 && n[to] < max_occupation) {
        visitor(from, to, hopping * std::sqrt(n[from] * (n[to] + 1)));
      }
    };
    for (const Bond& bond : bonds) {
      visit_hop(bond.first_site, bond.second_site, bond.hopping);
      visit_hop(bond.second_site, bond.first_site, bond.reverse_hopping);
    }
  }

  // Calls visitor(row, column, matrix element) for each hop from a block of rows, in order.
  template <class Visitor>
  void for_each_element(std::int64_t first_row, std::int64_t block_size,
                        const Visitor& visitor) const {
    struct PendingElement {
      Key key;
      double element;
    };
    OrbitHasher hasher(basis.get_hash_terms());
    std::vector<PendingElement> pending_elements;
    for (std::int64_t row = first_row; row < first_row + block_size; ++row) {
      hasher.set_occupations(basis.get_state(row));
      pending_elements.clear();
      // All keys of a row are prefetched before the first look-up, so that the cache misses
      // overlap.
      for_each_hop(row, [&](int from, int to, double element) {
        pending_elements.push_back({hasher.compute_key_after_hop(from, to), element});
        basis.get_index().prefetch_key(pending_elements.back().key);
      });
      for (const PendingElement& pending : pending_elements) {
        visitor(row, basis.get_index().find_index(pending.key), pending.element);
      }
    }
  }

  // Sets result = H amplitudes without storing the matrix.
  void multiply_vector(const double* amplitudes, double* result, ParallelExecutor& executor) const {
    for_each_block(executor, basis.get_row_count(),
                   [&](std::int64_t first_row, std::int64_t block_size) {
      for (std::int64_t row = first_row; row < first_row + block_size; ++row) {
        result[row] = diagonal[row] * amplitudes[row];
      }
      for_each_element(first_row, block_size,
                       [&](std::int64_t row, std::int32_t column, double element) {
        result[row] += element * amplitudes[column];
      });
    });
  }
};

// H in compressed sparse row format, for repeated products. It acts on the orthonormal coordinates
// √orbit_size × amplitude, in which it is symmetric.
class SparseHamiltonian {
 public:
  SparseHamiltonian(const Hamiltonian& hamiltonian, ParallelExecutor& executor)
      : diagonal_(hamiltonian.diagonal), row_offsets_(hamiltonian.basis.get_row_count() + 1, 0) {
    for_each_block(executor, get_row_count(), [&](std::int64_t first_row, std::int64_t block_size) {
      for (std::int64_t row = first_row; row < first_row + block_size; ++row) {
        hamiltonian.for_each_hop(row, [&](int, int, double) { ++row_offsets_[row + 1]; });
      }
    });
    std::partial_sum(row_offsets_.begin(), row_offsets_.end(), row_offsets_.begin());
    columns_.resize(row_offsets_.back());
    elements_.resize(row_offsets_.back());
    const std::vector<double>& orbit_sizes = hamiltonian.basis.get_orbit_sizes();
    for_each_block(executor, get_row_count(), [&](std::int64_t first_row, std::int64_t block_size) {
      std::int64_t entry = row_offsets_[first_row];
      hamiltonian.for_each_element(first_row, block_size,
                                   [&](std::int64_t row, std::int32_t column, double element) {
        columns_[entry] = column;
        elements_[entry++] = element * std::sqrt(orbit_sizes[row] / orbit_sizes[column]);
      });
    });
  }

  std::int64_t get_row_count() const { return static_cast<std::int64_t>(row_offsets_.size()) - 1; }

  double multiply_row(std::int64_t row, const double* vector) const {
    double sum = diagonal_[row] * vector[row];
    for (std::int64_t entry = row_offsets_[row]; entry < row_offsets_[row + 1]; ++entry) {
      sum += elements_[entry] * vector[columns_[entry]];
    }
    return sum;
  }

 private:
  const double* diagonal_;
  std::vector<std::int64_t> row_offsets_;
  Eigen::VectorX<std::int32_t> columns_;
  Eigen::VectorXd elements_;
};

}  // namespace bhnqs::exact
