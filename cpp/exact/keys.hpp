// A 64-bit key for the orbit of a configuration: the minimum over the symmetries g of the hash Σ_i
// n_i r[g(i)], where r is random. The hash is linear in n, so the key after a hop costs two
// additions per symmetry.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <random>
#include <vector>

#include "exact/sector.hpp"

namespace bhnqs::exact {

using Key = std::uint64_t;

class HashTerms {
 public:
  HashTerms() = default;
  HashTerms(const Sector& sector, std::uint64_t seed)
      : site_count_(sector.get_site_count()),
        group_size_(sector.get_group_size()),
        terms_(static_cast<std::size_t>(site_count_ + 1) * group_size_, 0) {
    std::mt19937_64 generator(seed);
    std::vector<Key> site_keys(site_count_);
    for (Key& value : site_keys) value = generator();
    for (int g = 0; g < group_size_; ++g) {
      for (int site = 0; site < site_count_; ++site) {
        terms_[(static_cast<std::size_t>(site) * group_size_) + g] =
            site_keys[sector.get_permutation(g)[site]];
      }
    }
  }

  int get_site_count() const { return site_count_; }
  int get_group_size() const { return group_size_; }

  // Returns r[g(site)] for every g. The index `site_count` denotes no site, and its terms are 0.
  const Key* get_site_terms(int site) const {
    return &terms_[static_cast<std::size_t>(site) * group_size_];
  }

 private:
  int site_count_ = 0, group_size_ = 0;
  std::vector<Key> terms_;
};

// The hashes of one configuration under all symmetries.
class OrbitHasher {
 public:
  explicit OrbitHasher(const HashTerms& terms)
      : terms_(terms),
        occupations_(terms.get_site_count(), 0),
        hashes_(terms.get_group_size(), 0) {}

  // Updates the hashes only for the sites that differ from the previous configuration.
  void set_occupations(const std::uint8_t* n) {
    for (int site = 0; site < terms_.get_site_count(); ++site) {
      if (n[site] == occupations_[site]) continue;
      const Key change = static_cast<Key>(n[site]) - static_cast<Key>(occupations_[site]);
      const Key* term = terms_.get_site_terms(site);
      for (std::size_t g = 0, size = hashes_.size(); g < size; ++g) hashes_[g] += change * term[g];
      occupations_[site] = n[site];
    }
  }

  Key compute_key() const { return *std::ranges::min_element(hashes_); }
  Key compute_key_after_creation(int site) const {
    return compute_key_after_hop(terms_.get_site_count(), site);
  }

  Key compute_key_after_hop(int from, int to) const {
    const Key* source_terms = terms_.get_site_terms(from);
    const Key* target_terms = terms_.get_site_terms(to);
    const auto compute_hash = [&](std::size_t g) {
      return hashes_[g] - source_terms[g] + target_terms[g];
    };
    // Two independent running minima halve the serial dependency chain.
    Key even_minimum = compute_hash(hashes_.size() - 1);
    Key odd_minimum = even_minimum;
    for (std::size_t g = 0; g + 1 < hashes_.size(); g += 2) {
      even_minimum = std::min(even_minimum, compute_hash(g));
      odd_minimum = std::min(odd_minimum, compute_hash(g + 1));
    }
    return std::min(even_minimum, odd_minimum);
  }

 private:
  const HashTerms& terms_;
  Configuration occupations_;
  std::vector<Key> hashes_;
};

// A hash table from a key to its index in a list of keys, with linear probing. The low bits of a
// key are uniformly distributed, so they select the slot directly.
class KeyIndex {
 public:
  // Returns false if two keys are equal.
  bool assign_keys(const std::vector<Key>& keys) {
    slots_.assign(std::bit_ceil(2 * keys.size()), Slot{});
    for (std::size_t index = 0; index < keys.size(); ++index) {
      Slot& slot = slots_[find_slot(keys[index])];
      if (slot.index >= 0) return false;
      slot = {keys[index], static_cast<std::int32_t>(index)};
    }
    return true;
  }

  void prefetch_key(Key key) const { __builtin_prefetch(&slots_[key & (slots_.size() - 1)]); }

  // Returns -1 if `key` is absent.
  std::int32_t find_index(Key key) const { return slots_[find_slot(key)].index; }

 private:
  struct Slot {
    Key key = 0;
    std::int32_t index = -1;
  };

  std::size_t find_slot(Key key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = key & mask;
    while (slots_[slot].index >= 0 && slots_[slot].key != key) slot = (slot + 1) & mask;
    return slot;
  }

  std::vector<Slot> slots_;
};

}  // namespace bhnqs::exact
