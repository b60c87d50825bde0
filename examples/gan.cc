// A generative adversarial network learns to draw points on a ring. Two networks have an optimizer
// each, and one compiled step moves both.

#include <ingot/core.h>

#include <iostream>
#include <numbers>

#include "arguments.h"

namespace ig = ingot;
namespace nn = ingot::nn;

constexpr int kBatch = 64;
constexpr double kRadius = 2;
constexpr double kTurn = 2 * std::numbers::pi;

ig::Tensor ring(int count) {
  const ig::Tensor angle = ig::random::uniform({count, 1}, 0, kTurn);
  return ig::random::normal({count, 1}, kRadius, 0.1) *
         ig::concat({ig::cos(angle), ig::sin(angle)}, 1);
}

ig::Tensor network(const nn::Scope& net, ig::Tensor x, int outputs) {
  for (const char* name : {"first", "second"})
    x = ig::leaky_relu(nn::linear(net / name, x, 32), 0.2);
  return nn::linear(net / "head", x, outputs);
}

ig::Tensor generate(const nn::Scope& net, int count) {
  return network(net / "generator", ig::random::normal({count, 4}), 2);
}

/// How far the critic's logits are from saying that the points are real (1) or made up (0).
ig::Tensor distance(const ig::Tensor& logits, double verdict) {
  return nn::binary_cross_entropy_with_logits(logits, ig::full_like(logits, verdict));
}

int main(int argc, char** argv) {
  const std::string device = parse_arguments(argc, argv).device;
  const nn::Weights weights(/*seed=*/0);
  const nn::Scope net = weights.training();
  const ig::Tensor real = ring(kBatch);
  const ig::Tensor on_real = network(net / "critic", real, 1);
  const ig::Tensor on_fakes = network(net / "critic", generate(net, kBatch), 1);
  // A penalty on the critic's slope at the real points keeps the generator from leaving out an arc.
  const ig::Tensor steepness = ig::sum(ig::square(ig::grad(ig::sum(on_real), {real})[0])) / kBatch;
  const ig::Tensor critic_loss = distance(on_real, 1) + distance(on_fakes, 0) + 0.05 * steepness;
  const ig::Tensor generator_loss = distance(on_fakes, 1);

  // Each optimizer trains its own subtree, and both see the weights from before the step.
  const ig::optim::Adam for_critic({.lr = 4e-3, .beta1 = 0.5});
  const ig::optim::Adam for_generator({.lr = 2e-3, .beta1 = 0.5});
  const ig::Updates updates = for_critic.minimize(critic_loss, net / "critic") |
                              for_generator.minimize(generator_loss, net / "generator");
  const ig::Function step = ig::compile({}, {}, {.updates = updates, .device = device});
  for (int i = 0; i < 1000; ++i) {
    if (i == 750) for_generator.set_lr(2e-4);
    step();
  }

  // The points must lie on the ring, and all around it.
  const ig::Tensors xy = ig::unstack(ig::eval(generate(weights.inference(), 2000)), 1);
  const ig::Tensor on_ring = ig::mean(ig::abs(ig::hypot(xy[0], xy[1]) - kRadius) < 0.4);
  const ig::Tensor eighth = ig::floor(ig::atan2(xy[1], xy[0]) * (8 / kTurn));
  const ig::Tensor rarest = ig::min(ig::mean(ig::expand_dims(eighth, 1) == ig::arange(-4, 4), 0));
  std::cout << "share of the points on the ring: " << on_ring
            << "; in its emptiest eighth: " << rarest << '\n';
  return on_ring.item<double>() > 0.8 && rarest.item<double>() > 0.07 ? 0 : 1;
}
