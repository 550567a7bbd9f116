// A SIMD pack of 16 numbers, which occupies as many registers as the instruction set requires.
#pragma once

#include <Eigen/Core>
#include <complex>
#include <type_traits>
#include <utility>
#include <vector>

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace bhnqs {

inline constexpr int kLaneCount = 16;

template <class Scalar>
using Pack = Eigen::Array<Scalar, kLaneCount, 1>;

template <class Scalar>
using PackVector = std::vector<Pack<Scalar>>;

template <class Scalar>
using Column = Eigen::Array<Scalar, Eigen::Dynamic, 1>;

template <class Scalar>
using Real = Eigen::NumTraits<Scalar>::Real;

template <class Scalar>
inline constexpr bool kIsComplex = Eigen::NumTraits<Scalar>::IsComplex;

// double for a real Scalar, and std::complex<double> for a complex one.
template <class Scalar>
using DoublePrecision = std::conditional_t<kIsComplex<Scalar>, std::complex<double>, double>;

template <class Scalar>
EIGEN_ALWAYS_INLINE Eigen::Map<const Pack<Scalar>> load_pack(const Scalar* address) {
  return Eigen::Map<const Pack<Scalar>>(address);
}

template <class Scalar>
EIGEN_ALWAYS_INLINE Eigen::Map<Pack<Scalar>> map_pack(Scalar* address) {
  return Eigen::Map<Pack<Scalar>>(address);
}

// Forces a lambda in an inner loop to be inlined, so that its packs stay in registers.
#define BHNQS_INLINE __attribute__((always_inline))

template <class Body, int... kIndex>
EIGEN_ALWAYS_INLINE void unroll_loop(const Body& body,
                                     std::integer_sequence<int, kIndex...> /*indices*/) {
  (body(std::integral_constant<int, kIndex>()), ...);
}

// Calls body(0), ..., body(kCount - 1), with each index as a compile-time constant.
template <int kCount, class Body>
EIGEN_ALWAYS_INLINE void unroll_loop(const Body& body) {
  unroll_loop(body, std::make_integer_sequence<int, kCount>());
}

// Half a pack.
inline constexpr int kSegmentLength = 8;

template <class Scalar>
using Segment = Eigen::Array<Scalar, kSegmentLength, 1>;

// Rounds `count` up to a multiple of kLaneCount.
inline int round_up_to_packs(int count) {
  return (count + kLaneCount - 1) / kLaneCount * kLaneCount;
}

// Flushes denormal numbers to zero within its scope. Saturated hidden units produce denormals, and
// each operation on one costs about 100 cycles on some CPUs. Flushing also makes the underflow of a
// product detectable, since the result is exactly zero.
class DenormalFlushGuard {
#ifdef __SSE2__
 public:
  DenormalFlushGuard() { _mm_setcsr(saved_control_register_ | kFlushBits); }
  ~DenormalFlushGuard() { _mm_setcsr(saved_control_register_); }
  DenormalFlushGuard(const DenormalFlushGuard&) = delete;
  DenormalFlushGuard& operator=(const DenormalFlushGuard&) = delete;

 private:
  static constexpr unsigned kFlushBits = 0x8040;
  unsigned saved_control_register_ = _mm_getcsr();
#endif
};

}  // namespace bhnqs
