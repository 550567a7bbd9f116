// The quantities that are measured on a path without a worm. The central half of a path is its
// window, in which the configurations have the distribution of the ground state.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>
#include <ranges>
#include <vector>

#include "paths/path_model.hpp"
#include "support/random.hpp"

namespace bhnqs {

constexpr Tick kWindowStart = kEndTick / 4;
constexpr Tick kWindowLength = kEndTick / 2;

// The squared displacement is measured over 1, 2, 4, ... intervals, up to half of the window.
constexpr int kWindingLagCount = 7;
constexpr int kWindingIntervalCount = 1 << kWindingLagCount;

// All methods require that the cursors are rewound.
class PathMeasurement {
 public:
  // displacements[input bond][axis] is the displacement of the hop in the bond's input direction.
  PathMeasurement(const PathModel& model, WorldLines& lines, const double* displacements,
                  int axis_count)
      : model_(model),
        lines_(lines.lines),
        displacements_(displacements),
        axis_count_(axis_count) {}

  // The mean number of kinks per unit of time, from `margin` after the start to as long before the
  // end.
  double compute_kink_rate(Tick margin) const {
    std::int64_t event_count = 0;
    for (WorldLine& line : lines_) {
      const auto count_later = [events = line.get_later_events()](Tick time) {
        return std::ranges::lower_bound(events, time, std::greater(), &Event::position) -
               events.begin();
      };
      event_count += count_later(margin) - count_later(kEndTick - margin - 1);
    }
    return static_cast<double>(event_count) /
           (2 * model_.get_tick_duration() * static_cast<double>(kEndTick - (2 * margin)));
  }

  // The mean of <n|H|n> over the whole path.
  double average_diagonal_energy() const {
    double integral = 0;
    for (int site = 0; site < model_.get_site_count(); ++site) {
      int occupation = lines_[site].occupation;
      Tick time = 0;
      for (const Event& event : std::views::reverse(lines_[site].get_later_events())) {
        integral += model_.hamiltonian.get_on_site_term(site, occupation) *
                    static_cast<double>(event.position - time);
        time = event.position;
        occupation += event.change;
      }
      for (const Coupling& coupling : model_.couplings[site]) {
        if (coupling.interaction == 0 || coupling.site < site) continue;
        integral += coupling.interaction * integrate_product(lines_[site], lines_[coupling.site]);
      }
    }
    return integral / static_cast<double>(kEndTick);
  }

  // Fills snapshots[slice][site] at evenly spaced times of the window.
  void write_snapshots(int slice_count, Occupation* snapshots) const {
    const int site_count = model_.get_site_count();
    const Tick spacing = kWindowLength / slice_count;
    for (int site = 0; site < site_count; ++site) {
      int occupation = lines_[site].occupation;
      auto event = lines_[site].get_later_events().rbegin();
      Tick time = kWindowStart + (spacing / 2);
      for (std::int64_t slice = 0; slice < slice_count; ++slice, time += spacing) {
        for (; event->position <= time; ++event) occupation += event->change;
        snapshots[(slice * site_count) + site] = static_cast<Occupation>(occupation);
      }
    }
  }

  // Adds the mean squared displacement of all bosons to sums[lag][axis].
  void add_squared_displacements(RandomGenerator& random, double* sums) {
    if (axis_count_ == 0) return;
    collect_displacements(random);
    for (int axis = 0; axis < axis_count_; ++axis) {
      auto& totals = totals_[axis];
      std::partial_sum(totals.begin(), totals.end(), totals.begin());
      for (int level = 0, lag = 1; level < kWindingLagCount; ++level, lag *= 2) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int k = lag; k <= kWindingIntervalCount; ++k) {
          sum += (totals[k] - totals[k - lag]) * (totals[k] - totals[k - lag]);
        }
        sums[(level * axis_count_) + axis] += sum / (kWindingIntervalCount + 1 - lag);
      }
    }
  }

 private:
  static double integrate_product(WorldLine& first, WorldLine& second) {
    std::array occupations{first.occupation, second.occupation};
    std::array events{first.get_later_events().rbegin(), second.get_later_events().rbegin()};
    double integral = 0;
    for (Tick time = 0; time < kEndTick;) {
      const int k = events[1]->position < events[0]->position ? 1 : 0;
      const Event& event = *events[k]++;
      integral += occupations[0] * occupations[1] * static_cast<double>(event.position - time);
      time = event.position;
      occupations[k] += event.change;
    }
    return integral;
  }

  // Sets totals_[axis][k + 1] to the displacement within interval k.
  void collect_displacements(RandomGenerator& random) {
    totals_.assign(axis_count_, {});
    for (int site = 0; site < model_.get_site_count(); ++site) {
      for (const Event& event : lines_[site].get_later_events()) {
        const Tick offset = event.position - kWindowStart;
        if (event.change >= 0 || offset < 0 || offset >= kWindowLength) continue;
        const Tick interval = offset / (kWindowLength / kWindingIntervalCount);
        const int input_index = select_input_bond(site, event.partner, random);
        const double* displacement = displacements_ + (std::int64_t{input_index / 2} * axis_count_);
        for (int axis = 0; axis < axis_count_; ++axis) {
          totals_[axis][interval + 1] += (input_index % 2 == 0 ? 1 : -1) * displacement[axis];
        }
      }
    }
  }

  // On a small torus several bonds join two sites. A kink belongs to each of them with a
  // probability proportional to its hopping.
  int select_input_bond(int from, int to, RandomGenerator& random) const {
    const HopGraph& graph = model_.hamiltonian.hop_graph;
    int selected = 0;
    double total = 0;
    for (int bond = graph.bond_offsets[from]; bond < graph.bond_offsets[from + 1]; ++bond) {
      if (graph.hops[bond].to != to) continue;
      const double hopping = -model_.hamiltonian.hopping[bond];
      if (total == 0 || random.draw_uniform() * (total + hopping) < hopping) selected = bond;
      total += hopping;
    }
    return graph.input_indices[selected];
  }

  const PathModel& model_;
  std::vector<WorldLine>& lines_;
  const double* displacements_;
  int axis_count_;
  std::vector<std::array<double, kWindingIntervalCount + 1>> totals_;  // [axis]
};

}  // namespace bhnqs
