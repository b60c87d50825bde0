#include "support/reference.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "ingot/graph/layers/rows.h"
#include "ingot/graph/layers/windows.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/graph/walk.h"
#include "support/reference_ctc.h"
#include "support/reference_linalg.h"
#include "support/reference_ordering.h"

namespace ingot::testing {
namespace {

/// Fills `y` from a function of the index.
template <class F>
Array tabulate(Array y, const F& f) {
  std::size_t next = 0;
  for (const Index& index : indices_of(y.shape)) y.values[next++] = f(index);
  return y;
}

/// The elements along `axis` through `index`.
std::vector<double> line(const Array& x, Index index, std::int64_t axis) {
  std::vector<double> values;
  for (index[axis] = 0; index[axis] < x.shape[axis]; ++index[axis]) values.push_back(x[index]);
  return values;
}

double log_sum_exp(const std::vector<double>& values) {
  long double sum = 0;  // its range makes shifting needless
  for (const double value : values) sum += std::exp(static_cast<long double>(value));
  return static_cast<double>(std::log(sum));
}

Array moved(const Node& node, const Arrays& x, Array y, const Sizes& sizes) {
  const auto along = [&](Index index) {
    const auto slice = node.attributes.as<prim::Slice>();
    index[slice.axis] = slice.start.evaluate(sizes) + index[slice.axis] * slice.step;
    return index;
  };
  switch (node.op) {
    case Op::reshape: y.values = x[0].values; return y;
    case Op::slice: return tabulate(y, [&](const Index& i) { return x[0][along(i)]; });
    case Op::unslice:
      for (const Index& i : indices_of(x[0].shape)) y[along(i)] = x[0][i];
      return y;
    case Op::windows:
      return tabulate(y, [&](Index i) {
        const auto [axis, window, count] = node.attributes.as<prim::Windows>();
        i[axis] = i[axis] * window.step + i[axis + 1] * window.dilation;
        i.erase(i.begin() + axis + 1);
        return x[0][i];
      });
    case Op::transpose:
      return tabulate(y, [&](const Index& i) {
        Index from = i;
        for (std::size_t axis = 0; axis < i.size(); ++axis)
          from[prim::axes_of(node.attributes)[axis]] = i[axis];
        return x[0][from];
      });
    case Op::broadcast:
      return tabulate(y, [&](const Index& i) {
        Index from(i.end() - std::ssize(x[0].shape), i.end());
        for (std::size_t axis = 0; axis < from.size(); ++axis) from[axis] %= x[0].shape[axis];
        return x[0][from];
      });
    default:
      return tabulate(y, [&](Index i) {
        auto part = x.begin();
        const int axis = node.attributes.as<prim::Along>().axis;
        for (; i[axis] >= part->shape[axis]; ++part) i[axis] -= part->shape[axis];
        return (*part)[i];
      });
  }
}

Array reduced(const Node& node, const Array& x, const Index& shape) {
  const Op op = prim::combiner(node.attributes);
  Array y(shape, op == Op::add        ? 0
                 : op == Op::multiply ? 1
                 : op == Op::maximum  ? -HUGE_VAL
                                      : HUGE_VAL);
  const Tensor sample = zeros({}, float64);
  const NodePtr combine = make_node(op, {sample, sample});
  for (Index i : indices_of(x.shape)) {
    const double value = x[i];
    for (const std::int64_t axis : prim::axes_of(node.attributes)) i[axis] = 0;
    y[i] = reference_element(*combine, {y[i], value});
  }
  return y;
}

double along_line(Op op, const std::vector<double>& values, double own) {
  if (op == Op::argmax) {
    const auto nan = std::ranges::find_if(values, [](double v) { return std::isnan(v); });
    return static_cast<double>((nan != values.end() ? nan : std::ranges::max_element(values)) -
                               values.begin());
  }
  const double total = log_sum_exp(values);
  if (op == Op::logsumexp) return total;
  const double logarithm = total == -HUGE_VAL ? total : own - total;
  return op == Op::softmax ? std::exp(logarithm) : logarithm;
}

double product_element(const Array& a, const Array& b, const Index& i) {
  Index right(i.end() - std::ssize(b.shape), i.end());
  const std::vector<double> row = line(a, i, std::ssize(i) - 1);
  const std::vector<double> column = line(b, right, std::ssize(right) - 2);
  double sum = 0;
  for (std::size_t k = 0; k < row.size(); ++k) sum += row[k] * column[k];
  return sum;
}

Index picked(const Arrays& x, Index i) {
  i[1] = (static_cast<std::int64_t>(x[1][{i[0], i[1]}]) + x[0].shape[1]) % x[0].shape[1];
  return i;
}

/// picked_product or picked_backward: of x, the filters and the seed, two give the third.
Array picked_products(const Node& node, const Arrays& given, const Array& y) {
  const std::int64_t wanted = node.op == Op::picked_product
                                  ? 2
                                  : int{node.attributes.as<prim::PickedBackward>().of_filters};
  Arrays factors = {given[0], given[1]};
  factors.insert(factors.begin() + wanted, y);
  for (const Index& i : indices_of({given[2].shape[0], given[2].shape[1], factors[1].shape[1]})) {
    const auto start = static_cast<std::int64_t>(given[2][{i[0], i[1]}]);
    const Index at[] = {{i[0], start + i[2]}, {i[1], i[2]}, {i[0], i[1]}};
    const auto other = [&](int n) { return factors[(wanted + n) % 3][at[(wanted + n) % 3]]; };
    factors[wanted][at[wanted]] += other(1) * other(2);
  }
  return factors[wanted];
}

/// rows, merge_rows and update_rows.
Arrays with_rows(const Node& node, const Arrays& x, Arrays y, const Sizes& sizes) {
  const bool updates = node.op == Op::update_rows;
  const std::vector<double>& ids = x[updates ? 1 : 0].values;
  const Array& values = x[updates ? 2 : 1];
  const std::int64_t count =
      updates ? x[0].shape[0] : node.attributes.as<RowCount>().count.evaluate(sizes);
  if (updates) y[0] = x[0];
  std::int64_t listed = 0;
  for (std::int64_t row = 0; row < count; ++row) {
    if (std::ranges::count(ids, row) == 0) continue;
    const std::int64_t place = node.op == Op::merge_rows ? listed++ : row;
    if (node.op == Op::merge_rows) y[0].values[place] = static_cast<double>(row);
    for (const Index& i : indices_of(values.shape)) {
      double& element = y.back()[{place, i[1]}];
      if (ids[i[0]] == static_cast<double>(row)) element = values[i] + (updates ? 0 : element);
    }
  }
  if (node.op == Op::merge_rows) std::fill(y[0].values.begin() + listed, y[0].values.end(), count);
  return y;
}

Arrays scanned(const Node& node, Arrays x, Arrays y, const Sizes& sizes) {
  const auto layout = node.attributes.as<ScanLayout>();
  const Graph& body = *node.attributes.bodies[0];
  const std::int64_t length = layout.length.evaluate(sizes);
  for (std::int64_t step = 0; step < length; ++step) {
    const std::int64_t t = layout.reverse ? length - 1 - step : step;
    Arrays arguments = x;
    for (int i = layout.carries; i < layout.carries + layout.sequences; ++i) {
      Array& row = arguments[i] = Array(Index(x[i].shape.begin() + 1, x[i].shape.end()));
      std::copy_n(x[i].values.begin() + t * std::ssize(row.values), row.values.size(),
                  row.values.begin());
    }
    const Arrays results = reference(body.parameters, body.results, arguments, sizes);
    std::copy_n(results.begin(), layout.carries, x.begin());
    for (std::size_t i = layout.carries; i < y.size(); ++i) {
      std::ranges::copy(results[i].values, y[i].values.begin() + t * std::ssize(results[i].values));
    }
  }
  std::copy_n(x.begin(), layout.carries, y.begin());
  return y;
}

Array elementwise(const Node& node, const Arrays& x, Array y) {
  std::vector<double> operands(x.size());
  for (std::size_t i = 0; i < y.values.size(); ++i) {
    for (std::size_t k = 0; k < x.size(); ++k) operands[k] = x[k].values[i];
    y.values[i] = reference_element(node, operands);
  }
  return y;
}

/// A fused primitive means what its decomposition does.
Arrays decomposed(const NodePtr& node, const Arrays& x, const Sizes& sizes) {
  const auto decomposition = primitive(node->op).decomposition;
  if (decomposition == nullptr)
    throw std::logic_error("no reference for " + std::string(to_string(node->op)));
  Tensors parameters;
  for (const Tensor& operand : node->operands)
    parameters.push_back(
        make(Op::parameter, {}, {.dtype = operand.dtype(), .dims = operand.shape()}));
  return reference(parameters, decomposition(*with_operands(node, parameters)), x, sizes);
}

Arrays compute(const NodePtr& node, const Arrays& x, const Sizes& sizes) {
  Arrays results;
  for (const Type& type : node->results) results.emplace_back(evaluate(type.shape, sizes));
  Array& y = results[0];
  const Attributes& attributes = node->attributes;
  if (kind_of(*node) == Kind::elementwise) return {elementwise(*node, x, y)};
  if (kind_of(*node) == Kind::view) return {moved(*node, x, y, sizes)};
  if (node->op >= Op::cholesky && node->op <= Op::svd) return reference_linalg(*node, x, results);
  switch (node->op) {
    case Op::data: return {Array(Tensor(node))};
    case Op::variable: return {Array(Variable(Tensor(node)).value())};
    case Op::constant: return {Array(y.shape, attributes.value.real())};
    case Op::size:
      return {Array({}, static_cast<double>(attributes.as<SizeValue>().size.evaluate(sizes)))};
    case Op::iota: return {tabulate(y, [](const Index& i) { return static_cast<double>(i[0]); })};
    case Op::unslice:
    case Op::concat: return {moved(*node, x, y, sizes)};
    case Op::reduce: return {reduced(*node, x[0], y.shape)};
    case Op::argmax:
    case Op::softmax:
    case Op::log_softmax:
    case Op::logsumexp:
      return {tabulate(y, [&](const Index& i) {
        const std::vector<double> values = line(x[0], i, attributes.as<prim::Along>().axis);
        return along_line(node->op, values, values.empty() ? 0 : x[0][i]);
      })};
    case Op::matmul:
      return {tabulate(y, [&](const Index& i) { return product_element(x[0], x[1], i); })};
    case Op::gather: return {tabulate(y, [&](const Index& i) { return x[0][picked(x, i)]; })};
    case Op::picked_product:
    case Op::picked_backward: return {picked_products(*node, x, y)};
    case Op::argsort:
    case Op::searchsorted:
    case Op::cumulate: return {reference_ordering(*node, x, y)};
    case Op::scatter:
      y = x[0];
      for (const Index& i : indices_of(x[2].shape)) y[picked(x, i)] = x[2][i];
      return results;
    case Op::scatter_add:
      y = x[0];
      for (const Index& i : indices_of(x[2].shape)) y[picked(x, i)] += x[2][i];
      return results;
    case Op::check: return {x[0]};
    case Op::ctc: return reference_ctc(*node, x, results);
    case Op::rows:
    case Op::merge_rows:
    case Op::update_rows: return with_rows(*node, x, results, sizes);
    case Op::custom_gradient: return {x.begin(), x.begin() + std::ssize(results)};
    case Op::cond: {
      const bool first = x[0].values[0] != 0;
      const Graph& body = *attributes.bodies[first ? 0 : 1];
      const auto captures = first ? x.begin() + 1 : x.end() - std::ssize(body.parameters);
      return reference(body.parameters, body.results, {captures, x.end()}, sizes);
    }
    case Op::scan: return scanned(*node, x, results, sizes);
    default: return decomposed(node, x, sizes);
  }
}

}  // namespace

Array::Array(Index shape, double value)
    : shape(std::move(shape)),
      values(product({this->shape.begin(), this->shape.end()}).value(), value) {}

Array::Array(const Tensor& tensor) : Array(evaluate(tensor.shape(), {})) {
  const Tensor value = eval(tensor);
  const std::byte* const bytes = value.bytes().data();
  const DType dtype = value.dtype();
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = Scalar::load(dtype, bytes + i * size_of(dtype)).real();
}

double& Array::operator[](const Index& index) {
  std::int64_t position = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    position = position * shape[axis] + index[axis];
  return values.at(position);
}

std::vector<Index> indices_of(const Index& shape) {
  std::vector<Index> all(Array(shape).values.size(), shape);
  for (std::int64_t i = 0; i < std::ssize(all); ++i) {
    std::int64_t rest = i;
    for (auto axis = std::ssize(shape) - 1; axis >= 0; rest /= shape[axis--])
      all[i][axis] = rest % shape[axis];
  }
  return all;
}

Arrays reference(const Tensors& inputs, const Tensors& outputs, const Arrays& arguments,
                 Sizes sizes) {
  ById<Array> known;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    known[inputs[i].id()] = arguments[i];
    for (int axis = 0; axis < inputs[i].rank(); ++axis) {
      if (const auto name = inputs[i].dim(axis).name()) sizes[*name] = arguments[i].shape[axis];
    }
  }
  const auto values_of = [&](const Tensors& tensors) {
    Arrays values;
    for (const Tensor& x : tensors) values.push_back(known.at(x.id()));
    return values;
  };
  for (const NodePtr& node : topological_order(outputs)) {
    if (known.contains(node->id)) continue;
    std::uint64_t id = node->id;
    for (Array& result : compute(node, values_of(node->operands), sizes))
      known[id++] = std::move(result);
  }
  return values_of(outputs);
}

}  // namespace ingot::testing
