// A pack of hidden units. A unit with angle a and quadratic bias q takes the values h = 0 .. degree
// with probabilities p_h ∝ exp(h a + h² q).
#pragma once

#include "support/pack.hpp"

namespace bhnqs::hidden_unit {

// Writes p_h to p[h], and returns log Σ_h exp(h a + h² q) if kReturnLog. p_0 is computed directly,
// because 1 - p_1 would suffer from cancellation.
template <bool kReturnLog, class Scalar>
EIGEN_ALWAYS_INLINE Pack<Scalar> compute_probabilities(const Pack<Scalar>& angle,
                                                       const Pack<Scalar>& quadratic_bias,
                                                       int degree, Pack<Scalar>* p) {
  using RealScalar = Real<Scalar>;
  Pack<RealScalar> max_exponent = Pack<RealScalar>::Zero();
  p[0].setZero();
  for (int h = 1; h <= degree; ++h) {
    p[h] = (angle + (quadratic_bias * RealScalar(h))) * RealScalar(h);
    max_exponent = max_exponent.max(p[h].real());
  }
  Pack<Scalar> sum = Pack<Scalar>::Zero();
  for (int h = 0; h <= degree; ++h) {
    p[h] = (p[h] - max_exponent).exp();
    sum += p[h];
  }
  const Pack<Scalar> inverse = sum.inverse();
  for (int h = 0; h <= degree; ++h) p[h] *= inverse;
  if constexpr (kReturnLog) return sum.log() + max_exponent;
  return sum;
}

// Returns Σ_h p_h z^h, the factor by which the unit's amplitude changes when log z is added to a.
template <class Scalar>
EIGEN_ALWAYS_INLINE Pack<Scalar> compute_ratio(const Pack<Scalar>* p, const Pack<Scalar>& z,
                                               int degree) {
  Pack<Scalar> sum = p[degree];
  for (int h = degree - 1; h >= 0; --h) sum = (sum * z) + p[h];
  return sum;
}

// Updates p_h for the addition of log z to a.
template <class Scalar>
EIGEN_ALWAYS_INLINE void update_probabilities(Pack<Scalar>* p, const Pack<Scalar>& z, int degree) {
  Pack<Scalar> scale = compute_ratio(p, z, degree).inverse();
  for (int h = 0; h <= degree; ++h) {
    p[h] *= scale;
    scale *= z;
  }
}

// Returns min_h |p_h|, with |Re| + |Im| in place of the modulus of a complex number.
template <class Scalar>
EIGEN_ALWAYS_INLINE Pack<Real<Scalar>> estimate_min_probability(const Pack<Scalar>* p, int degree) {
  const auto compute_magnitude = [](const Pack<Scalar>& value) BHNQS_INLINE -> Pack<Real<Scalar>> {
    if constexpr (kIsComplex<Scalar>) {
      return value.real().abs() + value.imag().abs();
    } else {
      return value;
    }
  };
  Pack<Real<Scalar>> result = compute_magnitude(p[0]);
  for (int h = 1; h <= degree; ++h) result = result.min(compute_magnitude(p[h]));
  return result;
}

// Returns Σ_h p_h h^kPower, for kPower = 1 or 2.
template <int kPower, class Scalar>
EIGEN_ALWAYS_INLINE Pack<Scalar> compute_moment(const Pack<Scalar>* p, int degree) {
  Pack<Scalar> sum = p[1];
  for (int h = 2; h <= degree; ++h) sum += p[h] * Real<Scalar>(kPower == 1 ? h : h * h);
  return sum;
}

}  // namespace bhnqs::hidden_unit
