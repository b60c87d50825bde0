// Rewrites that can hide a user's error. They run before the guards are collected, and only when
// asked for. The checks of sizes and indices that keep kernels inside their memory always stay.

#include "ingot/graph/node.h"
#include "ingot/rewrite/rules.h"

namespace ingot {
namespace {

Tensor drop_assertions(const Tensor& y, const Matcher& /*match*/) {
  const Node& node = y.node();
  return node.op == Op::check && node.operands.size() > 1 ? node.operands[0] : Tensor();
}

Tensor drop_shape_checks(const Tensor& y, const Matcher& /*match*/) {
  const Node& node = y.node();
  return node.op == Op::check && node.operands.size() == 1 ? node.operands[0] : Tensor();
}

constexpr Rewrite kUnsafeRules[] = {
    {"drop_assertions", "unsafe", "assert_that(x, condition) -> x", drop_assertions},
    {"drop_shape_checks", "unsafe", "assert_shape(x, shape) -> x", drop_shape_checks},
};

}  // namespace

std::span<const Rewrite> unsafe_rewrites() { return kUnsafeRules; }

}  // namespace ingot
