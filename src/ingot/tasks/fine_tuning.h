#pragma once

// Starting a run from the weights of an earlier one.

#include "ingot/tasks/model.h"

namespace ingot::tasks {

struct Continuation {
  Model model;
  /// One sentence on what was kept and what is new.
  std::string notice;
};

/// A model for `records`, which `earlier.read` gave, with the preprocessing, the network and a copy
/// of the weights of `earlier`. If the task, the target or the classes are new, so is the head,
/// and its goal learns from `rows`.
Continuation continue_from(const Model& earlier, const Records& records, const RowIds& rows,
                           const Goal::Kind& task, std::uint64_t seed);

}  // namespace ingot::tasks
