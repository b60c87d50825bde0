#include "ingot/onnx/sizes.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/onnx/limits.h"

namespace ingot::onnx {
namespace {

/// Enough for the pads of a tensor with the most axes.
constexpr std::int64_t kMostSizes = std::int64_t{2} * kMostAxes;
/// A chain of nodes can double the length of an expression at each step.
constexpr std::size_t kLongestExpression = 4000;

bool could_hold_sizes(const Node& node) {
  if (node.results.size() != 1 || !node.attributes.bodies.empty()) return false;
  const Dim count = product(node.results[0].shape);
  return count.is_constant() && count.value() <= kMostSizes;
}

bool all_constant(const Shape& sizes) { return std::ranges::all_of(sizes, &Dim::is_constant); }

std::optional<Shape> whole_numbers(const Tensor& x) {
  const Tensor value = eval(x);
  Shape numbers;
  for (std::size_t at = 0; at < value.bytes().size(); at += size_of(x.dtype())) {
    const Scalar number = Scalar::load(x.dtype(), &value.bytes()[at]);
    if (is_floating(x.dtype()) && Scalar(number.integer()).astype(x.dtype()) != number) return {};
    numbers.emplace_back(number.integer());
  }
  return numbers;
}

/// An op that only moves elements. Running it on their places shows where each one goes.
std::optional<Shape> moved(const NodePtr& node, const std::vector<Shape>& operands) {
  Shape pool;
  Tensors places;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool picks = node->op == Op::gather && i == 1;
    if (picks && !all_constant(operands[i])) return {};
    Shape numbers = operands[i];
    for (std::size_t k = 0; !picks && k < numbers.size(); ++k) {
      pool.push_back(numbers[k]);
      numbers[k] = pool.size() - 1;
    }
    places.push_back(from_sizes(numbers, node->operands[i].shape()));
  }
  Shape result;
  for (const auto place : Tensor(with_operands(node, places)).to_vector<std::int64_t>())
    result.push_back(pool[place]);
  return result;
}

Dim is_unequal(const Dim& a, const Dim& b) { return min(max(a - b, b - a), 1); }

/// Comparisons are expressions too, so all of this is exact even where nothing can be proved.
std::optional<Dim> on_sizes(Op op, DType dtype, const Shape& x) {
  switch (op) {
    case Op::cast:
      if (dtype == bool_) return is_unequal(x[0], 0);
      return size_of(dtype) >= size_of(int32) ? std::optional(x[0]) : std::nullopt;
    case Op::floor:
    case Op::ceil:
    case Op::round: return x[0];
    case Op::negative: return -x[0];
    case Op::abs: return max(x[0], -x[0]);
    case Op::relu: return max(x[0], 0);
    case Op::add: return dtype == bool_ ? max(x[0], x[1]) : x[0] + x[1];
    case Op::subtract: return x[0] - x[1];
    case Op::multiply: return x[0] * x[1];
    case Op::floor_divide: return x[0] / x[1];
    case Op::remainder: return x[0] - x[0] / x[1] * x[1];
    case Op::maximum: return max(x[0], x[1]);
    case Op::minimum: return min(x[0], x[1]);
    case Op::equal: return 1 - is_unequal(x[0], x[1]);
    case Op::not_equal: return is_unequal(x[0], x[1]);
    case Op::less: return is_less(x[0], x[1]);
    case Op::less_equal: return 1 - is_less(x[1], x[0]);
    case Op::where: return x[2] + x[0] * (x[1] - x[2]);
    default: return {};
  }
}

std::optional<Shape> mapped(const Node& node, const std::vector<Shape>& operands) {
  Shape result;
  for (std::size_t i = 0; i < operands[0].size(); ++i) {
    Shape arguments;
    for (const Shape& operand : operands) arguments.push_back(operand.at(i));
    const std::optional<Dim> element = on_sizes(node.op, node.results[0].dtype, arguments);
    if (!element) return {};
    check_brevity({*element});
    result.push_back(*element);
  }
  return result;
}

std::optional<Shape> reduced(const Node& node, const Shape& operand) {
  if (product(node.results[0].shape) != 1) return {};
  std::optional<Dim> total = operand[0];
  for (std::size_t i = 1; total && i < operand.size(); ++i) {
    check_brevity({*total});
    total = on_sizes(prim::combiner(node.attributes), node.results[0].dtype, {*total, operand[i]});
  }
  return total ? std::optional(Shape{*total}) : std::nullopt;
}

}  // namespace

std::optional<Shape> KnownSizes::of(const Tensor& x) {
  const Tensors none;
  const auto edges = [&](const NodePtr& node) -> const Tensors& {
    return known_.contains(node->id) || !could_hold_sizes(*node) ? none : node->operands;
  };
  for (const NodePtr& node : topological_order({x}, edges)) {
    const auto [entry, is_new] = known_.try_emplace(node->id);
    try {
      if (is_new && could_hold_sizes(*node)) entry->second = compute(node);
    } catch (const Error&) {
      // An overflow or a bad index. It is reported if a call ever computes the node.
      entry->second.reset();
    }
  }
  return known_.at(x.node().id);
}

std::optional<Shape> KnownSizes::compute(const NodePtr& node) const {
  if (node->op == Op::size) return Shape{node->attributes.as<SizeValue>().size};
  if (node->op == Op::data) return whole_numbers(Tensor(node));
  if (kind_of(*node) == Kind::leaf) return {};
  std::vector<Shape> operands;
  for (const Tensor& operand : node->operands) {
    const std::optional<Shape>& elements = known_.at(operand.node().id);
    if (!elements) return {};
    operands.push_back(*elements);
  }
  if (node->op == Op::reshape) return operands[0];
  if (!all_constant(node->attributes.dims)) return {};
  if (std::ranges::all_of(operands, all_constant)) {
    Tensors values;
    for (std::size_t i = 0; i < operands.size(); ++i)
      values.push_back(
          from_sizes(operands[i], node->operands[i].shape(), node->operands[i].dtype()));
    return whole_numbers(Tensor(with_operands(node, values)));
  }
  if (kind_of(*node) == Kind::view || node->op == Op::concat || node->op == Op::gather)
    return moved(node, operands);
  if (node->op == Op::reduce) return reduced(*node, operands[0]);
  return kind_of(*node) == Kind::elementwise ? mapped(*node, operands) : std::nullopt;
}

Tensor KnownSizes::simplified(const Tensor& x) {
  if (is_floating(x.dtype()) || x.node().operands.empty()) return x;
  const std::optional<Shape> elements = of(x);
  if (!elements) return x;
  Tensor simple = from_sizes(*elements, x.shape(), x.dtype());
  known_[simple.node().id] = elements;
  return simple;
}

Tensor from_sizes(const Shape& elements, const Shape& shape, DType dtype) {
  if (!all_constant(elements)) {
    Tensors parts;
    for (const Dim& element : elements) parts.push_back(reshape(size_value(element), {1}));
    return astype(reshape(parts.size() == 1 ? parts[0] : concat(parts), shape), dtype);
  }
  if (elements.size() == 1) return full(shape, elements[0].value(), dtype);
  std::vector<std::byte> bytes(elements.size() * size_of(dtype));
  for (std::size_t i = 0; i < elements.size(); ++i)
    Scalar(elements[i].value()).astype(dtype).store(&bytes[i * size_of(dtype)]);
  return from_bytes(bytes, shape, dtype);
}

Dim is_less(const Dim& a, const Dim& b) { return min(max(b - a, 0), 1); }

void check_brevity(const Shape& sizes) {
  Dim count = 1;
  for (const Dim& size : sizes) {
    if (size.is_constant()) continue;
    count = count * size;
    if (to_string(count).size() > kLongestExpression)
      throw Error("a size has become too long an expression.", "Give the inputs fixed sizes.");
  }
}

}  // namespace ingot::onnx
