// A set of sites, stored as one bit per site.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/pack.hpp"

namespace bhnqs {

class SiteSet {
 public:
  explicit SiteSet(int site_count = 0) { reset(site_count); }

  bool contains(int site) const { return (words_[get_word_index(site)] & get_bit(site)) != 0; }
  void insert(int site) { words_[get_word_index(site)] |= get_bit(site); }
  void erase(int site) { words_[get_word_index(site)] &= ~get_bit(site); }

  // Makes the set empty, with room for `site_count` sites.
  void reset(int site_count) { words_.assign((site_count + kWordSize - 1) / kWordSize, 0); }

  SiteSet& operator|=(const SiteSet& other) {
    for (std::size_t k = 0; k < words_.size(); ++k) words_[k] |= other.words_[k];
    return *this;
  }
  SiteSet& operator&=(const SiteSet& other) {
    for (std::size_t k = 0; k < words_.size(); ++k) words_[k] &= other.words_[k];
    return *this;
  }
  SiteSet& operator-=(const SiteSet& other) {
    for (std::size_t k = 0; k < words_.size(); ++k) words_[k] &= ~other.words_[k];
    return *this;
  }

  // Calls visit(site), in ascending order, for the sites that are also in `first` or in `second`.
  template <class Visitor>
  EIGEN_ALWAYS_INLINE void for_each_in(const SiteSet& first, const SiteSet& second,
                                       const Visitor& visit) const {
    for (int k = 0, end = static_cast<int>(words_.size()); k < end; ++k) {
      for (auto word = words_[k] & (first.words_[k] | second.words_[k]); word != 0;
           word &= word - 1) {
        visit((k * kWordSize) + std::countr_zero(word));
      }
    }
  }
  template <class Visitor>
  EIGEN_ALWAYS_INLINE void for_each_in(const SiteSet& other, const Visitor& visit) const {
    for_each_in(other, other, visit);
  }
  template <class Visitor>
  EIGEN_ALWAYS_INLINE void for_each(const Visitor& visit) const {
    for_each_in(*this, visit);
  }

 private:
  static constexpr int kWordSize = 64;

  static unsigned get_word_index(int site) { return static_cast<unsigned>(site) / kWordSize; }
  static std::uint64_t get_bit(int site) {
    return std::uint64_t{1} << (static_cast<unsigned>(site) % kWordSize);
  }

  std::vector<std::uint64_t> words_;
};

}  // namespace bhnqs
