#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(CheckGradients, LiftsAFloat32GraphWithLoopsDrawsAndInputs) {
  std::mt19937 engine(1);
  const Tensor xs = input("xs", {"steps", 3});
  const Variable w = variable(noise(engine, {3, 3}), "w");
  const random::Generator generator(3);
  const Tensor start = tanh(sum(w, 0));
  const auto step = [&](const Tensor& h, const Tensor& x) {
    return std::pair(tanh(matmul(h, w) + x * random::uniform({3}, 0, 1, {.generator = generator})),
                     h);
  };
  const Tensor cost = mean(square(astype(scan(step, start, xs).second, float16)));
  const GradientReport report =
      check_gradients(cost, {w, xs, start}, {.inputs = {xs}, .arguments = {noise(engine, {4, 3})}});
  EXPECT_TRUE(report.passed()) << to_string(report);
  ASSERT_EQ(report.parameters.size(), 3U);
  EXPECT_EQ(report.parameters[1].name, "xs");
  EXPECT_EQ(report.parameters[1].tried, 12);
  EXPECT_EQ(report.parameters[2].name, "tensor 2");
  EXPECT_NE(report.parameters[0].numeric, 0);
  EXPECT_TRUE(holds(generator.state(), {3, 0, 0}));
}

TEST(CheckGradients, PointsAtTheWrongElement) {
  const Variable good = variable(ones({1000}), "good");
  const Variable bad = variable(asarray<float>({0, 0, 3}), "bad");
  const GradientReport report =
      check_gradients(sum(sin(good)) + sum(bad * stop_gradient(bad)), {good, bad});
  EXPECT_FALSE(report.passed());
  EXPECT_TRUE(report.parameters[0].passed());
  EXPECT_EQ(report.parameters[0].tried, 200);
  const GradientCheck& found = report.parameters[1];
  EXPECT_EQ(found.wrong, 1);
  EXPECT_EQ(found.worst, 2);
  EXPECT_NEAR(found.analytic, 3, 1e-12);
  EXPECT_NEAR(found.numeric, 6, 1e-6);
  EXPECT_TRUE(has(to_string(report), "WRONG"));
}

TEST(CheckGradients, FailsANanAndExplainsMistakes) {
  const Variable w = variable(asarray({-1.0}), "w");
  EXPECT_FALSE(check_gradients(sum(sqrt(w)), {w}).passed());
  const Tensor x = input("x", {1}, float64);
  EXPECT_ERROR(check_gradients(sum(w * x), {w}),
               "check_gradients: the results depend on the input");
  EXPECT_ERROR(check_gradients(sum(w), {asarray({1})}), "only floats have gradients");
  EXPECT_ERROR(check_gradients(sum(w), {variable(w, "other")}),
               "not built from tensor 0 ('other')");
  EXPECT_ERROR(check_gradients(sum(w), {w}, {.step = 0}), "above 0");
}

}  // namespace
}  // namespace ingot::testing
