// A small transformer learns a text character by character, and then recites it from a prompt.

#include <ingot/core.h>

#include <iostream>

#include "arguments.h"

namespace ig = ingot;

constexpr std::string_view kText =
    "a cat sees the bird, the bird gets a worm, and the worm digs deep.";
constexpr int kCharacters = 128;  // ASCII
constexpr int kContext = 24;
constexpr int kWidth = 32;
constexpr int kBatch = 4;
constexpr int kSteps = 150;

ig::Tensor ids_of(std::string_view text) {
  return ig::asarray(std::vector<std::int64_t>(text.begin(), text.end()));
}

/// The logits of the character after each of `ids`. With a cache, they continue earlier ones.
ig::Tensor network(const ig::nn::Scope& net, const ig::Tensor& ids, ig::nn::KeyValueCache* cache) {
  ig::Tensor x = ig::nn::embedding(net / "table", ids, {.rows = kCharacters, .width = kWidth});
  for (const char* name : {"first", "second"}) {
    x = ig::nn::transformer_block(net / name, x,
                                  {.heads = 2, .causal = true, .rotary = true, .cache = cache});
  }
  return ig::nn::linear(net / "head", ig::nn::layer_norm(net / "norm", x), kCharacters);
}

void train(const ig::nn::Scope& net, const std::string& device) {
  // Each call of the step draws new windows. Negative places count from the end of the text.
  const ig::Tensor text = ids_of(kText);
  const ig::Tensor places =
      ig::random::integers({kBatch, 1}, 0, std::ssize(kText)) + ig::arange(kContext) - kContext;
  const ig::Tensor loss = ig::nn::cross_entropy(network(net, ig::take(text, places), nullptr),
                                                ig::take(text, places + 1));
  const ig::optim::AdamW adamw({.lr = 1e-2});
  const ig::Updates updates =
      adamw.minimize(loss, net, {.schedule = ig::optim::schedule::cosine(kSteps)});
  const ig::Function step = ig::compile({}, {loss}, {.updates = updates, .device = device});
  for (int i = 1; i <= kSteps; ++i) {
    const ig::Tensor value = step()[0];
    if (i % 50 == 0) std::cout << "step " << i << ": loss " << value.item<float>() << '\n';
  }
}

int main(int argc, char** argv) {
  const std::string device = parse_arguments(argc, argv).device;
  const ig::nn::Weights weights;
  train(weights.training(), device);

  const auto model = [&](const ig::Tensor& ids, ig::nn::KeyValueCache* cache) {
    return network(weights.inference(), ids, cache);
  };
  std::string recited(kText.substr(0, 12));
  const ig::Tensor rest = ig::nn::generate(
      model, ig::expand_dims(ids_of(recited)), std::ssize(kText) - std::ssize(recited),
      {.context = kContext, .temperature = 0, .compile = {.device = device}});
  for (const std::int64_t id : rest.to_vector<std::int64_t>()) recited += static_cast<char>(id);
  std::cout << recited << '\n';
  return recited == kText ? 0 : 1;
}
