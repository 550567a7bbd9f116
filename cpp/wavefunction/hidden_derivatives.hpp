// The derivatives of log ψ with respect to the hidden layer's parameters.
#pragma once

#include <algorithm>

#include "wavefunction/hidden_layer.hpp"

namespace bhnqs::hidden_derivatives {

template <class Scalar>
void add_group_gradient(const HiddenLayer<Scalar>& layer, const PackVector<Scalar>& angle_gradient,
                        int group, Real<Scalar> factor, Scalar* destination) {
  const Pack<Scalar>* group_gradient = &angle_gradient[group * layer.pack_count];
  for (int k = 0, end = layer.pack_count; k < end; ++k) {
    map_pack(destination + (k * kLaneCount)) += group_gradient[k] * factor;
  }
}

// Adds the derivatives with respect to the biases and weights. `angle_gradient` [group][pack] holds
// ∂ log ψ / ∂a. Requires that no hop has been applied since `rebuild_cache`.
template <class Scalar>
void backpropagate_angles(const HiddenLayer<Scalar>& layer, HiddenCache<Scalar>& cache,
                          const PackVector<Scalar>& angle_gradient, const Occupation* site_levels,
                          Scalar* derivatives) {
  const HiddenLayout& layout = layer.tables.layout;
  cache.slot_sums.setZero(static_cast<int>(layout.bias_index.size()));
  for (int group = 0; group < layer.group_count; ++group) {
    add_group_gradient<Scalar>(layer, angle_gradient, group, 1,
                               &cache.slot_sums[layout.bias_class[group] * layout.width]);
  }
  layer.bias_accumulator.add_values(
      [&](int k) { return load_pack(&cache.slot_sums[k * kLaneCount]); }, derivatives);
  const int row_count = static_cast<int>(layout.row_start.size());
  const int width = layout.width;
  // With one group, every row of weights has the same gradient. With several groups, the gradients
  // are first summed per row.
  const bool has_one_group = layer.group_count == 1;
  if (cache.row_sums.size() == 0) {
    cache.row_sums.setZero(((has_one_group ? 1 : row_count) * width) + (2 * kLaneCount));
  }
  Scalar* row_sums = cache.row_sums.data() + kLaneCount;
  if (has_one_group) std::copy_n(angle_gradient[0].data(), width, row_sums);
  for (int feature_index = 0; feature_index < layer.tables.feature_count; ++feature_index) {
    const double* features = &layout.features[feature_index * layer.tables.level_count];
    const int* active_sites = cache.active_sites.begin();
    cache.feature_sites.select_indices(cache.active_sites.size(), [&](int k) {
      return features[site_levels[active_sites[k]]] != 0;
    });
    if (cache.feature_sites.size() == 0) continue;
    cache.slot_sums.setZero(round_up_to_packs(layer.weight_accumulator.get_slot_count()));
    if (!has_one_group) cache.row_sums.setZero();
    for (const int k : cache.feature_sites) {
      const auto feature = static_cast<Real<Scalar>>(features[site_levels[active_sites[k]]]);
      for (const auto& connection : layer.connectivity.get_site_connections(active_sites[k])) {
        if (has_one_group) {
          layer.weight_accumulator.add_row(connection.row, row_sums, feature,
                                           cache.slot_sums.data());
        } else {
          add_group_gradient(layer, angle_gradient, connection.group, feature,
                             row_sums + (connection.row * width));
        }
      }
    }
    for (int row = 0; !has_one_group && row < row_count; ++row) {
      layer.weight_accumulator.add_row(row, row_sums + (row * width), 1, cache.slot_sums.data());
    }
    const int* parameter_indices = layer.weight_accumulator.get_parameter_indices(feature_index);
    const Scalar* sums = cache.slot_sums.data();
    for (int k = 0, end = layer.weight_accumulator.get_slot_count(); k < end; ++k) {
      derivatives[parameter_indices[k]] += sums[k];
    }
  }
}

// Requires that no hop has been applied since `rebuild_cache`.
template <class Scalar>
void add_derivatives(const HiddenLayer<Scalar>& layer, HiddenCache<Scalar>& cache,
                     const Occupation* site_levels, Scalar* derivatives) {
  const HiddenLayout& layout = layer.tables.layout;
  layer.output_accumulator.add_values([&](int k) { return layer.sum_unit_logs(cache, k); },
                                      derivatives);
  const auto compute_quadratic_gradient = [&](int k) -> Pack<Scalar> {
    Pack<Scalar> sum = Pack<Scalar>::Zero();
    for (int pack = k; pack < layer.group_count * layer.pack_count; pack += layer.pack_count) {
      sum += hidden_unit::compute_moment<2>(&cache.probabilities[pack * (layer.get_degree() + 1)],
                                            layer.get_degree());
    }
    return sum * layer.tables.output_weights[k];
  };
  layer.quadratic_accumulator.add_values(compute_quadratic_gradient, derivatives);
  // ∂ log ψ / ∂a for every unit.
  cache.scratch_packs.resize(cache.angles.size());
  for (int group = 0, pack = 0; group < layer.group_count; ++group) {
    for (int k = 0; k < layer.pack_count; ++k, ++pack) {
      const Pack<Scalar>* p = &cache.probabilities[pack * (layer.get_degree() + 1)];
      cache.scratch_packs[pack] = hidden_unit::compute_moment<1>(p, layer.get_degree());
      if (layout.spins) cache.scratch_packs[pack] -= p[0];
      cache.scratch_packs[pack] *= layer.tables.output_weights[k];
    }
  }
  backpropagate_angles(layer, cache, cache.scratch_packs, site_levels, derivatives);
}

}  // namespace bhnqs::hidden_derivatives
