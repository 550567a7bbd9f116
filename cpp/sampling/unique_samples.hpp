// Finds duplicate samples, so that each configuration is evaluated once. Duplicates are frequent on
// small lattices and in Mott states.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include "space/fock_space.hpp"
#include "support/index_list.hpp"
#include "support/parallel.hpp"

namespace bhnqs {

// A 64-bit hash of a configuration, computed from its defects (the sites with n ≠ filling).
struct ConfigurationHasher {
  int site_count;
  int filling;
  // [anchor][site]: the image of `site` under the translation that maps `anchor` to a fixed origin.
  // If it is not null, all translations of a configuration with at most kMaxDefectCount defects
  // have the same hash. The wavefunction and the evaluated operator must then be translation
  // invariant.
  const int* translations;

  std::uint64_t operator()(const Occupation* n, IndexList& defects) const {
    constexpr int kMaxDefectCount = 12;
    defects.select_indices(site_count,
                           [n, background = filling](int site) { return n[site] != background; });
    if (translations == nullptr || defects.size() > kMaxDefectCount) {
      std::uint64_t hash = 0;
      for (const int site : defects) hash += hash_site(site, n[site]);
      return hash;
    }
    int min_occupation = std::numeric_limits<int>::max();
    for (const int site : defects) min_occupation = std::min<int>(min_occupation, n[site]);
    std::uint64_t min_hash = std::numeric_limits<std::uint64_t>::max();
    for (const int anchor : defects) {
      if (n[anchor] != min_occupation) continue;
      const int* image = translations + (std::int64_t{anchor} * site_count);
      std::uint64_t sum = 0;
      for (const int site : defects) sum += hash_site(image[site], n[site]);
      min_hash = std::min(min_hash, sum);
    }
    return min_hash;
  }

  // The finaliser of SplitMix64.
  static std::uint64_t hash_site(std::uint64_t site, Occupation n) {
    std::uint64_t word = ((site << 8) + n + 1) * 0x9E3779B97F4A7C15U;
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
    return word ^ (word >> 31);
  }
};

// Returns the index of the first occurrence of each unique sample, and sets inverse_indices[sample]
// to the index of its representative in that list.
inline std::vector<std::int64_t> find_unique_samples(const ConfigurationHasher& hasher,
                                                     const Occupation* samples,
                                                     std::int64_t sample_count,
                                                     std::int64_t* inverse_indices,
                                                     ParallelExecutor& executor) {
  std::vector<std::uint64_t> keys(sample_count);
  std::vector<IndexList> scratch(executor.get_thread_count());
  executor.for_each(sample_count, 256, [&](std::int64_t sample, int thread) {
    keys[sample] = hasher(samples + (sample * hasher.site_count), scratch[thread]);
  });
  const std::uint64_t slot_count = std::bit_ceil(2 * keys.size());
  std::vector<int> table(slot_count, -1);  // open addressing
  std::vector<std::int64_t> first_indices;
  for (std::int64_t sample = 0; sample < sample_count; ++sample) {
    std::uint64_t slot = keys[sample] & (slot_count - 1);
    while (table[slot] >= 0 && keys[first_indices[table[slot]]] != keys[sample]) {
      slot = (slot + 1) & (slot_count - 1);
    }
    if (table[slot] < 0) {
      table[slot] = static_cast<int>(first_indices.size());
      first_indices.push_back(sample);
    }
    inverse_indices[sample] = table[slot];
  }
  return first_indices;
}

}  // namespace bhnqs
