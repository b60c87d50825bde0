// scan: `ints` is {carries, sequences, reverse}, `dims` is {length}, and there is one body.
//
// A scan's last outputs are the carries that entered each step, which its gradient needs. The
// compiler drops the outputs that nothing reads.

#include <algorithm>

#include "ingot/graph/body.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/prim.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/scan.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

void infer_scan(Inference& in) {
  const ScanLayout layout(in.attributes);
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

/// The gradient is a scan in the other direction. Its step repeats the forward step from the saved
/// carry and differentiates it. It carries the gradients of the carries, and sums those of the
/// captures.
Tensors scan_gradient(const Backward& b) {
  const ScanLayout layout(b.attributes);
  const Graph& body = *b.attributes.bodies[0];
  const int first_capture = layout.carries + layout.sequences;
  const int operands = static_cast<int>(b.operands.size());
  const int results = static_cast<int>(b.results.size());
  const auto or_zeros = [](const Tensor& g, const Tensor& x) {
    return g.defined() ? g : zeros_like(x);
  };

  std::vector<int> carried;  // operands whose gradient the backward scan carries,
  std::vector<int> stacked;  // and those whose gradient it outputs
  Tensors init;
  for (int i = 0; i < operands; ++i) {
    if (i < layout.carries ? !is_floating(b.x(i).dtype()) : !b.wanted[i]) continue;
    if (i >= layout.carries && i < first_capture) {
      stacked.push_back(i);
    } else {
      carried.push_back(i);
      init.push_back(or_zeros(i < layout.carries ? b.seeds[i] : Tensor(), b.x(i)));
    }
  }
  Tensors xs = joined({part(b.results, results - layout.carries, results),
                       part(b.operands, layout.carries, first_capture)});
  for (int i = layout.carries; i < results; ++i) {
    if (b.seeds[i].defined()) xs.push_back(b.seeds[i]);
  }

  const auto step = [&](const Tensors& carry, const Tensors& x) {
    Tensors seeds(results);
    for (std::size_t k = 0; k < carried.size() && carried[k] < layout.carries; ++k) {
      seeds[carried[k]] = carry[k];
    }
    for (int i = layout.carries, next = first_capture; i < results; ++i) {
      if (b.seeds[i].defined()) seeds[i] = x[next++];
    }
    // Differentiating before the arguments go in keeps apart two captures of one tensor.
    Tensors gradients = b.pullback(body.results, seeds, body.parameters);
    for (int i = 0; i < operands; ++i) gradients[i] = or_zeros(gradients[i], body.parameters[i]);
    gradients = inline_graph(
        {body.parameters, gradients},
        joined({part(x, 0, first_capture), part(b.operands, first_capture, operands)}));
    std::pair<Tensors, Tensors> next;
    for (std::size_t k = 0; k < carried.size(); ++k) {
      const Tensor& g = gradients[carried[k]];
      next.first.push_back(carried[k] < layout.carries ? g : carry[k] + g);
    }
    for (const int i : stacked) next.second.push_back(gradients[i]);
    return next;
  };
  const auto [last, outputs] = scan(step, init, xs, {!layout.reverse, layout.length});

  Tensors gradients(operands);
  for (std::size_t k = 0; k < carried.size(); ++k) gradients[carried[k]] = last[k];
  for (std::size_t k = 0; k < stacked.size(); ++k) gradients[stacked[k]] = outputs[k];
  return gradients;
}

constexpr Primitive kPrimitives[] = {
    {Op::scan, "scan", Kind::whole, infer_scan, scan_gradient},
};

}  // namespace

std::span<const Primitive> control_primitives() { return kPrimitives; }

ScanLayout::ScanLayout(const Attributes& attributes)
    : carries(static_cast<int>(attributes.ints[0])),
      sequences(static_cast<int>(attributes.ints[1])),
      reverse(attributes.ints[2] != 0),
      length(attributes.dims[0]) {}

std::pair<Tensors, Tensors> scan(const ScanSteps& step, const Tensors& init, const Tensors& xs,
                                 const ScanOptions& options, const Site& site) {
  const SiteScope scope(site);
  const Tensors carry = parameters_like(init);
  Tensors rows;
  for (const Tensor& x : xs) {
    if (x.rank() == 0) fail("scan: a sequence needs a first axis to run along, but is a scalar.");
    rows.push_back(parameter({x.dtype(), Shape(x.shape().begin() + 1, x.shape().end())}));
  }
  if (xs.empty() && !options.length) fail("scan: with no sequences, it needs a length.");
  const Dim length = options.length ? *options.length : xs[0].dim(0);

  const Tensor iteration = parameter({int64, {}});
  const auto [next, outputs] = [&] {
    const IterationScope loop(iteration, length);
    return step(carry, rows);
  }();
  if (next.size() != init.size()) {
    fail("scan: there are {} carries, but the step returns {}.", init.size(), next.size());
  }

  Tensors operands = joined({init, xs, {prim::iota(length)}});
  const auto body =
      close_body(joined({carry, rows, {iteration}}), joined({next, outputs, carry}), operands);
  const Tensors results =
      results_of(make_node(Op::scan, operands,
                           {.dims = {length},
                            .ints = {std::ssize(init), std::ssize(xs) + 1, options.reverse ? 1 : 0},
                            .bodies = {body}}));
  return {part(results, 0, std::ssize(init)),
          part(results, std::ssize(init), std::ssize(init) + std::ssize(outputs))};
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
