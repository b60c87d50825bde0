#pragma once

// What the compiler and the runtime ask of a device.

#include <memory>
#include <span>

#include "ingot/compiler/plan.h"

namespace ingot {

/// A plan for one set of sizes.
class Binding {
 public:
  virtual ~Binding() = default;

  /// The room that temporaries need.
  virtual std::int64_t arena_bytes() const = 0;

  /// `buffers` holds the address of each of the plan's buffers; those of temporaries are filled in
  /// here. Throws an `Error` if a check fails, and has then changed no variable.
  virtual void run(std::span<std::byte*> buffers, std::byte* arena) const = 0;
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
