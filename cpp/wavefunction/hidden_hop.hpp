// The hidden layer's amplitude ratio for one proposed hop. No function here applies the hop.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "support/logarithm.hpp"
#include "wavefunction/hidden_layer.hpp"

namespace bhnqs::hidden_hop {

// The amplitude ratio of a layer without output weights.
template <class Scalar, class Degree>
EIGEN_ALWAYS_INLINE Scalar compute_unweighted_ratio(const HiddenLayer<Scalar>& layer,
                                                    const HiddenCache<Scalar>& cache,
                                                    AffectedGroups affected_groups,
                                                    HopFactors<Scalar> factors, Degree degree) {
  Pack<Scalar> product = Pack<Scalar>::Ones();
  for (const auto& affected : affected_groups) {
    const Pack<Scalar>* p = &cache.probabilities[affected.group * layer.pack_count * (degree + 1)];
    for (int k = 0; k < layer.pack_count; ++k, p += degree + 1) {
      product *= hidden_unit::compute_ratio(p, factors.get_product(affected, k), degree);
    }
  }
  return product.prod();
}

// The log ratio of a layer with output weights. The ratios of each unit are multiplied over the
// groups first, so only one logarithm per unit is needed.
template <class Scalar, class Degree>
Scalar compute_weighted_log_ratio(const HiddenLayer<Scalar>& layer,
                                  const HiddenCache<Scalar>& cache, AffectedGroups affected_groups,
                                  HopFactors<Scalar> factors, Degree degree) {
  Pack<Scalar> sum = Pack<Scalar>::Zero();
  layer.for_each_pack_block([&](int first_pack, auto block_size) {
    std::array<Pack<Scalar>, block_size> product;
    product.fill(Pack<Scalar>::Ones());
    const HopFactors<Scalar> block_factors{factors.annihilation_factors + (first_pack * kLaneCount),
                                           factors.creation_factors + (first_pack * kLaneCount)};
    const Pack<Scalar>* probabilities = &cache.probabilities[first_pack * (degree + 1)];
    for (const auto& affected : affected_groups) {
      const Pack<Scalar>* p = probabilities + (affected.group * layer.pack_count * (degree + 1));
      unroll_loop<decltype(block_size)::value>([&](auto k) BHNQS_INLINE {
        product[k] *= hidden_unit::compute_ratio(p + (k * (degree + 1)),
                                                 block_factors.get_product(affected, k), degree);
      });
    }
    const auto final_products = product;  // indexing a copy keeps `product` in registers
    for (int k = 0; k < block_size; ++k) {
      sum += compute_log(final_products[k]) * layer.tables.output_weights[first_pack + k];
    }
  });
  return sum.sum();
}

// Takes one logarithm per unit and group, for cases in which the product of the ratios overflows.
template <class Scalar>
Scalar compute_log_ratio_by_unit(const HiddenLayer<Scalar>& layer, const HiddenCache<Scalar>& cache,
                                 AffectedGroups affected_groups, HopFactors<Scalar> factors) {
  Pack<Scalar> sum = Pack<Scalar>::Zero();
  for (const auto& affected : affected_groups) {
    for (int k = 0; k < layer.pack_count; ++k) {
      const int pack = (affected.group * layer.pack_count) + k;
      const Pack<Scalar>* p = &cache.probabilities[pack * (layer.get_degree() + 1)];
      sum +=
          layer.tables.output_weights[k] *
          hidden_unit::compute_ratio(p, factors.get_product(affected, k), layer.get_degree()).log();
    }
  }
  return sum.sum();
}

template <class Scalar>
Scalar compute_log_ratio_from_angles(const HiddenLayer<Scalar>& layer, HiddenCache<Scalar>& cache,
                                     AffectedGroups affected_groups, HopFactors<Scalar> factors) {
  Pack<Scalar> sum = Pack<Scalar>::Zero();
  for (const auto& affected : affected_groups) {
    for (int k = 0; k < layer.pack_count; ++k) {
      const Pack<Scalar>& angle = cache.angles[(affected.group * layer.pack_count) + k];
      sum += layer.tables.output_weights[k] *
             (layer.compute_unit_logs(cache, angle + factors.get_sum(affected, k), k) -
              layer.compute_unit_logs(cache, angle, k));
    }
  }
  return sum.sum();
}

// The fast path. The result is not finite if a product overflows or underflows.
template <class Scalar>
EIGEN_ALWAYS_INLINE Scalar compute_log_of_products(const HiddenLayer<Scalar>& layer,
                                                   const HiddenCache<Scalar>& cache,
                                                   AffectedGroups affected_groups,
                                                   HopFactors<Scalar> factors) {
  Scalar result = 0;
  layer.dispatch_degree([&](auto degree) {
    result =
        layer.tables.has_output_weights()
            ? compute_weighted_log_ratio(layer, cache, affected_groups, factors, degree)
            : std::log(compute_unweighted_ratio(layer, cache, affected_groups, factors, degree));
  });
  return result;
}

// The fallback that cannot overflow. Large weights make it frequent, so it first tries the fast
// path on chunks of groups.
template <class Scalar>
Scalar compute_safe_log_ratio(const HiddenLayer<Scalar>& layer, HiddenCache<Scalar>& cache,
                              AffectedGroups affected_groups, HopFactors<Scalar> factors) {
  constexpr std::size_t kGroupsPerChunk = 12;
  if (layer.tables.use_log_domain) {
    return compute_log_ratio_from_angles(layer, cache, affected_groups, factors);
  }
  if (layer.group_count == 1) {
    return compute_log_ratio_by_unit(layer, cache, affected_groups, factors);
  }
  Scalar sum = 0;
  while (!affected_groups.empty()) {
    const AffectedGroups chunk =
        affected_groups.first(std::min(kGroupsPerChunk, affected_groups.size()));
    const Scalar chunk_log = compute_log_of_products(layer, cache, chunk, factors);
    sum += std::isfinite(std::real(chunk_log))
               ? chunk_log
               : compute_log_ratio_by_unit(layer, cache, chunk, factors);
    affected_groups = affected_groups.subspan(chunk.size());
  }
  return sum;
}

// Returns the hidden layer's term of log ψ(n') / ψ(n). `from_level` and `to_level` are the levels
// of the hop's sites before the hop.
template <class Scalar>
Scalar compute_log_ratio(const HiddenLayer<Scalar>& layer, HiddenCache<Scalar>& cache,
                         AffectedGroups affected_groups, int from_level, int to_level) {
  const HopFactors<Scalar> factors = layer.get_hop_factors(from_level, to_level);
  if (!layer.tables.use_log_domain) {
    const Scalar result = compute_log_of_products(layer, cache, affected_groups, factors);
    if (std::isfinite(std::real(result))) return result;
  }
  return compute_safe_log_ratio(layer, cache, affected_groups, factors);
}

// Writes to output[affected group][pack] the probability p_1 of each binary unit after the hop.
template <class Scalar>
void compute_sigmoids_after_hop(const HiddenLayer<Scalar>& layer, const HiddenCache<Scalar>& cache,
                                AffectedGroups affected_groups, int from_level, int to_level,
                                Pack<Scalar>* output) {
  const HopFactors<Scalar> factors = layer.get_hop_factors(from_level, to_level);
  const int pack_count = layer.pack_count;
  for (const auto affected : affected_groups) {
    if (layer.tables.use_log_domain) {
      for (int k = 0, pack = affected.group * pack_count; k < pack_count; ++k, ++pack) {
        std::array<Pack<Scalar>, 2> p;
        hidden_unit::compute_probabilities<false, Scalar>(
            cache.angles[pack] + factors.get_sum(affected, k), layer.tables.quadratic_biases[k], 1,
            p.data());
        *output++ = p[1];
      }
      continue;
    }
    const Pack<Scalar>* p = &cache.probabilities[2 * affected.group * pack_count];
    for (int k = 0; k < pack_count; ++k, p += 2) {
      const Pack<Scalar> weight_of_one = p[1] * factors.get_product(affected, k);
      *output++ = weight_of_one / (weight_of_one + p[0]);
    }
  }
}

}  // namespace bhnqs::hidden_hop
