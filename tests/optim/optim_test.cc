#include <ingot/ingot.h>
#include <ingot/optim/step.h>

#include "support/testing.h"

namespace ingot::testing {
namespace {

/// One weight, which starts at 1, and a step that takes its gradient as an argument.
struct Problem {
  explicit Problem(const optim::Optimizer& optimizer, const optim::StepOptions& options = {}) {
    const Tensor gradient = input("gradient", {}, float64);
    const nn::Scope net = weights.training();
    const Tensor loss = net.parameter("w", {}, nn::init::constant(1), float64) * gradient;
    step = compile({gradient}, {}, {.updates = optimizer.minimize(loss, net, options)});
  }

  double after(std::initializer_list<double> gradients) const {
    for (const double gradient : gradients) step(gradient);
    return weights["w"].item<double>();
  }

  nn::Weights weights;
  Function step;
};

TEST(Optimizer, AUserCanWriteOneBesideTheWholeLibrary) {
  struct SignDescent : optim::Optimizer {
    SignDescent() : Optimizer(0.25, 0, false, Site::here()) {}
    Tensor apply(optim::ParameterStep& step) const override {
      return step.weight - step.factor(step.lr) * sign(step.gradient);
    }
  };
  EXPECT_EQ(Problem(SignDescent()).after({3, 5, -1}), 0.75);
}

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

// From torch.optim in float64. tests/python/test_optim.py compares many more settings.
TEST(Optimizer, MatchesPyTorch) {
  const auto end = [](const optim::Optimizer& optimizer) {
    return Problem(optimizer).after({1, -2, 3});
  };
  EXPECT_NEAR(end(optim::Adagrad({.lr = 0.1, .lr_decay = 0.5})), 0.91953929312, 1e-10);
  EXPECT_NEAR(end(optim::Adadelta({.eps = 0.01})), 0.61720599595, 1e-10);
  EXPECT_NEAR(end(optim::RMSProp({.momentum = 0.5, .centered = true})), 0.87808833442, 1e-10);
  EXPECT_NEAR(end(optim::AdamW({.lr = 0.1, .weight_decay = 0.5})), 0.76758072788, 1e-10);
}

TEST(Optimizer, PenalizesAndThenClips) {
  const auto end = [](const optim::StepOptions& options) {
    return Problem(optim::SGD({.lr = 1}), options).after({3});
  };
  EXPECT_EQ(end({.l1 = 0.5, .l2 = 2}), 1 - 3 - 0.5 - 4);
  EXPECT_EQ(end({.clip_value = 2, .l1 = 0.5}), -1);
  EXPECT_NEAR(end({.clip_norm = 0.5}), 0.5, 1e-6);
  EXPECT_EQ(end({.clip_norm = 4}), -2);
  EXPECT_TRUE(
      holds(concat(optim::clip_by_norm({asarray({3.0F}), asarray({-4.0})}, 1)), {0.6, -0.8}));
  EXPECT_ERROR(end({.clip_norm = 0}), "clip_by_norm: expected a limit above 0, got 0");
  EXPECT_ERROR(end({.max_norm = -1}), "max_norm must be above 0");
}

TEST(Optimizer, AccumulatesTheMeanGradientAndResumesHalfway) {
  const optim::StepOptions options = {.accumulate = 2};
  const optim::Adam adam({.lr = 0.1});
  const Problem first(adam, options);
  EXPECT_EQ(first.after({5}), 1);
  first.after({-3, -1});

  const optim::Adam resumed;
  const Problem second(resumed, options);
  second.weights.copy_from(first.weights);
  resumed.state().copy_from(adam.state());
  EXPECT_NEAR(second.after({-3, 3, 3}), 0.9022862, 1e-7);
  EXPECT_ERROR(Problem(optim::SGD(), {.accumulate = 0}), "accumulate must be at least 1");
}

TEST(Optimizer, GroupsOverrideInOrder) {
  const nn::Weights weights;
  const nn::Scope net = weights.training();
  Tensor loss = zeros({});
  for (const char* name : {"a.w", "a.bias", "ab.w", "c.w"})
    loss = loss + net.parameter(name, {}, nn::init::constant(8));
  const optim::SGD sgd({.lr = 1, .weight_decay = 0.25});
  const std::vector<optim::Group> groups = {{.pattern = "a", .lr_scale = 2, .weight_decay = 0.5},
                                            {.pattern = "*.bias", .weight_decay = 0},
                                            {.pattern = "c.w", .frozen = true}};
  compile({}, {}, {.updates = sgd.minimize(loss, net, {.groups = groups})})();
  EXPECT_TRUE(holds(stack({weights["a.w"], weights["a.bias"], weights["ab.w"], weights["c.w"]}),
                    {-2, 6, 5, 8}));
  EXPECT_ERROR(sgd.minimize(loss, net, {.groups = {{"b"}}}), "the group 'b' matches no parameter");
  EXPECT_ERROR(sgd.descend({weights["a.w"]}, {zeros({2})}), "its gradient is float32[2]");
}

TEST(Schedule, CannotReadItsStep) {
  const optim::Schedule reads = [](const Tensor& t) { return full({}, t.item<double>()); };
  EXPECT_ERROR(Problem(optim::SGD({.lr = 1}), {.schedule = reads}), "use `where` in place of `if`");
  const optim::Schedule count = [](const Tensor& t) { return t; };
  EXPECT_EQ(Problem(optim::SGD({.lr = 1}), {.schedule = count}).after({1, 1, 1, 1}), -5);
}

TEST(Schedule, HasItsShape) {
  namespace schedule = optim::schedule;
  const Tensor steps = arange(6, float64);
  EXPECT_TRUE(holds(schedule::step(2, 0.5)(steps), {1, 1, 0.5, 0.5, 0.25, 0.25}));
  EXPECT_TRUE(holds(schedule::cosine(3, 0.2)(steps), {1, 0.8, 0.4, 0.2, 0.2, 0.2}));
  EXPECT_TRUE(
      holds(schedule::warmup(2, schedule::exponential(0.5))(steps), {0.5, 1, 1, 0.5, 0.25, 0.125}));
  EXPECT_TRUE(holds(schedule::one_cycle(5, {0.6, 0.2, 0})(steps), {0.2, 0.6, 1, 0.5, 0, 0}));
  EXPECT_TRUE(holds(schedule::cyclic(1, {.low = 0, .fall = 2, .cycle_gamma = 0.5})(steps),
                    {0, 1, 0.5, 0, 0.5, 0.25}));
  EXPECT_EQ(Problem(optim::SGD({.lr = 2}), {.schedule = schedule::warmup(4)}).after({1, 1}), -0.5);
  EXPECT_ERROR(schedule::cosine(0), "cosine: steps must be at least 1, got 0");
  EXPECT_ERROR(schedule::exponential(2), "exponential: gamma must be from 0 to 1, got 2");
}

TEST(Plateau, LowersTheRateWhenPatienceEnds) {
  const optim::SGD sgd({.lr = 1});
  const optim::Plateau plateau(sgd, {.factor = 0.5, .patience = 1, .min_lr = 0.3});
  std::vector<double> rates;
  for (const double loss : {3.0, 3.0, 2.0, 2.0, kNaN, 2.0, 2.0}) {
    plateau.observe(loss);
    rates.push_back(sgd.lr());
  }
  EXPECT_EQ(rates, (std::vector{1.0, 1.0, 1.0, 1.0, 0.5, 0.5, 0.3}));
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
