#pragma once

#include <vector>

#include "ingot/graph/variable.h"
#include "ingot/io/files.h"

namespace ingot::distributed {

/// What block momentum and 1-bit gradients carry from step to step, and a checkpoint therefore
/// holds under "exchange/". Each variable bears its parameter's name. Every rank makes each call.
struct ExchangeState {
  /// The same on all ranks.
  std::vector<Variable> momenta;
  /// Each rank's own.
  std::vector<Variable> residuals;

  /// On rank 0, the tensors to save. The ranks' residuals are stacked on a new first axis.
  NamedTensors gather() const;
  /// The reverse, from rank 0's tensors. They may come from a run with other options, so what is
  /// missing or does not fit starts from zero. If they come from another number of ranks, each rank
  /// gets an equal part of the residuals' sum, since only the sum matters.
  void restore(NamedTensors saved) const;
};

}  // namespace ingot::distributed
