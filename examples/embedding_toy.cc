// Learns word vectors and filters of two widths together. The mood of a phrase depends on the order
// of its words, and some phrases are shorter than either filter.

#include <ingot/core.h>

#include <iostream>

#include "arguments.h"

namespace ig = ingot;

enum Word : std::uint8_t { none, good, bad, not_, very, it, is, kWords };

ig::Tensor mood(const ig::nn::Scope& net, const ig::Tensor& words) {
  const ig::Tensor vectors =
      ig::nn::embedding(net / "words", words, {.rows = kWords, .width = 8, .padding = none});
  const ig::Tensor features = ig::nn::text_cnn(net / "convs", vectors, ig::count_nonzero(words, 1),
                                               {.widths = {2, 3}, .filters = 16});
  return ig::nn::linear(net / "head", features, 2);
}

struct Phrase {
  std::vector<std::int32_t> words;
  bool glad;
};

/// The words, padded to `length`, and the moods.
ig::Tensors batch_of(const std::vector<Phrase>& phrases, int length) {
  std::vector<std::int32_t> words;
  std::vector<std::int32_t> moods;
  for (const Phrase& phrase : phrases) {
    words.insert(words.end(), phrase.words.begin(), phrase.words.end());
    moods.push_back(phrase.glad ? 1 : 0);
    words.resize(moods.size() * length, none);
  }
  return {ig::asarray(words, {phrases.size(), length}), ig::asarray(moods)};
}

int main(int argc, char** argv) {
  const std::string device = parse_arguments(argc, argv).device;
  const std::vector<Phrase> phrases = {
      {{good}, true},
      {{bad}, false},
      {{very, good}, true},
      {{very, bad}, false},
      {{not_, good}, false},
      {{not_, bad}, true},
      {{not_, very, good}, false},
      {{not_, very, bad}, true},
      {{good, not_, bad}, true},
      {{bad, not_, good}, false},
      {{it, is, not_, very, good}, false},
      {{it, is, very, good}, true},
  };
  const ig::Tensor words = ig::input("words", {"batch", "time"}, ig::int32);
  const ig::Tensor moods = ig::input("moods", {"batch"}, ig::int32);

  const ig::nn::Weights weights;
  const ig::nn::Scope net = weights.training();
  const ig::Tensor loss = ig::nn::cross_entropy(mood(net, words), moods);
  const ig::optim::Adagrad adagrad({.lr = 0.1});
  const ig::Function step = ig::compile({words, moods}, {loss},
                                        {.updates = adagrad.minimize(loss, net), .device = device});
  for (int i = 0; i < 100; ++i) step.call(batch_of(phrases, 5));

  // More padding than in training changes nothing.
  const ig::Tensor right = ig::argmax(mood(weights.inference(), words), 1) == moods;
  const ig::Function score = ig::compile({words, moods}, {ig::mean(right)}, {.device = device});
  const auto accuracy = score.call(batch_of(phrases, 9))[0].item<double>();
  std::cout << "accuracy: " << accuracy << '\n';
  return accuracy == 1 ? 0 : 1;
}
