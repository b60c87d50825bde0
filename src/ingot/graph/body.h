#pragma once

// Turning a user's callback into the closed body of a node.

#include "ingot/graph/node.h"

namespace ingot {

/// A fresh parameter for a body.
Tensor parameter(const Type& type);

/// Closes the graph from `parameters` to `results`. Whatever it uses that does not depend on the
/// parameters is computed outside: it is appended to `captures`, and gets a parameter after the
/// others. Constants stay inside, and so do views, which cost nothing to repeat.
std::shared_ptr<const Graph> close_body(Tensors parameters, const Tensors& results,
                                        Tensors& captures);

/// While it lives, random draws on this thread differ from one `iteration` of a loop to the next.
class IterationScope {
 public:
  explicit IterationScope(const Tensor& iteration, const Dim& count);
  IterationScope(const IterationScope&) = delete;
  IterationScope& operator=(const IterationScope&) = delete;
  ~IterationScope();

  /// An int64 scalar that numbers the iterations of all enclosing loops together.
  static Tensor current();

 private:
  Tensor previous_;
};

}  // namespace ingot
