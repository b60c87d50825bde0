#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include "ingot/graph/tensor.h"

namespace ingot {

/// A function from tensors to tensors, as users write one: a lambda of one to four tensors, or of
/// one `const Tensors&`, that returns a `Tensor` or `Tensors`.
class Lambda {
 public:
  Lambda() = default;

  template <class F>
    requires(!std::same_as<F, Lambda>)
  Lambda(F f) {  // NOLINT(performance-unnecessary-value-param): a function must decay to a pointer
    using T = const Tensor&;
    if constexpr (std::invocable<F, const Tensors&>) {
      function_ = [f](const Tensors& x) { return Tensors{f(x)}; };
    } else if constexpr (std::invocable<F, T>) {
      function_ = [f](const Tensors& x) {
        expect(x, 1);
        return Tensors{f(x[0])};
      };
    } else if constexpr (std::invocable<F, T, T>) {
      function_ = [f](const Tensors& x) {
        expect(x, 2);
        return Tensors{f(x[0], x[1])};
      };
    } else if constexpr (std::invocable<F, T, T, T>) {
      function_ = [f](const Tensors& x) {
        expect(x, 3);
        return Tensors{f(x[0], x[1], x[2])};
      };
    } else {
      function_ = [f](const Tensors& x) {
        expect(x, 4);
        return Tensors{f(x[0], x[1], x[2], x[3])};
      };
    }
  }

  bool defined() const { return function_ != nullptr; }

  /// All the results.
  Tensors call(const Tensors& arguments, const Site& site = Site::here()) const;

  /// The only result. A plain number takes its dtype from `first`, as in arithmetic.
  template <class... Rest>
  Tensor operator()(const Operand& first, const Rest&... rest) const {
    return only(call({first, beside(first, Operand(rest, Site()))...}, Site()));
  }

 private:
  static void expect(const Tensors& arguments, std::size_t count);
  static Tensor beside(const Operand& first, const Operand& other);
  static Tensor only(const Tensors& results);

  std::function<Tensors(const Tensors&)> function_;
};

}  // namespace ingot
