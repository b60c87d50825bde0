// The scan primitive, and how a user's step function becomes such a node.

#include "ingot/graph/scan.h"

#include <algorithm>
#include <unordered_set>

#include "ingot/base/format.h"
#include "ingot/graph/body.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/loops/loop.h"
#include "ingot/graph/loops/scan_lengths.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot {
namespace {

void infer_scan(Inference& in) {
  const auto layout = in.attributes.as<ScanLayout>();
  const Graph& body = *in.attributes.bodies[0];
  in.require_sizes({layout.length});
  for (int i = layout.carries; i < layout.carries + layout.sequences; ++i) {
    const Tensor& sequence = in.operands[i];
    in.require_equal(sequence.dim(0), layout.length, [&] {
      return fmt::format("the length is {}, but a sequence is {}.", layout.length,
                         sequence.shape());
    });
  }
  for (int i = 0; i < std::ssize(body.results); ++i) {
    Type type = type_of(body.results[i]);
    if (i < layout.carries) {
      const Type initial = type_of(in.operands[i]);
      const auto cause = [&] {
        return fmt::format("carry {} starts as {}, but the step returns {}.", i, to_string(initial),
                           to_string(type));
      };
      if (type.dtype != initial.dtype) in.reject(cause());
      in.require_equal(initial.shape, type.shape, cause);
      type = initial;
    } else {
      type.shape.insert(type.shape.begin(), layout.length);
    }
    in.result(type.dtype, type.shape);
  }
}

/// Turns concat(x, h) @ W into x @ W[:n] + h @ W[n:], where only h depends on the carry, so that
/// the first product can leave the loop. Doing it now lets the gradient gain as well.
Tensors separate_projections(const Tensors& results, const Tensors& carry) {
  if (carry.empty()) return results;
  std::unordered_set<const Node*> recurrent;
  for (const Tensor& c : carry) recurrent.insert(&c.node());
  const auto recurs = [&](const Tensor& x) { return recurrent.contains(&x.node()); };
  const auto separated = [&](const Node& node) -> Tensor {
    if (!is_projection(node) || recurs(node.operands[1])) return {};
    const Node& parts = node.operands[0].node();
    if (parts.op != Op::concat ||
        parts.attributes.as<prim::Along>().axis != node.operands[0].rank() - 1 ||
        std::ranges::all_of(parts.operands, recurs)) {
      return {};
    }
    Tensor total;
    Dim start = 0;
    for (const Tensor& x : parts.operands) {
      const Tensor term = prim::matmul(x, prim::slice(node.operands[1], 0, start, x.dim(-1)));
      total = total.defined() ? total + term : term;
      start = start + x.dim(-1);
    }
    return total;
  };
  Tensors held;  // keeps alive what `recurrent` points to
  const auto visit = [&](const NodePtr& node) {
    if (std::ranges::none_of(node->operands, recurs)) return results_of(node);
    const Tensor sum = separated(*node);
    recurrent.insert(&held.emplace_back(sum.defined() ? sum : Tensor(node)).node());
    return results_of(held.back().shared_node());
  };
  return transform(results, visit, carry[0].id());
}

}  // namespace

constexpr Primitives kScanPrimitives = {
    {Op::scan, "scan", Kind::whole, infer_scan, scan_gradient},
};

std::pair<Tensors, Tensors> scan(const ScanSteps& step, const Tensors& init, const Tensors& xs,
                                 const ScanOptions& options, const Site& site) {
  const SiteScope scope(site);
  for (const Tensor& x : xs) {
    if (x.rank() == 0) fail("scan: a sequence needs a first axis to run along, but is a scalar.");
  }
  if (xs.empty() && !options.length) fail("scan: with no sequences, it needs a length.");
  Loop loop{options.length ? *options.length : xs[0].dim(0), options.reverse, options.recompute};

  for (const Tensor& start : init) loop.add_carry(start);
  for (const Tensor& x : xs) loop.add_sequence(x);
  const Tensors rows = loop.rows;
  const auto [next, outputs] = [&] {
    const IterationScope iteration(loop.add_sequence(prim::iota(loop.length)), loop.length);
    return step(loop.carry, rows);
  }();
  if (next.size() != init.size()) {
    fail("scan: there are {} carries, but the step returns {}.", init.size(), next.size());
  }

  const Tensors results = separate_projections(joined({next, outputs}), loop.carry);
  loop.next = part(results, 0, std::ssize(next));
  loop.outputs = part(results, std::ssize(next), std::ssize(results));
  if (options.lengths.defined()) stop_at_lengths(loop, options.lengths);
  return loop.close();
}

std::pair<Tensor, Tensor> scan(const ScanStep& step, const Operand& init, const Operand& xs,
                               const ScanOptions& options) {
  const auto steps = [&](const Tensors& carry, const Tensors& x) {
    const auto [next, output] = step(carry[0], x[0]);
    return std::pair(Tensors{next}, Tensors{output});
  };
  const auto [last, outputs] = scan(steps, Tensors{init}, Tensors{xs}, options);
  return {last[0], outputs[0]};
}

}  // namespace ingot
