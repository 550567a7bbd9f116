// The occupations of all sites as piecewise constant functions of imaginary time.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "space/fock_space.hpp"

namespace bhnqs {

// Times are integers from 0 to kEndTick, so that two unrelated events practically never coincide.
using Tick = std::int64_t;
constexpr Tick kEndTick = Tick{1} << 60;
constexpr Tick kMiddleTick = kEndTick / 2;

// Indexes a direction of time, and the half or the end of a path in that direction.
constexpr int kBackward = 0;
constexpr int kForward = 1;

// The coordinate that increases along `direction`. The conversion is its own inverse.
inline Tick orient_time(Tick time, int direction) { return direction == kForward ? time : -time; }

// A change of one site's occupation. A kink, or hop, is a pair of events on two sites.
struct Event {
  static constexpr int kPathEnd = -1;
  static constexpr int kWormTail = -2;
  static constexpr int kFixedOperator = -3;  // a b or b† that is being measured

  Tick position;  // the time, oriented along the direction in which the event is passed
  int partner;    // the other site of a kink, or one of the constants above
  int change;     // of the occupation, when the event is passed
};

// The events of one site, split into two stacks at a cursor. Operations at the cursor take constant
// time, and moving it takes time proportional to the events that it passes.
class WorldLine {
 public:
  explicit WorldLine(int initial_occupation) : occupation(initial_occupation) {
    stacks_[kBackward].push_back({.position = 0, .partner = Event::kPathEnd, .change = 0});
    stacks_[kForward].push_back({.position = kEndTick, .partner = Event::kPathEnd, .change = 0});
  }

  const Event& get_next(int direction) const { return stacks_[direction].back(); }
  void remove_next(int direction) { stacks_[direction].pop_back(); }

  // Adds `event` behind the cursor, as if the cursor had just passed it in `direction`.
  void add_passed(int direction, Event event) {
    stacks_[1 - direction].push_back(
        {.position = -event.position, .partner = event.partner, .change = -event.change});
  }

  void pass_next(int direction) {
    const Event event = get_next(direction);
    remove_next(direction);
    add_passed(direction, event);
    occupation += event.change;
  }

  // Moves the cursor so that it has passed, in `direction`, exactly the events up to `position`.
  // `position` must be before the path's end in that direction.
  void seek(int direction, Tick position) {
    while (get_next(direction).position <= position) pass_next(direction);
    while (get_next(1 - direction).position < -position) pass_next(1 - direction);
  }

  // Returns the occupation just after `time`, and leaves the cursor unchanged.
  int find_occupation(Tick time) const {
    int result = occupation;
    for (auto event = stacks_[kForward].rbegin(); event->position <= time; ++event) {
      result += event->change;
    }
    for (auto event = stacks_[kBackward].rbegin(); -event->position > time; ++event) {
      result += event->change;
    }
    return result;
  }

  // The events after the cursor, from the path's end back to the next event.
  std::span<Event> get_later_events() { return stacks_[kForward]; }
  void swap_later_events(WorldLine& other) { stacks_[kForward].swap(other.stacks_[kForward]); }

  int occupation;  // at the cursor

 private:
  std::array<std::vector<Event>, 2> stacks_;  // [direction]; the back is next to the cursor
};

// One or two replicas of the lattice. The replicas may exchange the later halves of some sites.
// Line `site` + r × site_count is that site of replica r in the earlier half.
struct WorldLines {
  int site_count = 0;
  std::vector<WorldLine> lines;
  std::vector<std::uint8_t> is_swapped;  // [site]

  int get_replica_count() const { return static_cast<int>(lines.size()) / site_count; }

  WorldLine& get_line(int half, int replica, int site) {
    return lines[site + (site_count * (replica ^ (half & is_swapped[site])))];
  }

  void rewind_cursors() {
    for (WorldLine& line : lines) line.seek(kForward, 0);
  }

  // Sets n[site] to the occupations of `replica` just after `time`.
  void find_occupations(int replica, Tick time, Occupation* n) {
    const int half = time >= kMiddleTick ? kForward : kBackward;
    for (int site = 0; site < site_count; ++site) {
      n[site] = static_cast<Occupation>(get_line(half, replica, site).find_occupation(time));
    }
  }

  // Moves the line of each site to permutation[site]. No site may be swapped.
  void permute_sites(int replica, const int* permutation) {
    const auto first = lines.begin() + (std::int64_t{replica} * site_count);
    std::vector<WorldLine> sources(std::make_move_iterator(first),
                                   std::make_move_iterator(first + site_count));
    for (int site = 0; site < site_count; ++site) {
      sources[site].seek(kForward, 0);
      for (Event& event : sources[site].get_later_events().subspan(1)) {
        event.partner = permutation[event.partner];
      }
      first[permutation[site]] = std::move(sources[site]);
    }
  }
};

}  // namespace bhnqs
