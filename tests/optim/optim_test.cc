#include "support/testing.h"

namespace ingot::testing {
namespace {

/// One weight, which starts at 1, and a step that takes its gradient as an argument.
struct Problem {
  explicit Problem(const optim::Optimizer& optimizer) {
    const Tensor gradient = input("gradient", {}, float64);
    const nn::Scope net = weights.training();
    const Tensor loss = net.parameter("w", {}, nn::init::constant(1), float64) * gradient;
    step = compile({gradient}, {}, {.updates = optimizer.minimize(loss, net)});
  }

  double after(std::initializer_list<double> gradients) const {
    for (const double gradient : gradients) step(gradient);
    return weights["w"].item<double>();
  }

  nn::Weights weights;
  Function step;
};

TEST(Adam, ResumesFromItsSavedState) {
  const TemporaryFolder folder;
  const optim::Adam adam({.lr = 0.1});
  const Problem first(adam);
  first.after({1, -2});
  adam.state().save(folder / "adam.safetensors");

  const optim::Adam resumed({.lr = 0.1});
  const Problem second(resumed);
  second.weights.copy_from(first.weights);
  resumed.state().load(folder / "adam.safetensors");
  EXPECT_NEAR(second.after({3}), 0.9022862, 1e-7);
}

TEST(SGD, FollowsItsFormulas) {
  EXPECT_NEAR(Problem(optim::SGD({.lr = 0.1, .momentum = 0.5})).after({1, 2}), 1 - 0.1 - 0.25,
              1e-12);
  EXPECT_NEAR(Problem(optim::SGD({.lr = 0.1, .momentum = 0.5, .nesterov = true})).after({1, 2}),
              1 - 0.15 - 0.325, 1e-12);
  EXPECT_NEAR(Problem(optim::SGD({.lr = 0.1, .weight_decay = 2})).after({1}), 0.7, 1e-12);
}

TEST(Optimizer, TheRateIsData) {
  const optim::SGD sgd({.lr = 0.1});
  const Problem problem(sgd);
  sgd.set_lr(0.5);
  EXPECT_EQ(problem.after({1}), 0.5);
  EXPECT_ERROR(sgd.set_lr(kNaN), "lr must be at least 0");
}

TEST(Optimizer, TrainsOneSubtreeAndKeepsRecordedUpdates) {
  const nn::Weights weights;
  const nn::Scope net = weights.training();
  const auto one = [&](const char* name) {
    return (net / name).parameter("w", {}, nn::init::constant(1));
  };
  const Variable seen = net.state("seen", {}, nn::init::constant(0));
  net.update(seen, seen + 1);
  const Tensor loss = one("head") + one("header");
  compile({}, {}, {.updates = optim::SGD({.lr = 1}).minimize(loss, net / "head")})();
  EXPECT_TRUE(holds(stack({weights["head.w"], weights["header.w"], seen}), {0, 1, 1}));
  EXPECT_ERROR(optim::SGD().minimize(loss, net / "tail"), "no parameter under 'tail'");
}

TEST(Optimizer, NeverSharesStateBetweenVariables) {
  const optim::SGD sgd({.lr = 1, .momentum = 0.9});
  const Variable a = variable(zeros({}));
  const Variable b = variable(zeros({}));
  compile({}, {}, {.updates = sgd.minimize(a, {a})})();
  compile({}, {}, {.updates = sgd.minimize(-b, {b})})();
  EXPECT_TRUE(holds(stack({a, b}), {-1, 1}));

  const Problem first(sgd);
  EXPECT_ERROR(Problem{sgd}, "already trains another variable named 'w'");
  const Variable half = variable(zeros({}, float16));
  EXPECT_ERROR(sgd.minimize(half, {half}), "too coarse to train");
}

}  // namespace
}  // namespace ingot::testing
