#include <regex>

#include "support/testing.h"

namespace ingot::testing {
namespace {

int count(const std::string& text, std::string_view part) {
  int found = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++found;
  return found;
}

/// Each step of these plans has a source line.
int steps(const Function& f) { return count(f.plan(), "  # plan_test.cc:"); }

TEST(Plan, FusesAChainIntoItsReduction) {
  const Tensor x = input("x", {"n", 4});
  const Function f = compile({x}, {sum(exp(x) * exp(x) - 0, 1)});
  EXPECT_EQ(steps(f), 1);
  EXPECT_TRUE(has(f.plan(), "v1 = exp(x)\n      out1 = add over axes [1] of (v1 * v1)"));
}

TEST(Plan, PutsBiasAndActivationInTheEpilogue) {
  const Tensor x = input("x", {"batch", "time", 4});
  const Function f = compile({x}, {relu(nn::linear(nn::Weights().inference() / "a", x, 4)) + x});
  EXPECT_EQ(steps(f), 1);
  EXPECT_TRUE(has(f.plan(), "relu((matmul + a.bias"));
}

TEST(Plan, UpdatesAWeightInTheEpilogueOfItsGradient) {
  const Tensor x = input("x", {"batch", 4});
  const nn::Scope net = nn::Weights().training();
  const Tensor loss = sum(square(nn::linear(net / "a", x, 3, {.bias = false})));
  const std::string plan =
      compile({x}, {loss}, {.updates = optim::Adam().minimize(loss, net)}).plan();
  const std::string commits = plan.substr(plan.find("commit\n"));
  EXPECT_EQ(count(commits, "matmul("), 1) << plan;
  EXPECT_TRUE(has(commits, "a.weight = (a.weight - "));
}

TEST(Plan, CondensesALargeGradientAsSoonAsItExists) {
  const Tensor x = input("x", {"batch", 32, 32, 8});
  const nn::Scope net = nn::Weights().training();
  Tensor y = x;
  for (const char* name : {"a", "b", "c"}) y = relu(nn::conv2d(net / name, y, 8, 3));
  const Tensor loss = sum(y);
  const std::string plan =
      compile({x}, {loss}, {.updates = optim::SGD().minimize(loss, net)}).plan();
  EXPECT_TRUE(has(plan, "relu((convolution + a.bias"));
  EXPECT_LT(plan.find("convolution_filter("), plan.find("convolution_input(")) << plan;
}

TEST(Plan, KeepsOneArrayForAnActivationsGradient) {
  const Tensor x = input("x", {"batch", 4});
  for (const auto activation : {swish, gelu, gelu_tanh}) {
    const nn::Scope net = nn::Weights().training();
    const Tensor loss =
        sum(square(nn::linear(net / "b", activation(nn::linear(net / "a", x, 8)), 3)));
    const std::string plan =
        compile({x}, {loss}, {.updates = optim::SGD().minimize(loss, net)}).plan();
    EXPECT_TRUE(std::regex_search(plan, std::regex(R"(= \(matmul \* t\d+\)\n)"))) << plan;
  }
}

TEST(Plan, FoldsWhatIsKnown) {
  const Tensor x = input("x", {2});
  const Function f = compile({x}, {x * sqrt(sum(asarray({7.0F, 9.0F})))});
  EXPECT_TRUE(has(f.plan(), "(x * 4)"));
}

TEST(Plan, RunsALoopOnceForItsValueAndItsGradient) {
  const Tensor xs = input("xs", {"time"});
  const auto step = [](const Tensor& c, const Tensor& x) { return std::pair(tanh(c + x), erf(x)); };
  const Tensor last = scan(step, zeros({}), xs).first;
  const std::string plan = compile({xs}, {last, grad(last, {xs})[0]}).plan();
  EXPECT_EQ(count(plan, "scan("), 2) << plan;
  EXPECT_EQ(count(plan, "erf") + count(plan, "arange"), 0) << plan;
}

TEST(Plan, RewritesCanBeSwitchedOff) {
  const Tensor x = input("x", {});
  EXPECT_TRUE(has(compile({x}, {log(1 + x)}).plan(), "log1p("));
  EXPECT_TRUE(has(compile({x}, {log(1 + x)}, {.rewrites = {.disable = {"stabilize"}}}).plan(),
                  "log((1 + x))"));
  EXPECT_ERROR(compile({x}, {x}, {.rewrites = {.disable = {"typo"}}}),
               "no rewrite or tag named 'typo'");
}

TEST(Plan, DepthIsNoLimit) {
  const Tensor x = input("x", {}, float64);
  Tensor y = x;
  for (int i = 0; i < 50'000; ++i) y = -(y + 1);
  const Tensors results = compile({x}, {y, grad(y, {x})[0]})(0.25);
  EXPECT_TRUE(holds(stack(results), {0.25, 1}));
}

}  // namespace
}  // namespace ingot::testing
