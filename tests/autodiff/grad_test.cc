#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(Grad, ABranchNotTakenAddsExactlyZero) {
  const Tensor x = asarray({-1.0, 0.0, 4.0});
  const Tensor slope = grad(sum(where(x > 0, sqrt(x), 0)), {x})[0];
  EXPECT_TRUE(holds(slope, {0, 0, 0.25}, 0));
  EXPECT_TRUE(holds(grad(sum(slope), {x})[0], {0, 0, -0.03125}, 0));
}

TEST(Grad, SecondDerivativesAreRightWhereTheFirstIsZero) {
  const Tensor x = asarray({0.0});
  const Tensor slope = grad(sum(square(sin(x))), {x})[0];
  EXPECT_TRUE(holds(grad(sum(slope), {x})[0], {2}));
}

TEST(Grad, TakesAnyTensorThatTheCostWasBuiltFrom) {
  const Tensor x = asarray({1.0, 2.0});
  const Tensor e = exp(x);
  const Tensors slopes = grad(log(sum(e)), {e, x});  // no rewrite may skip over e
  const double total = std::exp(1) + std::exp(2);
  EXPECT_TRUE(holds(slopes[0], {1 / total, 1 / total}));
  EXPECT_TRUE(holds(slopes[1], {std::exp(1) / total, std::exp(2) / total}));
}

TEST(Grad, StopsWhereTold) {
  const Tensor x = asarray({3.0});
  EXPECT_TRUE(holds(grad(x * stop_gradient(x), {x})[0], {3}));
}

TEST(Grad, ExplainsMistakes) {
  const Tensor x = input("x", {2});
  EXPECT_ERROR(grad(x, {x}), "the cost must be one float, but is float32[2]");
  EXPECT_ERROR(grad(sum(x), {input("other", {})}), "not built from tensor 0 ('other')");
  EXPECT_ERROR(grad(sum(x), {x > 0}), "only floats have gradients");
}

}  // namespace
}  // namespace ingot::testing
