#include "ingot/autodiff/gradient_sum.h"

#include <algorithm>
#include <utility>

#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/node.h"

namespace ingot {
namespace {

int axis_of(const Tensor& piece) { return static_cast<int>(piece.node().attributes.ints[0]); }
const Dim& start_of(const Tensor& piece) { return piece.node().attributes.dims[0]; }
const Tensor& values_of(const Tensor& piece) { return piece.node().operands[0]; }
Dim end_of(const Tensor& piece) { return start_of(piece) + values_of(piece).dim(axis_of(piece)); }

/// Whether it is zero outside one run of known place.
bool is_piece(const Tensor& x) {
  return x.node().op == Op::unslice && x.node().attributes.ints[1] == 1 &&
         start_of(x).is_constant() && end_of(x).is_constant() &&
         end_of(x).value() > start_of(x).value();
}

/// The sum of pieces that follow one another along one axis.
Tensor side_by_side(const Tensors& pieces) {
  if (pieces.size() == 1) return pieces[0];
  const int axis = axis_of(pieces[0]);
  Tensors parts;
  Dim end = 0;
  const auto fill_to = [&](const Dim& start) {
    Shape gap = pieces[0].shape();
    gap[axis] = start - end;
    if (start != end) parts.push_back(zeros(gap, pieces[0].dtype()));
  };
  for (const Tensor& piece : pieces) {
    fill_to(start_of(piece));
    parts.push_back(values_of(piece));
    end = end_of(piece);
  }
  fill_to(pieces[0].dim(axis));
  return concat(parts, axis);
}

}  // namespace

void GradientSum::add(const Tensor& gradient) {
  is_piece(gradient) ? pieces_.push_back(gradient) : add_whole(gradient);
}

void GradientSum::add_whole(const Tensor& gradient) {
  // The reshape only matters where two sizes are equal by a guard and not by proof.
  total_ = total_.defined() ? total_ + gradient : reshape(gradient, shape_);
}

Tensor GradientSum::total() {
  std::ranges::stable_sort(pieces_, {}, [](const Tensor& piece) {
    return std::pair(axis_of(piece), start_of(piece).value());
  });
  // Pieces that overlap go to different layers, as few as can be.
  std::vector<Tensors> layers;
  for (const Tensor& piece : std::exchange(pieces_, {})) {
    const auto open = std::ranges::find_if(layers, [&](const Tensors& layer) {
      return axis_of(layer.back()) == axis_of(piece) &&
             end_of(layer.back()).value() <= start_of(piece).value();
    });
    (open == layers.end() ? layers.emplace_back() : *open).push_back(piece);
  }
  for (const Tensors& layer : layers) {
    const SiteScope scope(layer[0].node().site);
    add_whole(side_by_side(layer));
  }
  return total_;
}

}  // namespace ingot
