// A Markov chain of paths, and the sweeps of worms that update and measure it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "paths/hop_products.hpp"
#include "paths/path_measurement.hpp"
#include "paths/swap_ladder.hpp"
#include "paths/worm.hpp"

namespace bhnqs {

// The counts are per sweep. They are fixed, because stopping after a given number of steps would
// favour the paths that follow long worms.
struct SweepSettings {
  int worm_count;
  Tick range;            // of those worms
  int short_worm_count;  // per worm; they change the occupations that a SwapLadder compares
  Tick short_range;
  int hop_round_count;
  std::span<const int> permutations;  // [permutation][site]: symmetries of the Hamiltonian
};

class PathChain {
 public:
  PathChain(WormContext& context, WorldLines& lines, const SweepSettings& settings)
      : context_(context), lines_(lines), settings_(settings), worm_(context, lines) {}

  // Runs worms from all times. Adds half of their estimate of <b†_i b_j> to one_body[pair orbit],
  // if `pair_orbit` is not empty. On average worm_count / 2 worms are measured, from uniform sites
  // i.
  void sweep_path(std::span<const int> pair_orbit, double* one_body) {
    for (int index = 0; index < settings_.worm_count; ++index) {
      const WormStart start = draw_sweep_start(index);
      const bool is_measured = !pair_orbit.empty() && start.time >= kWindowStart &&
                               start.time < kWindowStart + kWindowLength;
      worm_.run_update(start, [&](int tail_site, int site, double weight) {
        const std::int64_t row = std::int64_t{tail_site} * lines_.site_count;
        if (is_measured) one_body[pair_orbit[row + site]] += weight / 2;
      });
    }
  }

  void sample_hop_products(HopProductSampler& sampler) {
    for (int round = 0; round < settings_.hop_round_count; ++round) {
      const Tick spacing = kWindowLength / settings_.hop_round_count;
      sampler.sample_round(lines_, kWindowStart + (round * spacing) + draw_tick(spacing),
                           settings_.range);
    }
  }

  // A sweep of two replicas, interleaved with changes of the ladder's level.
  void sweep_ladder(SwapLadder& ladder, double* counts) {
    for (int index = 0; index < settings_.worm_count; ++index) {
      worm_.run_update(draw_sweep_start(index), [](int, int, double) {});
      for (int k = 0; k < settings_.short_worm_count; ++k) {
        const int site = ladder.get_site(draw_sign());
        const Tick time = kMiddleTick + (draw_sign() * draw_tick(settings_.short_range));
        if (site != Hop::kNoSite) {
          worm_.run_update(draw_start(site, time, settings_.short_range), [](int, int, double) {});
        }
        ladder.update_level(context_.random, counts);
      }
    }
  }

  void try_symmetry() {
    const int site_count = lines_.site_count;
    const auto count = static_cast<int>(settings_.permutations.size() / site_count);
    if (count <= 1) return;
    const std::int64_t offset = std::int64_t{context_.random.draw_index(count)} * site_count;
    const int replica = context_.random.draw_index(lines_.get_replica_count());
    context_.ends.try_symmetry(lines_, replica, &settings_.permutations[offset], context_.random);
  }

 private:
  int draw_sign() { return (2 * context_.random.draw_index(2)) - 1; }

  // Uniform on 1, ..., `limit` - 1.
  Tick draw_tick(Tick limit) {
    const double offset = context_.random.draw_uniform() * static_cast<double>(limit);
    return std::clamp(static_cast<Tick>(offset), Tick{1}, limit - 1);
  }

  WormStart draw_start(int site, Tick time, Tick range) {
    const int choice = context_.random.draw_index(4 * lines_.get_replica_count());
    return {.replica = choice / 4,
            .site = site,
            .time = time,
            .direction = choice % 2,
            .change = (choice & 2) - 1,
            .range = range};
  }

  // Consecutive worms start at nearby times, so that the cursors move little.
  WormStart draw_sweep_start(int index) {
    const Tick spacing = kEndTick / settings_.worm_count;
    const Tick time = (index * spacing) + draw_tick(spacing);
    WormStart start =
        draw_start(context_.random.draw_index(lines_.site_count), time, settings_.range);
    start.can_exchange = true;
    return start;
  }

  WormContext& context_;
  WorldLines& lines_;
  const SweepSettings& settings_;
  Worm worm_;
};

}  // namespace bhnqs
