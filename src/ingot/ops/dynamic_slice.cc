#include "ingot/ops/dynamic_slice.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/reading.h"

namespace ingot {
namespace {

/// Writes integer scalars as polynomials, in which whatever is not plain arithmetic has a name.
class Polynomials {
 public:
  Dim of(const Tensor& x) {
    const Node& node = x.node();
    if (node.op == Op::size) return node.attributes.as<SizeValue>().size;
    if (node.op == Op::constant || node.op == Op::data) return x.scalar().integer();
    if (--budget_ < 0) return unknown(x.id());
    const auto term = [&](int index) { return of(node.operands[index]); };
    if (is_integer(x.dtype())) {
      if (node.op == Op::add) return term(0) + term(1);
      if (node.op == Op::subtract) return term(0) - term(1);
      if (node.op == Op::multiply) return term(0) * term(1);
      if (node.op == Op::negative) return -term(0);
      if (node.op == Op::cast && x.dtype() == int64 && is_integer(node.operands[0].dtype()))
        return term(0);
    }
    return unknown(representative(x));
  }

  static bool has_unknowns(const Dim& polynomial) {
    std::set<std::string> names;
    polynomial.collect_names(names);
    return std::ranges::any_of(names, [](const std::string& n) { return n.starts_with('#'); });
  }

 private:
  static Dim unknown(std::uint64_t id) { return fmt::format("#{}", id); }

  /// Users write `i % n` or `order[i]` once for each end.
  std::uint64_t representative(const Tensor& x) {
    const auto twin = std::ranges::find_if(seen_, [&](const Tensor& y) { return same(x, y); });
    return twin != seen_.end() ? twin->id() : seen_.emplace_back(x).id();
  }

  bool same(const Tensor& a, const Tensor& b) {
    const Node& p = a.node();
    const Node& q = b.node();
    return a.is(b) ||
           (--budget_ >= 0 && p.op == q.op && p.op != Op::input && p.op != Op::parameter &&
            a.index() == b.index() && p.attributes == q.attributes &&
            std::ranges::equal(p.operands, q.operands,
                               [&](const auto& x, const auto& y) { return same(x, y); }));
  }

  Tensors seen_;
  int budget_ = 256;
};

Tensor range(const Operand& start, const Dim& count, std::int64_t step) {
  return astype(start, int64) + prim::iota(count) * step;
}

/// For ends that are `distance` apart in the direction of the step.
Tensor following(const DynamicSlice& slice, const Dim& distance, const Dim& size) {
  const std::int64_t stride = std::abs(slice.step);
  const Dim count = max(distance + (stride - 1), 0) / stride;
  const Tensor start = astype(slice.start, int64);
  const Tensor last = start + (count - 1) * slice.step;
  const auto is_inside = [&](const Tensor& i) { return logical_and(i >= -size, i < size); };
  const Tensor fits =
      logical_and(logical_and(is_inside(start), is_inside(last)), (start < 0) == (slice.stop < 0));
  const std::string message = fmt::format(
      "index: a slice whose ends are computed must lie within its axis, of size {}, and both ends "
      "must count from the same side. Its length is fixed at {}; to clamp its start, use minimum()",
      size, count);
  return range(assert_that(start, logical_or(fits, size_value(count) == 0), message), count,
               slice.step);
}

}  // namespace

Tensor DynamicSlice::positions(const Dim& size) const {
  if (step == 0) fail("slice: the step cannot be 0.");
  for (const Tensor& end : {start, stop}) {
    if (end.defined() && (end.rank() != 0 || !is_integer(end.dtype())))
      fail("index: expected integer scalars as the ends of a slice, got {}.",
           to_string(type_of(end)));
  }
  if (start.defined() && stop.defined()) {
    Polynomials polynomials;
    const Dim first = polynomials.of(start);
    const Dim distance = (polynomials.of(stop) - first) * (step > 0 ? 1 : -1);
    if (Polynomials::has_unknowns(first) && !Polynomials::has_unknowns(distance))
      return following(*this, distance, size);
  }
  std::vector<Snapshot> snapshots;
  const auto now = [&](const Tensor& end) -> std::optional<Dim> {
    if (!end.defined()) return std::nullopt;
    if (const Dim fixed = Polynomials().of(end); !Polynomials::has_unknowns(fixed)) return fixed;
    return snapshots.emplace_back("index", end).value().scalar().integer();
  };
  const auto [first, count] = Slice{now(start), now(stop), step}.within(size);
  Tensor result = range(first, count, step);
  for (const Snapshot& snapshot : snapshots) result = snapshot.guard(result);
  return result;
}

}  // namespace ingot
