// The softplus units of one window, whose outputs are summed over the orientations of each filter.
//
// The units fill `pack_count` packs, and unit u belongs to the output u mod `lane_count`. So the
// factors of one output are multiplied lane by lane, and need only one logarithm.
#pragma once

#include <cmath>
#include <cstddef>

#include "support/exponential.hpp"
#include "support/logarithm.hpp"
#include "support/pack.hpp"

namespace bhnqs {

template <class Scalar>
struct PooledUnits {
  std::ptrdiff_t pack_count;
  std::ptrdiff_t lane_count;  // kSegmentLength, or a multiple of kLaneCount

  // Sets p[pack][h] to the probabilities of the units, and outputs[lane] to the sums of softplus a
  // = max(a, 0) + log(1 + exp(-|a|)).
  void evaluate_units(const Pack<Scalar>* angles, Pack<Scalar>* p, Scalar* outputs) const {
    for (std::ptrdiff_t k = 0, period = get_period(); k < period; ++k) {
      Pack<Scalar> sum = Pack<Scalar>::Zero();
      Pack<Scalar> product = Pack<Scalar>::Ones();
      for (std::ptrdiff_t pack = k; pack < pack_count; pack += period) {
        const Scalar* angle = angles[pack].data();
        Scalar* p0 = p[2 * pack].data();
        Scalar* p1 = p[(2 * pack) + 1].data();
        Pack<Scalar> denominators;
#pragma omp simd
        for (int lane = 0; lane < kLaneCount; ++lane) {
          const Scalar value = angle[lane];
          const Scalar odds = compute_decay(std::abs(value));
          const Scalar larger = 1 / (1 + odds);
          const Scalar smaller = odds * larger;
          p0[lane] = value > 0 ? smaller : larger;
          p1[lane] = value > 0 ? larger : smaller;
          denominators.data()[lane] = 1 + odds;
        }
        sum += angles[pack].max(Scalar(0));
        product *= denominators;
      }
      sum += compute_log(Pack<Scalar>(product * Scalar(1)));  // a temporary stays in registers
      if (lane_count == kSegmentLength) {
        Segment<Scalar>::Map(outputs) =
            sum.template head<kSegmentLength>() + sum.template tail<kSegmentLength>();
      } else {
        map_pack(outputs + (k * kLaneCount)) = sum;
      }
    }
  }

  // Sets ratios[lane] to exp(the change of the output) if each exp(a) is multiplied by its entries
  // in `first` and `second`.
  EIGEN_ALWAYS_INLINE void compute_ratios(const Pack<Scalar>* p, const Scalar* first,
                                          const Scalar* second, Scalar* ratios) const {
    for (std::ptrdiff_t k = 0, period = get_period(); k < period; ++k) {
      Pack<Scalar> product = Pack<Scalar>::Ones();
      for (std::ptrdiff_t pack = k; pack < pack_count; pack += period) {
        product *= p[2 * pack] + (p[(2 * pack) + 1] * load_pack(first + (pack * kLaneCount)) *
                                  load_pack(second + (pack * kLaneCount)));
      }
      if (lane_count == kSegmentLength) {
        Segment<Scalar>::Map(ratios) =
            product.template head<kSegmentLength>() * product.template tail<kSegmentLength>();
      } else {
        map_pack(ratios + (k * kLaneCount)) = product;
      }
    }
  }

  // Returns the entry of `values` [lane] for each unit of `pack`.
  Pack<Scalar> expand_to_units(const Scalar* values, int pack) const {
    Pack<Scalar> result;
    for (int lane = 0; lane < kLaneCount; lane += kSegmentLength) {
      result.template segment<kSegmentLength>(lane) =
          Segment<Scalar>::Map(values + (((pack * kLaneCount) + lane) % lane_count));
    }
    return result;
  }

  // The distance between packs that have the same outputs.
  std::ptrdiff_t get_period() const { return (lane_count + kSegmentLength) / kLaneCount; }
};

}  // namespace bhnqs
