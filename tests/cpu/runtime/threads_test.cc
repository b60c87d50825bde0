#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "support/testing.h"

namespace ingot::testing {
namespace {

/// The weights after a few steps of a network whose kernels are large enough to be shared.
Tensor trained(CompileOptions options) {
  const Tensor x = input("x", {"batch", 330});
  const Tensor y = input("y", {"batch"}, int64);
  const nn::Weights weights(1);
  const nn::Scope net = weights.training();
  const Tensor hidden = nn::dropout(net, gelu(nn::linear(net / "hidden", x, 150)), 0.2);
  const Tensor loss =
      nn::cross_entropy(nn::linear(net / "head", hidden, 70), y) + mean(square(hidden));
  options.updates = optim::Adam().minimize(loss, net);
  const Function step = compile({x, y}, {loss}, options);
  std::mt19937 random(2);
  for (const int batch : {260, 33, 260})
    step(noise(random, {batch, 330}), noise(random, {batch}, int64, 0, 69));
  Tensors flat;
  for (const auto& [name, weight] : weights) flat.push_back(reshape(weight, {-1}));
  return eval(concat(flat));
}

TEST(Threads, NeverChangeABit) {
  for (CompileOptions options : every_isa(1)) {
    const Tensor expected = trained(options);
    for (const int threads : {1, 2, 5}) {
      options.threads = threads;
      EXPECT_TRUE(same_bits(trained(options), expected)) << options.isa << " with " << threads;
    }
  }
}

TEST(Threads, MayFarOutnumberTheCores) {
  EXPECT_TRUE(same_bits(trained({.threads = 96}), trained({.threads = 1})));
}

TEST(Threads, NeverChangeAReduction) {
  std::mt19937 random(4);
  const Tensor value = noise(random, {70, 50, 90});
  const Tensor x = input("x", value.shape());
  const Tensors outputs = {sum(x),         sum(x, 0), sum(exp(x), {0, 1}),
                           sum(x, {0, 2}), sum(x, 2), softmax(x, 1)};
  const Tensors alone = compile({x}, outputs, {.threads = 1})(value);
  const Tensors together = compile({x}, outputs, {.threads = 5})(value);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    EXPECT_TRUE(same_bits(together[i], alone[i])) << i;
}

TEST(Threads, SurviveFork) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "the thread sanitizer does not allow threads after fork";
#endif
  const Tensor expected = trained({.threads = 2});
  const pid_t child = fork();
  if (child == 0) _exit(same_bits(trained({.threads = 2}), expected) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Threads, LeaveTheHostsSubnormalsAlone) {
  trained({});
  const volatile float smallest_normal = 0x1p-126F;
  EXPECT_EQ(smallest_normal / 2, 0x1p-127F);
}

TEST(Threads, AReaderSeesAllOldOrAllNewValues) {
  const Variable a = variable(zeros({50'000}));
  const Variable b = variable(zeros({50'000}));
  const Function step = compile({}, {}, {.updates = {{a, a + 1}, {b, b - 1}}, .threads = 2});
  const Function imbalance = compile({}, {max(abs(a + b))}, {.threads = 2});
  const std::jthread trainer([&] {
    for (int i = 0; i < 200; ++i) step();
  });
  for (int i = 0; i < 100; ++i) {
    ASSERT_EQ(imbalance()[0].item<float>(), 0);
    ASSERT_EQ(max(abs(a + b)).item<float>(), 0);
  }
}

}  // namespace
}  // namespace ingot::testing
