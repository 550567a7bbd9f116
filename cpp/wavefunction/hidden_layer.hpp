// The hidden layer of an RBM or a convolution, and the incremental update of its cache.
//
// A hop adds log z to a unit's angle, where z is the product of an annihilation factor and a
// creation factor from HiddenTables. The cache holds the probabilities p_h of each unit, so the
// unit's amplitude ratio is Σ_h p_h z^h and needs no exponential or logarithm. If z could overflow
// (`use_log_domain`), the angles are updated instead.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "space/fock_space.hpp"
#include "support/index_list.hpp"
#include "support/pack.hpp"
#include "wavefunction/hidden_connectivity.hpp"
#include "wavefunction/hidden_tables.hpp"
#include "wavefunction/hidden_unit.hpp"
#include "wavefunction/unit_accumulator.hpp"
#include "wavefunction/weight_accumulator.hpp"

namespace bhnqs {

template <class Scalar>
struct HiddenCache {
  PackVector<Scalar> probabilities;  // [group][pack][h]
  PackVector<Scalar> angles;  // [group][pack]; `update_cache` maintains it only in the log domain
  IndexList active_sites;     // the sites with a non-zero feature at the last `rebuild_cache`
  // Scratch space.
  PackVector<Scalar> scratch_packs;
  Column<Scalar> slot_sums, row_sums, partial_products;
  IndexList feature_sites;
};

// The columns of HiddenTables for the levels of a hop's source and target sites. `get_product`
// returns z for pack k of a group; in the log domain `get_sum` returns log z.
template <class Scalar>
struct HopFactors {
  const Scalar* annihilation_factors;
  const Scalar* creation_factors;

  EIGEN_ALWAYS_INLINE Pack<Scalar> get_product(const AffectedGroup& affected, int k) const {
    return load_pack(annihilation_factors + affected.from_start + (k * kLaneCount)) *
           load_pack(creation_factors + affected.to_start + (k * kLaneCount));
  }
  EIGEN_ALWAYS_INLINE Pack<Scalar> get_sum(const AffectedGroup& affected, int k) const {
    return load_pack(annihilation_factors + affected.from_start + (k * kLaneCount)) +
           load_pack(creation_factors + affected.to_start + (k * kLaneCount));
  }
};

// The hidden layer's functions take levels, n + level_offset[site], instead of occupations.
template <class Scalar>
struct HiddenLayer {
  using Cache = HiddenCache<Scalar>;

  int site_count;
  HiddenTables<Scalar> tables;
  HiddenConnectivity connectivity;
  WeightAccumulator<Scalar> weight_accumulator;
  UnitAccumulator bias_accumulator, quadratic_accumulator, output_accumulator;
  int group_count;
  int pack_count;  // per group

  HiddenLayer(const FockSpace& space, HiddenLayout layout)
      : site_count(space.site_count),
        tables(std::move(layout), space.max_occupation),
        connectivity(tables.layout, site_count, tables.table_size),
        weight_accumulator(tables.layout, tables.table_size),
        bias_accumulator(tables.layout.bias_index),
        quadratic_accumulator(tables.layout.quadratic_index),
        output_accumulator(tables.layout.output_index),
        group_count(static_cast<int>(tables.layout.bias_class.size())),
        pack_count(tables.layout.width / kLaneCount) {}

  int get_degree() const { return tables.layout.degree; }

  // `from_level` and `to_level` are the levels of the hop's sites before the hop.
  HopFactors<Scalar> get_hop_factors(int from_level, int to_level) const {
    return {&tables.annihilation_factors(0, from_level), &tables.creation_factors(0, to_level)};
  }

  void rebuild_cache(Cache& cache, const Occupation* site_levels) const {
    cache.angles.resize(group_count * pack_count);
    cache.probabilities.resize(cache.angles.size() * (get_degree() + 1));
    for (int group = 0; group < group_count; ++group) {
      std::copy_n(&tables.biases[tables.layout.bias_class[group] * pack_count], pack_count,
                  &cache.angles[group * pack_count]);
    }
    const std::uint8_t* has_features = tables.has_features.data();
    cache.active_sites.select_indices(site_count,
                                      [=](int site) { return has_features[site_levels[site]]; });
    const int packs_per_group = pack_count;  // a local copy, which stores cannot alias
    for (const int site : cache.active_sites) {
      for (const auto& connection : connectivity.get_site_connections(site)) {
        const Scalar* weights = &tables.weights(connection.row_start, site_levels[site]);
        Pack<Scalar>* angles = &cache.angles[connection.group * packs_per_group];
        for (int k = 0; k < packs_per_group; ++k) {
          angles[k] += load_pack(weights + (k * kLaneCount));
        }
      }
    }
    dispatch_degree([&](auto degree) {
      for (int group = 0, pack = 0; group < group_count; ++group) {
        for (int k = 0; k < pack_count; ++k, ++pack) {
          hidden_unit::compute_probabilities<false>(cache.angles[pack], tables.quadratic_biases[k],
                                                    degree,
                                                    &cache.probabilities[pack * (degree + 1)]);
        }
      }
    });
  }

  // The factors exp(-a) of spin units factorise over sites, so OnSite applies them. Returns the
  // logarithm of the factor of `site` at `level`.
  Scalar compute_spin_term(int site, int level) const {
    Scalar sum = 0;
    for (const auto& connection : connectivity.get_site_connections(site)) {
      for (int k = 0; k < pack_count; ++k) {
        sum += (load_pack(&tables.weights(connection.row_start + (k * kLaneCount), level)) *
                tables.output_weights[k])
                   .sum();
      }
    }
    return -sum / tables.get_angle_scale();
  }

  // Requires that no hop has been applied since `rebuild_cache`.
  Scalar compute_log_value(Cache& cache) const {
    Scalar sum = 0;
    for (int k = 0; tables.layout.spins && k < pack_count; ++k) {
      sum -= (tables.biases[k] * tables.output_weights[k]).sum() / tables.get_angle_scale();
    }
    for (int k = 0; k < pack_count; ++k) {
      sum += (sum_unit_logs(cache, k) * tables.output_weights[k]).sum();
    }
    return sum;
  }

  // Applies a hop. Returns false if a probability had underflowed; the caller must then call
  // `rebuild_cache`.
  bool update_cache(Cache& cache, AffectedGroups affected_groups, int from_level,
                    int to_level) const {
    const HopFactors<Scalar> factors = get_hop_factors(from_level, to_level);
    const int packs_per_group = pack_count;
    if (tables.use_log_domain) {
      for (const auto affected : affected_groups) {
        for (int k = 0; k < packs_per_group; ++k) {
          cache.angles[(affected.group * packs_per_group) + k] += factors.get_sum(affected, k);
        }
      }
      return true;
    }
    Pack<Real<Scalar>> min_probability = Pack<Real<Scalar>>::Ones();
    const Pack<Real<Scalar>>* padding_mask = tables.padding_mask.data();
    dispatch_degree([&](auto degree) BHNQS_INLINE {
      for (const auto affected : affected_groups) {
        Pack<Scalar>* p = &cache.probabilities[affected.group * packs_per_group * (degree + 1)];
        Pack<Real<Scalar>> group_minimum = Pack<Real<Scalar>>::Ones();
        for (int k = 0; k < packs_per_group; ++k, p += degree + 1) {
          group_minimum =
              group_minimum.min(hidden_unit::estimate_min_probability(p, degree) + padding_mask[k]);
          hidden_unit::update_probabilities(p, factors.get_product(affected, k), degree);
        }
        min_probability = min_probability.min(group_minimum);
      }
    });
    return min_probability.minCoeff() > 1e3 * std::numeric_limits<Real<Scalar>>::min();
  }

  // Returns log Σ_h exp(h a + h² q) for the units of pack k at the given angles a.
  Pack<Scalar> compute_unit_logs(Cache& cache, const Pack<Scalar>& angles, int k) const {
    cache.scratch_packs.resize(std::max<std::size_t>(cache.scratch_packs.size(), get_degree() + 1));
    return hidden_unit::compute_probabilities<true>(angles, tables.quadratic_biases[k],
                                                    get_degree(), cache.scratch_packs.data());
  }

  // Returns `compute_unit_logs` at the cached angles, summed over the groups.
  Pack<Scalar> sum_unit_logs(Cache& cache, int k) const {
    Pack<Scalar> sum = Pack<Scalar>::Zero();
    if constexpr (!kIsComplex<Scalar>) {
      if (get_degree() == 1) {               // softplus a = max(a, 0) - log max(p_0, p_1)
        constexpr int kMaxFactorCount = 64;  // each factor is at least 1/2: no underflow
        for (int first_group = 0; first_group < group_count; first_group += kMaxFactorCount) {
          Pack<Scalar> product = Pack<Scalar>::Ones();
          for (int group = first_group;
               group < std::min(group_count, first_group + kMaxFactorCount); ++group) {
            const int pack = (group * pack_count) + k;
            sum += (cache.angles[pack] + tables.quadratic_biases[k]).max(Scalar(0));
            product *= cache.probabilities[2 * pack].max(cache.probabilities[(2 * pack) + 1]);
          }
          sum -= product.log();
        }
        return sum;
      }
    }
    for (int pack = k; pack < group_count * pack_count; pack += pack_count) {
      sum += compute_unit_logs(cache, cache.angles[pack], k);
    }
    return sum;
  }

  // Calls function(degree), with a compile-time constant for the common degrees.
  template <class Function>
  EIGEN_ALWAYS_INLINE void dispatch_degree(const Function& function) const {
    if (get_degree() == 1) {
      function(std::integral_constant<int, 1>());
    } else if (get_degree() == 4 && std::is_same_v<Scalar, float>) {
      function(std::integral_constant<int, 4>());
    } else {
      function(get_degree());
    }
  }

  // Calls function(first_pack, block_size) for blocks that cover all packs of a group. A block has
  // as many packs as fit in the registers, so that independent multiplications overlap.
  template <class Function>
  EIGEN_ALWAYS_INLINE void for_each_pack_block(const Function& function) const {
    constexpr int kBlockSize = EIGEN_MAX_ALIGN_BYTES >= 64 && sizeof(Scalar) == 4 ? 6 : 1;
    int k = 0;
    for (; k + kBlockSize <= pack_count; k += kBlockSize) {
      function(k, std::integral_constant<int, kBlockSize>());
    }
    if constexpr (kBlockSize > 1) {
      for (; k + 2 <= pack_count; k += 2) function(k, std::integral_constant<int, 2>());
      if (k < pack_count) function(k, std::integral_constant<int, 1>());
    }
  }
};

}  // namespace bhnqs
