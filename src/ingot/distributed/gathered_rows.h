#pragma once

// A sparse gradient travels as its rows. Each rank has its own number of them, and a transfer has
// one size, so all fill theirs up with blanks to the largest.

#include <functional>
#include <memory>
#include <vector>

#include "ingot/base/communicator.h"
#include "ingot/graph/layers/rows.h"
#include "ingot/graph/walk.h"
#include "ingot/runtime/signature.h"

namespace ingot::distributed {

class RowExchange {
 public:
  /// For a step with these inputs.
  RowExchange(const Tensors& inputs, std::shared_ptr<Communicator> ranks)
      : signature_(inputs), ranks_(std::move(ranks)) {}

  /// The entries of all ranks, one rank after another.
  Rows gather(const Rows& own);

  /// Further inputs, without elements, which give the step those largest numbers as sizes.
  const Tensors& inputs() const { return inputs_; }
  /// Their values for a batch. Every rank calls it.
  Tensors arguments(const Tensors& batch) const;

 private:
  Dim room_for(const Dim& entries);

  Signature signature_;
  std::shared_ptr<Communicator> ranks_;
  Shape entries_;
  Tensors inputs_;
};

/// `substitute`, where a replacement may have more entries along its first axis than the tensor
/// that it replaces. What works on those entry by entry, as an optimizer's rule does, grows too.
Tensors substitute_longer(const Tensors& roots, const ById<Tensor>& replacements);

}  // namespace ingot::distributed
