#pragma once

#include <ingot/ingot.h>

#include <array>

namespace ingot::cli {

struct Cnn {
  int batch;
  int side;
  std::array<int, 3> channels;
  int hidden;
  int classes;

  double flops() const;
  Tensors random_batch() const;
  Function build(const nn::Scope& net, CompileOptions options) const;
};

struct ResNet {
  int batch;
  int side;
  std::array<int, 3> channels;
  int classes;

  double flops() const;
  Tensors random_batch() const;
  Function build(const nn::Scope& net, CompileOptions options) const;
};

}  // namespace ingot::cli
