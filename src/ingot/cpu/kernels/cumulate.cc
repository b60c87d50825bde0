// Running sums and products. A line belongs to one thread, which goes through it in order.

#include <algorithm>
#include <cmath>

#include "ingot/base/memory.h"
#include "ingot/compiler/lines.h"
#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {
namespace {

/// Neighbouring lines advance together, so that memory is read in whole cache lines.
constexpr std::int64_t kColumns = 64;

/// A total that is more exact than the values: float64 for float32. Integers wrap, unsigned.
template <class T>
struct Running {
  using Wide = std::conditional_t<std::integral<T>, std::uint64_t, double>;

  void add(T term) { total += static_cast<Wide>(term); }
  void scale(T factor) { total *= static_cast<Wide>(factor); }
  T value() const { return static_cast<T>(total); }

  Wide total;
};

/// float64 carries along what each addition rounded away.
template <>
struct Running<double> {
  void add(double term) {
    const double sum = total + term;
    const double taken = sum - total;
    lost += (total - (sum - taken)) + (term - taken);
    total = sum;
  }
  void scale(double factor) {
    total *= factor;
    lost *= factor;
  }
  double value() const { return lost != 0 && std::isfinite(lost) ? total + lost : total; }

  double total;
  double lost = 0;
};

template <class T>
struct Cumulation {
  /// `width` lines from the element `at`. A constant width of one keeps the total in a register.
  template <std::int64_t kMost>
  void walk(const Context& context, std::int64_t at, std::int64_t width) const {
    const T* const term = context.at<T>(terms);
    const T* const factor = context.at<T>(factors);
    T* const out = context.at<T>(result);
    const std::int64_t stride = reverse ? -lines.inner : lines.inner;
    width = kMost == 1 ? 1 : width;
    Running<T> totals[kMost];
    for (std::int64_t j = 0; j < width; ++j) {
      totals[j] = {static_cast<decltype(Running<T>::total)>(term[at + j])};
      out[at + j] = term[at + j];
    }
    for (std::int64_t i = 1; i < lines.length; ++i) {
      at += stride;
      for (std::int64_t j = 0; j < width; ++j) {
        if (scaled) totals[j].scale(factor[at + j]);
        totals[j].add(term[at + j]);
        out[at + j] = totals[j].value();
      }
    }
  }

  void operator()(const Context& context) const {
    const std::int64_t blocks = ceil_div(lines.inner, kColumns);
    const Range share = context.worker.share(lines.outer * blocks);
    for (std::int64_t i = share.begin; i < share.end; ++i) {
      const std::int64_t row = i / blocks * lines.length + (reverse ? lines.length - 1 : 0);
      const std::int64_t column = i % blocks * kColumns;
      const std::int64_t at = row * lines.inner + column;
      lines.inner == 1 ? walk<1>(context, at, 1)
                       : walk<kColumns>(context, at, std::min(kColumns, lines.inner - column));
    }
  }

  Lines lines;
  Place terms;
  Place factors;
  Place result;
  bool scaled;
  bool reverse;
};

}  // namespace

Task cumulate_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  const auto walk = step.node->attributes.as<prim::Cumulate>();
  const Lines lines(step.operands[0], walk.axis, sizes);
  if (lines.elements() == 0) return {};
  const auto task = [&]<class T>(T) -> Task {
    return {Cumulation<T>{.lines = lines,
                          .terms = {step.operands.front(), sizes},
                          .factors = {step.operands.back(), sizes},
                          .result = {step.results[0], sizes},
                          .scaled = step.operands.size() == 2,
                          .reverse = walk.reverse},
            worth_sharing(3 * lines.elements())};
  };
  const DType dtype = step.results[0].dtype;
  return dtype == int64 ? task(std::int64_t{}) : dtype == float32 ? task(float{}) : task(double{});
}

}  // namespace ingot::cpu
