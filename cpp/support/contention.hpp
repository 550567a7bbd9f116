// Suspends multithreading while it is slower than one thread, as when threads share a core. In
// that case a thread that spins at a barrier occupies the core for a scheduler time slice, while
// the thread that it waits for cannot run.
#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>

namespace bhnqs {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline double get_thread_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

// The cost of persistent contention is about kMaxLoss / kSerialDuration of the run time.
class ContentionBackoff {
 public:
  bool is_active() const { return Clock::now() < end_time_; }

  // `work_time` is the CPU time of a parallel loop, excluding barriers. It estimates the time that
  // one thread would take.
  void record_loop(Seconds wall_time, Seconds work_time) {
    saved_time_ = std::min(saved_time_ + work_time - wall_time, kMaxSavedTime);
    if (saved_time_ < -kMaxLoss) {
      saved_time_ = Seconds::zero();
      end_time_ = Clock::now() + kSerialDuration;
    }
  }

 private:
  static constexpr Seconds kMaxLoss{0.015};
  // The cap on `saved_time_`, and thus the longest isolated stall that triggers no backoff.
  static constexpr Seconds kMaxSavedTime{0.2};
  static constexpr std::chrono::seconds kSerialDuration{1};

  Seconds saved_time_{0};
  Clock::time_point end_time_;
};

}  // namespace bhnqs
