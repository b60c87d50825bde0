#include "ingot/rewrite/matcher.h"

#include <algorithm>

#include "ingot/graph/primitive.h"

namespace ingot {

Matcher::Matcher(const Tensors& opaque) {
  for (const Tensor& x : opaque) opaque_.insert(x.id());
}

std::optional<Scalar> Matcher::constant(const Tensor& x) const {
  const Node* found = node(x);
  // Two views cover every way in which a number reaches an operator; a bound keeps this O(1).
  for (int views = 0; views < 2 && found != nullptr && kind_of(*found) == Kind::view; ++views) {
    found = node(found->operands[0]);
  }
  if (found == nullptr || found->op != Op::constant) return std::nullopt;
  return found->attributes.value;
}

bool Matcher::is(const Tensor& x, double value) const {
  const std::optional<Scalar> found = constant(x);
  return found && found->real() == value;
}

const Tensor* Matcher::beside(const Node& node, double value) const {
  if (is(node.operands[1], value)) return &node.operands.front();
  return is(node.operands[0], value) ? &node.operands.back() : nullptr;
}

bool Matcher::same(const Tensor& a, const Tensor& b) const {
  int budget = 64;
  return same(a, b, budget);
}

bool Matcher::same(const Tensor& a, const Tensor& b, int& budget) const {
  if (a.is(b)) return true;
  const Node* p = node(a);
  const Node* q = node(b);
  if (--budget < 0 || p == nullptr || q == nullptr || kind_of(*p) == Kind::leaf) return false;
  return p->op == q->op && a.index() == b.index() && p->attributes == q->attributes &&
         std::ranges::equal(p->operands, q->operands,
                            [&](const Tensor& x, const Tensor& y) { return same(x, y, budget); });
}

}  // namespace ingot
