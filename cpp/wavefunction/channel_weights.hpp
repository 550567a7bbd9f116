// The weights d that map the outputs of a window to the channels of its dressed charge.
#pragma once

#include <cstring>
#include <utility>
#include <vector>

#include "support/pack.hpp"
#include "wavefunction/layout.hpp"

namespace bhnqs {

template <class Scalar>
using Channels = Eigen::Array<Scalar, kChannelCount, 1>;

// `index` [channel] holds indices into `parameters`.
template <class Scalar>
Channels<Scalar> gather_channels(const double* parameters, const int* index) {
  return Channels<Scalar>::NullaryExpr([&](auto k) { return Scalar(parameters[index[k]]); });
}

template <class Scalar>
void scatter_channels(const Channels<Scalar>& values, const int* index, Scalar* derivatives) {
  for (int k = 0; k < kChannelCount; ++k) derivatives[index[k]] += values[k];
}

template <class Scalar>
class ChannelWeights {
 public:
  // `index` [sign][lane][channel] holds the indices of d.
  explicit ChannelWeights(std::vector<int> index)
      : index_(std::move(index)),
        lane_count_(static_cast<int>(index_.size()) / (2 * kChannelCount)),
        weights_(2 * lane_count_),
        permuted_weights_(index_.size()) {}

  int get_lane_count() const { return lane_count_; }

  void set_parameters(const double* parameters) {
    for (int lane = 0; lane < 2 * lane_count_; ++lane) {
      weights_[lane] = gather_channels<Scalar>(parameters, &index_[lane * kChannelCount]);
      for (int mask = 0; mask < kChannelCount; ++mask) {
        const int segment = (lane / kSegmentLength * kChannelCount) + mask;
        permuted_weights_[(segment * kSegmentLength) + ((lane ^ mask) % kSegmentLength)] =
            weights_[lane][(lane ^ mask) % kChannelCount];
      }
    }
  }

  // Returns Σ_lane d[lane] (a x[lane] + b y[lane]). Lane l of `sum` belongs to channel l mod 4, so
  // each input reaches every channel by a permutation within its group of four lanes.
  EIGEN_ALWAYS_INLINE Channels<Scalar> project_outputs(int sign, Scalar a, const Scalar* x,
                                                       Scalar b, const Scalar* y) const {
    using Vector [[gnu::vector_size(kSegmentLength * sizeof(Scalar))]] = Scalar;
    const Scalar* weights = &permuted_weights_[sign * lane_count_ * kChannelCount];
    Vector sum{};
    for (int lane = 0; lane < lane_count_; lane += kSegmentLength) {
      Vector first;
      Vector second;
      std::memcpy(&first, x + lane, sizeof(Vector));
      std::memcpy(&second, y + lane, sizeof(Vector));
      const Vector h = (first * a) + (second * b);
      Vector terms{};
      unroll_loop<kChannelCount>([&](auto mask) BHNQS_INLINE {
        constexpr int kMask = decltype(mask)::value;
        Vector d;
        std::memcpy(&d, weights + (kMask * kSegmentLength), sizeof(Vector));
        terms += d * __builtin_shufflevector(h, h, kMask, 1 ^ kMask, 2 ^ kMask, 3 ^ kMask,
                                             4 ^ kMask, 5 ^ kMask, 6 ^ kMask, 7 ^ kMask);
      });
      sum += terms;
      weights += kSegmentLength * kChannelCount;
    }
    const auto total = __builtin_shufflevector(sum, sum, 0, 1, 2, 3) +
                       __builtin_shufflevector(sum, sum, 4, 5, 6, 7);
    Channels<Scalar> result;
    std::memcpy(result.data(), &total, sizeof(total));
    return result;
  }

  // Given `gradient` = ∂ log ψ / ∂(Σ_lane d[lane] outputs[lane]), adds the derivatives with respect
  // to d, and sets output_gradient[lane] = ∂ log ψ / ∂outputs[lane].
  void backpropagate_channels(int sign, const Channels<Scalar>& gradient, const Scalar* outputs,
                              Scalar* output_gradient, Scalar* derivatives) const {
    for (int lane = 0, row = sign * lane_count_; lane < lane_count_; ++lane, ++row) {
      scatter_channels<Scalar>(gradient * outputs[lane], &index_[row * kChannelCount], derivatives);
      output_gradient[lane] = (gradient * weights_[row]).sum();
    }
  }

 private:
  std::vector<int> index_;
  int lane_count_;
  std::vector<Channels<Scalar>> weights_;  // [sign][lane]
  std::vector<Scalar> permuted_weights_;   // [sign][segment][mask][lane ^ mask]
};

}  // namespace bhnqs
