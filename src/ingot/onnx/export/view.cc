#include "ingot/onnx/export/view.h"

#include <algorithm>
#include <numeric>

#include "ingot/onnx/export/sizes.h"

namespace ingot::onnx::exporting {
namespace {

Ints axes_above_one(const Shape& shape) {
  Ints axes = plain_order(shape.size());
  std::erase_if(axes, [&](std::int64_t axis) { return shape[axis] == 1; });
  return axes;
}

std::string permuted(Builder& out, const std::string& name, const Ints& order) {
  return std::ranges::is_sorted(order) ? name : out.shared("Transpose", {name}, {{"perm", order}});
}

/// Reshape's 0 keeps a size and its -1 is the rest, which mostly spares it any arithmetic.
std::optional<Ints> fixed_reshape(const Shape& from, const Shape& to) {
  Ints sizes;
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (to[i] == 0) return {};
    sizes.push_back(to[i].is_constant()                   ? to[i].value()
                    : i < from.size() && from[i] == to[i] ? 0
                                                          : -1);
  }
  // The rest is undefined if a size that is kept turns out to be 0.
  const auto open = std::ranges::count(sizes, -1);
  if (open > 1 || (open == 1 && std::ranges::count(sizes, 0) > 0)) return {};
  return sizes;
}

View reshaped_by_node(Builder& out, const View& x, const Shape& shape) {
  const Ints order = axes_above_one(x.shape);
  const bool as_it_lies = std::ranges::is_sorted(x.own_order()) &&
                          std::ranges::all_of(order, [&](std::int64_t i) { return x.varies(i); });
  Shape from = as_it_lies ? Shape(x.rank, 1) : x.shape;
  for (const std::int64_t axis : as_it_lies ? order : Ints()) from[x.places[axis]] = x.shape[axis];
  const std::string source = as_it_lies ? x.name : dense(out, x);
  const std::optional<Ints> sizes = fixed_reshape(from, shape);
  View y =
      View::of(sizes ? out.shared("Reshape", {source, out.ints(*sizes)})
                     : out.shared("Reshape", {source, size_vector(out, shape)}, {{"allowzero", 1}}),
               shape);
  y.origin = std::make_shared<View>(x);
  return y;
}

}  // namespace

Ints plain_order(std::size_t rank) {
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::int64_t position_in(const Ints& order, std::int64_t axis) {
  return std::ranges::find(order, axis) - order.begin();
}

View View::of(std::string name, Shape shape, const Ints& order) {
  Ints places(shape.size(), kAbsent);
  for (std::int64_t i = 0; i < std::ssize(order); ++i) places[order[i]] = i;
  return {std::move(name), std::move(shape), std::ssize(order), std::move(places)};
}

View View::of(std::string name, Shape shape) {
  const Ints order = plain_order(shape.size());
  return of(std::move(name), std::move(shape), order);
}

Ints View::own_order() const {
  Ints order = plain_order(shape.size());
  Ints present = order;
  std::erase_if(present, [&](std::int64_t axis) { return places[axis] == kAbsent; });
  std::ranges::sort(present, {}, [&](std::int64_t axis) { return places[axis]; });
  auto next = present.begin();
  for (std::int64_t& axis : order) {
    if (places[axis] != kAbsent) axis = *next++;
  }
  return order;
}

View transposed(const View& x, const Ints& order) {
  View y{x.name, {}, x.rank};
  for (const std::int64_t axis : order) {
    y.shape.push_back(x.shape[axis]);
    y.places.push_back(x.places[axis]);
  }
  return y;
}

View broadcast(const View& x, const Shape& shape) {
  View y{x.name, shape, x.rank, Ints(shape.size() - x.shape.size(), View::kAbsent)};
  for (std::size_t i = 0; i < x.shape.size(); ++i) {
    const bool spreads = x.shape[i] == 1 && shape[y.places.size()] != 1;
    y.places.push_back(spreads ? View::kAbsent : x.places[i]);
  }
  return y;
}

View reshaped(Builder& out, const View& x, const Shape& shape) {
  if (x.shape == shape) return x;
  if (x.origin) return reshaped(out, *x.origin, shape);
  const Ints from = axes_above_one(x.shape);
  const Ints to = axes_above_one(shape);
  const auto same = [&](std::int64_t a, std::int64_t b) { return x.shape[a] == shape[b]; };
  if (!std::ranges::equal(from, to, same)) return reshaped_by_node(out, x, shape);
  View y{x.name, shape, x.rank, Ints(shape.size(), View::kAbsent)};
  for (std::size_t i = 0; i < to.size(); ++i) y.places[to[i]] = x.places[from[i]];
  return y;
}

std::string arranged(Builder& out, const View& x, const Ints& order) {
  Ints sources;
  Ints added;
  for (const std::int64_t axis : order) {
    x.varies(axis) ? sources.push_back(x.places[axis])
                   : added.push_back(std::ssize(sources) + std::ssize(added));
  }
  Ints spare = plain_order(x.rank);
  std::erase_if(spare, [&](std::int64_t axis) { return std::ranges::count(sources, axis) > 0; });
  if (spare.size() == added.size()) {
    for (std::size_t i = 0; i < spare.size(); ++i)
      sources.insert(sources.begin() + added[i], spare[i]);
    return permuted(out, x.name, sources);
  }
  for (std::int64_t& axis : sources) axis -= std::ranges::lower_bound(spare, axis) - spare.begin();
  const std::string bare = permuted(
      out, spare.empty() ? x.name : out.shared("Squeeze", {x.name, out.ints(spare)}), sources);
  return added.empty() ? bare : out.shared("Unsqueeze", {bare, out.ints(added)});
}

std::string filled(Builder& out, const View& x, const Ints& order) {
  const std::string name = arranged(out, x, order);
  Shape repeats;
  for (const std::int64_t axis : order) repeats.push_back(x.varies(axis) ? 1 : x.shape[axis]);
  return product(repeats) == 1 ? name : out.shared("Expand", {name, size_vector(out, repeats)});
}

std::string dense(Builder& out, const View& x) {
  return filled(out, x, plain_order(x.shape.size()));
}

}  // namespace ingot::onnx::exporting
