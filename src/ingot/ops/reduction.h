#pragma once

#include <optional>

#include "ingot/graph/movement.h"
#include "ingot/graph/tensor.h"

namespace ingot {

/// The axes that a reduction runs over: all of them by default, or one, or a list.
class Over {
 public:
  Over() = default;
  Over(int axis) : axes_(axis) {}
  Over(std::initializer_list<std::int64_t> axes) : axes_(axes) {}
  Over(Axes axes) : axes_(std::move(axes)) {}

  /// Sorted and not negative. Throws, naming `function`, at an axis that is missing or repeated.
  Axes resolve(std::string_view function, int rank) const;

 private:
  std::optional<Axes> axes_;
};

struct ReduceOptions {
  /// Keep the reduced axes, with size 1.
  bool keepdims = false;
};

/// Integers and booleans are summed, and multiplied, as int64. Long sums stay accurate.
Tensor sum(const Operand& x, const Over& axes = {}, ReduceOptions options = {});
Tensor prod(const Operand& x, const Over& axes = {}, ReduceOptions options = {});
Tensor mean(const Operand& x, const Over& axes = {}, ReduceOptions options = {});
/// NaN if any element is; an error if there is none. Ties share the gradient equally.
Tensor max(const Operand& x, const Over& axes = {}, ReduceOptions options = {});
Tensor min(const Operand& x, const Over& axes = {}, ReduceOptions options = {});

/// The position of the first extreme element, or first NaN, along an axis or in all of `x`.
Tensor argmax(const Operand& x, std::optional<int> axis = {}, ReduceOptions options = {});
Tensor argmin(const Operand& x, std::optional<int> axis = {}, ReduceOptions options = {});

/// log(sum(exp(x))), without overflow.
Tensor logsumexp(const Operand& x, const Over& axes = {}, ReduceOptions options = {});
/// exp(x) / sum(exp(x)). Where every element is -inf, the result is 0.
Tensor softmax(const Operand& x, const Over& axes = -1);
Tensor log_softmax(const Operand& x, const Over& axes = -1);

}  // namespace ingot
