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

struct Rnn {
  Cell cell;
  int batch;
  int steps;
  int inputs;
  int hidden;

  double flops() const;
  Tensors random_batch() const;
  Function build(const nn::Scope& net, CompileOptions options) const;
};

struct Ctc {
  int batch;
  int steps;
  int inputs;
  int hidden;
  int symbols;
  int labels;

  double flops() const;
  Tensors random_batch() const;
  Function build(const nn::Scope& net, CompileOptions options) const;
};

}  // namespace ingot::cli
