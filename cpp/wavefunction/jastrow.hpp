// The two-body Jastrow factor.
#pragma once

#include <utility>
#include <vector>

#include "space/fock_space.hpp"
#include "support/index_list.hpp"
#include "support/pack.hpp"
#include "wavefunction/layout.hpp"

namespace bhnqs {

template <class Scalar>
class Jastrow {
 public:
  struct Cache {
    Column<Scalar> field;     // [i]: Σ_j ν_ij (n_j - centre_j)
    IndexList charged_sites;  // the sites with n ≠ centre at the last `rebuild_cache`
  };

  Jastrow(const FockSpace& space, JastrowLayout layout)
      : layout_(std::move(layout)),
        site_count_(space.site_count),
        potential_(Eigen::ArrayXX<Scalar>::Zero(round_up_to_packs(site_count_), site_count_)),
        half_diagonal_(site_count_) {}

  void set_parameters(const DoublePrecision<Scalar>* parameters) {
    for (int i = 0; i < site_count_; ++i) {
      for (int j = 0; j < site_count_; ++j) {
        potential_(j, i) = Scalar(parameters[get_parameter_index(i, j)]);
      }
      half_diagonal_[i] = potential_(i, i) * Real<Scalar>(0.5);
    }
  }

  void rebuild_cache(Cache& cache, const Occupation* n) const {
    cache.field.setZero(potential_.rows());
    const int* centre = layout_.centre.data();
    cache.charged_sites.select_indices(site_count_,
                                       [=](int site) { return n[site] != centre[site]; });
    for (const int site : cache.charged_sites) update_cache(cache, site, get_charge(n, site));
  }

  Scalar compute_log_value(const Cache& cache, const Occupation* n) const {
    Scalar sum = 0;
    for (int site = 0; site < site_count_; ++site) {
      sum += cache.field[site] * static_cast<Real<Scalar>>(get_charge(n, site));
    }
    return sum * Real<Scalar>(-0.5);
  }

  // A hop changes log ψ by the annihilation term of hop.from, plus the creation term of hop.to,
  // plus get_potential(hop).
  Scalar get_annihilation_term(const Cache& cache, int site) const {
    return cache.field[site] - half_diagonal_[site];
  }
  Scalar get_creation_term(const Cache& cache, int site) const {
    return -cache.field[site] - half_diagonal_[site];
  }
  Scalar get_potential(Hop hop) const { return potential_(hop.to, hop.from); }

  void update_cache(Cache& cache, int site, int occupation_change) const {
    Scalar* field = cache.field.data();
    const Scalar* column = &potential_(0, site);
    const auto factor = static_cast<Real<Scalar>>(occupation_change);
    for (int k = 0; k < site_count_; k += kLaneCount) {
      map_pack(field + k) += load_pack(column + k) * factor;
    }
  }

  // Requires that no hop has been applied since `rebuild_cache`.
  void add_derivatives(const Cache& cache, const Occupation* n, Scalar* derivatives) const {
    for (const int* i = cache.charged_sites.begin(); i != cache.charged_sites.end(); ++i) {
      const int charge_i = get_charge(n, *i);
      const int* row = &layout_.index[*i * site_count_];
      derivatives[row[*i]] -= Real<Scalar>(0.5) * static_cast<Real<Scalar>>(charge_i * charge_i);
      for (const int* j = cache.charged_sites.begin(); j != i; ++j) {
        derivatives[row[*j]] -= static_cast<Real<Scalar>>(charge_i * get_charge(n, *j));
      }
    }
  }

 private:
  int get_charge(const Occupation* n, int site) const { return n[site] - layout_.centre[site]; }
  int get_parameter_index(int i, int j) const { return layout_.index[(i * site_count_) + j]; }

  JastrowLayout layout_;
  int site_count_;
  Eigen::ArrayXX<Scalar> potential_;
  std::vector<Scalar> half_diagonal_;
};

}  // namespace bhnqs
