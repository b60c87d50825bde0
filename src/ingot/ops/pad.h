#pragma once

#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot {

/// What stands left of `a b c`.
enum class PadMode : std::uint8_t {
  constant,   // v v
  edge,       // a a
  reflect,    // c b
  symmetric,  // b a
  wrap,       // b c
};

struct Margins {
  Dim before;
  Dim after;
};

struct PadOptions {
  PadMode mode = PadMode::constant;
  Scalar value = 0;
};

/// `x` with margins: one pair for each axis, or one for all. They may be wider than the axis.
Tensor pad(const Operand& x, const std::vector<Margins>& margins, const PadOptions& options = {});

/// The places on an axis of `size`, at least 1, that supply the int64 places `i` in or around it,
/// for any mode but `constant`. For the library's own functions.
Tensor padding_sources(PadMode mode, const Tensor& i, const Operand& size);

}  // namespace ingot
