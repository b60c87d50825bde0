#pragma once

// Elementwise functions and reductions of the user's own. Their lambdas are called on scalars, to
// build a graph; they may use any elementwise function, and any scalar tensor around them.

#include "ingot/graph/lambda.h"
#include "ingot/ops/reduction.h"

namespace ingot {

/// A function of scalars, applied to each element of arguments that broadcast together. It fuses
/// and differentiates as the built-in functions do.
Lambda elementwise(Lambda function);

/// A differentiable reduction with a state of one or more values.
struct Reducer {
  /// The only result, for one argument.
  Tensor operator()(const Operand& x, const Over& axes = {}, ReduceOptions options = {}) const;
  /// All results, for arguments that broadcast together.
  Tensors call(const Tensors& arguments, const Over& axes = {}, ReduceOptions options = {},
               const Site& site = Site::here()) const;

  Lambda map;
  Lambda combine;
  std::vector<Scalar> identity;
  Lambda finish;
};

/// `map` makes a state from an element of each argument. `combine` takes the values of two states,
/// the earlier one's first, and must be associative; `identity` is the state that changes nothing.
/// `finish`, if given, makes the results from the last state.
Reducer reduce(Lambda map, Lambda combine, std::vector<Scalar> identity, Lambda finish = {});

}  // namespace ingot
