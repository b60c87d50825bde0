#pragma once

#include <ingot/ingot.h>

namespace ingot::cli {

struct Gpt {
  int batch;
  int context;
  int vocab;
  int width;
  int heads;
  int layers;

  double flops() const;
  Tensors random_batch() const;
  Function build(const nn::Scope& net, CompileOptions options) const;
};

}  // namespace ingot::cli
