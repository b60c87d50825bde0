#pragma once

// Convolution and pooling. Ingot says how many windows there are, and ONNX how much padding.

#include "ingot/onnx/export/translation.h"

namespace ingot::onnx::exporting {

/// The axes of [batch, spatial..., channels], in ONNX's order.
Ints channels_first(int rank);

/// `bias` is a value with an element for each filter, or empty.
View convolve(const Translation& t, const Node& node, const std::string& bias);
View convolve_transposed(const Translation& t, const Node& node);

/// The largest element of each window; or for a sum, the mean over all `taps_of` the node.
View pool(const Translation& t, const Node& node);
std::int64_t taps_of(const Node& pool);

}  // namespace ingot::onnx::exporting
