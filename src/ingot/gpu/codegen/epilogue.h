#pragma once

// For the kernels that can end in a formula, and the library calls that cannot.

#include "ingot/gpu/codegen/map.h"

namespace ingot::gpu {

/// The step itself; or, if it is whole, the same with an epilogue that only stores the result.
Step with_epilogue(Step step);

/// The step's epilogue by itself, which finds the node's result in `produced`.
Map epilogue_after(const Step& step, const View& produced, const Loader& loader);

/// Lays arrays out in a task's workspace before their sizes are known.
class Staging {
 public:
  explicit Staging(DType dtype) : dtype_(dtype) {}

  View add(const Shape& shape);
  /// The task must have reserved nothing yet.
  void reserve(Task& task, const Sizes& sizes) const;

 private:
  DType dtype_;
  Dim elements_;
};

}  // namespace ingot::gpu
