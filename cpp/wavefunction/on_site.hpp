// The factor of a wavefunction that is a product over sites.
#pragma once

#include <utility>
#include <vector>

#include "space/fock_space.hpp"
#include "support/index_list.hpp"
#include "support/pack.hpp"
#include "wavefunction/layout.hpp"

namespace bhnqs {

template <class Scalar>
class OnSite {
 public:
  OnSite(const FockSpace& space, OnSiteLayout layout)
      : layout_(std::move(layout)),
        site_count_(space.site_count),
        level_count_(space.max_occupation + 1),
        feature_count_(static_cast<int>(layout_.index.size()) / site_count_),
        log_values_(site_count_ * level_count_),
        log_increments_(site_count_ * (level_count_ + 1)),
        nonzero_features_(level_count_) {
    for (int n = 0; n < level_count_; ++n) {
      for (int k = 0; k < feature_count_; ++k) {
        const auto feature = static_cast<Real<Scalar>>(layout_.features[(k * level_count_) + n]);
        if (feature != 0) nonzero_features_[n].emplace_back(k, feature);
      }
    }
  }

  // extra_term(site, n) is added to log ψ.
  template <class ExtraTerm>
  void set_parameters(const DoublePrecision<Scalar>* parameters, const ExtraTerm& extra_term) {
    for (int site = 0; site < site_count_; ++site) {
      DoublePrecision<Scalar> previous_value = 0;
      for (int n = 0; n < level_count_; ++n) {
        DoublePrecision<Scalar> value =
            layout_.constant[n] + DoublePrecision<Scalar>(extra_term(site, n));
        for (int k = 0; k < feature_count_; ++k) {
          value +=
              parameters[get_parameter_index(site, k)] * layout_.features[(k * level_count_) + n];
        }
        log_values_[(site * level_count_) + n] = Scalar(value);
        if (n > 0) {
          log_increments_[(site * (level_count_ + 1)) + n] = Scalar(value - previous_value);
        }
        previous_value = value;
      }
    }
  }

  Scalar compute_log_value(const Occupation* n) const {
    Scalar sum = 0;
    for (int site = 0; site < site_count_; ++site) {
      sum += log_values_[(site * level_count_) + n[site]];
    }
    return sum;
  }

  // The change of log ψ when the occupation of `site` increases from n - 1 to n. It is 0 for n = 0
  // and for n = max_occupation + 1.
  Scalar get_log_increment(int site, int n) const {
    return log_increments_[(site * (level_count_ + 1)) + n];
  }

  void add_derivatives(IndexList& scratch, const Occupation* n, Scalar* derivatives) const {
    const auto* nonzero_features = nonzero_features_.data();
    scratch.select_indices(site_count_,
                           [=](int site) { return !nonzero_features[n[site]].empty(); });
    for (const int site : scratch) {
      for (const auto& [k, feature] : nonzero_features_[n[site]]) {
        derivatives[get_parameter_index(site, k)] += feature;
      }
    }
  }

 private:
  int get_parameter_index(int site, int k) const {
    return layout_.index[(site * feature_count_) + k];
  }

  OnSiteLayout layout_;
  int site_count_, level_count_, feature_count_;
  std::vector<Scalar> log_values_, log_increments_;
  std::vector<std::vector<std::pair<int, Real<Scalar>>>> nonzero_features_;  // [n]: (k, value)
};

}  // namespace bhnqs
