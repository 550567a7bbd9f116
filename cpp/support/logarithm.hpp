// The vectorised logarithm of a pack of amplitude ratios.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>

#include "support/pack.hpp"

namespace bhnqs {

template <class Scalar>
EIGEN_ALWAYS_INLINE Pack<Scalar> compute_log(const Pack<Scalar>& ratios) {
  return ratios.log();
}

// The single-precision overload is several times faster than Eigen's because it has no special
// cases: any input that is not a positive normal number gives NaN.
// With x = 2^e m and 1/√2 ≤ m < √2, log m = 2 artanh s, where s = (m - 1) / (m + 1). Since |s| <
// 0.172, four terms of the series reach single precision.
EIGEN_ALWAYS_INLINE Pack<float> compute_log(const Pack<float>& ratios) {
  constexpr std::uint32_t kSqrtHalfBits = 0x3F3504F3;
  constexpr std::uint32_t kExponentUnit = 1U << 23;  // the lowest bit of the exponent field
  Pack<float> logs;
  const float* input = ratios.data();
  float* output = logs.data();
#pragma omp simd
  for (int lane = 0; lane < kLaneCount; ++lane) {
    const auto bits = std::bit_cast<std::uint32_t>(input[lane]);
    const std::int32_t exponent = static_cast<std::int32_t>(bits - kSqrtHalfBits) >> 23;
    const auto m =
        std::bit_cast<float>(bits - (static_cast<std::uint32_t>(exponent) * kExponentUnit));
    const float s = (m - 1) / (m + 1);
    const float s_squared = s * s;
    const float series =
        2 + (s_squared * ((2.F / 3) + (s_squared * ((2.F / 5) + (s_squared * (2.F / 7))))));
    const float value = (s * series) + (static_cast<float>(exponent) * std::numbers::ln2_v<float>);
    output[lane] = bits - kExponentUnit < 254 * kExponentUnit
                       ? value
                       : std::numeric_limits<float>::quiet_NaN();
  }
  return logs;
}

}  // namespace bhnqs
