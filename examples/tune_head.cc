// Loads a trained network, gives it a new head, and tunes that alone. Halfway it saves, and a fresh
// start resumes from the files. It needs only the core library.

#include <ingot/core.h>

#include <cstdlib>
#include <iostream>

namespace ig = ingot;
namespace fs = std::filesystem;

ig::Tensor features(const ig::nn::Scope& net, const ig::Tensor& x) {
  return ig::relu(ig::nn::linear(net / "body", x, 64));
}

/// The batch of a step, which depends on nothing else.
ig::Tensor points(int step) {
  return ig::eval(ig::random::normal({128, 2}, 0, 1, {.generator = ig::random::Generator(step)}));
}

/// Stands for the model that a product ships with. It has learned the distance from the origin.
void pretrain(const fs::path& file) {
  const ig::nn::Weights weights(/*seed=*/0);
  const ig::nn::Scope net = weights.training();
  const ig::Tensor x = ig::input("x", {"batch", 2});
  const ig::Tensor guess = ig::nn::linear(net / "distance", features(net, x), 1);
  const ig::Tensor loss = ig::nn::mse_loss(guess, ig::sqrt(ig::sum(x * x, 1, {.keepdims = true})));
  const ig::optim::Adam adam({.lr = 1e-2});
  const ig::Function step = ig::compile({x}, {loss}, {.updates = adam.minimize(loss, net)});
  for (int i = 0; i < 100; ++i) step(points(i));
  weights.save(file);
}

/// Learns which quadrant a point lies in.
class Tuner {
 public:
  explicit Tuner(const fs::path& weights_file) {
    weights_.load(weights_file);
    const ig::nn::Scope net = weights_.training();
    const ig::Tensor x = ig::input("x", {"batch", 2});
    const ig::Tensor y = ig::sum((x > 0) * ig::asarray({1, 2}), 1);
    const ig::Tensor logits = ig::nn::linear(net / "head", features(net, x), 4);
    const ig::Tensor loss = ig::nn::cross_entropy(logits, y);
    step_ = ig::compile({x}, {ig::mean(ig::argmax(logits, -1) == y)},
                        {.updates = adam_.minimize(loss, net / "head")});
  }

  static Tuner resume(const fs::path& folder) {
    Tuner tuner(folder / "tuned.safetensors");
    tuner.adam_.state().load(folder / "optimizer.safetensors");
    return tuner;
  }

  void save(const fs::path& folder) const {
    weights_.save(folder / "tuned.safetensors");
    adam_.state().save(folder / "optimizer.safetensors");
  }

  /// Returns the accuracy on the last batch, before it was learned from.
  double train(int first_step, int end_step) const {
    ig::Tensor accuracy;
    for (int i = first_step; i < end_step; ++i) accuracy = step_(points(i))[0];
    return accuracy.item<double>();
  }

  std::vector<float> head() const { return weights_["head.weight"].to_vector<float>(); }

 private:
  ig::nn::Weights weights_;
  ig::optim::Adam adam_{{.lr = 5e-2}};
  ig::Function step_;
};

int main() {
  std::string name = fs::temp_directory_path() / "tune_head-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) return 1;
  const fs::path folder = name;
  pretrain(folder / "pretrained.safetensors");

  const Tuner tuner(folder / "pretrained.safetensors");
  tuner.train(0, 50);
  tuner.save(folder);
  tuner.train(50, 100);

  const Tuner resumed = Tuner::resume(folder);
  const double accuracy = resumed.train(50, 100);
  const bool same = resumed.head() == tuner.head();
  fs::remove_all(folder);

  std::cout << "accuracy: " << accuracy << "\nthe resumed run ends with "
            << (same ? "the same" : "other") << " weights\n";
  return accuracy > 0.9 && same ? 0 : 1;
}
