#include <algorithm>

#include "ingot/base/element.h"
#include "ingot/compiler/lines.h"
#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {
namespace {

template <class T>
std::int64_t first_largest(const T* x, std::int64_t length, std::int64_t stride) {
  using Value = std::conditional_t<NarrowFloat<T>, float, T>;
  std::int64_t best = 0;
  auto largest = convert<Value>(x[0]);
  for (std::int64_t i = 0; i < length; ++i) {
    const auto value = convert<Value>(x[i * stride]);
    if constexpr (std::floating_point<Value>) {
      if (std::isnan(value)) return i;
    }
    if (value > largest) {
      largest = value;
      best = i;
    }
  }
  return best;
}

}  // namespace

Task argmax_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  const Lines lines(step.operands[0], step.node->attributes.as<prim::Along>().axis, sizes);
  const Place x(step.operands[0], sizes);
  const Place y(step.results[0], sizes);
  const DType dtype = step.operands[0].dtype;
  if ((dtype == float32 || dtype == float64) && lines.inner >= 4 && lines.length <= 1 << 24) {
    const auto down_columns = [=, kernels = &machine.simd->real(dtype)](const Context& context) {
      const Range outputs = context.worker.share(lines.outer * lines.inner);
      for (std::int64_t i = outputs.begin, count = 0; i < outputs.end; i += count) {
        const std::int64_t column = i % lines.inner;
        count = std::min(lines.inner - column, outputs.end - i);
        kernels->argmax_columns(
            context.at(x) + ((i - column) * lines.length + column) * size_of(dtype), lines.length,
            lines.inner, count, context.at<std::int64_t>(y) + i);
      }
    };
    return {down_columns, worth_sharing(lines.elements() / 2)};
  }
  return visit_dtype(dtype, [&]<class T>(T) -> Task {
    const auto run = [=](const Context& context) {
      const Range outputs = context.worker.share(lines.outer * lines.inner);
      for (std::int64_t i = outputs.begin; i < outputs.end; ++i) {
        const T* first =
            context.at<T>(x) + i / lines.inner * lines.length * lines.inner + i % lines.inner;
        context.at<std::int64_t>(y)[i] = first_largest(first, lines.length, lines.inner);
      }
    };
    return {run, worth_sharing(2 * lines.elements())};
  });
}

}  // namespace ingot::cpu
