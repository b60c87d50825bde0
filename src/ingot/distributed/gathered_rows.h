#pragma once

// A sparse gradient is all-gathered as its rows. Ranks have different numbers of rows, but a
// transfer needs one size, so each pads its list with blank rows to the longest.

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

  /// Extra inputs for the step. They hold no elements: their shapes carry those longest lengths as
  /// named sizes.
  const Tensors& inputs() const { return inputs_; }
  /// The arguments for those inputs. Every rank must call it, since the ranks compare their
  /// lengths.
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
