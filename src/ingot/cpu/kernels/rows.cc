// rows, merge_rows and update_rows. One thread makes each row of a result, adding in the order of
// the entries, so nothing depends on the threads.

#include "ingot/graph/layers/rows.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {
namespace {

/// The ids and values that stand at `first` among a step's operands, and after it.
struct Entries {
  Entries(const Step& step, int first, const Sizes& sizes)
      : ids(step.operands[first], sizes),
        values(step.operands[first + 1], sizes),
        dtype(step.operands[first + 1].dtype),
        count(step.operands[first].shape[0].evaluate(sizes)),
        row_bytes(step.operands[first + 1].shape[1].evaluate(sizes) * size_of(dtype)) {}

  std::int64_t id(const Context& context, std::int64_t entry) const {
    return context.at<std::int64_t>(ids)[entry];
  }

  void copy(const Context& context, std::int64_t entry, std::byte* row) const {
    std::memcpy(row, context.at(values) + entry * row_bytes, row_bytes);
  }

  void add(const Context& context, std::int64_t entry, std::byte* row) const {
    const auto add_as = [&]<class T>(T* to) {
      const std::int64_t width = row_bytes / std::int64_t{sizeof(T)};
      const T* const from = context.at<T>(values) + entry * width;
      std::transform(to, to + width, from, to, std::plus());
    };
    dtype == float32 ? add_as(reinterpret_cast<float*>(row))
                     : add_as(reinterpret_cast<double*>(row));
  }

  /// Whether touching this many rows is worth the threads.
  bool shares(std::int64_t rows) const {
    return worth_sharing(static_cast<double>(rows * (row_bytes + 128)) / 16);
  }

  Place ids;
  Place values;
  DType dtype;
  std::int64_t count;
  std::int64_t row_bytes;
};

bool contains(const Range& range, std::int64_t index) {
  return index >= range.begin && index < range.end;
}

}  // namespace

Task rows_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  const Entries entries(step, 0, sizes);
  const Place y(step.results[0], sizes);
  const std::int64_t rows = step.results[0].shape[0].evaluate(sizes);
  const auto run = [=](const Context& context) {
    const auto row = [&](std::int64_t id) { return context.at(y) + id * entries.row_bytes; };
    const Range own = context.worker.share(rows);
    std::fill(row(own.begin), row(own.end), std::byte{0});
    for (std::int64_t j = 0; j < entries.count; ++j) {
      const std::int64_t id = entries.id(context, j);
      if (contains(own, id)) entries.add(context, j, row(id));
    }
  };
  return {run, entries.shares(rows + entries.count)};
}

// Every thread numbers the distinct ids for itself, which is cheaper than waiting to be told.
Task merge_rows_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  const Entries entries(step, 0, sizes);
  const Place order(step.operands[2], sizes);
  const Place ids(step.results[0], sizes);
  const Place sums(step.results[1], sizes);
  const std::int64_t rows = step.node->attributes.as<RowCount>().count.evaluate(sizes);
  const auto run = [=](const Context& context) {
    const auto sum = [&](std::int64_t slot) { return context.at(sums) + slot * entries.row_bytes; };
    const Range own = context.worker.share(std::min(entries.count, rows));
    std::int64_t slot = -1;
    std::int64_t previous = -1;
    for (const std::int64_t j : std::span(context.at<std::int64_t>(order), entries.count)) {
      const std::int64_t id = entries.id(context, j);
      if (!contains({0, rows}, id)) continue;
      const bool is_first = std::exchange(previous, id) != id;
      if (is_first) ++slot;
      if (!contains(own, slot)) continue;
      context.at<std::int64_t>(ids)[slot] = id;
      is_first ? entries.copy(context, j, sum(slot)) : entries.add(context, j, sum(slot));
    }
    const std::int64_t blank = std::clamp(slot + 1, own.begin, own.end);
    std::fill_n(context.at<std::int64_t>(ids) + blank, own.end - blank, rows);
    std::fill(sum(blank), sum(own.end), std::byte{0});
  };
  return {run, entries.shares(entries.count)};
}

Task update_rows_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  const Entries entries(step, 1, sizes);
  const Place x(step.operands[0], sizes);
  const Place y(step.results[0], sizes);
  const std::int64_t rows = step.results[0].shape[0].evaluate(sizes);
  const auto run = [=](const Context& context) {
    const std::int64_t bytes = entries.row_bytes;
    if (context.at(x) != context.at(y)) {
      const Range part = context.worker.share(rows * bytes);
      std::copy_n(context.at(x) + part.begin, part.size(), context.at(y) + part.begin);
      context.worker.barrier();
    }
    const Range share = context.worker.share(entries.count);
    for (std::int64_t j = share.begin; j < share.end; ++j) {
      const std::int64_t id = entries.id(context, j);
      if (contains({0, rows}, id)) entries.copy(context, j, context.at(y) + id * bytes);
    }
  };
  return {run, entries.shares(entries.count + (x.buffer == y.buffer ? 0 : rows))};
}

}  // namespace ingot::cpu
