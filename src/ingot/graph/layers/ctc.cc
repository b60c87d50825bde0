// Beside the losses, ctc gives the occupancy [batch, time, classes]: how likely each frame is to
// show each class, given the target. That is minus the gradient, and comes from the same forward
// variables. It is zero in the padding, and for a target that cannot fit.

#include "ingot/graph/layers/ctc.h"

#include "ingot/graph/elementwise.h"
#include "ingot/graph/movement.h"
#include "ingot/graph/primitive.h"

namespace ingot {
namespace {

void infer_ctc(Inference& in) {
  const Tensor& scores = in.operands[0];
  const std::int64_t blank = in.attributes.as<prim::Ctc>().blank;
  in.require_real(0);
  for (const Tensor& other : std::span(in.operands).subspan(1)) {
    in.require_equal(scores.dim(0), other.dim(0), [&] {
      return fmt::format("the batch sizes differ: {} and {}.", scores.shape(), other.shape());
    });
  }
  const auto no_class = [&] {
    return fmt::format("expected the blank to be one of {} classes, got {}.", scores.dim(2), blank);
  };
  in.require_at_most(0, blank, no_class);
  in.require_at_most(blank, scores.dim(2) - 1, no_class);
  in.result(scores.dtype(), {scores.dim(0)});
  in.result(scores.dtype(), scores.shape());
}

Tensors ctc_gradient(const Backward& b) {
  if (b.seeds[1].defined()) fail("ctc_loss: it has no second derivative.");
  return {reshape(-b.g(), {b.x().dim(0), 1, 1}) * b.results[1]};
}

}  // namespace

constexpr Primitives kCtcPrimitives = {
    {Op::ctc, "ctc_loss", Kind::whole, infer_ctc, ctc_gradient},
};

Tensor prim::ctc(const Tensor& scores, const Tensor& targets, const Tensor& frame_counts,
                 const Tensor& label_counts, std::int64_t blank) {
  return make(Op::ctc, {scores, targets, frame_counts, label_counts}, attributes_of(Ctc{blank}));
}

}  // namespace ingot
