#include "support/testing.h"

namespace ingot::testing {
namespace {

Tensor turned(const Tensor& x, const std::function<Tensor(const Tensor&)>& layer) {
  return moveaxis(layer(moveaxis(x, 1, -1)), -1, 1);
}

/// How many views in the plan step over elements along their last axis.
int transposed_views(const Function& f) {
  const std::string plan = f.plan();
  int found = 0;
  for (auto at = plan.find("{strides"); at != std::string::npos; at = plan.find("{strides", at + 1))
    found += std::stoi(plan.substr(plan.rfind(' ', plan.find('}', at)))) > 1 ? 1 : 0;
  return found;
}

/// With its channels first, and every kind of node that works in any order of axes.
Tensor turned_network(const nn::Scope& net, const Tensor& image) {
  const auto conv = [&](const char* name, const Tensor& x) {
    return turned(x,
                  [&](const Tensor& y) { return nn::conv2d(net / name, y, 4, 3, {.padding = 1}); });
  };
  const Tensor gain = net.parameter("gain", {4, 1, 1}, nn::init::normal(0, 1), image.dtype());
  Tensor x =
      relu(turned(conv("a", image), [&](const Tensor& y) { return nn::batch_norm(net, y); }));
  x = x + tanh(conv("b", x)) * gain;
  x = x * sigmoid(mean(x, {2, 3}, {.keepdims = true}));
  x = concat({slice(x, 1, {1, 3}), softmax(x, 1)}, 1);
  x = turned(pad(x, {{}, {}, {1, 0}, {0, 2}}), [](const Tensor& y) { return nn::max_pool(y, 2); });
  return sum(square(conv("c", x)), {1, 2, 3});
}

TEST(Transposes, CancelInBothPassesOfAChannelsFirstNetwork) {
  const Tensor image = input("image", {"batch", 3, 5, 6}, float64);
  const nn::Scope net = nn::Weights().training();
  const Tensor loss = sum(turned_network(net, image));
  Tensors weights;
  for (const auto& [name, weight] : net.parameters()) weights.push_back(weight);
  const Function f = compile({image}, grad(loss, weights), {.check_optimized = true});
  EXPECT_EQ(transposed_views(f), 1) << f.plan();  // the image's
  std::mt19937 random(1);
  EXPECT_NO_THROW(f(noise(random, {2, 3, 5, 6}, float64)));
}

TEST(Transposes, StayWhereMovingThemWouldMakeMore) {
  const Tensor x = input("x", {2, 5, 6, 3});
  const Tensor a = input("a", {2, 3, 4, 5});
  const Tensor b = input("b", {2, 3, 4, 5});
  const Tensor pooled = moveaxis(nn::max_pool(x, 2, {.stride = 1}), -1, 1);
  const Function f = compile({x, a, b}, {pooled * a + b});
  EXPECT_EQ(transposed_views(f), 1) << f.plan();
}

}  // namespace
}  // namespace ingot::testing
