#pragma once

#include "ingot/gpu/task.h"

namespace ingot::gpu {

/// A call that waits for each step: for an observer, or to find the step that failed.
///
/// Kernels report a failure with one bit. Since a failed call changes nothing, it can be run again
/// in this way; and the CPU's kernel, given the operands of the step that fails, says why.
class Inspection {
 public:
  /// The observer may be null.
  explicit Inspection(Observer* observer) : observer_(observer) {}

  /// Does nothing after a failure.
  void run(const Plan& plan, const Step& step, const Task& task, const Sizes& sizes,
           const Context& context);

  const std::optional<Failure>& failure() const { return failure_; }

 private:
  Observer* observer_;
  std::optional<Failure> failure_;
  double seconds_ = 0;  // of all steps so far, on the device's clock
};

}  // namespace ingot::gpu
