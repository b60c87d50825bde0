// iota, gather, scatter_add and scatter.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ingot/base/element.h"
#include "ingot/base/format.h"
#include "ingot/compiler/lines.h"
#include "ingot/cpu/runtime/kernel.h"
#include "ingot/cpu/runtime/matrix_view.h"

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
        wrap_(node_->attributes.as<prim::Lookup>().wrap) {}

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
  } else {
    return a + b;
  }
}

// Each thread owns some rows of the result and writes to them in the order of the picks, so
// nothing depends on the threads. Totals of another type than `T` are kept in the workspace.
template <class T, class Total, class Combine>
Task scatter_with(const Step& step, const Sizes& sizes, Combine combine) {
  constexpr bool kWidens = !std::same_as<T, Total>;
  const Picks picks(step, sizes);
  const Place x(step.operands[0], sizes);
  const Place values(step.operands[2], sizes);
  const Place y(step.results[0], sizes);
  const auto run = [=](const Context& context) {
    const auto [batches, length, width] = picks.table;
    const Range own = context.worker.share(batches * length);
    const std::int64_t first = own.begin * width;
    const std::int64_t end = own.end * width;
    Total* const totals = reinterpret_cast<Total*>(kWidens ? context.workspace : context.at(y));
    std::transform(context.at<T>(x) + first, context.at<T>(x) + end, totals + first,
                   [](T value) { return convert<Total>(value); });
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      if (length > 0 && (batch * length >= own.end || (batch + 1) * length <= own.begin)) continue;
      for (std::int64_t pick = 0; pick < picks.count; ++pick) {
        const std::int64_t row = picks.row(context, batch, pick);
        if (row < own.begin || row >= own.end) continue;
        const T* from = context.at<T>(values) + (batch * picks.count + pick) * width;
        Total* const to = totals + row * width;
        std::transform(to, to + width, from, to, combine);
      }
    }
    if constexpr (kWidens)
      std::transform(totals + first, totals + end, context.at<T>(y) + first, T::nearest);
  };
  const std::int64_t count = picks.table.outer * picks.table.length * picks.table.inner;
  return {run, worth_sharing(picks.cycles() + picks.table.elements() / 4),
          kWidens ? count * std::int64_t{sizeof(Total)} : 0};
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

Task scatter_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  return visit_dtype(step.results[0].dtype, [&]<class T>(T) {
    if (step.node->op == Op::scatter)
      return scatter_with<T, T>(step, sizes, [](T /*old*/, T value) { return value; });
    // A total in 16 bits would stop growing after a few hundred picks.
    using Total = std::conditional_t<NarrowFloat<T>, float, T>;
    return scatter_with<T, Total>(
        step, sizes, [](Total total, T value) { return plus(total, convert<Total>(value)); });
  });
}

}  // namespace ingot::cpu
