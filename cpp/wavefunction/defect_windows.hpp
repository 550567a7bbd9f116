// A convolution that is evaluated only at defects: the sites whose charge q = n - centre is not 0.
//
// The first half of a window's units applies if q < 0 (sign 0), and the second half if q > 0 (sign
// 1). An output is Σ_orientations (softplus a - softplus b), where a is a unit's angle and b its
// bias. A hop affects only the windows of its two sites and of the defects within their range.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

#include "support/site_set.hpp"
#include "wavefunction/hidden_tables.hpp"
#include "wavefunction/pooled_units.hpp"

namespace bhnqs {

template <class Scalar>
class DefectWindows {
 public:
  // A window that a hop affects, and the rows of factors by which the hop multiplies its exp(a).
  struct Change {
    int site, sign, charge_change;
    const Scalar *annihilation_factors, *creation_factors;

    int get_window() const { return (2 * site) + sign; }
  };

  // The units of a window are computed on demand, and are discarded when a hop affects them. The
  // index of a window is 2 × site + sign.
  struct Cache {
    std::vector<int> charges;  // [site]
    SiteSet defects;
    std::array<SiteSet, 2> has_units;  // [sign]
    PackVector<Scalar> probabilities;  // [window][pack][h]
    Eigen::ArrayXX<Scalar> outputs;    // [lane, window]
    // The results of `compute_changes`.
    std::vector<Change> changes;
    Column<Scalar> output_changes;  // [change][lane]
    // Scratch space.
    PackVector<Scalar> angles, scratch_packs;
  };

  DefectWindows(const FockSpace& space, HiddenLayout layout, std::vector<int> centre,
                int lane_count)
      : tables_(std::move(layout), space.max_occupation),
        units_{tables_.layout.width / kLaneCount / 2, lane_count},
        centre_(std::move(centre)),
        site_count_(space.site_count),
        max_occupation_(space.max_occupation),
        origin_level_(centre_[0] + tables_.layout.level_offset[0]),
        unit_count_(tables_.layout.width / 2),
        ranges_(site_count_, SiteSet(site_count_)),
        row_starts_(static_cast<std::size_t>(site_count_) * site_count_, tables_.table_size) {
    const HiddenLayout& connections = tables_.layout;
    for (std::size_t k = 0; k < connections.site.size(); ++k) {
      ranges_[connections.site[k]].insert(connections.group[k]);
      row_starts_[(connections.site[k] * site_count_) + connections.group[k]] =
          connections.row_start[connections.row[k]];
    }
  }

  static int get_sign_index(int charge) { return static_cast<int>(charge > 0); }

  // The sites whose windows contain `site`, which are also the sites of its own window.
  const SiteSet& get_range(int site) const { return ranges_[site]; }

  void set_parameters(const double* parameters) {
    tables_.set_parameters(parameters);
    const auto window_count = std::ssize(tables_.biases) / units_.pack_count;
    bias_outputs_.resize(units_.lane_count, window_count);
    bias_probabilities_.resize(2 * tables_.biases.size());
    for (int window = 0; window < window_count; ++window) {
      units_.evaluate_units(&tables_.biases[window * units_.pack_count],
                            &bias_probabilities_[2 * window * units_.pack_count],
                            &bias_outputs_(0, window));
    }
  }

  void rebuild_cache(Cache& cache, const Occupation* n) const {
    cache.charges.resize(site_count_);
    cache.defects.reset(site_count_);
    for (SiteSet& sites : cache.has_units) sites.reset(site_count_);
    cache.probabilities.resize(4 * site_count_ * units_.pack_count);
    cache.outputs.resize(units_.lane_count, 2 * site_count_);
    cache.angles.resize(units_.pack_count);
    cache.scratch_packs.resize(2 * units_.pack_count);
    for (int site = 0; site < site_count_; ++site) {
      cache.charges[site] = n[site] - centre_[site];
      if (cache.charges[site] != 0) cache.defects.insert(site);
    }
  }

  void change_charge(Cache& cache, int site, int charge_change) const {
    cache.charges[site] += charge_change;
    cache.charges[site] == 0 ? cache.defects.erase(site) : cache.defects.insert(site);
    for (SiteSet& sites : cache.has_units) sites -= ranges_[site];
  }

  EIGEN_ALWAYS_INLINE const Scalar* get_outputs(Cache& cache, int site, int sign) const {
    if (!cache.has_units[sign].contains(site)) compute_units(cache, site, sign);
    return &cache.outputs(0, (2 * site) + sign);
  }

  // Returns the windows that each of `hops` affects, and sets ends[hop] to the end of its range
  // among them. Computes their outputs, and sets `cache.output_changes`. No hop is applied.
  std::span<const Change> compute_changes(Cache& cache, std::span<const Hop> hops,
                                          int* ends) const {
    if (const auto max_count = hops.size() * (site_count_ + 1); cache.changes.size() < max_count) {
      cache.changes.resize(max_count);
    }
    Change* end = cache.changes.data();
    for (const Hop hop : hops) {
      end = list_changes(cache, hop, end);
      *ends++ = static_cast<int>(end - cache.changes.data());
    }
    const std::span<const Change> changes(cache.changes.data(), end);
    const std::ptrdiff_t size = std::ssize(changes) * units_.lane_count;
    if (cache.output_changes.size() < size + kLaneCount) {
      cache.output_changes.resize((2 * size) + kLaneCount);
    }
    for (const Change& change : changes) get_outputs(cache, change.site, change.sign);
    if (!tables_.use_log_domain && compute_changes_from_ratios(cache, changes)) return changes;
    for (Scalar* output = cache.output_changes.data(); const Change& change : changes) {
      if (tables_.use_log_domain || !Column<Scalar>::Map(output, units_.lane_count).allFinite()) {
        compute_change_from_angles(cache, change, output);
      }
      output += units_.lane_count;
    }
    return changes;
  }

  // Adds the derivatives with respect to the biases and weights of the defect at `site`, whose
  // outputs must have been computed. `output_gradient` [lane] holds ∂ log ψ / ∂output.
  void backpropagate_outputs(Cache& cache, int site, const Scalar* output_gradient,
                             Scalar* derivatives) const {
    const HiddenLayout& layout = tables_.layout;
    const int sign = get_sign_index(cache.charges[site]);
    const int bias_window = get_bias_window(site, sign);
    const Pack<Scalar>* p = &cache.probabilities[2 * ((2 * site) + sign) * units_.pack_count];
    const Pack<Scalar>* bias_p = &bias_probabilities_[2 * bias_window * units_.pack_count];
    for (int pack = 0; pack < units_.pack_count; ++pack) {
      const Pack<Scalar> gradient = units_.expand_to_units(output_gradient, pack);
      cache.scratch_packs[pack] = gradient * p[(2 * pack) + 1];
      const Pack<Scalar> bias_gradient = gradient * (p[(2 * pack) + 1] - bias_p[(2 * pack) + 1]);
      const int* index = &layout.bias_index[(bias_window * unit_count_) + (pack * kLaneCount)];
      for (int lane = 0; lane < kLaneCount; ++lane) {
        if (index[lane] >= 0) derivatives[index[lane]] += bias_gradient[lane];
      }
    }
    const Scalar* angle_gradient = cache.scratch_packs[0].data();
    cache.defects.for_each_in(ranges_[site], [&](int input) {
      const int level = origin_level_ + cache.charges[input];
      const int* index = &layout.weight_index[get_row_start(input, site, sign)];
      for (int x = 0; x < tables_.feature_count; ++x) {
        const auto feature = Scalar(layout.features[(x * tables_.level_count) + level]);
        if (feature == 0) continue;
        for (int unit = 0, offset = x * tables_.table_size; unit < unit_count_; ++unit) {
          derivatives[index[offset + unit]] += feature * angle_gradient[unit];
        }
      }
    });
  }

 private:
  int get_bias_window(int site, int sign) const {
    return (2 * tables_.layout.bias_class[site]) + sign;
  }

  // The start in the weight table of the row that connects `input` to the window of `site`.
  int get_row_start(int input, int site, int sign) const {
    return row_starts_[(input * site_count_) + site] + (sign * unit_count_);
  }

  // Writes the windows that `hop` affects to `change`, none if it is forbidden, and returns their
  // end. It may overwrite one further element.
  EIGEN_ALWAYS_INLINE Change* list_changes(const Cache& cache, Hop hop, Change* change) const {
    const bool has_source = hop.from != Hop::kNoSite;
    const bool has_target = hop.to != Hop::kNoSite;
    // A missing site is replaced by the other one, at the level at which its factors are 1.
    const int from = has_source ? hop.from : hop.to;
    const int to = has_target ? hop.to : hop.from;
    const int* charges = cache.charges.data();
    if ((has_source && centre_[from] + charges[from] == 0) ||
        (has_target && centre_[to] + charges[to] == max_occupation_)) {
      return change;
    }
    const Scalar* annihilation_factors =
        &tables_.annihilation_factors(0, has_source ? origin_level_ + charges[from] : 0);
    const Scalar* creation_factors = &tables_.creation_factors(
        0, has_target ? origin_level_ + charges[to] : tables_.level_count - 1);
    const int* from_starts = &row_starts_[from * site_count_];
    const int* to_starts = &row_starts_[to * site_count_];
    const int unit_count = unit_count_;  // a local copy, which stores cannot alias
    const auto add_window = [&](int site, int charge_change) BHNQS_INLINE {
      const int sign = get_sign_index((2 * charges[site]) + charge_change);
      *change++ = {site, sign, charge_change,
                   annihilation_factors + from_starts[site] + (sign * unit_count),
                   creation_factors + to_starts[site] + (sign * unit_count)};
    };
    if (has_source) add_window(from, -1);
    if (has_target) add_window(to, 1);
    cache.defects.for_each_in(ranges_[from], ranges_[to], [&](int site) BHNQS_INLINE {
      add_window(site, 0);
      change -= static_cast<int>(site == from || site == to);  // avoids an unpredictable branch
    });
    return change;
  }

  // The fast path. Returns false if a product of ratios has overflowed or underflowed.
  bool compute_changes_from_ratios(Cache& cache, std::span<const Change> changes) const {
    const PooledUnits<Scalar> units = units_;
    const Pack<Scalar>* probabilities = cache.probabilities.data();
    Scalar* end = cache.output_changes.data();
    for (const Change& change : changes) {
      units.compute_ratios(probabilities + (2 * change.get_window() * units.pack_count),
                           change.annihilation_factors, change.creation_factors, end);
      end += units.lane_count;
    }
    map_pack(end).setOnes();
    Pack<Scalar> sum = Pack<Scalar>::Zero();
    for (Scalar* values = cache.output_changes.data(); values < end; values += kLaneCount) {
      const Pack<Scalar> logs = compute_log(Pack<Scalar>(load_pack(values)));
      map_pack(values) = logs;
      sum += logs;
    }
    return std::isfinite(sum.sum());
  }

  // The fallback that cannot overflow.
  void compute_change_from_angles(Cache& cache, const Change& change, Scalar* output) const {
    compute_angles(cache, change.site, change.sign);
    for (int pack = 0; pack < units_.pack_count; ++pack) {
      for (const Scalar* factors : {change.annihilation_factors, change.creation_factors}) {
        const Pack<Scalar> values = load_pack(factors + (pack * kLaneCount));
        cache.angles[pack] += tables_.use_log_domain ? values : Pack<Scalar>(values.log());
      }
    }
    units_.evaluate_units(cache.angles.data(), cache.scratch_packs.data(), output);
    Column<Scalar>::Map(output, units_.lane_count) -=
        bias_outputs_.col(get_bias_window(change.site, change.sign)) +
        cache.outputs.col(change.get_window());
  }

  void compute_angles(Cache& cache, int site, int sign) const {
    const std::ptrdiff_t pack_count = units_.pack_count;
    Pack<Scalar>* angles = cache.angles.data();
    const Scalar* biases = tables_.biases[get_bias_window(site, sign) * pack_count].data();
    for (int k = 0; k < pack_count; ++k) angles[k] = load_pack(biases + (k * kLaneCount));
    cache.defects.for_each_in(ranges_[site], [&](int input) BHNQS_INLINE {
      const Scalar* weights =
          &tables_.weights(get_row_start(input, site, sign), origin_level_ + cache.charges[input]);
      for (int k = 0; k < pack_count; ++k) angles[k] += load_pack(weights + (k * kLaneCount));
    });
  }

  EIGEN_DONT_INLINE void compute_units(Cache& cache, int site, int sign) const {
    const int window = (2 * site) + sign;
    compute_angles(cache, site, sign);
    Scalar* outputs = &cache.outputs(0, window);
    units_.evaluate_units(cache.angles.data(), &cache.probabilities[2 * window * units_.pack_count],
                          outputs);
    const Scalar* bias_outputs = &bias_outputs_(0, get_bias_window(site, sign));
    for (int lane = 0; lane < units_.lane_count; lane += kSegmentLength) {
      Segment<Scalar>::Map(outputs + lane) -= Segment<Scalar>::Map(bias_outputs + lane);
    }
    cache.has_units[sign].insert(site);
  }

  HiddenTables<Scalar> tables_;
  PooledUnits<Scalar> units_;  // of one window
  std::vector<int> centre_;
  int site_count_, max_occupation_;
  int origin_level_;  // the level of the charge 0
  int unit_count_;    // per window, including padding
  std::vector<SiteSet> ranges_;
  std::vector<int> row_starts_;  // [input][site]; out of range, the start of the row of zeros
  // The probabilities and the sums of softplus at a = b, for each bias class and sign.
  PackVector<Scalar> bias_probabilities_;
  Eigen::ArrayXX<Scalar> bias_outputs_;
};

}  // namespace bhnqs
