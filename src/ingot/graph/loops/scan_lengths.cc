// A padded step still runs, and its results are dropped, so it gets a gradient of zero. But zero
// times NaN is NaN, and a weight's gradient sums over all steps: what a padded step computes must
// be finite. For most cells it is enough to feed it zeros. Any other repeats a real step.

#include "ingot/graph/loops/scan_lengths.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/body.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/layers/lengths.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot {
namespace {

constexpr std::string_view kPaddedStep = "padded step";

/// Whether it has a finite value and derivative for all finite operands, short of overflow.
bool is_total(const NodePtr& node) {
  constexpr Op kTotal[] = {Op::parameter, Op::copy, Op::negative,   Op::relu,     Op::tanh,
                           Op::sigmoid,   Op::add,  Op::subtract,   Op::multiply, Op::maximum,
                           Op::minimum,   Op::less, Op::less_equal, Op::where,    Op::concat,
                           Op::matmul,    Op::cast, Op::swish,      Op::gelu,     Op::gelu_tanh};
  return kind_of(*node) == Kind::view || kind_of(*node) == Kind::splat ||
         std::ranges::count(kTotal, node->op) > 0;
}

void check_batch(std::string_view what, const Tensor& x, int axis, const Dim& batch) {
  if (x.rank() > axis && (x.dim(axis) == batch || !(x.dim(axis) - batch).is_constant())) return;
  fail("scan: there are {} lengths, so {} must have that size along axis {}, but is {}.", batch,
       what, axis, x.shape());
}

/// `x` where `live`, which has its first axes, and `rest` elsewhere.
Tensor masked(const Tensor& live, const Tensor& x, const Tensor& rest, Attributes label = {}) {
  Shape shape = live.shape();
  shape.resize(x.rank(), 1);
  return make(Op::where, {broadcast_to(reshape(live, shape), x.shape()), x, rest},
              std::move(label));
}

/// The rows of `x` at `positions`, with zeros for the position just past its end.
Tensor rows_at(const Tensor& x, const Tensor& positions) {
  Shape shape = x.shape();
  Dim width = 1;
  for (int axis = 1; axis < x.rank(); ++axis) width = width * shape[axis];
  const Tensor rows =
      concat({reshape(stop_gradient(x), {1, shape[0], width}), zeros({1, 1, width}, x.dtype())}, 1);
  shape[0] = positions.dim(0);
  return reshape(prim::gather(rows, reshape(positions, {1, shape[0]}), {.function = "scan"}),
                 shape);
}

/// The step that each example repeats: its own first, or if it is empty the longest example's.
class FirstSteps {
 public:
  FirstSteps(const Tensor& lengths, const Loop& loop) {
    const Dim& batch = lengths.dim(0);
    const Tensor longest = prim::argmax(concat({lengths, zeros({1}, int64)}), 0);
    examples_ = where(lengths > 0, prim::iota(batch), longest);
    const Tensor counts = rows_at(lengths, examples_);
    const Tensor steps = loop.reverse ? counts - 1 : zeros_like(counts);
    places_ = where(counts > 0, steps * batch + examples_, size_value(loop.length * batch));
  }

  Tensor of_carry(const Tensor& start) const { return rows_at(start, examples_); }

  Tensor of_sequence(const Tensor& x) const {
    Shape flat(x.shape().begin() + 1, x.shape().end());
    flat[0] = x.dim(0) * x.dim(1);
    return rows_at(reshape(x, flat), places_);
  }

 private:
  Tensor examples_;
  /// Among all steps of all examples.
  Tensor places_;
};

}  // namespace

void stop_at_lengths(Loop& loop, const Tensor& lengths) {
  const Dim batch = lengths.rank() > 0 ? lengths.dim(0) : Dim("batch");
  const Tensor counts = checked_lengths("scan", lengths, batch, loop.length);
  for (const Tensor& x : loop.sequences) {
    if (x.rank() > 1) check_batch("a sequence", x, 1, batch);
  }
  for (const Tensor& x : joined({loop.init, loop.next})) check_batch("a carry", x, 0, batch);
  for (const Tensor& y : loop.outputs) check_batch("an output", y, 0, batch);

  Tensors captures;
  const auto body =
      close_body(joined({loop.carry, loop.rows}), joined({loop.next, loop.outputs}), captures);
  const bool total = std::ranges::all_of(topological_order(body->results), is_total);
  const FirstSteps first(counts, loop);
  const Tensor live = live_steps(counts, loop.length, 0);
  const Tensor longest = prim::reduce(Op::maximum, concat({counts, zeros({1}, int64)}), 0);
  for (Tensor& x : loop.sequences) {
    if (x.rank() > 1) {
      x = masked(live, x, total ? zeros_like(x) : broadcast_to(first.of_sequence(x), x.shape()));
    } else if (is_floating(x.dtype())) {
      x = where(prim::iota(loop.length) < longest, x, rows_at(x, zeros({1}, int64)));
    }
  }

  const Attributes label{.text = std::string(kPaddedStep)};
  const Tensors rows = loop.rows;
  const Tensor now = loop.add_sequence(live);
  if (!total) {
    Tensors carry;
    for (std::size_t i = 0; i < loop.carry.size(); ++i)
      carry.push_back(masked(now, loop.carry[i], first.of_carry(loop.init[i]), label));
    // A batch of only empty examples has no step to repeat.
    for (Tensor& x : captures) {
      if (is_floating(x.dtype())) x = masked(reshape(longest > 0, {}), x, stop_gradient(x));
    }
    const Tensors results = inline_graph(*body, joined({carry, rows, captures}));
    loop.next = part(results, 0, std::ssize(carry));
    loop.outputs = part(results, std::ssize(carry), std::ssize(results));
  }

  for (std::size_t i = 0; i < loop.carry.size(); ++i) {
    // A carry that changes its type is for the shape rule to report.
    Tensor& next = loop.next[i];
    if (next.dtype() == loop.carry[i].dtype() && next.rank() == loop.carry[i].rank()) {
      next = masked(now, next, loop.carry[i], label);
    }
  }
  for (Tensor& y : loop.outputs) y = masked(now, y, zeros_like(y), label);
}

bool skips_padded_step(const Node& node) {
  return node.op == Op::where && node.attributes.text == kPaddedStep;
}

}  // namespace ingot
