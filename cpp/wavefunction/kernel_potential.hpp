// The potential between dressed charges, ν_ij = Σ_k exp(α_k) K_k(i, j), with α for each channel.
// It is positive semidefinite if the kernels K are, so no large charge can raise the amplitude.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "wavefunction/channel_weights.hpp"
#include "wavefunction/layout.hpp"

namespace bhnqs {

template <class Scalar>
class KernelPotential {
 public:
  // A view of ν_ij for one site i.
  struct Row {
    const int* classes;
    const Channels<Scalar>* values;

    const Channels<Scalar>& operator[](int j) const { return values[classes[j]]; }
  };

  KernelPotential(int site_count, KernelLayout layout)
      : layout_(std::move(layout)),
        site_count_(site_count),
        strengths_(layout_.index.size() / kChannelCount),
        values_(layout_.kernels.size() / strengths_.size()) {}

  int get_class_count() const { return static_cast<int>(values_.size()); }
  Row get_row(int i) const { return {&layout_.pair_class[i * site_count_], values_.data()}; }

  void set_parameters(const double* parameters) {
    for (std::size_t k = 0; k < strengths_.size(); ++k) {
      strengths_[k] = gather_channels<Scalar>(parameters, &layout_.index[k * kChannelCount]).exp();
      strengths_[k][0] = 0;
    }
    const double* kernel = layout_.kernels.data();
    for (Channels<Scalar>& value : values_) {
      value.setZero();
      for (const auto& strength : strengths_) value += strength * Scalar(*kernel++);
    }
  }

  // Adds the derivatives of -½ Σ_ij ν_ij ñ_i ñ_j, given the sums of ñ_i ñ_j by pair class.
  void add_derivatives(const std::vector<Channels<Scalar>>& class_sums, Scalar* derivatives) const {
    for (std::size_t k = 0; k < strengths_.size(); ++k) {
      Channels<Scalar> sum = Channels<Scalar>::Zero();
      for (std::size_t index = 0; index < values_.size(); ++index) {
        sum += class_sums[index] * Scalar(layout_.kernels[(index * strengths_.size()) + k]);
      }
      scatter_channels<Scalar>(-sum * strengths_[k] / 2, &layout_.index[k * kChannelCount],
                               derivatives);
    }
  }

 private:
  KernelLayout layout_;
  int site_count_;
  std::vector<Channels<Scalar>> strengths_;  // [kernel]: exp(α)
  std::vector<Channels<Scalar>> values_;     // [pair class]: ν
};

}  // namespace bhnqs
