// Accumulates one value per hidden unit into parameters that symmetry-related units share.
//
// Scalar additions to the same parameter would form a serial dependency chain. Packs that have the
// same parameter in every lane are therefore summed first, as vectors.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "support/pack.hpp"

namespace bhnqs {

class UnitAccumulator {
 public:
  // parameter_indices[unit] is negative for a padding unit.
  explicit UnitAccumulator(const std::vector<int>& parameter_indices) {
    std::map<std::vector<int>, std::vector<int>> packs_by_indices;
    for (int pack = 0; pack < static_cast<int>(parameter_indices.size()) / kLaneCount; ++pack) {
      const auto first = parameter_indices.begin() + (std::ptrdiff_t{pack} * kLaneCount);
      packs_by_indices[{first, first + kLaneCount}].push_back(pack);
    }
    for (const auto& [lane_indices, packs] : packs_by_indices) {
      pack_classes_.push_back({lane_indices, packs});
    }
  }

  // get_pack(k) returns the values of pack k.
  template <class Scalar, class PackGetter>
  void add_values(const PackGetter& get_pack, Scalar* derivatives) const {
    for (const PackClass& pack_class : pack_classes_) {
      Pack<Scalar> sum = Pack<Scalar>::Zero();
      for (const int pack : pack_class.packs) sum += get_pack(pack);
      for (int lane = 0; lane < kLaneCount; ++lane) {
        if (pack_class.parameter_indices[lane] >= 0) {
          derivatives[pack_class.parameter_indices[lane]] += sum[lane];
        }
      }
    }
  }

 private:
  // The packs that have the same parameter in every lane.
  struct PackClass {
    std::vector<int> parameter_indices;  // [lane]
    std::vector<int> packs;
  };
  std::vector<PackClass> pack_classes_;
};

}  // namespace bhnqs
