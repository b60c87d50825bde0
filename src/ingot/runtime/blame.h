#pragma once

// Tracing a step of a plan back to the user's program.

#include <string>
#include <vector>

#include "ingot/base/error.h"
#include "ingot/compiler/backend.h"

namespace ingot {

/// The nodes that a step computes, each after its operands.
std::vector<const Node*> nodes_of(const Step& step);

/// The error for a failure somewhere in `plan`. After the cause it gives the loops and branches
/// around the kernel, each operand's shape in this call, and the line of every node that was fused
/// into the kernel or into those that computed its operands.
Error blame(const Failure& failure, const Plan& plan, const Sizes& sizes);

}  // namespace ingot
