// cond: two bodies. The operands are the condition, the first body's captures, and the second's.

#include "ingot/graph/cond.h"

#include "ingot/graph/body.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

void infer_cond(Inference& in) {
  const Tensors& first = in.attributes.bodies[0]->results;
  const Tensors& second = in.attributes.bodies[1]->results;
  if (first.empty() || first.size() != second.size()) {
    in.reject(fmt::format("the branches return {} and {} tensors.", first.size(), second.size()));
  }
  for (std::size_t i = 0; i < first.size(); ++i) {
    const auto cause = [&] {
      return fmt::format("result {} is {} in one branch and {} in the other.", i,
                         to_string(type_of(first[i])), to_string(type_of(second[i])));
    };
    if (first[i].dtype() != second[i].dtype()) in.reject(cause());
    in.require_equal(first[i].shape(), second[i].shape(), cause);
    in.result(first[i].dtype(), first[i].shape());
  }
}

/// Another cond, whose branches repeat the forward ones and differentiate them.
Tensors cond_gradient(const Backward& b) {
  const auto count = std::ssize(b.operands);
  // The gradients, and perhaps their masks, are zero but for the operands of the branch that ran.
  Tensors zero = with_zeros({}, b.operands);
  for (int i = 0; i < count && !b.kept.empty(); ++i) zero.push_back(zeros(b.x(i).shape(), bool_));
  const Tensors given = joined({with_zeros(b.seeds, b.results), b.kept});

  const auto branch = [&](const Graph& body, std::ptrdiff_t begin) {
    const std::ptrdiff_t size = std::ssize(body.parameters);
    const Tensors seeds = parameters_like(given);
    Tensors own = b.vjp(body.results, seeds, body.parameters);
    for (int i = 0; i < size; ++i) own[i] = or_zeros(own[i], body.parameters[i]);
    const Tensors inlined = inline_graph({joined({body.parameters, seeds}), own},
                                         joined({part(b.operands, begin, begin + size), given}));
    Tensors wanted;
    for (int i = 0; i < std::ssize(zero); ++i) {
      if (!b.wanted[i % count]) continue;
      const std::ptrdiff_t at = i % count - begin;
      wanted.push_back(at >= 0 && at < size ? inlined[i / count * size + at] : zeros_like(zero[i]));
    }
    return wanted;
  };
  const Graph& first = *b.attributes.bodies[0];
  const Tensors found = cond(
      b.x(0), [&] { return branch(first, 1); },
      [&] { return branch(*b.attributes.bodies[1], 1 + std::ssize(first.parameters)); });
  Tensors gradients(zero.size());
  for (int i = 0, next = 0; i < std::ssize(zero); ++i) {
    if (b.wanted[i % count]) gradients[i] = found[next++];
  }
  return gradients;
}

}  // namespace

constexpr Primitives kCondPrimitives = {
    {Op::cond, "cond", Kind::whole, infer_cond, cond_gradient},
};

Tensors cond(const Operand& condition, const std::function<Tensors()>& if_true,
             const std::function<Tensors()>& if_false) {
  if (condition.size() != 1) {
    throw Error(fmt::format("cond: the condition must be one value, but is {}.", condition.shape()),
                "To choose element by element, use where().");
  }
  Tensors operands = {reshape(astype(condition, bool_), {})};
  const auto first = close_branch(if_true, operands);
  const auto second = close_branch(if_false, operands);
  return results_of(make_node(Op::cond, operands, {.bodies = {first, second}}));
}

Tensor cond(const Operand& condition, const std::function<Tensor()>& if_true,
            const std::function<Tensor()>& if_false) {
  return cond(
      condition, [&] { return Tensors{if_true()}; }, [&] { return Tensors{if_false()}; })[0];
}

}  // namespace ingot
