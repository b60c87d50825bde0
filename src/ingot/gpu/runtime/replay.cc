#include "ingot/gpu/runtime/replay.h"

#include <algorithm>
#include <bitset>

#include "ingot/base/error.h"
#include "ingot/base/log.h"
#include "ingot/compiler/footprint.h"

namespace ingot::gpu {
namespace {

/// Keeps the search for dependencies linear in the length of the plan.
constexpr std::size_t kMostSteps = 256;
/// A recording takes memory for each launch, and a long loop can have millions.
constexpr std::int64_t kMostLaunches = 1 << 15;

}  // namespace

Replay::Replay(const Sequence& sequence, std::size_t begin, std::size_t end) : sequence_(sequence) {
  for (std::size_t i = begin; i < end; ++i) {
    const Task& task = sequence.tasks()[i];
    const bool recordable = task.recordable && task.launches <= kMostLaunches;
    if (runs_.empty() || runs_.back().recordable != recordable ||
        i - runs_.back().begin == kMostSteps) {
      runs_.push_back({i, i, recordable});
    }
    runs_.back().end = i + 1;
    runs_.back().launches += task.launches;
  }
}

void Replay::prepare(const Context& context) {
  if (arena_ != context.workspace || !std::ranges::equal(buffers_, context.buffers)) {
    buffers_.assign(context.buffers.begin(), context.buffers.end());
    arena_ = context.workspace;
    for (Run& run : runs_) run.recording = {};
    return;
  }
  if (!context.gpu.driver().capabilities().records) return;
  for (Run& run : runs_) {
    if (run.recording || !run.recordable || run.launches <= 1) continue;
    try {
      run.recording = record(run, context);
    } catch (const Error& error) {
      // Another library spoils a recording by waiting for the whole device meanwhile.
      run.recordable = false;
      log_message(LogLevel::warning,
                  std::string("Some steps will be launched one by one. ") + error.what());
    }
  }
}

void Replay::run(const Context& context) const {
  for (const Run& run : runs_) {
    if (run.recording) {
      context.gpu.driver().replay(run.recording);
    } else {
      for (std::size_t i = run.begin; i < run.end; ++i) sequence_.run_step(i, context);
    }
  }
}

Recording Replay::record(const Run& run, const Context& context) const {
  const Plan& plan = sequence_.plan();
  std::vector<Footprint> footprints;
  std::vector<std::bitset<kMostSteps>> ancestors;
  std::vector<Job> jobs;
  for (std::size_t i = run.begin; i < run.end; ++i) {
    footprints.emplace_back(plan, sequence_.layout(), i);
    const auto must_follow = [&](std::size_t job) {
      const std::size_t earlier = run.begin + job;
      return footprints.back().conflicts(footprints[job]) ||
             (sequence_.tasks()[i].uses_library && sequence_.tasks()[earlier].uses_library) ||
             (i >= plan.first_commit && plan.steps[earlier].can_fail());
    };
    Job job{[&, i] { sequence_.run_step(i, context); }};
    std::bitset<kMostSteps> behind;
    for (std::size_t other = jobs.size(); other-- > 0;) {
      if (behind[other] || !must_follow(other)) continue;
      job.after.push_back(other);
      behind |= ancestors[other];
    }
    ancestors.push_back(behind.set(jobs.size()));
    jobs.push_back(std::move(job));
  }
  return context.gpu.driver().record(jobs);
}

}  // namespace ingot::gpu
