// iota, gather, scatter_add and scatter.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ingot/base/element.h"
#include "ingot/base/format.h"
#include "ingot/compiler/lines.h"
#include "ingot/cpu/kernel.h"
#include "ingot/cpu/matrix_view.h"

namespace ingot::cpu {
namespace {

/// The indices of a gather or a scatter, checked as they are read.
class Picks {
 public:
  Picks(const Step& step, const Sizes& sizes)
      : table(step.operands[0], 1, sizes),
        count(step.operands[1].shape[1].evaluate(sizes)),
        node_(step.node.get()),
        indices_(step.operands[1], sizes),
        wrap_(node_->attributes.ints[0] != 0) {}

  /// The row of the whole table that a pick names; or -1, after failing the call.
  std::int64_t row(const Context& context, std::int64_t batch, std::int64_t pick) const {
    const std::int64_t given =
        context.at<std::int64_t>(indices_.place)[indices_.offset(batch, pick)];
    const std::int64_t index = given < 0 && wrap_ ? given + table.length : given;
    if (index >= 0 && index < table.length) return batch * table.length + index;
    context.status->fail(*node_, batch * count + pick, [&] {
      return fmt::format("{}: index {} is out of range for a size of {}.", node_->attributes.text,
                         given, table.length);
    });
    return -1;
  }

  double cycles() const {
    return static_cast<double>(table.outer * count * (table.inner + 32)) / 4;
  }

  Lines table;
  std::int64_t count;

 private:
  const Node* node_;
  MatrixView indices_;
  bool wrap_;
};

template <class T>
T plus(T a, T b) {
  if constexpr (std::integral<T>) {
    return convert<T>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
  } else if constexpr (NarrowFloat<T>) {
    return T::nearest(a.value() + b.value());
  } else {
    return a + b;
  }
}

}  // namespace

Task iota_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  const Place y(step.results[0], sizes);
  const std::int64_t count = step.results[0].shape[0].evaluate(sizes);
  const auto run = [=](const Context& context) {
    const auto [begin, end] = context.worker.share(count);
    std::iota(context.at<std::int64_t>(y) + begin, context.at<std::int64_t>(y) + end, begin);
  };
  return {run, worth_sharing(static_cast<double>(count))};
}

Task gather_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  const Picks picks(step, sizes);
  const Place x(step.operands[0], sizes);
  const Place y(step.results[0], sizes);
  const std::int64_t bytes = picks.table.inner * size_of(step.results[0].dtype);
  const auto run = [=](const Context& context) {
    const Range share = context.worker.share(picks.table.outer * picks.count);
    for (std::int64_t i = share.begin; i < share.end; ++i) {
      std::byte* const to = context.at(y) + i * bytes;
      const std::int64_t row = picks.row(context, i / picks.count, i % picks.count);
      row < 0 ? std::memset(to, 0, bytes) : std::memcpy(to, context.at(x) + row * bytes, bytes);
    }
  };
  return {run, worth_sharing(picks.cycles())};
}

// Each thread owns some rows of the result and writes to them in the order of the picks, so
// nothing depends on the threads.
Task scatter_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  const Picks picks(step, sizes);
  const Place x(step.operands[0], sizes);
  const Place values(step.operands[2], sizes);
  const Place y(step.results[0], sizes);
  const bool adds = step.node->op == Op::scatter_add;
  return visit_dtype(step.results[0].dtype, [&]<class T>(T) -> Task {
    const auto run = [=](const Context& context) {
      const auto [batches, length, width] =
          std::tuple(picks.table.outer, picks.table.length, picks.table.inner);
      const Range own = context.worker.share(batches * length);
      T* const out = context.at<T>(y);
      std::copy_n(context.at<T>(x) + own.begin * width, own.size() * width,
                  out + own.begin * width);
      for (std::int64_t batch = 0; batch < batches; ++batch) {
        if (length > 0 && (batch * length >= own.end || (batch + 1) * length <= own.begin))
          continue;
        for (std::int64_t pick = 0; pick < picks.count; ++pick) {
          const std::int64_t row = picks.row(context, batch, pick);
          if (row < own.begin || row >= own.end) continue;
          const T* from = context.at<T>(values) + (batch * picks.count + pick) * width;
          T* const to = out + row * width;
          if (adds) {
            std::transform(from, from + width, to, to, [](T a, T b) { return plus(b, a); });
          } else {
            std::copy_n(from, width, to);
          }
        }
      }
    };
    return {run, worth_sharing(picks.cycles() + picks.table.elements() / 4)};
  });
}

}  // namespace ingot::cpu
