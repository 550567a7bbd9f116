// The parameters of a hidden layer, expanded into the tables that its kernels read.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "space/fock_space.hpp"
#include "support/pack.hpp"
#include "wavefunction/layout.hpp"

namespace bhnqs {

template <class Scalar>
struct HiddenTables {
  HiddenLayout layout;
  int level_count;  // the number of values of n + level_offset
  int feature_count;
  int table_size;  // the number of weights, excluding the final row of zeros
  std::vector<std::uint8_t> has_features;  // [level]: whether any feature is non-zero

  // [table entry, level]. `weights` holds the contribution w(l) of a site at level l to an angle.
  // The factors are exp(w(l + 1) - w(l)) for creation and exp(w(l - 1) - w(l)) for annihilation, or
  // the exponents themselves if `use_log_domain`. The exponent is 0 if l ± 1 is out of range.
  Eigen::ArrayXX<Scalar> weights, creation_factors, annihilation_factors;
  PackVector<Scalar> biases;  // [bias class][pack]
  PackVector<Scalar> quadratic_biases;
  PackVector<Scalar> output_weights;      // 0 for padding
  PackVector<Real<Scalar>> padding_mask;  // 1 for padding, else 0
  bool use_log_domain = false;            // true if products of the factors could overflow

  HiddenTables(HiddenLayout hidden, int max_occupation)
      : layout(std::move(hidden)),
        level_count(max_occupation + 1 + std::ranges::max(layout.level_offset)),
        feature_count(static_cast<int>(layout.features.size()) / level_count),
        table_size(static_cast<int>(layout.weight_index.size()) / feature_count),
        has_features(level_count),
        weights(round_up_to_packs(table_size + layout.width), level_count),
        creation_factors(weights.rows(), level_count),
        annihilation_factors(weights.rows(), level_count),
        quadratic_biases(layout.width / kLaneCount, Pack<Scalar>::Zero()),
        output_weights(quadratic_biases.size()),
        padding_mask(quadratic_biases.size()) {
    for (int unit = 0; unit < layout.width; ++unit) {
      const bool is_padding = layout.bias_index[unit] < 0;
      output_weights[unit / kLaneCount][unit % kLaneCount] = is_padding ? 0 : 1;
      padding_mask[unit / kLaneCount][unit % kLaneCount] = is_padding ? 1 : 0;
    }
    for (int n = 0; n < level_count; ++n) {
      for (int feature_index = 0; feature_index < feature_count; ++feature_index) {
        if (layout.features[(feature_index * level_count) + n] != 0) has_features[n] = 1;
      }
    }
  }

  bool has_output_weights() const { return !layout.output_index.empty(); }

  // A spin unit is evaluated as a binary unit of twice the angle: 2 cosh a = exp(-a) (1 + exp(2a)).
  Real<Scalar> get_angle_scale() const { return layout.spins ? 2 : 1; }

  void set_parameters(const DoublePrecision<Scalar>* parameters) {
    weights.setZero();
    Column<Scalar> values(table_size);
    for (int feature_index = 0; feature_index < feature_count; ++feature_index) {
      const int* index = &layout.weight_index[static_cast<std::size_t>(feature_index) * table_size];
      for (int k = 0; k < table_size; ++k) values[k] = Scalar(parameters[index[k]]);
      for (int n = 0; n < level_count; ++n) {
        const auto feature =
            static_cast<Real<Scalar>>(layout.features[(feature_index * level_count) + n]);
        if (feature != 0) weights.col(n).head(table_size) += values * feature;
      }
    }
    weights *= get_angle_scale();
    const int increment_count = level_count - 1;
    creation_factors.leftCols(increment_count) =
        weights.rightCols(increment_count) - weights.leftCols(increment_count);
    creation_factors.col(increment_count).setZero();
    annihilation_factors.rightCols(increment_count) = -creation_factors.leftCols(increment_count);
    annihilation_factors.col(0).setZero();
    gather_parameters(layout.bias_index, parameters, biases);
    for (auto& pack : biases) pack *= get_angle_scale();
    if (!layout.quadratic_index.empty()) {
      gather_parameters(layout.quadratic_index, parameters, quadratic_biases);
    }
    if (has_output_weights()) gather_parameters(layout.output_index, parameters, output_weights);

    // z^degree must not overflow, where log z is the change of an angle in one hop.
    const double angle_change_limit =
        0.8 * std::log(std::numeric_limits<Real<Scalar>>::max()) / layout.degree;
    const Column<Real<Scalar>> max_increments = creation_factors.real().abs().rowwise().maxCoeff();
    use_log_domain = !(2 * max_increments.maxCoeff() < angle_change_limit ||
                       compute_max_angle_change(max_increments) < angle_change_limit);
    if (!use_log_domain) {
      creation_factors = creation_factors.exp();
      annihilation_factors = annihilation_factors.exp();
    }
  }

 private:
  // With this bias a padding unit has h = 0 with probability 1.
  static constexpr float kPaddingBias = -1e30F;

  // An upper bound on the change of any angle in one hop: the maximum over units of the sum of the
  // two largest `max_increments` among the unit's connections.
  Real<Scalar> compute_max_angle_change(const Column<Real<Scalar>>& max_increments) const {
    using Table = Eigen::ArrayXX<Real<Scalar>>;
    Table largest = Table::Zero(layout.width, static_cast<int>(layout.bias_class.size()));
    Table second_largest = largest;
    for (std::size_t connection = 0; connection < layout.site.size(); ++connection) {
      const auto increments = Column<Real<Scalar>>::Map(
          &max_increments[layout.row_start[layout.row[connection]]], layout.width);
      const int group = layout.group[connection];
      second_largest.col(group) = second_largest.col(group).max(largest.col(group).min(increments));
      largest.col(group) = largest.col(group).max(increments);
    }
    return (largest + second_largest).maxCoeff();
  }

  static void gather_parameters(const std::vector<int>& index,
                                const DoublePrecision<Scalar>* parameters,
                                PackVector<Scalar>& destination) {
    destination.resize(index.size() / kLaneCount);
    for (std::size_t k = 0; k < index.size(); ++k) {
      destination[k / kLaneCount][static_cast<int>(k % kLaneCount)] =
          index[k] < 0 ? Scalar(kPaddingBias) : Scalar(parameters[index[k]]);
    }
  }
};

}  // namespace bhnqs
