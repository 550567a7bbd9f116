// Interruptible parallel loops on OpenMP threads.
#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <utility>

#include "support/contention.hpp"

namespace bhnqs {

// Runs the parallel loops of one call into the core. `check_interrupt` cancels the call by
// throwing. It runs only on the calling thread, at most once per kPollInterval.
class ParallelExecutor {
 public:
  ParallelExecutor(int thread_count, std::function<void()> check_interrupt)
      : thread_count_(thread_count), check_interrupt_(std::move(check_interrupt)) {}

  int get_thread_count() const { return thread_count_; }

  // Calls body(index, thread) for every index in [0, index_count), scheduling `chunk_size` indices
  // at a time. The first exception ends the loop and is rethrown here. Any thread may run any
  // chunk, and during a backoff the calling thread runs all of them.
  template <class Body>
  void for_each(std::int64_t index_count, std::int64_t chunk_size, const Body& body) {
    ContentionBackoff& backoff = get_backoff();
    const bool is_divisible = thread_count_ > 1 && index_count > chunk_size;
    std::atomic<std::int64_t> next_index{0};
    while (next_index < index_count && !has_failed_) {  // repeats if a backoff ends within the loop
      const bool is_suspended = is_divisible && backoff.is_active();
      const bool is_parallel = is_divisible && !is_suspended;
      const auto start_time = Clock::now();
      double work_seconds = 0;
#pragma omp parallel num_threads(thread_count_) if (is_parallel) reduction(+ : work_seconds)
      {
        if (is_parallel) work_seconds -= get_thread_cpu_seconds();
        while (run_chunk(next_index.fetch_add(chunk_size), chunk_size, index_count, body)) {
          if (is_suspended && !backoff.is_active()) break;
        }
        if (is_parallel) work_seconds += get_thread_cpu_seconds();
      }
      if (is_parallel) backoff.record_loop(Clock::now() - start_time, Seconds(work_seconds));
    }
    if (has_failed_) std::rethrow_exception(exception_);
  }

  // Polls for an interrupt, and returns whether the call has been cancelled. A long-running loop
  // body must call this periodically.
  bool is_cancelled() {
    if (omp_get_thread_num() == 0 && !has_failed_ && Clock::now() > next_poll_time_) {
      try {
        check_interrupt_();
      } catch (...) {
        record_exception();
      }
      next_poll_time_ = Clock::now() + kPollInterval;
    }
    return has_failed_.load(std::memory_order_relaxed);
  }

 private:
  static constexpr std::chrono::milliseconds kPollInterval{100};

  // The backoff persists between calls into the core. It is thread-local because each calling
  // thread has its own OpenMP thread pool.
  static ContentionBackoff& get_backoff() {
    thread_local ContentionBackoff backoff;
    return backoff;
  }

  // Returns false if `first_index` is out of range or the call has been cancelled.
  template <class Body>
  bool run_chunk(std::int64_t first_index, std::int64_t chunk_size, std::int64_t index_count,
                 const Body& body) {
    if (first_index >= index_count || is_cancelled()) return false;
    const std::int64_t end_index = std::min(first_index + chunk_size, index_count);
    const int thread = omp_get_thread_num();
    try {
      for (auto index = first_index; index < end_index && !has_failed_; ++index) {
        body(index, thread);
      }
    } catch (...) {
      record_exception();
    }
    return true;
  }

  void record_exception() {
    if (!has_failed_.exchange(true)) exception_ = std::current_exception();
  }

  int thread_count_;
  std::function<void()> check_interrupt_;
  Clock::time_point next_poll_time_ = Clock::now() + kPollInterval;
  std::atomic<bool> has_failed_{false};
  std::exception_ptr exception_;
};

}  // namespace bhnqs
