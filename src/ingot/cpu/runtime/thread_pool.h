#pragma once

// The process's worker threads. They wake once for a whole plan, and walk it together.

#include <cstdint>
#include <functional>

namespace ingot::cpu {

class Barrier;

struct Range {
  std::int64_t begin;
  std::int64_t end;

  std::int64_t size() const { return end - begin; }
};

/// Part `index` of [0, total) cut into `parts` nearly equal parts, at multiples of `grain`.
Range part_of(std::int64_t total, std::int64_t index, std::int64_t parts, std::int64_t grain = 1);

/// One thread's place in a run.
struct Worker {
  int index = 0;
  int count = 1;
  Barrier* barrier = nullptr;

  /// Returns when every worker of the run has called it.
  void meet() const;
  Range share(std::int64_t total, std::int64_t grain = 1) const {
    return part_of(total, index, count, grain);
  }
};

/// Calls `work` on up to `threads` threads at once, this one among them, and waits for them all.
/// While another thread has the team, the caller works alone. `work` must not throw.
void run_together(int threads, const std::function<void(const Worker&)>& work);

/// The same, but at an interrupt every worker leaves `work` at its next `interruption_point` or
/// meeting, and then this throws `Interrupted`.
void run_interruptibly(int threads, const std::function<void(const Worker&)>& work);
/// For the outer loop of any kernel that can run for seconds.
void interruption_point();
/// Every worker calls this after the same meeting. From there on, the run goes to its end.
void pass_point_of_no_return();

inline constexpr int kMostThreads = 4096;

/// `INGOT_THREADS`, or else the cores that this process may use.
int default_threads();

}  // namespace ingot::cpu
