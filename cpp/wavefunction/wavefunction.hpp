// A wavefunction: the product of its factors, at one set of parameters.
#pragma once

#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "space/fock_space.hpp"
#include "wavefunction/backflow.hpp"
#include "wavefunction/hidden_layer.hpp"
#include "wavefunction/hop_plan.hpp"
#include "wavefunction/jastrow.hpp"
#include "wavefunction/layout.hpp"
#include "wavefunction/many_body.hpp"
#include "wavefunction/on_site.hpp"
#include "wavefunction/second_layer.hpp"

namespace bhnqs {

// Read-only during a calculation, so threads can share it. All state that depends on a
// configuration is in a Walker.
template <class Scalar>
struct Wavefunction {
  FockSpace space;
  int parameter_count;
  OnSite<Scalar> on_site;
  std::optional<Jastrow<Scalar>> jastrow;
  std::optional<UnpairedCounter> unpaired_counter;
  int xi_index = 0;
  Scalar xi = 0;  // ξ of the many-body factor exp(-ξ Q)
  std::optional<HiddenLayer<Scalar>> hidden;
  std::optional<SecondLayer<Scalar>> second;
  std::optional<Backflow<Real<Scalar>>> backflow;

  explicit Wavefunction(Layout layout)
      : space(layout.site_count, layout.max_occupation),
        parameter_count(layout.parameter_count),
        on_site(space, std::move(layout.on_site)) {
    if (layout.jastrow) jastrow.emplace(space, std::move(*layout.jastrow));
    if (layout.many_body) {
      unpaired_counter.emplace(space, *layout.many_body);
      xi_index = layout.many_body->index;
    }
    if (layout.hidden && layout.backflow) {
      backflow.emplace(space, std::move(*layout.hidden), std::move(*layout.backflow));
    } else if (layout.hidden) {
      hidden.emplace(space, std::move(*layout.hidden));
    }
    if (hidden && layout.second) {
      second.emplace(std::move(*layout.second), hidden->tables.layout.width);
    }
  }

  void set_parameters(std::vector<DoublePrecision<Scalar>> parameters) {
    parameters.emplace_back(0);  // the constant zero at index parameter_count
    if (jastrow) jastrow->set_parameters(parameters.data());
    if (unpaired_counter) xi = Scalar(parameters[xi_index]);
    if (hidden) hidden->tables.set_parameters(parameters.data());
    if (second) second->set_parameters(parameters.data());
    if constexpr (!kIsComplex<Scalar>) {
      if (backflow) backflow->set_parameters(parameters.data());
    }
    const bool has_spins = hidden && hidden->tables.layout.spins;
    on_site.set_parameters(parameters.data(), [&](int site, int n) {
      return has_spins ? hidden->compute_spin_term(site, n) : Scalar(0);
    });
  }

  // Returns the plan for `graph`, and builds it on first use. Equal graphs share one plan, which
  // stays valid for the lifetime of the wavefunction. Not thread-safe.
  const HopPlan& get_hop_plan(const HopGraph& graph) {
    for (const HopPlan& plan : hop_plans_) {
      if (plan.get_graph() == graph) return plan;
    }
    return hop_plans_.emplace_back(
        graph, hidden ? &hidden->connectivity : nullptr,
        unpaired_counter ? unpaired_counter->find_irregular_bonds(graph) : std::vector<int>());
  }

 private:
  std::list<HopPlan> hop_plans_;
};

}  // namespace bhnqs
