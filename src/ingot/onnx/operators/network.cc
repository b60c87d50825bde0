#include <algorithm>

#include "ingot/onnx/operators/layers.h"

namespace ingot::onnx {

Operators network_operators() {
  Operators all;
  for (const auto family : {convolution_operators, pooling_operators, normalization_operators,
                            product_operators, probability_operators, recurrent_operators,
                            attention_operators, resize_operators, sampling_operators}) {
    std::ranges::move(family(), std::back_inserter(all));
  }
  return all;
}

}  // namespace ingot::onnx
