#include "ingot/autodiff/gradient_sum.h"

#include <algorithm>
#include <utility>

#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/node.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/rewrite/matcher.h"

namespace ingot {
namespace {

using Layer = std::vector<Masked>;

prim::Slice place_of(const Masked& piece) {
  return piece.values.node().attributes.as<prim::Slice>();
}
int axis_of(const Masked& piece) { return place_of(piece).axis; }
Dim start_of(const Masked& piece) { return place_of(piece).start; }
const Dim& length_of(const Masked& piece) { return operand(piece.values).dim(axis_of(piece)); }
Dim end_of(const Masked& piece) { return start_of(piece) + length_of(piece); }

/// Whether it is zero outside one run of known place.
bool is_piece(const Masked& x) {
  return x.values.node().op == Op::unslice && place_of(x).step == 1 && start_of(x).is_constant() &&
         end_of(x).is_constant() && length_of(x).value() > 0 &&
         std::ranges::all_of(x.masks, &Mask::applied);
}

/// Each of `runs` in the place of its piece, and zeros between them.
Tensor side_by_side(const Layer& layer, const Tensors& runs) {
  const int axis = axis_of(layer[0]);
  Tensors parts;
  Dim end = 0;
  const auto fill_to = [&](const Dim& start) {
    Shape gap = runs[0].shape();
    gap[axis] = start - end;
    if (start != end) parts.push_back(zeros(gap, runs[0].dtype()));
  };
  for (std::size_t i = 0; i < layer.size(); ++i) {
    fill_to(start_of(layer[i]));
    parts.push_back(runs[i]);
    end = end_of(layer[i]);
  }
  fill_to(layer[0].values.dim(axis));
  return concat(parts, axis);
}

/// Whether all that the mask says is that the piece is zero outside its run.
bool keeps_run(const Mask& mask, const Masked& piece) {
  const Node& node = mask.condition.node();
  return node.op == Op::unslice && node.attributes == piece.values.node().attributes &&
         Matcher().is(node.operands[0], 1);
}

/// The masks that all pieces share, and one for the rest unless the pieces leave nothing out.
Masks masks_of(const Layer& layer) {
  const int axis = axis_of(layer[0]);
  Masks shared = layer[0].masks;
  for (const Masked& piece : layer) split_off_unshared(shared, piece.masks);

  Tensors runs;
  Shape shape(layer[0].values.rank(), 1);
  Dim covered = 0;
  bool hides_nan = false;
  bool one_keeps_all = false;
  for (const Masked& piece : layer) {
    Masks own = piece.masks;
    own = split_off_unshared(own, shared);
    std::erase_if(own, [&](const Mask& mask) { return keeps_run(mask, piece); });
    covered = covered + length_of(piece);
    hides_nan |= hide_nan(own);
    one_keeps_all |= own.empty();
    runs.push_back(own.empty() ? ones(Shape(shape.size(), 1), bool_) : kept_by(own));
    shape = broadcast_shapes("grad", shape, runs.back().shape());
  }
  if (covered == layer[0].values.dim(axis) && shape[axis] == 1) {
    // Keeping in all pieces what any of them keeps leaves the mask small.
    if (one_keeps_all) return shared;
    Tensor any = runs[0];
    for (const Tensor& run : std::span(runs).subspan(1)) any = logical_or(any, run);
    shared.push_back({any, false, hides_nan, true});
    return shared;
  }
  shape[axis] = layer[0].values.dim(axis);
  for (std::size_t i = 0; i < layer.size(); ++i) {
    runs[i] =
        prim::slice(broadcast_to(runs[i], shape), axis, start_of(layer[i]), length_of(layer[i]));
  }
  shared.push_back({side_by_side(layer, runs), false, hides_nan, true});
  return shared;
}

/// The sum of pieces that follow one another along one axis.
Masked sum_of(const Layer& layer) {
  if (layer.size() == 1) return layer[0];
  Tensors runs;
  for (const Masked& piece : layer) runs.push_back(operand(piece.values));
  return {side_by_side(layer, runs), masks_of(layer)};
}

}  // namespace

void GradientSum::add(const Masked& gradient) {
  is_piece(gradient) ? pieces_.push_back(gradient) : add_whole(gradient);
}

void GradientSum::add_whole(const Masked& gradient) {
  if (total_.values.defined()) {
    total_ = Masked{astype(total_.values, working_type(type_.dtype)), total_.masks} + gradient;
  } else {
    // The reshape only matters where two sizes are equal by a guard and not by proof.
    total_ = {reshape(gradient.values, type_.shape), gradient.masks};
  }
}

Masked GradientSum::total() {
  std::ranges::stable_sort(pieces_, {}, [](const Masked& piece) {
    return std::pair(axis_of(piece), start_of(piece).value());
  });
  // Pieces that overlap go to different layers, as few as can be.
  std::vector<Layer> layers;
  for (const Masked& piece : std::exchange(pieces_, {})) {
    const auto open = std::ranges::find_if(layers, [&](const Layer& layer) {
      return axis_of(layer.back()) == axis_of(piece) &&
             end_of(layer.back()).value() <= start_of(piece).value();
    });
    (open == layers.end() ? layers.emplace_back() : *open).push_back(piece);
  }
  for (const Layer& layer : layers) {
    const SiteScope scope(layer[0].values.node().site);
    add_whole(sum_of(layer));
  }
  return total_.values.defined() ? Masked{astype(total_.values, type_.dtype), total_.masks}
                                 : total_;
}

}  // namespace ingot
