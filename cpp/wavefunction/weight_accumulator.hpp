// Accumulates per-unit values into the shared weights that the units use in one row of the table.
//
// A scalar scatter through `weight_index` would be slow. Instead each distinct weight has a slot,
// numbered in table order. Under a lattice symmetry consecutive units mostly have consecutive
// slots, so a row reduces to a few masked vector additions.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <unordered_map>
#include <vector>

#include "support/pack.hpp"
#include "wavefunction/layout.hpp"

namespace bhnqs {

template <class Scalar>
class WeightAccumulator {
 public:
  WeightAccumulator(const HiddenLayout& layout, int table_size) : segment_offsets_{0} {
    std::unordered_map<int, int> slot_by_parameter;  // keyed by the parameter of feature 0
    for (const int row_start : layout.row_start) {
      for (int unit = 0, previous_slot = -2; unit < layout.width; ++unit) {
        if (layout.bias_index[unit] < 0) continue;
        const auto [entry, is_new] =
            slot_by_parameter.emplace(layout.weight_index[row_start + unit], get_slot_count());
        if (is_new) table_indices_.push_back(row_start + unit);
        const int slot = entry->second;
        const int lane = slot % kLaneCount;
        if (slot != previous_slot + 1 || lane == 0 || segments_.back().unit_offset != unit - lane) {
          segments_.push_back({slot / kLaneCount, unit - lane, lane * (kLaneCount + 1)});
          segments_.back().mask += lane;
        }
        ++segments_.back().mask;
        previous_slot = slot;
      }
      // Sorting by mask separates the segments of one pack, whose additions depend on each other.
      std::ranges::stable_sort(segments_.begin() + segment_offsets_.back(), segments_.end(), {},
                               &Segment::mask);
      segment_offsets_.push_back(static_cast<int>(segments_.size()));
    }
    for (std::size_t feature_offset = 0; feature_offset < layout.weight_index.size();
         feature_offset += table_size) {
      for (const int table_index : table_indices_) {
        parameter_indices_.push_back(layout.weight_index[feature_offset + table_index]);
      }
    }
    for (int mask = 0; mask < kMaskCount; ++mask) {
      for (int lane = 0; lane < kLaneCount; ++lane) {
        masks_[mask][lane] =
            lane >= mask / (kLaneCount + 1) && lane < mask % (kLaneCount + 1) ? 1 : 0;
      }
    }
  }

  int get_slot_count() const { return static_cast<int>(table_indices_.size()); }

  // Adds factor × values[unit] to the slot of each unit. `values` must have kLaneCount finite
  // numbers of padding at both ends, which are read and multiplied by zero.
  void add_row(int row, const Scalar* values, Real<Scalar> factor, Scalar* slot_sums) const {
    const Segment* end = segments_.data() + segment_offsets_[row + 1];
    for (const Segment* segment = segments_.data() + segment_offsets_[row]; segment != end;
         ++segment) {
      map_pack(slot_sums + (segment->pack * kLaneCount)) +=
          load_pack(values + segment->unit_offset) * (masks_[segment->mask] * factor);
    }
  }

  // Returns the parameter index of each slot for `feature`.
  const int* get_parameter_indices(int feature) const {
    return parameter_indices_.data() + (std::ptrdiff_t{feature} * get_slot_count());
  }

 private:
  // Adds values[unit_offset + lane] to each lane in [first_lane, end_lane) of one pack of slots.
  struct Segment {
    int pack, unit_offset;
    int mask;  // first_lane × (kLaneCount + 1) + end_lane
  };
  static constexpr int kMaskCount = kLaneCount * (kLaneCount + 1);

  std::array<Pack<Real<Scalar>>, kMaskCount> masks_;
  std::vector<Segment> segments_;
  std::vector<int> segment_offsets_;    // [row + 1]
  std::vector<int> table_indices_;      // [slot]: one table entry with this weight
  std::vector<int> parameter_indices_;  // [feature][slot]
};

}  // namespace bhnqs
