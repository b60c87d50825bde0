#pragma once

#include <ingot/ingot.h>

#include <cstdint>

namespace ingot::cli {

enum class Cell : std::uint8_t {
  tanh,
  gru,
  /// A gate and a candidate under one layer norm, which no library has as a layer.
  hand_written,
};

/// The peers' batches are time first, and their cells have one bias.
inline Tensor swap_batch_and_time(const Tensor& x) { return permute_dims(x, {1, 0, 2}); }

inline Tensor run_hand_written(const nn::Scope& scope, const Tensor& x, int hidden) {
  const auto step = [&](const Tensor& h, const Tensor& projected) {
    const Tensor mixed = projected + nn::linear(scope / "hidden", h, 2 * hidden, {.bias = false});
    const Tensor both = nn::layer_norm(scope / "norm", mixed);
    const Tensor gate = sigmoid(slice(both, 1, {0, hidden}));
    const Tensor next = h + gate * (tanh(slice(both, 1, {hidden})) - h);
    return std::pair(next, next);
  };
  return scan(step, zeros({x.dim(1), hidden}), nn::linear(scope / "input", x, 2 * hidden)).second;
}

/// The state at every step, time first like `x`.
inline Tensor run_cell(Cell cell, const nn::Scope& scope, const Tensor& x, int hidden) {
  if (cell == Cell::hand_written) return run_hand_written(scope, x, hidden);
  const auto layer = cell == Cell::gru ? nn::gru : nn::rnn;
  return swap_batch_and_time(
      layer(scope, swap_batch_and_time(x), hidden, {.hidden_bias = false}).outputs);
}

struct Rnn {
  Cell cell;
  int batch;
  int steps;
  int inputs;
  int hidden;

  double flops() const {
    const int gates = cell == Cell::gru ? 3 : cell == Cell::hand_written ? 2 : 1;
    return 2.0 * batch * steps * gates * hidden * (2 * inputs + 3 * hidden);
  }

  Tensors random_batch() const {
    return evaluate({random::normal({steps, batch, inputs}), random::normal({steps, batch, 1})});
  }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"time", "batch", inputs});
    const Tensor y = input("y", {"time", "batch", 1});
    const Tensor states = run_cell(cell, net / "cell", x, hidden);
    const Tensor loss = nn::mse_loss(nn::linear(net / "head", states, 1), y);
    options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

struct Ctc {
  int batch;
  int steps;
  int inputs;
  int hidden;
  int symbols;
  int labels;

  double flops() const {
    return 4.0 * batch * steps * hidden * (2 * 4 * inputs + 3 * (4 * hidden + symbols));
  }

  Tensors random_batch() const {
    return evaluate(
        {random::normal({steps, batch, inputs}), random::integers({batch, labels}, 1, symbols)});
  }

  Function build(const nn::Scope& net, CompileOptions options) const {
    const Tensor x = input("x", {"time", "batch", inputs});
    const Tensor y = input("y", {"batch", "labels"}, int64);
    const nn::Recurrent read = nn::lstm(net / "lstm", swap_batch_and_time(x), hidden,
                                        {.direction = nn::Direction::both, .hidden_bias = false});
    const Tensor logits = nn::linear(net / "head", swap_batch_and_time(read.outputs), symbols);
    const auto each = [&](const Dim& length) { return broadcast_to(length, {y.dim(0)}); };
    const Tensor loss =
        nn::ctc_loss(swap_batch_and_time(logits), y, each(x.dim(0)), each(y.dim(1)));
    options.updates = optim::Adam({.lr = 1e-3}).minimize(loss, net);
    return compile({x, y}, {loss}, options);
  }
};

}  // namespace ingot::cli
