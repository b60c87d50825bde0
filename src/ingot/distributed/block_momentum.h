#pragma once

// Chen and Huo's blockwise model-update filtering (2016), in Nesterov's form.

#include <memory>
#include <vector>

#include "ingot/base/communicator.h"
#include "ingot/runtime/function.h"

namespace ingot::distributed {

/// Ranks train alone for a block of steps, and then average every variable that the steps changed.
/// The average moves the weights only as far as one rank did, while a single process would have
/// taken the steps of all ranks. To make up for that, each block starts with a jump in the
/// direction of the block before, with a momentum of 1 - 1 / ranks.
///
/// The optimizer's state is averaged too, so that between blocks all ranks hold the same bits.
class BlockMomentum {
 public:
  /// `changed` are all variables that a step updates; `trained` are the parameters among them.
  BlockMomentum(const std::vector<Variable>& changed, const std::vector<Variable>& trained,
                const std::shared_ptr<Communicator>& ranks, const Device& device);

  void begin_block() const { begin_(); }
  /// `share` is this rank's fraction of the block's examples. Returns the weighted mean of all
  /// ranks' losses.
  double end_block(double share, double loss) const { return end_(share, loss)[0].item<double>(); }

  /// How far each parameter moved in the last block.
  const std::vector<Variable>& momenta() const { return momenta_; }

 private:
  std::vector<Variable> momenta_;
  Function begin_;
  Function end_;
};

}  // namespace ingot::distributed
