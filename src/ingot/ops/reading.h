#pragma once

// Reading an argument's value while the graph is being built. For the library's own functions.

#include <string>
#include <string_view>

#include "ingot/graph/tensor.h"

namespace ingot {

/// What can make the value of `x` differ from one call to the next, in words: "the variable 'w'",
/// "a random draw" or "the input 'x'". Empty if its value is fixed.
std::string changing_source(const Tensor& x);

/// Whether it depends on no input.
bool can_read(const Tensor& x);

/// The present value of `x`. Throws, naming `function`, if it depends on an input.
Tensor read_now(std::string_view function, const Tensor& x);

/// The value of `x`, for a function whose result has a shape that depends on it.
class Snapshot {
 public:
  Snapshot(std::string_view function, const Tensor& x);

  const Tensor& value() const { return value_; }
  /// `result`, but an error once a variable has changed so that `x` has another value.
  Tensor guard(const Tensor& result) const;
  /// The same, but only for reading. A compiled function has no such check.
  Tensor guard_reading(const Tensor& result, std::string message) const;

 private:
  Tensor value_;
  Tensor unchanged_;
  std::string message_;
};

/// The value of a scalar that a function takes as a setting. Throws if it can change.
Scalar read_fixed(std::string_view function, const Tensor& x);

/// The same for a size. A named size stays one.
Dim read_size(std::string_view function, const Tensor& x);

}  // namespace ingot
