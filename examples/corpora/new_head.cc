// Gives an ONNX model a new head and tunes it, with the library ingot::onnx alone.
//
// FEATURES is the value that the head reads, as `ingot inspect MODEL` names it. DATA is a
// safetensors file with the model's input `x`, and classes `y` from 0. The weights that match one
// of the FROZEN patterns stay as they are.

#include <ingot/core.h>
#include <ingot/onnx/export.h>
#include <ingot/onnx/model.h>

#include <iostream>

namespace ig = ingot;

int main(int argc, char** argv) try {
  if (argc < 5) throw ig::InputError("usage: new_head MODEL FEATURES DATA OUT [FROZEN...]");
  const ig::onnx::Model pretrained = ig::onnx::load(argv[1]);
  const ig::NamedTensors data = ig::load(argv[3]);
  const auto classes = ig::max(data.at("y")).item<std::int64_t>() + 1;

  const ig::Tensor x = pretrained.placeholders().at(0);
  const ig::Tensor y = ig::input("y", {x.dim(0)}, ig::int64);
  const auto logits = [&](const ig::nn::Scope& net) {
    return ig::nn::linear(net / "head", pretrained.apply(net / "body", {x}, {argv[2]})[0], classes);
  };

  ig::optim::StepOptions options{.groups = {{.pattern = "body", .lr_scale = 0.05}}};
  for (int i = 5; i < argc; ++i)
    options.groups.push_back({.pattern = std::string("body.") + argv[i], .frozen = true});
  const ig::nn::Weights weights;
  const ig::nn::Scope net = weights.training();
  const ig::Tensor loss = ig::nn::cross_entropy(logits(net), y);
  const ig::optim::Adam adam({.lr = 5e-3});
  const ig::Function step =
      ig::compile({x, y}, {loss}, {.updates = adam.minimize(loss, net, options)});

  const std::int64_t count = data.at("y").dim(0).value();
  for (int i = 0; i < 200; ++i) {
    const ig::Tensor rows = ig::eval(ig::random::integers({32}, 0, count));
    const ig::Tensors result =
        step(ig::take(data.at("x"), rows, 0), ig::take(data.at("y"), rows, 0));
    if (i % 50 == 0) std::cout << "loss: " << result[0].item<float>() << '\n';
  }
  ig::onnx::save(argv[4], {x}, {{"logits", logits(weights.inference())}});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
