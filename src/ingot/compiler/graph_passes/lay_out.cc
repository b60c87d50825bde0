#include <unordered_set>

#include "ingot/compiler/passes.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

class Layout {
 public:
  explicit Layout(const Backend& backend) : backend_(backend) {}

  Tensors visit(const NodePtr& node) {
    Tensors operands = node->operands;
    for (int i = 0; i < std::ssize(operands); ++i) {
      if (needs_copy(*node, i)) operands[i] = shared_copy(operands[i]);
    }
    const NodePtr rebuilt = with_operands(node, operands);
    if (kind_of(*node) == Kind::view) {
      views_.emplace(rebuilt->id, apply_view(*rebuilt, view_of(operands[0])).value_or(View()));
    }
    return results_of(rebuilt);
  }

  /// `result`, or a copy if its memory belongs to a leaf or to another result, or is strided.
  Tensor own(const Tensor& result) {
    const Tensor* base = &result;
    while (base->node().op == Op::reshape) base = base->node().operands.data();
    const Kind kind = kind_of(base->node());
    const bool computed = kind == Kind::elementwise || kind == Kind::whole;
    if (computed && claimed_.insert(base->id()).second) return result;
    const SiteScope scope(result.node().site);
    return make(Op::copy, {result});
  }

 private:
  View view_of(const Tensor& x) const {
    const auto found = views_.find(x.id());
    return found == views_.end() ? View::whole(-1, type_of(x)) : found->second;
  }

  bool needs_copy(const Node& node, int index) const {
    const bool runs_formula = kind_of(node) == Kind::elementwise || node.op == Op::reduce;
    if (runs_formula) return false;
    const Tensor& x = node.operands[index];
    if (kind_of(x.node()) == Kind::splat) return true;
    if (kind_of(node) == Kind::view) return !apply_view(node, view_of(x));
    const bool only_copies = node.op == Op::concat || node.op == Op::unslice;
    return !only_copies && !backend_.traits(node.op).accepts_strides(index) && !view_of(x).dense();
  }

  Tensor shared_copy(const Tensor& x) {
    Tensor& copy = copies_[x.id()];
    if (!copy.defined()) copy = make(Op::copy, {x});
    return copy;
  }

  const Backend& backend_;
  ById<View> views_;
  ById<Tensor> copies_;
  std::unordered_set<std::uint64_t> claimed_;
};

}  // namespace

Tensors lay_out(const Tensors& results, const Backend& backend) {
  Layout layout(backend);
  Tensors laid = transform(results, [&](const NodePtr& node) { return layout.visit(node); });
  for (Tensor& result : laid) result = layout.own(result);
  return laid;
}

}  // namespace ingot
