// The fully symmetric basis of a sector, with one row per orbit of configurations. A state is
// stored as its amplitude on each row's representative, so its squared norm is
//   Σ_rows orbit_size × amplitude².
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "exact/keys.hpp"
#include "exact/sector.hpp"
#include "support/parallel.hpp"

namespace bhnqs::exact {

// Rows are processed in fixed blocks, and sums are accumulated per block, so that results are
// bit-identical for any thread count.
constexpr std::int64_t kRowsPerBlock = 1024;

inline std::int64_t get_block_count(std::int64_t row_count) {
  return (row_count + kRowsPerBlock - 1) / kRowsPerBlock;
}

// Calls body(first_row, block_size) for each block.
template <class Body>
void for_each_block(ParallelExecutor& executor, std::int64_t row_count, const Body& body) {
  executor.for_each(get_block_count(row_count), 4, [&](std::int64_t block, int) {
    body(block * kRowsPerBlock, std::min(kRowsPerBlock, row_count - (block * kRowsPerBlock)));
  });
}

class Basis {
 public:
  Basis(Sector sector, ParallelExecutor& executor) : sector_(std::move(sector)) {
    enumerate_representatives(executor);
    // Only configurations of the sector are looked up, so look-ups are exact if all orbits have
    // distinct keys. After a collision the index is rebuilt with another seed.
    for (std::uint64_t seed = 0; !build_index(seed, executor); ++seed) {
      if (seed == 8) throw std::invalid_argument("permutations must form a group");
    }
  }

  const Sector& get_sector() const { return sector_; }
  const HashTerms& get_hash_terms() const { return hash_terms_; }
  const KeyIndex& get_index() const { return index_; }
  std::int64_t get_row_count() const { return static_cast<std::int64_t>(orbit_sizes_.size()); }
  const std::uint8_t* get_state(std::int64_t row) const {
    return &states_[row * sector_.get_site_count()];
  }
  const std::vector<double>& get_orbit_sizes() const { return orbit_sizes_; }

  // Writes the row index of each configuration, or -1 if it is outside the sector.
  void find_rows(const std::uint8_t* occupations, std::int64_t configuration_count,
                 std::int32_t* row_indices, ParallelExecutor& executor) const {
    for_each_block(executor, configuration_count,
                   [&](std::int64_t first_row, std::int64_t block_size) {
      OrbitHasher hasher(hash_terms_);
      for (std::int64_t k = first_row; k < first_row + block_size; ++k) {
        const std::uint8_t* n = occupations + (k * sector_.get_site_count());
        row_indices[k] = -1;
        if (!is_in_sector(n)) continue;
        hasher.set_occupations(n);
        row_indices[k] = index_.find_index(hasher.compute_key());
      }
    });
  }

 private:
  bool is_in_sector(const std::uint8_t* n) const {
    int particle_count = 0;
    int largest_occupation = 0;
    for (int site = 0; site < sector_.get_site_count(); ++site) {
      particle_count += n[site];
      largest_occupation = std::max<int>(largest_occupation, n[site]);
    }
    return particle_count == sector_.get_particle_count() &&
           largest_occupation <= sector_.get_max_occupation();
  }

  void enumerate_representatives(ParallelExecutor& executor) {
    struct Partition {
      std::vector<std::uint8_t> states;
      std::vector<int> orbit_sizes;
    };
    std::vector<Partition> partitions(sector_.get_partition_count());
    executor.for_each(sector_.get_partition_count(), 1, [&](std::int64_t partition_index, int) {
      Partition partition;
      sector_.for_each_representative(partition_index, executor,
                                      [&](const std::uint8_t* n, int orbit_size) {
        partition.states.insert(partition.states.end(), n, n + sector_.get_site_count());
        partition.orbit_sizes.push_back(orbit_size);
      });
      partitions[partition_index] = std::move(partition);
    });
    std::size_t row_count = 0;
    for (const Partition& partition : partitions) row_count += partition.orbit_sizes.size();
    if (row_count > static_cast<std::size_t>(std::numeric_limits<std::int32_t>::max())) {
      throw std::length_error("the basis has " + std::to_string(row_count) +
                              " rows; the limit is 2^31 - 1");
    }
    states_.reserve(row_count * sector_.get_site_count());
    orbit_sizes_.reserve(row_count);
    for (Partition& partition : partitions) {
      states_.insert(states_.end(), partition.states.begin(), partition.states.end());
      orbit_sizes_.insert(orbit_sizes_.end(), partition.orbit_sizes.begin(),
                          partition.orbit_sizes.end());
      partition = {};
    }
  }

  bool build_index(std::uint64_t seed, ParallelExecutor& executor) {
    hash_terms_ = HashTerms(sector_, seed);
    std::vector<Key> keys(get_row_count());
    for_each_block(executor, get_row_count(), [&](std::int64_t first_row, std::int64_t block_size) {
      OrbitHasher hasher(hash_terms_);
      for (std::int64_t row = first_row; row < first_row + block_size; ++row) {
        hasher.set_occupations(get_state(row));
        keys[row] = hasher.compute_key();
      }
    });
    return index_.assign_keys(keys);
  }

  Sector sector_;
  std::vector<std::uint8_t> states_;
  std::vector<double> orbit_sizes_;
  HashTerms hash_terms_;
  KeyIndex index_;
};

}  // namespace bhnqs::exact
