// The configurations of N bosons on L sites, and one representative of each of their orbits.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "support/parallel.hpp"

namespace bhnqs::exact {

using Configuration = std::vector<std::uint8_t>;

// Enumerates the configurations in lexicographic order. Their number must fit in 64 bits.
//
// The representative of an orbit is its lexicographically largest member, or its smallest if the
// lattice is more than half full. In both cases the rare occupations come first, so comparisons
// terminate early.
class Sector {
 public:
  // `permutations` [element][site] holds all elements of a group, starting with the identity.
  Sector(int site_count, int particle_count, int max_occupation,
         std::vector<std::int32_t> permutations)
      : site_count_(site_count),
        particle_count_(particle_count),
        max_occupation_(max_occupation),
        comparison_sign_(2 * particle_count > site_count * max_occupation ? -1 : 1),
        permutations_(std::move(permutations)),
        suffix_counts_(static_cast<std::size_t>(site_count + 1) * (particle_count + 1), 0) {
    // Entries that correspond to no configuration of the sector may overflow; they are never used.
    get_suffix_count(site_count, 0) = 1;
    for (int site = site_count - 1; site >= 0; --site) {
      for (int remaining = 0; remaining <= particle_count; ++remaining) {
        for (int occupation = 0; occupation <= std::min(remaining, max_occupation); ++occupation) {
          get_suffix_count(site, remaining) += get_suffix_count(site + 1, remaining - occupation);
        }
      }
    }

    for (int g = 0; g < get_group_size(); ++g) first_site_orbit_.push_back(get_permutation(g)[0]);
    std::ranges::sort(first_site_orbit_);
    first_site_orbit_.erase(std::ranges::unique(first_site_orbit_).begin(),
                            first_site_orbit_.end());
  }

  int get_site_count() const { return site_count_; }
  int get_particle_count() const { return particle_count_; }
  int get_max_occupation() const { return max_occupation_; }
  int get_group_size() const { return static_cast<int>(permutations_.size() / site_count_); }
  const std::int32_t* get_permutation(int g) const {
    return &permutations_[static_cast<std::size_t>(g) * site_count_];
  }
  // Returns the sector with one boson fewer.
  Sector create_reduced_sector() const {
    return {site_count_, particle_count_ - 1, max_occupation_, permutations_};
  }

  std::uint64_t get_dimension() const { return get_suffix_count(0, particle_count_); }

  // Writes `count` consecutive configurations, starting at `first_rank`.
  void list_configurations(std::uint64_t first_rank, std::int64_t count,
                           std::uint8_t* occupations) const {
    Configuration n = unrank_configuration(first_rank);
    for (std::int64_t k = 0; k < count; ++k, advance_configuration(n, site_count_ - 1)) {
      std::ranges::copy(n, occupations + (k * site_count_));
    }
  }

  // The enumeration is split into consecutive partitions, independently of the thread count.
  std::int64_t get_partition_count() const {
    return static_cast<std::int64_t>(std::clamp<std::uint64_t>(get_dimension() / 8192, 1, 4096));
  }

  // Calls visitor(occupations, orbit size) for each representative in `partition`.
  template <class Visitor>
  void for_each_representative(std::int64_t partition, ParallelExecutor& executor,
                               const Visitor& visitor) const {
    const std::uint64_t partition_size = get_dimension() / get_partition_count();
    const bool is_last = partition + 1 == get_partition_count();
    const Configuration end =
        is_last ? Configuration() : unrank_configuration((partition + 1) * partition_size);
    Configuration n = unrank_configuration(partition * partition_size);
    for (std::uint64_t step = 1; is_last || n < end; ++step) {
      if (step % 256 == 0 && executor.is_cancelled()) return;
      const OrbitComparison comparison = compare_with_images(n);
      if (comparison.stabiliser_size > 0) {
        visitor(n.data(), get_group_size() / comparison.stabiliser_size);
      }
      if (!advance_configuration(n, comparison.last_site_read)) return;
    }
  }

 private:
  // `stabiliser_size` is the number of symmetries that fix a representative, and 0 for any other
  // configuration. The result is the same for all configurations with the same occupations on the
  // sites 0 .. last_site_read.
  struct OrbitComparison {
    int stabiliser_size;
    int last_site_read;
  };

  // The number of configurations of `remaining` bosons on the sites site .. site_count - 1.
  std::uint64_t& get_suffix_count(int site, int remaining) {
    return suffix_counts_[get_table_index(site, remaining)];
  }
  std::uint64_t get_suffix_count(int site, int remaining) const {
    return suffix_counts_[get_table_index(site, remaining)];
  }
  std::size_t get_table_index(int site, int remaining) const {
    return (static_cast<std::size_t>(site) * (particle_count_ + 1)) + remaining;
  }

  Configuration unrank_configuration(std::uint64_t rank) const {
    Configuration n(site_count_, 0);
    for (int site = 0, remaining = particle_count_; site < site_count_; ++site) {
      for (; rank >= get_suffix_count(site + 1, remaining); --remaining, ++n[site]) {
        rank -= get_suffix_count(site + 1, remaining);
      }
    }
    return n;
  }

  // Sets `n` to the next configuration that differs on the sites 0 .. last_site. Returns false if
  // there is none.
  bool advance_configuration(Configuration& n, int last_site) const {
    int suffix_particle_count = 0;
    for (int site = site_count_ - 1; site >= 0; --site) {
      if (site <= last_site && suffix_particle_count > 0 && n[site] < max_occupation_) {
        ++n[site];
        --suffix_particle_count;
        for (int tail = site_count_ - 1; suffix_particle_count > 0;
             suffix_particle_count -= n[tail--]) {
          n[tail] = static_cast<std::uint8_t>(std::min(suffix_particle_count, max_occupation_));
        }
        return true;
      }
      suffix_particle_count += std::exchange(n[site], 0);
    }
    return false;
  }

  OrbitComparison compare_with_images(const Configuration& n) const {
    // Comparing only site 0 of each image rejects most configurations, and skips the longest
    // ranges.
    for (const int site : first_site_orbit_) {
      if (comparison_sign_ * (n[site] - n[0]) > 0) {
        return {.stabiliser_size = 0, .last_site_read = site};
      }
    }
    int stabiliser_size = 1;
    for (int g = 1, size = get_group_size(); g < size; ++g) {
      const std::int32_t* image = get_permutation(g);
      int index = 0;
      while (index < site_count_ && n[image[index]] == n[index]) ++index;
      if (index == site_count_) {
        ++stabiliser_size;
      } else if (comparison_sign_ * (n[image[index]] - n[index]) > 0) {
        return {.stabiliser_size = 0,
                .last_site_read = *std::max_element(image, image + index + 1)};
      }
    }
    return {.stabiliser_size = stabiliser_size, .last_site_read = site_count_ - 1};
  }

  int site_count_, particle_count_, max_occupation_, comparison_sign_;
  std::vector<std::int32_t> permutations_;
  std::vector<std::uint64_t> suffix_counts_;
  std::vector<int> first_site_orbit_;  // the images of site 0 under the group
};

}  // namespace bhnqs::exact
