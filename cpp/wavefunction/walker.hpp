// A configuration, with the caches from which amplitude ratios are computed incrementally.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "wavefunction/hidden_derivatives.hpp"
#include "wavefunction/hidden_hop.hpp"
#include "wavefunction/wavefunction.hpp"

namespace bhnqs {

template <class Scalar>
class GraphWalker;

// Each thread needs its own walker, because even computing a ratio writes to scratch space.
template <class Scalar>
class alignas(128) Walker {
 public:
  explicit Walker(const Wavefunction<Scalar>& psi)
      : psi_(&psi),
        n_(psi.space.site_count),
        site_levels_(psi.space.site_count),
        is_group_modified_(psi.hidden ? psi.hidden->group_count : 0) {}

  const FockSpace& get_space() const { return psi_->space; }
  const Occupation* get_occupations() const { return n_.data(); }
  bool is_allowed(Hop hop) const { return psi_->space.is_allowed(n_.data(), hop); }

  void set_occupations(const Occupation* occupations) {
    std::copy_n(occupations, n_.size(), n_.begin());
    rebuild_caches();
  }

  // Requires that no hop has been applied since `set_occupations`.
  Scalar compute_log_amplitude() {
    Scalar sum = psi_->on_site.compute_log_value(n_.data());
    if (psi_->jastrow) sum += psi_->jastrow->compute_log_value(jastrow_cache_, n_.data());
    if (psi_->unpaired_counter) sum -= psi_->xi * count_unpaired();
    if (psi_->hidden) sum += psi_->hidden->compute_log_value(hidden_cache_);
    if (psi_->second) sum += psi_->second->compute_log_value(second_cache_);
    if (psi_->backflow) sum += psi_->backflow->compute_log_value(backflow_cache_);
    return sum;
  }

  // Returns ∂ log ψ / ∂θ_k for k = 0 .. parameter_count; the last entry belongs to the constant
  // zero. Requires that no hop has been applied since `set_occupations`.
  const Column<Scalar>& compute_log_derivatives() {
    derivatives_.setZero(psi_->parameter_count + 1);
    Scalar* output = derivatives_.data();
    const Occupation* levels = site_levels_.data();
    psi_->on_site.add_derivatives(active_sites_, n_.data(), output);
    if (psi_->jastrow) psi_->jastrow->add_derivatives(jastrow_cache_, n_.data(), output);
    if (psi_->unpaired_counter) output[psi_->xi_index] -= count_unpaired();
    if (psi_->hidden) {
      hidden_derivatives::add_derivatives(*psi_->hidden, hidden_cache_, levels, output);
    }
    if (psi_->second) {
      psi_->second->add_derivatives(second_cache_, *psi_->hidden, hidden_cache_, levels, output);
    }
    if constexpr (!kIsComplex<Scalar>) {
      if (psi_->backflow) psi_->backflow->add_derivatives(backflow_cache_, output);
    }
    return derivatives_;
  }

  // Plans any hop; HopPlan::get_hop is faster for a bond. The result is valid until the next call.
  PlannedHop plan_hop(Hop hop) {
    if (!psi_->hidden) return {hop, {}};
    return {hop, psi_->hidden->connectivity.find_affected_groups(hop, affected_groups_)};
  }

  // Returns log ψ(n') / ψ(n) for an allowed hop from n to n'.
  Scalar compute_log_ratio(const PlannedHop& planned) {
    const Hop hop = planned.hop;
    Scalar sum = 0;
    if (hop.from != Hop::kNoSite) sum += get_annihilation_term(hop.from);
    if (hop.to != Hop::kNoSite) sum += get_creation_term(hop.to);
    if (psi_->jastrow && hop.from != Hop::kNoSite && hop.to != Hop::kNoSite) {
      sum += psi_->jastrow->get_potential(hop);
    }
    if (psi_->unpaired_counter) sum -= psi_->xi * compute_unpaired_change(hop);
    if (psi_->hidden) {
      sum += hidden_hop::compute_log_ratio(*psi_->hidden, hidden_cache_, planned.affected_groups,
                                           get_level(hop.from), get_level(hop.to));
      if (psi_->second) sum += compute_second_layer_term<false>(planned);
    }
    if (psi_->backflow) sum += psi_->backflow->compute_log_ratio(backflow_cache_, hop);
    return sum;
  }

  void apply_hop(const PlannedHop& planned) {
    const auto [hop, affected_groups] = planned;
    bool is_cache_valid = true;
    if (psi_->hidden) {
      if (psi_->second) compute_second_layer_term<true>(planned);
      is_cache_valid = psi_->hidden->update_cache(hidden_cache_, affected_groups,
                                                  get_level(hop.from), get_level(hop.to));
      for (const auto& affected : affected_groups) is_group_modified_[affected.group] = 1;
    }
    if (psi_->backflow) psi_->backflow->update_cache(backflow_cache_, hop);
    if (hop.from != Hop::kNoSite) change_occupation(hop.from, -1);
    if (hop.to != Hop::kNoSite) change_occupation(hop.to, 1);
    if (!is_cache_valid || ++hop_count_ >= kMinHopsPerRebuild + (4 * psi_->space.site_count)) {
      rebuild_caches();
    }
  }

 private:
  friend class GraphWalker<Scalar>;

  // Incremental updates accumulate rounding errors, so the caches are rebuilt periodically.
  static constexpr int kMinHopsPerRebuild = 100;

  int get_level(int site) const { return site == Hop::kNoSite ? 0 : site_levels_[site]; }

  // The change of the on-site and Jastrow terms of log ψ if one boson is annihilated at `site`.
  Scalar get_annihilation_term(int site) const {
    const Scalar term = -psi_->on_site.get_log_increment(site, n_[site]);
    return psi_->jastrow ? term + psi_->jastrow->get_annihilation_term(jastrow_cache_, site) : term;
  }

  // The change of the on-site and Jastrow terms of log ψ if one boson is created at `site`.
  Scalar get_creation_term(int site) const {
    const Scalar term = psi_->on_site.get_log_increment(site, n_[site] + 1);
    return psi_->jastrow ? term + psi_->jastrow->get_creation_term(jastrow_cache_, site) : term;
  }

  Real<Scalar> count_unpaired() const {
    return Real<Scalar>(UnpairedCounter::count_unpaired(unpaired_cache_));
  }

  Real<Scalar> compute_unpaired_change(Hop hop) {
    return Real<Scalar>(psi_->unpaired_counter->compute_change(unpaired_cache_, n_.data(), hop));
  }

  template <bool kUpdateCache>
  Scalar compute_second_layer_term(const PlannedHop& planned) {
    return psi_->second->template compute_log_ratio<kUpdateCache>(
        second_cache_, *psi_->hidden, hidden_cache_, planned.affected_groups,
        get_level(planned.hop.from), get_level(planned.hop.to));
  }

  void change_occupation(int site, int occupation_change) {
    if (psi_->jastrow) psi_->jastrow->update_cache(jastrow_cache_, site, occupation_change);
    if (psi_->unpaired_counter) {
      psi_->unpaired_counter->update_cache(unpaired_cache_, site, n_[site], occupation_change);
    }
    n_[site] += occupation_change;
    site_levels_[site] += occupation_change;
  }

  void rebuild_caches() {
    if (psi_->jastrow) psi_->jastrow->rebuild_cache(jastrow_cache_, n_.data());
    if (psi_->unpaired_counter) psi_->unpaired_counter->rebuild_cache(unpaired_cache_, n_.data());
    if (psi_->hidden) {
      const std::vector<int>& offsets = psi_->hidden->tables.layout.level_offset;
      std::ranges::transform(n_, offsets, site_levels_.begin(), std::plus<>());
      psi_->hidden->rebuild_cache(hidden_cache_, site_levels_.data());
    }
    if (psi_->second) psi_->second->rebuild_cache(second_cache_, hidden_cache_);
    if (psi_->backflow) psi_->backflow->rebuild_cache(backflow_cache_, n_.data());
    std::ranges::fill(is_group_modified_, 1);
    hop_count_ = 0;
  }

  const Wavefunction<Scalar>* psi_;
  std::vector<Occupation> n_;
  std::vector<Occupation> site_levels_;  // the hidden layer's inputs; see HiddenLayout
  int hop_count_ = 0;                    // since the caches were rebuilt
  Jastrow<Scalar>::Cache jastrow_cache_;
  UnpairedCounter::Cache unpaired_cache_;
  HiddenCache<Scalar> hidden_cache_;
  SecondLayer<Scalar>::Cache second_cache_;
  Backflow<Real<Scalar>>::Cache backflow_cache_;
  std::vector<std::uint8_t> is_group_modified_;  // [group]; cleared by GraphWalker
  // Scratch space.
  Column<Scalar> derivatives_;
  std::vector<AffectedGroup> affected_groups_;
  IndexList active_sites_;
};

}  // namespace bhnqs
