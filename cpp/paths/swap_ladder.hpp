// The purity Tr ρ² of a region, from two replicas that exchange the later halves of its sites.
//
// At level k the first k of `sites` are swapped, and the total weight Z_k is proportional to their
// purity. A site can be swapped or restored if both replicas have the same occupation there at the
// middle of the path. So Z_(k+1) / Z_k is the probability of that match at level k, divided by its
// probability at level k + 1.
#pragma once

#include <cmath>
#include <span>

#include "paths/path_ends.hpp"

namespace bhnqs {

// If `sites` holds all sites, the last level is level 0 with the replicas' later halves renamed,
// and the levels form a cycle. Two bound clusters within the region can be reached only from that
// side.
class SwapLadder {
 public:
  static constexpr int kColumnCount = 3;  // visits, matches of the next site and of the previous

  // The levels are visited in proportion to Z_k exp(log_weights[k]). `state` holds the level and
  // the direction, ±1, in which it changes.
  SwapLadder(WorldLines& lines, PathEnds& ends, std::span<const int> sites,
             const double* log_weights, int* state)
      : lines_(lines),
        ends_(ends),
        sites_(sites),
        log_weights_(log_weights),
        level_(state[0]),
        step_(state[1]) {}

  int get_level() const { return level_; }

  // The site that joins `level` to `level` + `step`, or kNoSite.
  int get_site(int step) const {
    const int index = level_ + std::min(step, 0);
    if (index < 0 && is_cyclic()) return sites_.back();
    return 0 <= index && index < std::ssize(sites_) ? sites_[index] : Hop::kNoSite;
  }

  // Adds to counts[level][column], and tries to change the level.
  void update_level(RandomGenerator& random, double* counts) {
    double* row = counts + (std::int64_t{level_} * kColumnCount);
    const bool can_rise = has_match(get_site(1));
    const bool can_fall = has_match(get_site(-1));
    row[0] += 1;
    row[1] += can_rise ? 1 : 0;
    row[2] += can_fall ? 1 : 0;
    const int level_count = static_cast<int>(sites_.size()) + (is_cyclic() ? 0 : 1);
    const int target = (level_ + step_ + level_count) % level_count;
    if (!(step_ > 0 ? can_rise : can_fall) ||
        random.draw_exponential() < log_weights_[level_] - log_weights_[target]) {
      step_ = -step_;
      return;
    }
    const int site = get_site(step_);
    if (level_ + step_ < 0) rename_later_halves();
    lines_.lines[site].swap_later_events(lines_.lines[site + lines_.site_count]);
    lines_.is_swapped[site] ^= 1;
    if (level_ + step_ == level_count) rename_later_halves();
    level_ = target;
  }

 private:
  bool is_cyclic() const { return std::ssize(sites_) == lines_.site_count; }

  // Leaves both cursors of `site` at the middle.
  bool has_match(int site) {
    if (site == Hop::kNoSite) return false;
    WorldLine& first = lines_.lines[site];
    WorldLine& second = lines_.lines[site + lines_.site_count];
    first.seek(kForward, kMiddleTick);
    second.seek(kForward, kMiddleTick);
    return first.occupation == second.occupation;
  }

  void rename_later_halves() {
    for (std::uint8_t& is_swapped : lines_.is_swapped) is_swapped ^= 1;
    ends_.swap_later_ends();
  }

  WorldLines& lines_;
  PathEnds& ends_;
  std::span<const int> sites_;
  const double* log_weights_;
  int& level_;
  int& step_;
};

}  // namespace bhnqs
