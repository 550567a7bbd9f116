// The hidden layer's amplitude ratios for the hops along all bonds, computed in batches.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "support/logarithm.hpp"
#include "wavefunction/hidden_hop.hpp"
#include "wavefunction/hidden_layer.hpp"
#include "wavefunction/hop_plan.hpp"

namespace bhnqs::hidden_bonds {

// [pack][member of the batch]
template <class Scalar, std::size_t kCount>
using BatchPacks = std::array<std::array<Pack<Scalar>, kBatchSize>, kCount>;

template <class Scalar, std::size_t kCount>
EIGEN_ALWAYS_INLINE BatchPacks<Scalar, kCount> initialise_products() {
  BatchPacks<Scalar, kCount> packs;
  for (auto& bond_products : packs) bond_products.fill(Pack<Scalar>::Ones());
  return packs;
}

// Calls function(batch, source level, degree) for each batch whose source is an occupied site in
// `sites`.
template <class Scalar, class Function>
void for_each_batch(const HiddenLayer<Scalar>& layer, const HopPlan& plan,
                    const Occupation* site_levels, const std::vector<int>& sites,
                    const Function& function) {
  layer.dispatch_degree([&](auto degree) {
    for (const int site : sites) {
      if (site_levels[site] == layer.tables.layout.level_offset[site]) continue;
      for (const HopBatch& batch : plan.get_batches(site)) {
        function(batch, site_levels[site], degree);
      }
    }
  });
}

// Pointers to the factors of a batch's source and target sites, and to the probabilities. Each
// points to its array's entry for `first_pack`, so that later packs are at constant offsets and
// need no further registers.
template <class Scalar>
struct BatchFactors {
  const Scalar* annihilation_factors;
  std::array<const Scalar*, kBatchSize> creation_factors;
  const Pack<Scalar>* probabilities;
  std::ptrdiff_t group_stride;  // the number of packs per group in `probabilities`
};

template <class Scalar>
EIGEN_ALWAYS_INLINE BatchFactors<Scalar> get_batch_factors(const HiddenLayer<Scalar>& layer,
                                                           const HiddenCache<Scalar>& cache,
                                                           const HopBatch& batch,
                                                           const Occupation* site_levels,
                                                           int from_level, int first_pack) {
  const int value_count = layer.get_degree() + 1;
  BatchFactors<Scalar> factors{
      &layer.tables.annihilation_factors(first_pack * kLaneCount, from_level),
      {},
      &cache.probabilities[first_pack * value_count],
      std::ptrdiff_t{layer.pack_count} * value_count};
  unroll_loop<kBatchSize>([&](auto member) BHNQS_INLINE {
    factors.creation_factors[member] =
        &layer.tables.creation_factors(first_pack * kLaneCount, site_levels[batch.to[member]]);
  });
  return factors;
}

// Multiplies products[k][member] by the amplitude ratios of the hidden units in pack
// `first_pack` + k of `source_group`.
template <class Scalar, class Degree, std::size_t kCount>
EIGEN_ALWAYS_INLINE void multiply_source_group(const HopBatch::SourceGroup& source_group,
                                               const BatchFactors<Scalar>& factors,
                                               std::ptrdiff_t first_pack, Degree degree,
                                               BatchPacks<Scalar, kCount>& products) {
  const int value_count = degree + 1;
  const Pack<Scalar>* p = factors.probabilities + (source_group.group * factors.group_stride) +
                          (first_pack * value_count);
  unroll_loop<kCount>([&](auto k) BHNQS_INLINE {
    const std::ptrdiff_t lane = (first_pack + k) * kLaneCount;
    const Pack<Scalar> annihilation =
        load_pack(factors.annihilation_factors + source_group.from_start + lane);
    const Pack<Scalar>* pack_probabilities = p + (k * value_count);
    const Pack<Scalar> linear_coefficient = pack_probabilities[1] * annihilation;
    unroll_loop<kBatchSize>([&](auto member) BHNQS_INLINE {
      const auto creation =
          load_pack(factors.creation_factors[member] + source_group.to_start[member] + lane);
      if (degree == 1) {
        products[k][member] *= (linear_coefficient * creation) + pack_probabilities[0];
      } else {
        products[k][member] *=
            hidden_unit::compute_ratio<Scalar>(pack_probabilities, annihilation * creation, degree);
      }
    });
  });
}

// Adds to logs[bond] the log ratios of one block of packs, for a layer with output weights.
template <class Scalar, class Degree, class Count>
EIGEN_ALWAYS_INLINE void add_weighted_log_ratios(const HiddenLayer<Scalar>& layer,
                                                 const HiddenCache<Scalar>& cache,
                                                 const HopBatch& batch,
                                                 const Occupation* site_levels, int from_level,
                                                 Degree degree, int first_pack,
                                                 Count /*block_size*/, Scalar* logs) {
  const BatchFactors<Scalar> factors =
      get_batch_factors(layer, cache, batch, site_levels, from_level, first_pack);
  BatchPacks<Scalar, Count::value> products = initialise_products<Scalar, Count::value>();
  for (const auto& source_group : batch.source_groups) {
    multiply_source_group(source_group, factors, 0, degree, products);
  }
  unroll_loop<kBatchSize>([&](auto member) BHNQS_INLINE {
    for (const auto& affected : batch.target_only_groups[member]) {
      const auto* p = factors.probabilities + (affected.group * factors.group_stride);
      const Scalar* creation_factors = factors.creation_factors[member] + affected.to_start;
      unroll_loop<Count::value>([&](auto k) BHNQS_INLINE {
        products[k][member] *= hidden_unit::compute_ratio<Scalar>(
            p + (k * (degree + 1)), load_pack(creation_factors + (k * kLaneCount)), degree);
      });
    }
  });
  unroll_loop<kBatchSize>([&](auto member) BHNQS_INLINE {
    if (member >= batch.size) return;
    Pack<Scalar> sum = Pack<Scalar>::Zero();
    unroll_loop<Count::value>([&](auto k) BHNQS_INLINE {
      // Passing a temporary to `compute_log` lets the compiler keep `products` in registers.
      const Pack<Scalar> product = products[k][member] * Scalar(1);
      sum += compute_log(product) * layer.tables.output_weights[first_pack + k];
    });
    logs[batch.first_bond + member] += sum.sum();
  });
}

// Sets logs[bond] for a layer with one group and no output weights. Each bond's pack is first
// reduced to four partial products; the rest of the reduction is vectorised over bonds.
template <class Scalar>
void compute_unweighted_log_ratios(const HiddenLayer<Scalar>& layer, const HopPlan& plan,
                                   HiddenCache<Scalar>& cache, const Occupation* site_levels,
                                   const std::vector<int>& sites, Column<Scalar>& logs) {
  constexpr int kHalf = kLaneCount / 2;
  constexpr int kQuarter = kLaneCount / 4;
  using Quarter = Eigen::Array<Scalar, kQuarter, 1>;
  cache.partial_products.setOnes(kQuarter * logs.size());
  Scalar* partial_products = cache.partial_products.data();
  for_each_batch(layer, plan, site_levels, sites,
                 [&](const HopBatch& batch, int from_level, auto degree) BHNQS_INLINE {
    BatchPacks<Scalar, 1> products = initialise_products<Scalar, 1>();
    const auto factors = get_batch_factors(layer, cache, batch, site_levels, from_level, 0);
    for (int k = 0; k < layer.pack_count; ++k) {
      multiply_source_group(batch.source_groups[0], factors, k, degree, products);
    }
    const int size = batch.size;
    Scalar* batch_products = partial_products + (kQuarter * batch.first_bond);
    unroll_loop<kBatchSize>([&](auto member) BHNQS_INLINE {
      const Pack<Scalar> product = products[0][member];
      const auto half = (product.template head<kHalf>() * product.template tail<kHalf>()).eval();
      if (member < size) {
        Quarter::Map(batch_products + (kQuarter * member)) =
            half.template head<kQuarter>() * half.template tail<kQuarter>();
      }
    });
  });
  for (int offset = 0; offset < logs.size(); offset += kLaneCount) {
    Pack<Scalar> ratios;
#pragma omp simd
    for (int lane = 0; lane < kLaneCount; ++lane) {
      const Scalar* parts = partial_products + (kQuarter * (offset + lane));
      ratios.data()[lane] = (parts[0] * parts[1]) * (parts[2] * parts[3]);
    }
    map_pack(&logs[offset]) = compute_log(ratios);
  }
}

// The fast path of `compute_log_ratios`. A result is not finite if its product overflows or
// underflows.
template <class Scalar>
void compute_logs_of_products(const HiddenLayer<Scalar>& layer, const HopPlan& plan,
                              HiddenCache<Scalar>& cache, const Occupation* site_levels,
                              const std::vector<int>& sites, Column<Scalar>& logs) {
  if (layer.tables.has_output_weights()) {
    for (const int site : sites) {
      const int* bond_offsets = &plan.get_graph().bond_offsets[site];
      std::fill(logs.data() + bond_offsets[0], logs.data() + bond_offsets[1], Scalar(0));
    }
    // With the loop over packs outermost, the working set fits in the L1 cache.
    layer.for_each_pack_block([&](int first_pack, auto block_size) {
      for_each_batch(layer, plan, site_levels, sites,
                     [&](const HopBatch& batch, int from_level, auto degree) BHNQS_INLINE {
        add_weighted_log_ratios(layer, cache, batch, site_levels, from_level, degree, first_pack,
                                block_size, logs.data());
      });
    });
  } else if (!sites.empty()) {  // with one group, `sites` holds all sites or none
    compute_unweighted_log_ratios(layer, plan, cache, site_levels, sites, logs);
  }
}

// Sets logs[bond] to the hidden layer's log ratio for every bond whose source is in `sites`.
template <class Scalar>
void compute_log_ratios(const HiddenLayer<Scalar>& layer, const HopPlan& plan,
                        HiddenCache<Scalar>& cache, const Occupation* site_levels,
                        const std::vector<int>& sites, Column<Scalar>& logs) {
  if (!layer.tables.use_log_domain) {
    compute_logs_of_products(layer, plan, cache, site_levels, sites, logs);
  }
  if (!layer.tables.use_log_domain && std::isfinite(std::real(logs.sum()))) return;
  const HopGraph& graph = plan.get_graph();
  for (const int site : sites) {
    for (int bond = graph.bond_offsets[site]; bond < graph.bond_offsets[site + 1]; ++bond) {
      if (!layer.tables.use_log_domain && std::isfinite(std::real(logs[bond]))) continue;
      const auto [hop, affected_groups] = plan.get_hop(bond);
      const auto factors = layer.get_hop_factors(site_levels[hop.from], site_levels[hop.to]);
      logs[bond] = hidden_hop::compute_safe_log_ratio(layer, cache, affected_groups, factors);
    }
  }
}

}  // namespace bhnqs::hidden_bonds
