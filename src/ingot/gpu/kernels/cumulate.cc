#include <cmath>

#include "ingot/compiler/lines.h"
#include "ingot/gpu/codegen/module.h"

namespace ingot::gpu {
namespace {

/// A thread reads its own piece and the totals of those before it, so the square root is the best
/// cut. With many lines or short ones, the card is busy enough without.
std::int64_t pieces_for(std::int64_t lines, std::int64_t length) {
  if (length < 256 || lines > 1 << 14) return 1;
  return static_cast<std::int64_t>(std::sqrt(length));
}

}  // namespace

Kernel cumulate_kernel(const Step& step, const Loader& loader) {
  const DType dtype = step.results[0].dtype;
  // The product of a piece's factors can overflow where no result does, so those lines stay whole.
  const bool scaled = step.operands.size() == 2;
  const Blanks blanks = loader.module.use(dtype, {{"scaled", scaled ? "1" : "0"}});
  loader.module.include("compensated", {{"T", lane_of(dtype)}});

  return [=, &step, &kernel = loader.module.kernel("cumulate", blanks)](const Sizes& sizes) {
    const auto walk = step.node->attributes.as<prim::Cumulate>();
    const auto [outer, length, inner] = Lines(step.operands[0], walk.axis, sizes);
    const std::int64_t pieces = scaled ? 1 : pieces_for(outer * inner, length);
    const std::int64_t threads = outer * pieces * inner;
    Task task;
    const Place totals = task.reserve(pieces > 1 ? threads * size_of(dtype) : 0);
    for (const bool summing : {true, false}) {
      if (summing && pieces == 1) continue;
      task.launch(kernel, threads,
                  {Place(step.operands.front(), sizes), Place(step.operands.back(), sizes),
                   Place(step.results[0], sizes), totals, outer, length, inner, pieces,
                   walk.reverse, summing});
    }
    return task;
  };
}

}  // namespace ingot::gpu
