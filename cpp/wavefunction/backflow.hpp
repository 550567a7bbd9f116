// The network of `conv` with backflow; BackflowLayout gives the formula.
//
// A hop changes the dressed charges ñ by Δ, and log ψ by -φ·Δ - ½ Δᵀ ν Δ, with the field φ = ν ñ.
// Only φ depends on sites that are out of range of the hop, so the other terms are cached per bond.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "space/hop_graph.hpp"
#include "wavefunction/channel_weights.hpp"
#include "wavefunction/defect_windows.hpp"
#include "wavefunction/kernel_potential.hpp"
#include "wavefunction/layout.hpp"

namespace bhnqs {

template <class Scalar>
class Backflow {
 public:
  using Charge = Channels<Scalar>;
  using Windows = DefectWindows<Scalar>;

  // The parts of the log ratios of some hops that do not depend on the field.
  struct HopTerms {
    std::vector<int> ends;                // [hop]: the end of its range in `sites` and `changes`
    std::vector<Scalar> quadratic_terms;  // [hop]: ½ Δᵀ ν Δ
    std::vector<int> sites;
    std::vector<Charge> changes;  // Δ
  };

  struct Cache {
    Windows::Cache windows;
    std::vector<Charge> charges;  // [site]: ñ
    std::vector<Charge> fields;   // [site]: φ, computed on demand
    SiteSet has_field;
    std::vector<HopTerms> bond_terms;  // [source site]; empty until `compute_bond_logs`
    SiteSet stale_sites;               // a bond's terms are out of date if it has such a site
    HopTerms hop_terms;
    Hop last_hop;  // the hop of `hop_terms`, or kNoHop
    // Scratch space.
    std::vector<Charge> class_sums;
    Column<Scalar> output_gradient;
  };

  Backflow(const FockSpace& space, HiddenLayout hidden, BackflowLayout layout)
      : site_count_(space.site_count),
        bare_index_(std::move(layout.bare_index)),
        weights_(std::move(layout.weight_index)),
        windows_(space, std::move(hidden), std::move(layout.centre), weights_.get_lane_count()),
        potential_(site_count_, std::move(layout.potential)) {}

  void set_parameters(const double* parameters) {
    bare_weights_ = gather_channels<Scalar>(parameters, bare_index_.data());
    weights_.set_parameters(parameters);
    windows_.set_parameters(parameters);
    potential_.set_parameters(parameters);
  }

  void rebuild_cache(Cache& cache, const Occupation* n) const {
    windows_.rebuild_cache(cache.windows, n);
    cache.charges.assign(site_count_, Charge::Zero());
    cache.fields.resize(site_count_);
    cache.has_field.reset(site_count_);
    cache.stale_sites.reset(site_count_);
    for (int site = 0; site < site_count_; ++site) cache.stale_sites.insert(site);
    cache.last_hop = kNoHop;
    cache.windows.defects.for_each([&](int site) {
      const int charge = cache.windows.charges[site];
      const int sign = Windows::get_sign_index(charge);
      const Scalar* outputs = windows_.get_outputs(cache.windows, site, sign);
      cache.charges[site] =
          weights_.project_outputs(sign, Scalar(std::abs(charge)), outputs, 0, outputs) +
          (bare_weights_ * Scalar(charge));
    });
  }

  Scalar compute_log_value(Cache& cache) const {
    Charge sum = Charge::Zero();
    cache.windows.defects.for_each([&](int site) {
      sum += cache.charges[site] * (get_field(cache, site) + get_constant_field());
    });
    return -sum.sum() / 2;
  }

  Scalar compute_log_ratio(Cache& cache, Hop hop) const {
    compute_terms(cache, {&hop, 1}, cache.hop_terms);
    cache.last_hop = hop;
    Scalar log_ratio = 0;
    evaluate_terms(cache, cache.hop_terms, &log_ratio);
    return log_ratio;
  }

  // Sets logs[bond] to the log ratio of each allowed hop. `graph` must be the same in every call.
  void compute_bond_logs(Cache& cache, const HopGraph& graph, Scalar* logs) const {
    cache.bond_terms.resize(site_count_);
    for (int site = 0; site < site_count_; ++site) {
      const int first_bond = graph.bond_offsets[site];
      const auto hops =
          std::span(graph.hops).subspan(first_bond, graph.bond_offsets[site + 1] - first_bond);
      if (cache.stale_sites.contains(site) ||
          std::ranges::any_of(hops, [&](Hop hop) { return cache.stale_sites.contains(hop.to); })) {
        compute_terms(cache, hops, cache.bond_terms[site]);
      }
      evaluate_terms(cache, cache.bond_terms[site], logs + first_bond);
    }
    cache.stale_sites.reset(site_count_);
  }

  void update_cache(Cache& cache, Hop hop) const {
    if (cache.last_hop != hop) compute_terms(cache, {&hop, 1}, cache.hop_terms);
    cache.last_hop = kNoHop;
    const HopTerms& terms = cache.hop_terms;
    const int count = terms.ends[0];
    for (int k = 0; k < count; ++k) {
      cache.charges[terms.sites[k]] += terms.changes[k];
      cache.stale_sites |= windows_.get_range(terms.sites[k]);
    }
    // A single hop reads the field at only two sites other than the defects.
    if (cache.bond_terms.empty()) cache.has_field &= cache.windows.defects;
    cache.has_field.for_each([&](int site) {
      const auto potential = potential_.get_row(site);
      Charge field = cache.fields[site];
      for (int k = 0; k < count; ++k) field += potential[terms.sites[k]] * terms.changes[k];
      cache.fields[site] = field;
    });
    if (hop.from != Hop::kNoSite) windows_.change_charge(cache.windows, hop.from, -1);
    if (hop.to != Hop::kNoSite) windows_.change_charge(cache.windows, hop.to, 1);
  }

  void add_derivatives(Cache& cache, Scalar* derivatives) const {
    cache.class_sums.assign(potential_.get_class_count(), Charge::Zero());
    cache.output_gradient.resize(weights_.get_lane_count());
    cache.windows.defects.for_each([&](int site) {
      const int* classes = potential_.get_row(site).classes;
      cache.windows.defects.for_each([&](int other) {
        cache.class_sums[classes[other]] += cache.charges[site] * cache.charges[other];
      });
      const int charge = cache.windows.charges[site];
      const int sign = Windows::get_sign_index(charge);
      const Charge gradient = -get_field(cache, site);
      scatter_channels<Scalar>(gradient * Scalar(charge), bare_index_.data(), derivatives);
      weights_.backpropagate_channels(sign, gradient * Scalar(std::abs(charge)),
                                      windows_.get_outputs(cache.windows, site, sign),
                                      cache.output_gradient.data(), derivatives);
      windows_.backpropagate_outputs(cache.windows, site, cache.output_gradient.data(),
                                     derivatives);
    });
    potential_.add_derivatives(cache.class_sums, derivatives);
  }

 private:
  static constexpr Hop kNoHop{.from = Hop::kNoSite, .to = Hop::kNoSite};

  // Channel 0 enters log ψ linearly, which equals a constant field of -1.
  static Charge get_constant_field() { return {-1, 0, 0, 0}; }

  EIGEN_ALWAYS_INLINE const Charge& get_field(Cache& cache, int site) const {
    if (!cache.has_field.contains(site)) compute_field(cache, site);
    return cache.fields[site];
  }

  EIGEN_DONT_INLINE void compute_field(Cache& cache, int site) const {
    const auto potential = potential_.get_row(site);
    Charge field = get_constant_field();
    cache.windows.defects.for_each(
        [&](int other) BHNQS_INLINE { field += potential[other] * cache.charges[other]; });
    cache.fields[site] = field;
    cache.has_field.insert(site);
  }

  // Sets logs[hop] to the log ratio of each hop of `terms`.
  void evaluate_terms(Cache& cache, const HopTerms& terms, Scalar* logs) const {
    for (int hop = 0, k = 0; hop < std::ssize(terms.ends); ++hop) {
      Charge sum = Charge::Zero();
      for (const int end = terms.ends[hop]; k < end; ++k) {
        sum += get_field(cache, terms.sites[k]) * terms.changes[k];
      }
      logs[hop] = -terms.quadratic_terms[hop] - sum.sum();
    }
  }

  // Each stage loops over the windows of all `hops`, whose iterations are independent and overlap
  // in the processor. A forbidden hop gets an empty range.
  void compute_terms(Cache& cache, std::span<const Hop> hops, HopTerms& terms) const {
    auto& windows = cache.windows;
    terms.ends.resize(hops.size());
    terms.quadratic_terms.resize(hops.size());
    const auto window_changes = windows_.compute_changes(windows, hops, terms.ends.data());
    if (terms.sites.size() < window_changes.size()) {
      terms.sites.resize(window_changes.size());
      terms.changes.resize(window_changes.size());
    }
    int* sites = terms.sites.data();
    Charge* changes = terms.changes.data();
    const Scalar* output_changes = windows.output_changes.data();
    for (int k = 0; const auto& change : window_changes) {
      const int charge = windows.charges[change.site];
      const auto weight = Scalar(std::abs(charge + change.charge_change));
      sites[k] = change.site;
      changes[k++] = weights_.project_outputs(change.sign, weight, output_changes,
                                              weight - Scalar(std::abs(charge)),
                                              &windows.outputs(0, change.get_window())) +
                     (bare_weights_ * Scalar(change.charge_change));
      output_changes += weights_.get_lane_count();
    }
    for (int hop = 0, k = 0; hop < std::ssize(hops); ++hop) {
      Charge sum = Charge::Zero();
      for (const int begin = k, end = terms.ends[hop]; k < end; ++k) {
        const auto potential = potential_.get_row(sites[k]);
        Charge field = potential[sites[k]] * changes[k] * Scalar(0.5);
        for (int j = begin; j < k; ++j) field += potential[sites[j]] * changes[j];
        sum += field * changes[k];
      }
      terms.quadratic_terms[hop] = sum.sum();
    }
  }

  int site_count_;
  std::vector<int> bare_index_;
  Charge bare_weights_;  // e
  ChannelWeights<Scalar> weights_;
  Windows windows_;
  KernelPotential<Scalar> potential_;
};

}  // namespace bhnqs
