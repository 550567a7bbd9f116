// A second layer on top of the convolution's hidden units.
//
// For each window and orientation, its inputs are the sigmoids σ_f of all filters f, and it adds
//   Σ_k c_k max(0, b_k + Σ_f M_kf σ_f)²
// to log ψ. It has the same receptive field as the first layer, so a hop affects the same groups.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "support/pack.hpp"
#include "wavefunction/hidden_derivatives.hpp"
#include "wavefunction/hidden_hop.hpp"
#include "wavefunction/hidden_layer.hpp"
#include "wavefunction/layout.hpp"

namespace bhnqs {

template <class Scalar>
class SecondLayer {
 public:
  using FirstLayer = HiddenLayer<Scalar>;
  using Matrix = Eigen::MatrixX<Scalar>;

  struct Cache {
    std::vector<Scalar> group_values;  // [group]: the window's term of log ψ
    // Scratch space, with one column per window and orientation.
    PackVector<Scalar> inputs;
    Matrix activations;
  };

  SecondLayer(SecondLayout layout, int first_width)
      : layout_(std::move(layout)),
        width_(static_cast<int>(layout_.bias_index.size())),
        orientation_count_(first_width / width_),
        weights_(width_, width_),
        biases_(width_),
        output_weights_(width_) {}

  void set_parameters(const DoublePrecision<Scalar>* parameters) {
    for (int k = 0; k < width_; ++k) {
      biases_[k] = Scalar(parameters[layout_.bias_index[k]]);
      output_weights_[k] = Scalar(parameters[layout_.output_index[k]]);
      for (int f = 0; f < width_; ++f) weights_(k, f) = Scalar(parameters[get_weight_index(k, f)]);
    }
  }

  void rebuild_cache(Cache& cache, const HiddenCache<Scalar>& first_cache) const {
    const auto pack_count = static_cast<int>(first_cache.angles.size());
    resize_buffers(cache, pack_count);
    for (int pack = 0; pack < pack_count; ++pack) {
      cache.inputs[pack] = first_cache.probabilities[(2 * pack) + 1];
    }
    cache.group_values.resize(pack_count * kLaneCount / width_ / orientation_count_);
    const int group_count = static_cast<int>(cache.group_values.size());
    compute_activations(cache, group_count * orientation_count_);
    for (int group = 0; group < group_count; ++group) {
      cache.group_values[group] = sum_window_outputs(cache, group).sum();
    }
  }

  static Scalar compute_log_value(const Cache& cache) {
    Scalar sum = 0;
    for (const Scalar term : cache.group_values) sum += term;
    return sum;
  }

  // Returns this layer's term of log ψ(n') / ψ(n). `first_cache` must be in its state before the
  // hop. If kUpdateCache, the hop is also applied to `cache`.
  template <bool kUpdateCache>
  Scalar compute_log_ratio(Cache& cache, const FirstLayer& first_layer,
                           HiddenCache<Scalar>& first_cache, AffectedGroups affected_groups,
                           int from_level, int to_level) const {
    hidden_hop::compute_sigmoids_after_hop(first_layer, first_cache, affected_groups, from_level,
                                           to_level, cache.inputs.data());
    compute_activations(cache, static_cast<int>(affected_groups.size()) * orientation_count_);
    Pack<Scalar> sum = Pack<Scalar>::Zero();
    int window = 0;
    for (const auto& affected : affected_groups) {
      const Pack<Scalar> new_values = sum_window_outputs(cache, window++);
      sum += new_values - (cache.group_values[affected.group] * Real<Scalar>(1.0 / kLaneCount));
      if constexpr (kUpdateCache) cache.group_values[affected.group] = new_values.sum();
    }
    return sum.sum();
  }

  // Requires that no hop has been applied since `rebuild_cache`.
  void add_derivatives(Cache& cache, const FirstLayer& first_layer,
                       HiddenCache<Scalar>& first_cache, const Occupation* site_levels,
                       Scalar* derivatives) const {
    const int column_count = static_cast<int>(cache.group_values.size()) * orientation_count_;
    const auto activations = cache.activations.leftCols(column_count);
    Eigen::Map<Matrix> inputs(cache.inputs.data()->data(), width_, column_count);
    const Matrix gradient = (Scalar(2) * output_weights_).matrix().asDiagonal() * activations;
    const Matrix weight_gradient = gradient * inputs.transpose();
    const Column<Scalar> bias_gradient = gradient.rowwise().sum();
    const Column<Scalar> output_gradient = activations.array().square().rowwise().sum();
    for (int k = 0; k < width_; ++k) {
      derivatives[layout_.bias_index[k]] += bias_gradient[k];
      derivatives[layout_.output_index[k]] += output_gradient[k];
      for (int f = 0; f < width_; ++f) derivatives[get_weight_index(k, f)] += weight_gradient(k, f);
    }
    inputs.noalias() = weights_.transpose() * gradient;
    for (std::size_t pack = 0; pack < first_cache.angles.size(); ++pack) {
      cache.inputs[pack] *=
          first_cache.probabilities[2 * pack] * first_cache.probabilities[(2 * pack) + 1];
    }
    hidden_derivatives::backpropagate_angles(first_layer, first_cache, cache.inputs, site_levels,
                                             derivatives);
  }

 private:
  // The number of columns whose sums fit in the registers together.
  static constexpr int kColumnsPerBlock = EIGEN_MAX_ALIGN_BYTES >= 64 ? 8 : 4;

  int get_weight_index(int k, int f) const { return layout_.weight_index[(k * width_) + f]; }

  void resize_buffers(Cache& cache, int pack_count) const {
    cache.inputs.resize(pack_count + (kColumnsPerBlock * width_ / kLaneCount),
                        Pack<Scalar>::Zero());
    cache.activations.resize(width_, (pack_count * kLaneCount / width_) + kColumnsPerBlock);
  }

  // Sets activations = max(0, b + M inputs) in at least the first `column_count` columns.
  void compute_activations(Cache& cache, int column_count) const {
    const std::ptrdiff_t width = width_;
    const Scalar* weights = weights_.data();
    for (std::ptrdiff_t column = 0; column < column_count; column += kColumnsPerBlock) {
      const Scalar* inputs = cache.inputs.data()->data() + (column * width);
      Scalar* activations = cache.activations.data() + (column * width);
      for (std::ptrdiff_t k = 0; k < width; k += kLaneCount) {
        std::array<Pack<Scalar>, kColumnsPerBlock> sums;
        unroll_loop<kColumnsPerBlock>(
            [&](auto c) BHNQS_INLINE { sums[c] = load_pack(biases_.data() + k); });
        for (std::ptrdiff_t f = 0; f < width; ++f) {
          const Pack<Scalar> weight_pack = load_pack(weights + (f * width) + k);
          unroll_loop<kColumnsPerBlock>(
              [&](auto c) BHNQS_INLINE { sums[c] += weight_pack * inputs[(c * width) + f]; });
        }
        unroll_loop<kColumnsPerBlock>([&](auto c) BHNQS_INLINE {
          if constexpr (!kIsComplex<Scalar>) sums[c] = sums[c].max(Scalar(0));
          map_pack(activations + (c * width) + k) = sums[c];
        });
      }
    }
  }

  // Returns a pack whose lanes sum to the term of log ψ of one window of `activations`.
  EIGEN_ALWAYS_INLINE Pack<Scalar> sum_window_outputs(const Cache& cache, int window) const {
    Pack<Scalar> sum = Pack<Scalar>::Zero();
    for (int k = 0; k < width_; k += kLaneCount) {
      Pack<Scalar> squares = Pack<Scalar>::Zero();
      const Scalar* activations = &cache.activations(k, window * orientation_count_);
      for (int orientation = 0; orientation < orientation_count_; ++orientation) {
        squares += load_pack(activations).square();
        activations += width_;
      }
      sum += squares * load_pack(output_weights_.data() + k);
    }
    return sum;
  }

  SecondLayout layout_;
  int width_, orientation_count_;
  Matrix weights_;
  Column<Scalar> biases_, output_weights_;
};

}  // namespace bhnqs
