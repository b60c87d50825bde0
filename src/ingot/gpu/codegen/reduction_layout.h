#pragma once

#include "ingot/gpu/codegen/module.h"

namespace ingot::gpu {

/// How the threads of a work-group share lines of elements, each of which is reduced to one output.
/// It depends on the sizes alone, so the order of every sum does too. In a kernel, the functions of
/// the template reduction_layout.c tell a thread its output and its lane.
struct ReductionLayout {
  /// `contiguous` says whether a line's elements are neighbours in memory, rather than the lines.
  ReductionLayout(std::int64_t outputs, std::int64_t length, bool contiguous);

  /// The threads that share a line.
  std::int64_t lanes;
  /// How far apart their numbers are, so that neighbouring threads read neighbouring elements.
  std::int64_t spacing;
  /// The work-groups to launch.
  std::int64_t groups;
};

/// Includes `across_<combine>`, which combines one value of type `state` from each lane.
void include_across(Module& module, const std::string& state, const std::string& combine);

}  // namespace ingot::gpu
