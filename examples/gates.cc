// Truth tables. One neuron can learn AND or NOT; XOR takes a hidden layer.

#include <ingot/core.h>

#include <iostream>

#include "arguments.h"

namespace ig = ingot;

bool learns(const std::string& device, const char* name, const ig::Tensor& x,
            const std::vector<float>& truth, int hidden = 0) {
  const ig::nn::Scope net = ig::nn::Weights().training();
  const ig::Tensor features = hidden > 0 ? ig::tanh(ig::nn::linear(net / "hidden", x, hidden)) : x;
  const ig::Tensor logits = ig::squeeze(ig::nn::linear(net / "head", features, 1), 1);
  const ig::Tensor loss = ig::nn::binary_cross_entropy_with_logits(logits, ig::asarray(truth));
  const ig::optim::Adam adam({.lr = 0.1});
  const ig::Function step = ig::compile({}, {ig::sigmoid(logits)},
                                        {.updates = adam.minimize(loss, net), .device = device});
  ig::Tensor answers;
  for (int i = 0; i < 300; ++i) answers = step()[0];
  std::cout << name << ": " << answers << '\n';
  return ig::max(ig::abs(answers - ig::asarray(truth))).item<double>() < 0.1;
}

int main(int argc, char** argv) {
  const std::string device = parse_arguments(argc, argv).device;
  const ig::Tensor bits = ig::asarray<float>({0, 1}, {2, 1});
  const ig::Tensor pairs = ig::asarray<float>({0, 0, 0, 1, 1, 0, 1, 1}, {4, 2});
  const bool learned = learns(device, "AND", pairs, {0, 0, 0, 1}) &&
                       learns(device, "NOT", bits, {1, 0}) &&
                       learns(device, "XOR", pairs, {0, 1, 1, 0}, /*hidden=*/8);
  return learned ? 0 : 1;
}
