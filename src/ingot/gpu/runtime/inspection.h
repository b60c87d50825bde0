#pragma once

#include <exception>

#include "ingot/gpu/runtime/task.h"

namespace ingot::gpu {

/// A call that waits for each step: for an observer, or to find the step that failed.
///
/// Kernels report a failure with one bit. Since a failed call changes nothing, it can be run again
/// in this way; and the CPU's kernel, given the operands of the step that fails, says why.
class Inspection {
 public:
  /// The observer may be null. After a failure no more steps run, unless other ranks wait for them,
  /// and the call must go on `to_the_end`.
  Inspection(Observer* observer, bool to_the_end) : observer_(observer), to_the_end_(to_the_end) {}

  void run(const Plan& plan, const Step& step, const Task& task, const Sizes& sizes,
           const Context& context);
  void fail(Failure failure) { failure_ = std::move(failure); }

  /// The failure so far, if any. Throws what the observer threw.
  std::optional<Failure> outcome() const;

 private:
  bool failed() const { return failure_ || observer_error_; }

  Observer* observer_;
  bool to_the_end_;
  std::optional<Failure> failure_;
  std::exception_ptr observer_error_;
  double seconds_ = 0;  // of all steps so far, on the device's clock
};

}  // namespace ingot::gpu
