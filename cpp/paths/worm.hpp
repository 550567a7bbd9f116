// A rejection-free worm update of paths with the weight
//   ψ(n(0)) ψ(n(β)) × Π_kinks -<n'|H|n> × exp(-∫ <n|H|n> dτ).
//
// A worm is a b and a b† that are inserted into the path. The tail rests. The head moves through
// time at a constant speed, and changes the occupation of its site by `change` as it does. With m
// bosons on a neighbour, it inserts a kink and continues there at the rate t (m + 1) if `change` is
// +1, and t m if it is -1. Meeting a kink, it deletes it if that reverses such a move, and passes
// it otherwise. It reverses its direction at the rate that makes the weight stationary. The update
// ends when the head meets the tail.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "paths/path_ends.hpp"
#include "paths/path_model.hpp"
#include "support/parallel.hpp"

namespace bhnqs {

// Between the tail and the head, a path has one boson less (sector 0) or more (sector 1). It has
// the additional weight exp(rates[sector] × |τ_head - τ_tail|), which affects only the efficiency.
struct SectorWeights {
  // The tuning aims at this probability that a head which enters a sector reaches its `range`.
  static constexpr double kFullRangeProbability = 0.03;

  std::array<double, 2> rates;
  double tuning_step;  // if it is not 0, the rates adapt, and the samples are biased
};

struct WormStart {
  int replica;
  int site;
  Tick time;
  int direction;
  int change;
  Tick range;  // the head is reflected at this distance in time from the tail
  // Whether the head and the tail may exchange roles. The start must then be uniform over the
  // sites, the replicas, the directions and the changes.
  bool can_exchange = false;
};

struct WormContext {
  const PathModel& model;
  PathEnds& ends;
  RandomGenerator& random;
  ParallelExecutor& executor;
  SectorWeights sector_weights;
  std::int64_t step_count = 0;
};

class Worm {
 public:
  Worm(WormContext& context, WorldLines& lines) : context_(context), lines_(lines) {}

  // Runs one update. Calls observe(tail site, head site, weight) whenever the head passes the
  // tail's time on another site. With a random direction, the expected sum of the weights for two
  // sites is the matrix element <b†_head b_tail>, or its conjugate if `change` has the sign of the
  // direction.
  template <class Observer>
  void run_update(const WormStart& start, const Observer& observe) {
    if (!open_worm(start)) return;
    RandomGenerator& random = context_.random;
    double remaining = random.draw_exponential();  // the integral of the rate up to the next jump
    while (true) {
      count_step();
      const Segment segment = examine_segment();
      const Tick distance = segment.end - position_;
      const double rate = (segment.insertion_rate + segment.reversal_rate) * tick_duration_;
      const double integral = rate * static_cast<double>(distance);
      if (remaining < integral && distance > 1) {
        position_ += std::clamp(static_cast<Tick>(remaining / rate), Tick{1}, distance - 1);
        jump_head(segment);
        remaining = random.draw_exponential();
        continue;
      }
      remaining -= integral;
      position_ = segment.end;
      if (line_->get_next(direction_).position == position_) {
        if (!meet_event()) return;
      } else if (segment.neighbour != nullptr) {
        segment.neighbour->pass_next(direction_);
      } else if (meet_checkpoint()) {
        observe(tail_site_, site_, tail_weight_);
        if (start.can_exchange) try_exchange();
      }
    }
  }

  // The following methods are for the observer.
  void find_earlier_occupations(Tick time, Occupation* n) {
    add_head_event(*line_);
    lines_.find_occupations(replica_, time, n);
    line_->remove_next(1 - direction_);
  }

  // Copies the path to `copy`, where the tail and the head become fixed operators.
  void copy_with_fixed_operators(WorldLines& copy) const {
    copy = lines_;
    add_head_event(copy.lines[line_ - lines_.lines.data()]);
    WorldLine& tail_line = copy.lines[tail_line_ - lines_.lines.data()];
    tail_line.seek(kForward, tail_time_ - 1);
    tail_line.get_later_events().back().partner = Event::kFixedOperator;
  }

 private:
  static constexpr std::int64_t kStepsPerPoll = 1 << 16;
  static constexpr double kExchangeProbability = 0.5;
  static constexpr double kMaxRangeHitCount = 10'000;
  static constexpr double kLongHopProbability = 0.25;

  // The stretch ahead of the head on which all rates are constant.
  struct Segment {
    Tick end;
    WorldLine* neighbour;  // the line whose event ends the segment, unless another cause ties
    double insertion_rate;
    double reversal_rate;
  };

  bool open_worm(const WormStart& start) {
    direction_ = start.direction;
    change_ = start.change;
    replica_ = tail_replica_ = start.replica;
    tail_site_ = start.site;
    tail_time_ = start.time;
    range_ = start.range;
    half_ = tail_time_ >= kMiddleTick ? kForward : kBackward;
    position_ = orient_time(tail_time_, direction_);
    count_step();
    tail_line_ = &lines_.get_line(half_, replica_, start.site);
    tail_line_->seek(direction_, position_);
    const int occupation = tail_line_->occupation;
    if (!is_valid_occupation(occupation + change_)) return false;
    // The tail's matrix element is omitted from the weight, so that every worm opens. The
    // occupations next to the tail never change.
    tail_weight_ = std::max(occupation, occupation + change_);
    tail_line_->add_passed(direction_,
                           {.position = position_, .partner = Event::kWormTail, .change = change_});
    enter_sector();
    enter_site(start.site);
    return true;
  }

  // With the head at the tail's time, makes it the tail, and the tail the head. A tail that sits on
  // a rare occupation would otherwise wait very long for the head, and dominate the estimates.
  void try_exchange() {
    const int head_weight = line_->occupation + std::max(change_, 0);
    if (context_.random.draw_uniform() * head_weight >=
        kExchangeProbability * std::min<double>(head_weight, tail_weight_)) {
      return;
    }
    line_->add_passed(direction_,
                      {.position = position_, .partner = Event::kWormTail, .change = -change_});
    tail_line_->seek(direction_, position_);
    change_ = tail_line_->get_next(1 - direction_).change;
    tail_line_->remove_next(1 - direction_);
    tail_line_ = line_;
    tail_weight_ = head_weight;
    sector_ = change_ > 0 ? 1 : 0;
    std::swap(replica_, tail_replica_);
    enter_site(std::exchange(tail_site_, site_));
  }

  void count_step() {
    if (++context_.step_count % kStepsPerPoll == 0 && context_.executor.is_cancelled()) {
      throw std::runtime_error("the worm update was cancelled");
    }
  }

  bool is_valid_occupation(int n) const { return 0 <= n && n <= max_occupation_; }

  void add_head_event(WorldLine& line) const {
    line.add_passed(direction_,
                    {.position = position_, .partner = Event::kFixedOperator, .change = -change_});
  }

  // Moves the head to `site`, whose cursor must be at the head.
  void enter_site(int site) {
    site_ = site;
    line_ = &lines_.get_line(half_, replica_, site);
    couplings_ = context_.model.couplings[site];
    if (neighbours_.size() < couplings_.size()) neighbours_.resize(couplings_.size());
    for (std::size_t k = 0; k < couplings_.size(); ++k) {
      neighbours_[k] = &lines_.get_line(half_, replica_, couplings_[k].site);
      neighbours_[k]->seek(direction_, position_);
    }
  }

  void enter_sector() {
    is_receding_ = true;
    range_hit_count_ = 0;
    sector_ = change_ > 0 ? 1 : 0;
    tune_sector(SectorWeights::kFullRangeProbability);
  }

  void tune_sector(double step_count) {
    context_.sector_weights.rates[sector_] += step_count * context_.sector_weights.tuning_step;
    range_hit_count_ -= std::min(step_count, 0.0);
  }

  // If the path has a state that the tuning never saw, the rate can be too high for it, and hold
  // the head at its range for an exponentially long time. The rate is then lowered until the head
  // returns. This departs from detailed balance, but only after kMaxRangeHitCount hits in a row.
  double get_sector_rate() const {
    const double rate = context_.sector_weights.rates[sector_];
    if (range_hit_count_ < kMaxRangeHitCount) return rate;
    return rate - (std::floor(range_hit_count_ / kMaxRangeHitCount) /
                   (static_cast<double>(range_) * tick_duration_));
  }

  // The position of the tail's time or of the limit of `range_`, whichever is ahead.
  Tick get_tail_checkpoint() const {
    return orient_time(tail_time_, direction_) + (is_receding_ ? range_ : 0);
  }

  // The head changes its replica when it passes the middle of a swapped site.
  Tick get_next_checkpoint() const {
    const Tick checkpoint = get_tail_checkpoint();
    if (!has_replicas_ || half_ == direction_) return checkpoint;
    return std::min(checkpoint, orient_time(kMiddleTick, direction_));
  }

  double get_insertion_factor(int occupation, int change) const {
    if (change < 0) return occupation;
    return occupation < max_occupation_ ? occupation + 1 : 0;
  }

  Segment examine_segment() const {
    Tick end = std::min(line_->get_next(direction_).position, get_next_checkpoint());
    WorldLine* first_neighbour = nullptr;
    double creation_rate = 0;
    double annihilation_rate = 0;
    double field = 0;
    for (std::size_t k = 0; k < couplings_.size(); ++k) {
      WorldLine* neighbour = neighbours_[k];
      creation_rate += couplings_[k].hopping * get_insertion_factor(neighbour->occupation, 1);
      annihilation_rate += couplings_[k].hopping * neighbour->occupation;
      field += couplings_[k].interaction * neighbour->occupation;
      const Tick position = neighbour->get_next(direction_).position;
      first_neighbour = position < end ? neighbour : first_neighbour;
      end = std::min(end, position);
    }
    const int lower = line_->occupation + std::min(change_, 0);
    const Operator& hamiltonian = context_.model.hamiltonian;
    const double energy = hamiltonian.get_on_site_term(site_, lower + 1) -
                          hamiltonian.get_on_site_term(site_, lower) + field;
    const double sector_rate = get_sector_rate();
    // The rate at which the weight decays, minus the net rate at which kinks are inserted.
    const double imbalance = (change_ * (energy - creation_rate + annihilation_rate)) -
                             (is_receding_ ? sector_rate : -sector_rate);
    return {.end = end,
            .neighbour = first_neighbour,
            .insertion_rate = change_ > 0 ? creation_rate : annihilation_rate,
            .reversal_rate = std::max(imbalance, 0.0)};
  }

  void reverse_head() {
    line_->occupation += change_;
    change_ = -change_;
    direction_ = 1 - direction_;
    position_ = -position_;
    is_receding_ = !is_receding_;
  }

  // Inserts a kink or reverses the head, in proportion to their rates.
  void jump_head(const Segment& segment) {
    double threshold =
        context_.random.draw_uniform() * (segment.insertion_rate + segment.reversal_rate);
    for (std::size_t k = 0; k < couplings_.size(); ++k) {
      WorldLine& neighbour = *neighbours_[k];
      threshold -= couplings_[k].hopping * get_insertion_factor(neighbour.occupation, change_);
      if (threshold >= 0) continue;
      const int target = couplings_[k].site;
      line_->add_passed(direction_, {.position = position_, .partner = target, .change = -change_});
      neighbour.add_passed(direction_,
                           {.position = position_, .partner = site_, .change = change_});
      enter_site(target);
      return;
    }
    reverse_head();
  }

  // Handles the next event of the head's own line. Returns false if the worm has closed.
  bool meet_event() {
    const Event event = line_->get_next(direction_);
    if (event.partner == Event::kPathEnd) {
      reflect_at_end();
    } else if (event.change != change_) {  // the two operators commute
      line_->pass_next(direction_);
      if (event.partner >= 0) lines_.get_line(half_, replica_, event.partner).pass_next(direction_);
    } else if (event.partner == Event::kFixedOperator) {
      meet_conjugate_operator();
    } else {
      line_->remove_next(direction_);
      line_->occupation += change_;
      if (event.partner == Event::kWormTail) return false;
      WorldLine& partner = lines_.get_line(half_, replica_, event.partner);
      partner.remove_next(direction_);
      partner.occupation -= change_;
      enter_site(event.partner);
    }
    return true;
  }

  // Passing the operator changes the matrix elements of both, so it needs a Metropolis test.
  void meet_conjugate_operator() {
    const int ahead = line_->occupation;
    const int behind = ahead + change_;
    const int between = behind + change_;
    if (is_valid_occupation(between) &&
        context_.random.draw_uniform() * std::max(ahead, behind) < std::max(behind, between)) {
      line_->pass_next(direction_);
    } else {
      reverse_head();
    }
  }

  // Returns true if the checkpoint is the tail's time.
  bool meet_checkpoint() {
    if (position_ != get_tail_checkpoint()) {
      half_ = direction_;
      replica_ ^= lines_.is_swapped[site_];
      enter_site(site_);
      return false;
    }
    if (is_receding_) {
      tune_sector(-1);
      reverse_head();
      return false;
    }
    enter_sector();
    return true;
  }

  // The head leaves the path, and returns on another site. This applies a hop to the end's
  // configuration, so the guide is evaluated only at its own particle number.
  void reflect_at_end() {
    // Too high a sector rate would hold the head at the end, where it never reaches its range.
    const double range_fraction =
        static_cast<double>(position_ - orient_time(tail_time_, direction_)) /
        static_cast<double>(range_);
    tune_sector(-(range_fraction * range_fraction) * (range_fraction * range_fraction));
    RandomGenerator& random = context_.random;
    const auto neighbour_count = static_cast<int>(couplings_.size());
    int target = site_;
    double proposal_ratio = 1;
    if (random.draw_uniform() < kLongHopProbability) {
      target = random.draw_index(lines_.site_count);
    } else if (neighbour_count > 0) {
      target = couplings_[random.draw_index(neighbour_count)].site;
      proposal_ratio =
          neighbour_count / static_cast<double>(context_.model.couplings[target].size());
    }
    const Occupation* n = context_.ends.get_occupations(direction_, replica_);
    const Hop hop =
        change_ > 0 ? Hop{.from = target, .to = site_} : Hop{.from = site_, .to = target};
    bool is_accepted = target != site_ && is_valid_occupation(n[target] - change_);
    if (is_accepted) {
      const double element_ratio = std::sqrt(std::pow(n[hop.from] / (n[hop.to] + 1.0), change_));
      is_accepted =
          context_.ends.try_hop(direction_, replica_, hop, proposal_ratio * element_ratio, random);
    }
    reverse_head();
    if (!is_accepted) return;
    lines_.get_line(half_, replica_, target).seek(direction_, position_);
    enter_site(target);
  }

  WormContext& context_;
  WorldLines& lines_;
  const int max_occupation_ = context_.model.get_max_occupation();
  const double tick_duration_ = context_.model.get_tick_duration();
  const bool has_replicas_ = lines_.get_replica_count() > 1;

  WorldLine* tail_line_ = nullptr;
  int tail_site_ = 0;
  int tail_replica_ = 0;
  Tick tail_time_ = 0;
  Tick range_ = 0;
  double tail_weight_ = 0;

  // The head is at the cursor of `line_`, whose `occupation` is that ahead of it.
  WorldLine* line_ = nullptr;
  Tick position_ = 0;  // oriented along `direction_`
  int site_ = 0;
  int replica_ = 0;
  int half_ = 0;
  int direction_ = 0;
  int change_ = 0;
  int sector_ = 0;
  double range_hit_count_ = 0;  // since the head last passed the tail's time
  bool is_receding_ = false;    // whether the head moves away from the tail's time
  std::span<const Coupling> couplings_;
  std::vector<WorldLine*> neighbours_;  // [coupling]; their cursors are at the head
};

}  // namespace bhnqs
