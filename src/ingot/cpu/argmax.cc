#include <algorithm>
#include <limits>

#include "ingot/base/element.h"
#include "ingot/cpu/kernel.h"
#include "ingot/cpu/lines.h"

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

/// The same for several adjacent columns, without a branch, so that the compiler can vectorize it.
template <std::floating_point T>
void first_largest_in_columns(const T* x, std::int64_t length, std::int64_t stride,
                              std::int64_t columns, std::int64_t* out) {
  T largest[kBlock];
  T best[kBlock] = {};
  std::copy_n(x, columns, largest);
  for (std::int64_t i = 1; i < length; ++i) {
    const auto row = static_cast<T>(i);
    for (std::int64_t j = 0; j < columns; ++j) {
      const T value = x[i * stride + j];
      const bool keeps = (value <= largest[j]) | std::isnan(largest[j]);
      largest[j] = keeps ? largest[j] : value;
      best[j] = keeps ? best[j] : row;
    }
  }
  for (std::int64_t j = 0; j < columns; ++j) out[j] = static_cast<std::int64_t>(best[j]);
}

/// Writes the positions for up to `most` columns, and returns for how many.
template <class T>
std::int64_t search(const T* x, const Lines& lines, std::int64_t most, std::int64_t* out) {
  if constexpr (std::floating_point<T>) {
    // Positions are kept in T, which must hold them exactly.
    if (most > 1 && lines.length <= std::int64_t{1} << std::numeric_limits<T>::digits) {
      const std::int64_t columns = std::min(most, kBlock);
      first_largest_in_columns(x, lines.length, lines.inner, columns, out);
      return columns;
    }
  }
  *out = first_largest(x, lines.length, lines.inner);
  return 1;
}

}  // namespace

Task argmax_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  const Lines lines(step.operands[0], step.node->attributes.ints[0], sizes);
  const Place x(step.operands[0], sizes);
  const Place y(step.results[0], sizes);
  return visit_dtype(step.operands[0].dtype, [&]<class T>(T) -> Task {
    const auto run = [=](const Context& context) {
      const Range outputs = context.worker.share(lines.outer * lines.inner);
      for (std::int64_t i = outputs.begin; i < outputs.end;) {
        const std::int64_t column = i % lines.inner;
        i += search(context.at<T>(x) + (i - column) * lines.length + column, lines,
                    std::min(lines.inner - column, outputs.end - i),
                    context.at<std::int64_t>(y) + i);
      }
    };
    return {run, worth_sharing(2 * lines.elements())};
  });
}

}  // namespace ingot::cpu
