// A fixed number of weighted walkers, each of which stores scalars of its ancestors.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "projection/propagator.hpp"
#include "support/parallel.hpp"

namespace bhnqs {

// The ancestor at lag k is the walker's configuration k steps earlier; lag 0 is the current one.
constexpr int kLagCount = 9;
constexpr int kGrowthHistoryLength = 2 * (kLagCount - 1);

// The path scalars are stored with each ancestor. They are, in order: the diagonal energy minus
// `reference_energy`, and Σ_i density_modes[m][i] n_i for each mode m.
struct ProjectionSettings {
  int walker_count;
  int substep_count;  // per step; the population may be resampled before each substep
  double time_step;
  double reference_energy;
  int mode_count;
  const double* density_modes;  // [mode][site]

  int get_path_scalar_count() const { return 1 + mode_count; }
};

struct StepStatistics {
  std::int64_t hop_count = 0;
  // The variance over walkers of the log-weight increments, summed over the substeps.
  double log_weight_variance = 0;
};

// A view of arrays that the caller owns. Together with the random state they determine all later
// steps.
class Population {
 public:
  Population(const ProjectionSettings& settings, int site_count, Occupation* occupations,
             double* path_scalars, double* weights, double* log_growth)
      : settings_(settings),
        site_count_(site_count),
        occupations_(occupations),
        path_scalars_(path_scalars),
        weights_(weights),
        log_growth_(log_growth),
        log_weight_increments_(settings.walker_count) {}

  int get_walker_count() const { return settings_.walker_count; }
  double get_weight(int walker) const { return weights_[walker]; }  // the mean weight is 1
  Occupation* get_occupations(int walker) const {
    return occupations_ + (std::int64_t{walker} * site_count_);
  }
  double* get_path_scalars(int walker, int lag = 0) const {
    return path_scalars_ +
           (((std::int64_t{walker} * kLagCount) + lag) * settings_.get_path_scalar_count());
  }

  // Sums `log_growth_` over the lags in [first_lag, end_lag).
  double sum_log_growth(int first_lag, int end_lag) const {
    return std::accumulate(log_growth_ + first_lag, log_growth_ + end_lag, 0.0);
  }

  StepStatistics advance_step(Propagator& propagator, RandomGenerator& random,
                              ParallelExecutor& executor) {
    shift_history();
    StepStatistics statistics;
    for (int substep = 0; substep < settings_.substep_count; ++substep) {
      if (needs_resampling()) resample_walkers(random);
      for (int walker = 0; walker < get_walker_count(); ++walker) {
        if (walker % kWalkersPerPoll == 0 && executor.is_cancelled()) return statistics;
        log_weight_increments_[walker] = propagator.advance_walker(
            get_occupations(walker), settings_.time_step / settings_.substep_count,
            settings_.reference_energy, random, statistics.hop_count);
      }
      statistics.log_weight_variance += compute_increment_variance();
      log_growth_[0] += update_weights();
    }
    record_path_scalars(propagator.get_hamiltonian());
    return statistics;
  }

 private:
  static constexpr int kWalkersPerPoll = 4;
  // Resampling reduces the number of distinct ancestors, so it runs only when the variance of the
  // weights exceeds this threshold.
  static constexpr double kMaxWeightVariance = 0.3;

  void shift_history() {
    for (int walker = 0; walker < get_walker_count(); ++walker) {
      std::copy_backward(get_path_scalars(walker), get_path_scalars(walker, kLagCount - 1),
                         get_path_scalars(walker, kLagCount));
    }
    std::copy_backward(log_growth_, log_growth_ + kGrowthHistoryLength - 1,
                       log_growth_ + kGrowthHistoryLength);
    log_growth_[0] = 0;
  }

  double compute_increment_variance() const {
    const double mean =
        std::accumulate(log_weight_increments_.begin(), log_weight_increments_.end(), 0.0) /
        get_walker_count();
    double sum = 0;
    for (const double increment : log_weight_increments_) {
      sum += (increment - mean) * (increment - mean);
    }
    return sum / get_walker_count();
  }

  // Applies the log-weight increments and normalises the weights to a mean of 1. Returns the
  // logarithm of the normalisation factor.
  double update_weights() {
    for (int walker = 0; walker < get_walker_count(); ++walker) {
      log_weight_increments_[walker] += std::log(weights_[walker]);
    }
    const double max_log_weight = std::ranges::max(log_weight_increments_);
    double mean = 0;
    for (int walker = 0; walker < get_walker_count(); ++walker) {
      weights_[walker] = std::exp(log_weight_increments_[walker] - max_log_weight);
      mean += weights_[walker] / get_walker_count();
    }
    for (int walker = 0; walker < get_walker_count(); ++walker) weights_[walker] /= mean;
    return max_log_weight + std::log(mean);
  }

  bool needs_resampling() const {
    const double sum_of_squares =
        std::inner_product(weights_, weights_ + get_walker_count(), weights_, 0.0);
    return sum_of_squares > (1 + kMaxWeightVariance) * get_walker_count();
  }

  // Systematic resampling: the expected copy count of walker k is `weights_[k]`. A selected walker
  // keeps its index, and its additional copies overwrite the unselected walkers.
  void resample_walkers(RandomGenerator& random) {
    std::vector<int> unselected;
    std::vector<int> parents;
    double cumulative_weight = random.draw_uniform();
    for (int walker = 0, assigned_copy_count = 0; walker < get_walker_count(); ++walker) {
      cumulative_weight += weights_[walker];
      const int cumulative_copy_count =
          walker + 1 == get_walker_count()
              ? get_walker_count()
              : std::min(get_walker_count(), static_cast<int>(cumulative_weight));
      if (cumulative_copy_count == assigned_copy_count) unselected.push_back(walker);
      for (int copy = assigned_copy_count + 1; copy < cumulative_copy_count; ++copy) {
        parents.push_back(walker);
      }
      assigned_copy_count = cumulative_copy_count;
    }
    for (std::size_t k = 0; k < unselected.size(); ++k) {
      std::copy_n(get_occupations(parents[k]), site_count_, get_occupations(unselected[k]));
      std::copy_n(get_path_scalars(parents[k]), kLagCount * settings_.get_path_scalar_count(),
                  get_path_scalars(unselected[k]));
    }
    std::fill_n(weights_, get_walker_count(), 1.0);
  }

  void record_path_scalars(const Operator& hamiltonian) {
    for (int walker = 0; walker < get_walker_count(); ++walker) {
      const Occupation* n = get_occupations(walker);
      double* output = get_path_scalars(walker);
      *output++ = hamiltonian.compute_diagonal_element(n) - settings_.reference_energy;
      for (int mode = 0; mode < settings_.mode_count; ++mode) {
        const double* coefficients = settings_.density_modes + (std::int64_t{mode} * site_count_);
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int site = 0; site < site_count_; ++site) sum += coefficients[site] * n[site];
        output[mode] = sum;
      }
    }
  }

  const ProjectionSettings& settings_;
  int site_count_;
  Occupation* occupations_;  // [walker][site]
  double* path_scalars_;     // [walker][lag][scalar]
  double* weights_;          // [walker]
  double* log_growth_;  // [lag]: the logarithm of the step's normalisation factor for the weights
  std::vector<double> log_weight_increments_;
};

}  // namespace bhnqs
