#pragma once

// What the compiler and the runtime ask of a device.

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ingot/compiler/plan.h"

namespace ingot {

/// A step that has just run, with nothing else running.
struct StepRun {
  using Clock = std::chrono::steady_clock;

  const Step& step;
  const Sizes& sizes;
  /// The address of each buffer of the step's plan.
  std::byte* const* buffers;
  Clock::time_point start;
  Clock::time_point end;
};

/// The one hook under printing, the NaN guard and the profiler.
class Observer {
 public:
  virtual ~Observer() = default;

  /// Called after each step until a check fails, one at a time; for a step with bodies, after their
  /// steps. An exception from it ends the call as a failed check does, and reaches the caller.
  virtual void ran(const StepRun& run) = 0;
};

/// A check that did not pass.
struct Failure {
  const Node* node;
  std::string cause;
};

/// A plan for one set of sizes.
class Binding {
 public:
  virtual ~Binding() = default;

  /// The room that temporaries need.
  virtual std::int64_t arena_bytes() const = 0;

  /// `buffers` holds the address of each of the plan's buffers; those of temporaries are filled in
  /// here. After a failure, no variable has changed. `observer` is normally null.
  [[nodiscard]] virtual std::optional<Failure> run(std::span<std::byte*> buffers, std::byte* arena,
                                                   Observer* observer) const = 0;
};

/// A plan in a back end's own form. The plan outlives it, and it outlives its bindings.
class Program {
 public:
  virtual ~Program() = default;

  /// The sizes have passed the plan's guards.
  virtual std::unique_ptr<Binding> bind(const Sizes& sizes) const = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;

  /// Whether the kernel of `op` can apply a formula to its result.
  virtual bool absorbs_epilogue(Op op) const = 0;
  /// Whether it can read this operand through any strides, rather than dense.
  virtual bool accepts_strides(Op op, int operand) const = 0;

  virtual std::unique_ptr<Program> load(const Plan& plan) const = 0;
};

}  // namespace ingot
