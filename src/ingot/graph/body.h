#pragma once

// Turning a user's callback into the closed body of a node.

#include <functional>

#include "ingot/graph/node.h"

namespace ingot {

/// A fresh parameter for a body.
Tensor parameter(const Type& type);
Tensors parameters_like(const Tensors& tensors);

/// Closure conversion of the graph from `parameters` to `results`. Whatever it uses that does not
/// depend on the parameters is computed outside: it is appended to `captures`, and gets a parameter
/// after the others. Constants and views made after the parameters stay inside: they cost nothing
/// to repeat.
std::shared_ptr<const Graph> close_body(Tensors parameters, const Tensors& results,
                                        Tensors& captures);

/// Calls `branch`, and closes a graph of all that it computes. What it uses from before is appended
/// to `captures`, which are the graph's only parameters.
std::shared_ptr<const Graph> close_branch(const std::function<Tensors()>& branch,
                                          Tensors& captures);

/// The tensors from `begin` up to `end`.
inline Tensors part(const Tensors& tensors, std::ptrdiff_t begin, std::ptrdiff_t end) {
  return {tensors.begin() + begin, tensors.begin() + end};
}

/// The lists, one after another.
Tensors joined(std::initializer_list<Tensors> lists);

/// While it lives, random draws on this thread differ from one `iteration` of a loop to the next.
class IterationScope {
 public:
  explicit IterationScope(const Tensor& iteration, const Dim& count);
  /// While this one lives, draws behave as if outside every loop.
  IterationScope();
  IterationScope(const IterationScope&) = delete;
  IterationScope& operator=(const IterationScope&) = delete;
  ~IterationScope();

  /// An int64 scalar that numbers the iterations of all enclosing loops together.
  static Tensor current();

 private:
  Tensor previous_;
};

}  // namespace ingot
