#pragma once

// What one call hands to the profiler.

#include <unordered_map>
#include <vector>

#include "ingot/compiler/backend.h"

namespace ingot {

/// A trace keeps this many kernel runs, the first ones. Totals count them all.
inline constexpr std::size_t kMostTraceEvents = 1 << 20;

struct CallTiming {
  struct Tally {
    std::int64_t runs = 0;
    double seconds = 0;
    /// The work in one run.
    double flops = 0;
    double bytes = 0;
  };
  struct Event {
    const Step* step;
    StepRun::Clock::time_point start;
    StepRun::Clock::time_point end;
  };

  void add(const StepRun& run);
  /// A step's time without that of the steps in its bodies.
  double own_seconds(const Step& step) const;

  std::unordered_map<const Step*, Tally> tallies;
  std::vector<Event> events;
};

/// Whether a `Profiler` is running.
bool profiling();
/// Adds a call to the running `Profiler`, if there still is one.
void record(const CallTiming& timing);

}  // namespace ingot
