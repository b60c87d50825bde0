#include "ingot/nn/positions.h"

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/custom.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/nn/lengths.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"

namespace ingot::nn {
namespace {

/// int64 [time].
Tensor positions_of(std::string_view function, const Tensor& x, const Tensor& start) {
  if (start.rank() != 0 || !is_integer(start.dtype()))
    fail("{}: expected an integer as the start, got {}.", function, to_string(type_of(start)));
  return astype(start, int64) + prim::iota(x.dim(1));
}

/// [time, pairs]: the angle of each of the given `pairs` of features.
Tensor position_angles(std::string_view function, const Tensor& x, const Tensor& start,
                       const Tensor& pairs, double base) {
  if (!(base > 0)) fail("{}: expected a base above 0, got {}.", function, base);
  const DType wide = working_type(x.dtype());
  const Tensor frequencies = pow(base, astype(pairs, wide) * -2 / x.dim(-1));
  return expand_dims(astype(positions_of(function, x, start), wide), 1) * frequencies;
}

}  // namespace

Tensor learned_positions(const Scope& scope, const Operand& x, std::int64_t rows,
                         const Operand& start) {
  check_sequences("learned_positions", x);
  if (rows < 1) fail("learned_positions: expected at least one row, got {}.", rows);
  const Tensor table =
      scope.parameter("weight", {rows, x.dim(2)}, init::normal(0, 0.02), x.dtype());
  const Tensor positions = positions_of("learned_positions", x, start);
  const Tensor checked = assert_that(
      positions, logical_and(positions >= 0, positions < rows),
      fmt::format(
          "a step lies outside the {} learned positions; in `generate`, set `context` to that",
          rows));
  return x + take(table, checked);
}

Tensor sinusoidal_positions(const Operand& x, const Operand& start, double base) {
  check_sequences("sinusoidal_positions", x);
  const Tensor features = prim::iota(x.dim(2));
  const Tensor pairs = floor(astype(features, float32) / 2);
  const Tensor angles = position_angles("sinusoidal_positions", x, start, pairs, base);
  return x +
         astype(where(astype(features, float32) == 2 * pairs, sin(angles), cos(angles)), x.dtype());
}

Tensor rotary_positions(const Operand& x, const Operand& start, double base) {
  if (x.rank() != 4 || !is_floating(x.dtype()) || x.dim(3) / 2 * 2 != x.dim(3)) {
    fail("rotary_positions: expected floats of [batch, time, heads, an even width], got {}.",
         to_string(type_of(x)));
  }
  const Dim half = x.dim(3) / 2;
  const Tensor angles =
      reshape(position_angles("rotary_positions", x, start, prim::iota(half), base),
              {x.dim(1), 1, 1, half});
  const Tensor signs = reshape(astype(2 * prim::iota(2) - 1, angles.dtype()), {2, 1});
  const Tensor cosines = astype(cos(angles), x.dtype());
  const Tensor sines = astype(signs * sin(angles), x.dtype());
  // One map, which reads each half beside the other. The gradient is the turn back, and as cheap.
  const auto turn = [&](const Tensor& y, const Tensor& by) {
    const Tensor halves = reshape(y, {x.dim(0), x.dim(1), x.dim(2), 2, half});
    return reshape(halves * cosines + flip(halves, 3) * by, x.shape());
  };
  return custom_gradient([&](const Tensor& y) { return turn(y, sines); },
                         [&](const Tensors&, const Tensors&, const Tensors& g) {
                           return Tensors{turn(g[0], -sines)};
                         })(x);
}

}  // namespace ingot::nn
