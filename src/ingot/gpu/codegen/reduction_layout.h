#pragma once

#include "ingot/gpu/codegen/module.h"

namespace ingot::gpu {

/// How a group's threads divide lines that are each reduced to one output. The sizes alone decide
/// it, and with it the order of every sum. kernels/team.c is the other side.
struct Teams {
  /// `contiguous` says whether a line's elements are neighbours in memory, rather than the lines.
  Teams(std::int64_t outputs, std::int64_t length, bool contiguous);

  /// The threads that share a line.
  std::int64_t lanes;
  /// How far apart their numbers are, so that neighbouring threads read neighbouring elements.
  std::int64_t spacing;
  std::int64_t groups;
};

/// Includes `across_<combine>`, which combines one value of type `state` from each of a team.
void include_across(Module& module, const std::string& state, const std::string& combine);

}  // namespace ingot::gpu
