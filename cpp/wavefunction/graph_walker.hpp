// A walker that also computes the amplitude ratios for all bonds of a graph at once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "wavefunction/hidden_bonds.hpp"
#include "wavefunction/hop_plan.hpp"
#include "wavefunction/walker.hpp"

namespace bhnqs {

template <class Scalar>
class GraphWalker : public Walker<Scalar> {
 public:
  // `plan` must belong to `psi`, whose parameters must not change during the walker's lifetime.
  GraphWalker(const Wavefunction<Scalar>& psi, const HopPlan& plan)
      : Base(psi),
        plan_(&plan),
        creation_terms_(psi.space.site_count),
        bond_potentials_(
            Column<Scalar>::Zero(round_up_to_packs(plan.get_graph().get_bond_count()))),
        hidden_logs_(bond_potentials_),
        ratios_(bond_potentials_) {
    if (!psi.jastrow) return;
    std::ranges::transform(plan.get_graph().hops, bond_potentials_.data(),
                           [&](Hop hop) { return psi.jastrow->get_potential(hop); });
  }

  const HopPlan& get_plan() const { return *plan_; }

  // Returns ψ(n') / ψ(n) for the hop along every bond, padded to a whole number of packs. The value
  // for a forbidden hop is unspecified. The hidden layers' terms are recomputed only for the bonds
  // that the hops since the last call have affected.
  const Column<Scalar>& compute_bond_ratios() {
    compute_classic_log_ratios();
    if (psi_->hidden) {
      collect_stale_sites();
      hidden_bonds::compute_log_ratios(*psi_->hidden, *plan_, this->hidden_cache_,
                                       this->site_levels_.data(), stale_sites_, hidden_logs_);
      if (psi_->second) add_second_layer_terms();
    }
    if constexpr (!kIsComplex<Scalar>) {
      if (psi_->backflow) {
        psi_->backflow->compute_bond_logs(this->backflow_cache_, plan_->get_graph(),
                                          hidden_logs_.data());
      }
    }
    ratios_.tail(ratios_.size() - plan_->get_graph().get_bond_count()).setZero();
    ratios_ = (ratios_ + bond_potentials_ + hidden_logs_).exp();
    return ratios_;
  }

 private:
  using Base = Walker<Scalar>;
  using Base::get_annihilation_term;
  using Base::is_group_modified_;
  using Base::psi_;
  using Base::unpaired_cache_;

  // Sets `ratios_` to the log ratios of the on-site, Jastrow and many-body factors, excluding
  // `bond_potentials_`.
  void compute_classic_log_ratios() {
    const HopGraph& graph = plan_->get_graph();
    const int site_count = graph.site_count;
    const Hop* hops = graph.hops.data();
    const int* bond_offsets = graph.bond_offsets.data();
    Scalar* logs = ratios_.data();
    Scalar* creation_terms = creation_terms_.data();
    for (int site = 0; site < site_count; ++site) {
      creation_terms[site] = this->get_creation_term(site);
    }
    if (!psi_->unpaired_counter) {
      for (int site = 0, bond = 0; site < site_count; ++site) {
        const Scalar annihilation_term = get_annihilation_term(site);
        for (; bond < bond_offsets[site + 1]; ++bond) {
          logs[bond] = annihilation_term + creation_terms[hops[bond].to];
        }
      }
      return;
    }
    const UnpairedCounter& counter = *psi_->unpaired_counter;
    const Scalar xi = psi_->xi;
    counter.prepare_bond_changes(unpaired_cache_, this->get_occupations());
    const int* code = unpaired_cache_.code.data();
    const int* creation_change = unpaired_cache_.creation_change.data();
    for (int site = 0, bond = 0; site < site_count; ++site) {
      const Scalar annihilation_term = get_annihilation_term(site);
      const int annihilation_change = unpaired_cache_.annihilation_change[site];
      const std::int16_t* joint_changes = counter.get_joint_changes(code[site]);
      for (; bond < bond_offsets[site + 1]; ++bond) {
        const int to = hops[bond].to;
        const int change = annihilation_change + creation_change[to] + joint_changes[code[to]];
        logs[bond] = annihilation_term + creation_terms[to] - (xi * Real<Scalar>(change));
      }
    }
    for (const int bond : plan_->get_irregular_bonds()) {
      const Real<Scalar> change = this->compute_unpaired_change(hops[bond]);
      logs[bond] =
          get_annihilation_term(hops[bond].from) + creation_terms[hops[bond].to] - (xi * change);
    }
  }

  void add_second_layer_terms() {
    const HopGraph& graph = plan_->get_graph();
    for (const int site : stale_sites_) {
      for (int bond = graph.bond_offsets[site]; bond < graph.bond_offsets[site + 1]; ++bond) {
        if (!this->is_allowed(graph.hops[bond])) continue;
        hidden_logs_[bond] += this->template compute_second_layer_term<false>(plan_->get_hop(bond));
      }
    }
  }

  // Sets `stale_sites_` to the sites that are connected to a modified group and their neighbours in
  // the graph, or to all sites if more than a quarter of the groups are modified. Then clears
  // `is_group_modified_`.
  void collect_stale_sites() {
    const HopGraph& graph = plan_->get_graph();
    const auto group_count = static_cast<int>(is_group_modified_.size());
    stale_sites_.clear();
    if (std::ranges::count(is_group_modified_, 1) * 4 > group_count) {
      stale_sites_.resize(graph.site_count);
      std::iota(stale_sites_.begin(), stale_sites_.end(), 0);
    } else {
      has_modified_group_.assign(graph.site_count, 0);
      for (int group = 0; group < group_count; ++group) {
        if (is_group_modified_[group] == 0) continue;
        for (const int site : psi_->hidden->connectivity.get_group_sites(group)) {
          has_modified_group_[site] = 1;
        }
      }
      for (int site = 0; site < graph.site_count; ++site) {
        int is_stale = has_modified_group_[site];
        graph.for_each_neighbour(
            site, [&](int neighbour) { is_stale |= has_modified_group_[neighbour]; });
        if (is_stale != 0) stale_sites_.push_back(site);
      }
    }
    std::ranges::fill(is_group_modified_, 0);
  }

  const HopPlan* plan_;
  Column<Scalar> creation_terms_;                 // [site]
  Column<Scalar> bond_potentials_;                // [bond]: the Jastrow potential ν_ij
  Column<Scalar> hidden_logs_;                    // [bond]: the hidden layers' log ratio
  Column<Scalar> ratios_;                         // [bond]
  std::vector<std::uint8_t> has_modified_group_;  // [site]
  std::vector<int> stale_sites_;  // the sources of the bonds whose `hidden_logs_` are out of date
};

}  // namespace bhnqs
