// Products of filters with one run of x each, and their gradients. Every sum belongs to one thread,
// which adds its terms in order.

#include "ingot/cpu/picked.h"

#include <algorithm>

#include "ingot/cpu/gemm.h"

namespace ingot::cpu {
namespace {

template <class T>
class Picked {
 public:
  Picked(const Step& step, const Machine& machine, const Sizes& sizes)
      : kernels_(&matmul_kernels<T>(*machine.simd)),
        first_(step.operands[0], sizes),
        second_(step.operands[1], sizes),
        starts_(step.operands[2], sizes),
        result_(step.results[0], sizes),
        batch_(step.operands[2].shape[0].evaluate(sizes)),
        filters_(step.operands[2].shape[1].evaluate(sizes)) {
    const auto columns = [&](const View& view) { return view.shape[1].evaluate(sizes); };
    if (step.node->op == Op::picked_product) {
      run_ = &Picked::product;
      length_ = columns(step.operands[0]);
      width_ = columns(step.operands[1]);
    } else {
      const bool of_x = step.node->attributes.ints[0] == 0;
      run_ = of_x ? &Picked::gradient_of_x : &Picked::gradient_of_filters;
      length_ = columns(of_x ? step.results[0] : step.operands[0]);
      width_ = columns(of_x ? step.operands[0] : step.results[0]);
    }
  }

  Task task() const {
    return {[*this](const Context& context) { (this->*run_)(context); },
            worth_sharing(static_cast<double>(batch_ * (filters_ * width_ + length_)) / 4)};
  }

 private:
  /// Where in all of x the run of an example and a filter begins.
  std::int64_t start(const Context& context, std::int64_t b, std::int64_t f) const {
    return b * length_ + context.at<std::int64_t>(starts_)[b * filters_ + f];
  }

  void add_seeded(const Context& context, std::int64_t b, std::int64_t f, const T* from,
                  T* to) const {
    // After a ReLU and dropout, most seeds are zero.
    const T seed = context.at<T>(second_)[b * filters_ + f];
    if (seed != 0) kernels_->add_scaled(seed, from, width_, to);
  }

  void product(const Context& context) const {
    const Range own = context.worker.share(batch_ * filters_);
    for (std::int64_t i = own.begin; i < own.end; ++i) {
      const std::int64_t f = i % filters_;
      context.at<T>(result_)[i] =
          kernels_->dot(context.at<T>(first_) + start(context, i / filters_, f),
                        context.at<T>(second_) + f * width_, width_);
    }
  }

  void gradient_of_x(const Context& context) const {
    const Range own = context.worker.share(batch_);
    T* const out = context.at<T>(result_);
    for (std::int64_t b = own.begin; b < own.end; ++b) {
      std::fill_n(out + b * length_, length_, T{0});
      for (std::int64_t f = 0; f < filters_; ++f) {
        add_seeded(context, b, f, context.at<T>(first_) + f * width_, out + start(context, b, f));
      }
    }
  }

  void gradient_of_filters(const Context& context) const {
    const Range own = context.worker.share(filters_);
    T* const out = context.at<T>(result_);
    std::fill_n(out + own.begin * width_, own.size() * width_, T{0});
    // A few examples stay in the second-level cache, and their sum for one filter in the first.
    constexpr std::int64_t kExamples = 6;
    for (std::int64_t top = 0; top < batch_; top += kExamples) {
      for (std::int64_t f = own.begin; f < own.end; ++f) {
        for (std::int64_t b = top; b < std::min(batch_, top + kExamples); ++b)
          add_seeded(context, b, f, context.at<T>(first_) + start(context, b, f), out + f * width_);
      }
    }
  }

  const MatmulKernels<T>* kernels_;
  Place first_;
  Place second_;
  Place starts_;
  Place result_;
  std::int64_t batch_;
  std::int64_t filters_;
  std::int64_t length_ = 0;  // of a row of x
  std::int64_t width_ = 0;   // of a filter
  void (Picked::*run_)(const Context&) const = nullptr;
};

}  // namespace

Task picked_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  return step.results[0].dtype == float32 ? Picked<float>(step, machine, sizes).task()
                                          : Picked<double>(step, machine, sizes).task();
}

}  // namespace ingot::cpu
