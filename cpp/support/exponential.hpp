// An exponential that the compiler can inline into a vectorised loop.
#pragma once

#include <Eigen/Core>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace bhnqs {

// Returns exp(-x) for x ≥ 0.
EIGEN_ALWAYS_INLINE double compute_decay(double x) { return std::exp(-x); }

// With -x = k log 2 + r and |r| ≤ (log 2) / 2, seven terms of the series of exp r reach single
// precision. The result is at least the smallest normal number.
EIGEN_ALWAYS_INLINE float compute_decay(float x) {
  constexpr float kMaxArgument = 87;
  constexpr float kRoundingOffset = 0x1.8p23F;  // a sum with it has k in its lowest bits
  const float exponent = x > kMaxArgument ? -kMaxArgument : -x;
  const float shifted = (exponent * std::numbers::log2e_v<float>)+kRoundingOffset;
  const float r = exponent - ((shifted - kRoundingOffset) * std::numbers::ln2_v<float>);
  const float tail = (1.F / 6) + (r * ((1.F / 24) + (r * ((1.F / 120) + (r * (1.F / 720))))));
  const float series = 1 + (r * (1 + (r * (0.5F + (r * tail)))));
  return series * std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127) << 23);
}

}  // namespace bhnqs
