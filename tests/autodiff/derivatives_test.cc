#include "support/testing.h"

namespace ingot::testing {
namespace {

class Derivatives : public ::testing::Test {
 protected:
  Tensor a = asarray({1.0, 2.0, 3.0, 4.0, 5.0, 6.0}, {3, 2});
  Tensor x = asarray({1.0, -2.0});
  Tensor v = asarray({10.0, 1.0});
  Tensor y = square(matmul(a, x));  // of [-3, -5, -7]
};

TEST_F(Derivatives, JacobianAndItsProduct) {
  EXPECT_EQ(jacobian(y, x).shape(), (Shape{3, 2}));
  EXPECT_TRUE(holds(jacobian(y, x), {-6, -12, -30, -40, -70, -84}));
  EXPECT_TRUE(holds(jvp({y}, {x}, {v})[0], {-72, -340, -784}));
}

TEST_F(Derivatives, HessianAndItsProduct) {
  EXPECT_TRUE(holds(hessian(sum(y), x), {70, 88, 88, 112}));
  EXPECT_TRUE(holds(hvp(sum(y), {x}, {v})[0], {788, 992}));
  EXPECT_TRUE(holds(hessian(sum(x), x), {0, 0, 0, 0}));
}

TEST_F(Derivatives, WorkThroughLoopsAtAnySize) {
  const Tensor xs = input("xs", {"n"}, float64);
  const auto step = [](const Tensor& c, const Tensor& row) { return std::pair(c * row, c * row); };
  const Tensor products = scan(step, ones({}, float64), xs).second;
  const Tensors results =
      compile({xs}, {jacobian(products, xs), jvp({products}, {xs}, {ones_like(xs)})[0]})(
          asarray({2.0, 3.0, 5.0}));
  EXPECT_TRUE(holds(results[0], {1, 0, 0, 3, 2, 0, 15, 10, 6}));
  EXPECT_TRUE(holds(results[1], {1, 5, 31}));
}

}  // namespace
}  // namespace ingot::testing
