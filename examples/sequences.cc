// Small networks learn to add up and to label sequences of unequal lengths.

#include <ingot/core.h>

#include <iostream>

#include "arguments.h"

namespace ig = ingot;
using ig::nn::Direction;

constexpr int kBatch = 32;
constexpr int kSteps = 6;

/// Random digits. Each call of a compiled function draws a new batch.
struct Digits {
  explicit Digits(int shortest = 1)
      : lengths(ig::random::integers({kBatch}, shortest, kSteps + 1)) {}

  ig::Tensor lengths;
  ig::Tensor digits = ig::random::integers({kBatch, kSteps, 1}, 0, 10);
  /// What the networks see: the padding is full of digits too.
  ig::Tensor x = ig::astype(digits, ig::float32);
  ig::Tensor present = ig::expand_dims(ig::arange(kSteps) < ig::expand_dims(lengths, 1), 2);
  ig::Tensor values = ig::where(present, x, 0);
};

/// One linear unit in each direction is enough to add.
ig::nn::Recurrent adder(const ig::nn::Scope& net, const Digits& batch, Direction direction) {
  return ig::nn::rnn(net, batch.x, 1,
                     {.lengths = batch.lengths,
                      .direction = direction,
                      .nonlinearity = ig::nn::Nonlinearity::identity,
                      .bias = false,
                      .weight_init = ig::nn::init::uniform(0, 0.5),
                      .hidden_init = ig::nn::init::uniform(0, 0.5)});
}

class Lessons {
 public:
  explicit Lessons(std::string device) : device_(std::move(device)) {}

  /// Adds one to each element: the same layer at every step, with no recurrence.
  bool increment() const {
    const ig::nn::Scope net = ig::nn::Weights().training();
    const Digits batch;
    return regress("increment", net, ig::nn::linear(net, batch.x, 1), batch.x + 1);
  }

  bool total(const char* name, int shortest) const {
    const ig::nn::Scope net = ig::nn::Weights().training();
    const Digits batch(shortest);
    return regress(name, net, adder(net, batch, Direction::forward).last, ig::sum(batch.values, 1));
  }

  bool running_total(const char* name, Direction direction) const {
    const ig::nn::Scope net = ig::nn::Weights().training();
    const Digits batch;
    const ig::Tensor so_far = ig::cumulative_sum(batch.values, 1);
    const ig::Tensor to_come = ig::flip(ig::cumulative_sum(ig::flip(batch.values, 1), 1), 1);
    const ig::Tensor totals = direction == Direction::both      ? ig::concat({so_far, to_come}, 2)
                              : direction == Direction::forward ? so_far
                                                                : to_come;
    return regress(name, net, adder(net, batch, direction).outputs,
                   ig::where(batch.present, totals, 0));
  }

  /// Labels each digit by whether a zero comes before it, after it, both or neither.
  bool labelling() const {
    const ig::nn::Scope net = ig::nn::Weights().training();
    const Digits batch;
    const ig::Tensor zero = ig::squeeze(ig::logical_and(batch.digits == 0, batch.present), 2);
    const ig::Tensor so_far = ig::cumulative_sum(zero, 1);
    const ig::Tensor labels = (so_far > zero) + 2 * (ig::sum(zero, 1, {.keepdims = true}) > so_far);

    const ig::Tensor one_hot = ig::astype(batch.digits == ig::arange(10), ig::float32);
    const ig::nn::Recurrent read = ig::nn::gru(
        net / "gru", one_hot, 16, {.lengths = batch.lengths, .direction = Direction::both});
    const ig::Tensor logits = ig::nn::linear(net / "head", read.outputs, 4);
    const ig::Tensor present = ig::squeeze(batch.present, 2);
    const ig::Tensor losses =
        ig::nn::cross_entropy(logits, labels, {.reduction = ig::nn::Reduction::none});
    const ig::Tensor wrong = ig::logical_and(present, ig::argmax(logits, -1) != labels);
    return train("labelling", net, ig::mean(ig::where(present, losses, 0)), ig::sum(wrong));
  }

 private:
  bool regress(const char* name, const ig::nn::Scope& net, const ig::Tensor& answers,
               const ig::Tensor& truth) const {
    return train(name, net, ig::nn::mse_loss(answers, truth),
                 ig::sum(ig::abs(answers - truth) > 0.1));
  }

  /// The lesson is learned when 20 new batches in a row have no mistake.
  bool train(const char* name, const ig::nn::Scope& net, const ig::Tensor& loss,
             const ig::Tensor& mistakes) const {
    const ig::optim::Adam adam({.lr = 0.02});
    const ig::Function step =
        ig::compile({}, {mistakes}, {.updates = adam.minimize(loss, net), .device = device_});
    int flawless = 0;
    int steps = 0;
    for (; flawless < 20 && steps < 3000; ++steps)
      flawless = step()[0].item<int>() == 0 ? flawless + 1 : 0;
    std::cout << name << (flawless == 20 ? ": learned in " : ": not learned in ") << steps
              << " steps\n";
    return flawless == 20;
  }

  std::string device_;
};

int main(int argc, char** argv) {
  const Lessons learn(parse_arguments(argc, argv).device);
  const bool learned =
      learn.increment() &&  //
      learn.total("total, fixed length", kSteps) && learn.total("total, variable length", 1) &&
      learn.running_total("running total, left to right", Direction::forward) &&
      learn.running_total("running total, right to left", Direction::backward) &&
      learn.running_total("running total, both ways", Direction::both) && learn.labelling();
  return learned ? 0 : 1;
}
