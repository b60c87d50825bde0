#include "ingot/optim/clipping.h"

#include "support/testing.h"

namespace ingot::testing {
namespace {

/// A weight of zeros after one step down the gradient [3, 4] * `size`.
Tensor after_one_step(DType dtype, double size, const optim::StepOptions& options) {
  const Variable w = variable(zeros({1, 2}, dtype), "w");
  const Tensor slope = astype(asarray({3 * size, 4 * size}, {1, 2}), dtype);
  compile({}, {}, {.updates = optim::SGD({.lr = 1}).descend({w}, {slope}, options)})();
  return w.value();
}

TEST(Clipping, HoldsWhereSquaresWouldOverflow) {
  for (const auto& [dtype, size] :
       {std::pair(float32, 1e19), {float32, 8e37}, {float64, 1e19}, {float64, 1e300}}) {
    SCOPED_TRACE(size);
    EXPECT_TRUE(holds(after_one_step(dtype, size, {.clip_norm = 10}), {-6, -8}, 1e-5));
    EXPECT_TRUE(holds(after_one_step(dtype, size, {.max_norm = 10}), {-6, -8}, 1e-5));
  }
}

TEST(Clipping, TheGlobalNormSpansItsDtype) {
  for (const float size : {1e-30F, 1.0F, 1e30F}) {
    const Tensor norm = optim::global_norm({asarray({3 * size}), asarray({4 * size, 0.0F})});
    EXPECT_EQ(norm.dtype(), float32);
    EXPECT_FLOAT_EQ(norm.item<float>(), 5 * size);
  }
}

TEST(StepOptions, NeedWhatTheyActOn) {
  const Variable bias = variable(zeros({2}), "bias");
  const auto step = [&](const optim::StepOptions& options) {
    return optim::SGD().minimize(sum(bias), {bias}, options);
  };
  EXPECT_ERROR(step({.max_norm = 1}), "two or more axes, and covers none");
  EXPECT_ERROR(step({.groups = {{"bias"}}}), "the group 'bias' sets nothing");
  EXPECT_ERROR(step({.groups = {{.pattern = "*", .frozen = true}}}), "freeze every parameter");
}

}  // namespace
}  // namespace ingot::testing
