// Products of filters with one run of x each, and their gradients. Every sum belongs to one thread,
// which adds its terms in order.

#include "ingot/cpu/kernels/layers/picked.h"

#include <algorithm>
#include <utility>

#include "ingot/cpu/kernels/matmul/gemm.h"
#include "ingot/graph/layers/windows.h"

namespace ingot::cpu {
namespace {

template <class T>
class Picked : PickedSizes {
 public:
  Picked(const Step& step, const Machine& machine, const Sizes& sizes)
      : PickedSizes(step, sizes),
        kernels_(&matmul_kernels<T>(*machine.simd)),
        first_(step.operands[0], sizes),
        second_(step.operands[1], sizes),
        starts_(step.operands[2], sizes),
        result_(step.results[0], sizes),
        run_(step.node->op == Op::picked_product ? &Picked::product
             : !step.node->attributes.as<prim::PickedBackward>().of_filters
                 ? &Picked::gradient_of_x
                 : &Picked::gradient_of_filters) {}

  Task task() const {
    return {[*this](const Context& context) { (this->*run_)(context); },
            worth_sharing(static_cast<double>(batch * (filters * width + length)) / 4)};
  }

 private:
  /// Where in all of x the run of an example and a filter begins.
  std::int64_t start(const Context& context, std::int64_t b, std::int64_t f) const {
    return b * length + context.at<std::int64_t>(starts_)[b * filters + f];
  }

  void add_seeded(const Context& context, std::int64_t b, std::int64_t f, const T* from,
                  T* to) const {
    // After a ReLU and dropout, most seeds are zero.
    const T seed = context.at<T>(second_)[b * filters + f];
    if (seed != 0) kernels_->add_scaled(seed, from, width, to);
  }

  void product(const Context& context) const {
    const Range own = context.worker.share(batch * filters);
    for (std::int64_t i = own.begin; i < own.end; ++i) {
      const std::int64_t f = i % filters;
      context.at<T>(result_)[i] =
          kernels_->dot(context.at<T>(first_) + start(context, i / filters, f),
                        context.at<T>(second_) + f * width, width);
    }
  }

  void gradient_of_x(const Context& context) const {
    const Range own = context.worker.share(batch);
    T* const out = context.at<T>(result_);
    for (std::int64_t b = own.begin; b < own.end; ++b) {
      std::fill_n(out + b * length, length, T{0});
      for (std::int64_t f = 0; f < filters; ++f) {
        add_seeded(context, b, f, context.at<T>(first_) + f * width, out + start(context, b, f));
      }
    }
  }

  void gradient_of_filters(const Context& context) const {
    const Range own = context.worker.share(filters);
    T* const out = context.at<T>(result_);
    std::fill_n(out + own.begin * width, own.size() * width, T{0});
    // A few examples stay in the second-level cache, and their sum for one filter in the first.
    constexpr std::int64_t kExamples = 6;
    for (std::int64_t top = 0; top < batch; top += kExamples) {
      for (std::int64_t f = own.begin; f < own.end; ++f) {
        for (std::int64_t b = top; b < std::min(batch, top + kExamples); ++b)
          add_seeded(context, b, f, context.at<T>(first_) + start(context, b, f), out + f * width);
      }
    }
  }

  const MatmulKernels<T>* kernels_;
  Place first_;
  Place second_;
  Place starts_;
  Place result_;
  void (Picked::*run_)(const Context&) const;
};

}  // namespace

PickedSizes::PickedSizes(const Step& step, const Sizes& sizes)
    : batch(step.operands[2].shape[0].evaluate(sizes)),
      filters(step.operands[2].shape[1].evaluate(sizes)) {
  const bool forward = step.node->op == Op::picked_product;
  length = step.operands[0].shape[1].evaluate(sizes);
  width = (forward ? step.operands[1] : step.results[0]).shape[1].evaluate(sizes);
  if (!forward && !step.node->attributes.as<prim::PickedBackward>().of_filters)
    std::swap(length, width);
}

Task picked_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  return step.results[0].dtype == float32 ? Picked<float>(step, machine, sizes).task()
                                          : Picked<double>(step, machine, sizes).task();
}

}  // namespace ingot::cpu
