// The reduction core: a formula, combined over any axes.
//
// The formula runs as a matrix whose rows are the kept axes and then the reduced ones, and whose
// columns are the innermost axes, of either kind. Long reductions are cut into chunks that the
// shapes alone determine, so threads never change the result. A second stage combines the chunks,
// float32 ones in float64.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ingot/base/memory.h"
#include "ingot/cpu/formula/evaluator.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot::cpu {
namespace {

/// The most elements in a chunk along rows, and the most additions in a chain down columns.
constexpr std::int64_t kRun = 16 * kTile;
constexpr std::int64_t kChain = 64;
constexpr std::int64_t kTileBytes = kTile * 8;

struct Combiner {
  Combiner(Op op, DType lane, const Simd& simd)
      : lane(lane),
        bytes(size_of(lane)),
        multiplies(op == Op::multiply),
        reducer(lane == int64 ? integer_reducer(op) : simd.real(lane).reducer(op)) {
    const bool highest = op == Op::minimum;
    Scalar value = op == Op::multiply ? 1 : 0;
    if (op == Op::maximum || op == Op::minimum) value = highest ? HUGE_VAL : -HUGE_VAL;
    value.astype(lane).store(identity);
  }

  void reset(std::byte* totals, std::int64_t n) const {
    transfer(lane, lane)(identity, {0, 0}, totals, {0, 1}, 1, n);
  }

  DType lane;
  std::int64_t bytes;
  bool multiplies;
  Reducer reducer;
  alignas(8) std::byte identity[8] = {};
};

class Reduction {
 public:
  Reduction(const BoundFormula& formula, std::int64_t groups, bool columns_reduced,
            const Step& step, const Simd& simd, const Sizes& sizes)
      : formula_(formula),
        result_(step.results[0], sizes),
        dtype_(step.results[0].dtype),
        narrow_(prim::combiner(step.node->attributes), lane_of(dtype_), simd),
        wide_(prim::combiner(step.node->attributes), narrow_.lane == int64 ? int64 : float64, simd),
        columns_reduced_(columns_reduced),
        groups_(groups),
        depth_(formula.rows() / groups),
        outputs_(columns_reduced ? groups : groups * formula.columns()),
        unit_columns_(
            std::clamp<std::int64_t>(formula.columns(), 1, columns_reduced ? kRun : kTile)),
        unit_rows_(columns_reduced ? kRun / unit_columns_ : kChain * rows_per_tile()),
        row_units_(ceil_div(depth_, unit_rows_)),
        column_units_(ceil_div(formula.columns(), unit_columns_)),
        chunks_(columns_reduced ? row_units_ * column_units_ : row_units_) {}

  Task task() const {
    return {[*this](const Context& context) { run(context); }, worth_sharing(formula_.cycles()),
            chunks_ > 1 ? chunks_ * outputs_ * narrow_.bytes : 0,
            2 * kTileBytes + formula_.scratch_bytes()};
  }

 private:
  /// Narrow rows are accumulated side by side, to fill vectors.
  std::int64_t rows_per_tile() const { return std::max<std::int64_t>(1, 512 / unit_columns_); }

  void run(const Context& context) const {
    if (chunks_ > 0) {
      Evaluator evaluator(formula_, context, context.scratch + 2 * kTileBytes);
      if (columns_reduced_ && depth_ == 1 && formula_.columns() <= kRun) {
        short_rows(context, evaluator);
      } else {
        const Range units = context.worker.share(groups_ * row_units_ * column_units_);
        for (std::int64_t unit = units.begin; unit < units.end; ++unit) {
          if (unit % 256 == 255) interruption_point();
          first_stage(context, evaluator, unit);
        }
      }
    }
    if (chunks_ == 1) return;
    context.worker.barrier();
    second_stage(context);
  }

  /// Stores `n` totals of one chunk, from output `first` on.
  void deliver(const Context& context, const std::byte* totals, std::int64_t chunk,
               std::int64_t first, std::int64_t n) const {
    if (chunks_ > 1) {
      std::memcpy(context.workspace + (chunk * outputs_ + first) * narrow_.bytes, totals,
                  n * narrow_.bytes);
    } else {
      transfer(narrow_.lane, dtype_)(totals, {0, 1}, context.at(result_) + first * size_of(dtype_),
                                     {0, 1}, 1, n);
    }
  }

  /// Reduces each row of `rect` into its own total, or all of them into one.
  void fold_rows(Evaluator& evaluator, const Rect& rect, bool separately, std::byte* totals) const {
    std::byte* const of_tile = totals + kTileBytes;
    narrow_.reset(totals, separately ? rect.rows : 1);
    const auto sink = [&](const Rect& tile, const std::byte* values, std::int64_t stride) {
      narrow_.reducer.rows(values, stride, tile.rows, tile.columns, of_tile);
      if (separately)
        return narrow_.reducer.into(totals + (tile.row - rect.row) * narrow_.bytes, of_tile,
                                    tile.rows);
      if (tile.rows > 1) narrow_.reducer.rows(of_tile, 0, 1, tile.rows, of_tile);
      narrow_.reducer.into(totals, of_tile, 1);
    };
    evaluator.sweep(rect, std::cref(sink));
  }

  /// Each output is one row, and a tile holds several.
  void short_rows(const Context& context, Evaluator& evaluator) const {
    const Range rows = context.worker.share(groups_);
    for (std::int64_t row = rows.begin; row < rows.end; row += kTile) {
      const std::int64_t count = std::min(kTile, rows.end - row);
      fold_rows(evaluator, {row, count, 0, formula_.columns()}, true, context.scratch);
      deliver(context, context.scratch, 0, row, count);
    }
  }

  void fold_columns(Evaluator& evaluator, const Rect& rect, std::byte* totals) const {
    // The product of every other row can leave the range where that of neighbours does not.
    const std::int64_t ways = narrow_.multiplies ? 1 : std::min(rows_per_tile(), rect.rows);
    const std::int64_t row_bytes = rect.columns * narrow_.bytes;
    narrow_.reset(totals, ways * rect.columns);
    const auto sink = [&](const Rect& tile, const std::byte* values, std::int64_t stride) {
      std::byte* const first = totals + (tile.column - rect.column) * narrow_.bytes;
      if (ways == 1) return narrow_.reducer.columns(values, stride, tile.rows, tile.columns, first);
      const bool adjacent = stride == rect.columns && tile.columns == rect.columns;
      for (std::int64_t row = 0; row < tile.rows;) {
        const std::int64_t way = (tile.row - rect.row + row) % ways;
        const std::int64_t rows = adjacent ? std::min(ways - way, tile.rows - row) : 1;
        narrow_.reducer.into(first + way * row_bytes, values + row * stride * narrow_.bytes,
                             rows * tile.columns);
        row += rows;
      }
    };
    evaluator.sweep(rect, std::cref(sink));
    for (std::int64_t left = ways; left > 1; left = ceil_div(left, 2)) {
      narrow_.reducer.into(totals, totals + ceil_div(left, 2) * row_bytes, left / 2 * rect.columns);
    }
  }

  void first_stage(const Context& context, Evaluator& evaluator, std::int64_t unit) const {
    const std::int64_t group = unit / (row_units_ * column_units_);
    const std::int64_t row_unit = unit / column_units_ % row_units_;
    const std::int64_t row = row_unit * unit_rows_;
    const std::int64_t column = unit % column_units_ * unit_columns_;
    const Rect rect{group * depth_ + row, std::min(unit_rows_, depth_ - row), column,
                    std::min(unit_columns_, formula_.columns() - column)};
    if (columns_reduced_) {
      fold_rows(evaluator, rect, false, context.scratch);
      deliver(context, context.scratch, unit % chunks_, group, 1);
    } else {
      fold_columns(evaluator, rect, context.scratch);
      deliver(context, context.scratch, row_unit, group * formula_.columns() + column,
              rect.columns);
    }
  }

  void second_stage(const Context& context) const {
    std::byte* const totals = context.scratch;
    std::byte* const widened = totals + kTileBytes;
    const Transfer widen = transfer(narrow_.lane, wide_.lane);
    const Range outputs = context.worker.share(outputs_, kBlock);
    for (std::int64_t first = outputs.begin; first < outputs.end; first += kTile) {
      const std::int64_t n = std::min(kTile, outputs.end - first);
      wide_.reset(totals, n);
      for (std::int64_t chunk = 0; chunk < chunks_; ++chunk) {
        widen(context.workspace + (chunk * outputs_ + first) * narrow_.bytes, {0, 1}, widened,
              {0, 1}, 1, n);
        wide_.reducer.into(totals, widened, n);
      }
      transfer(wide_.lane, dtype_)(totals, {0, 1}, context.at(result_) + first * size_of(dtype_),
                                   {0, 1}, 1, n);
    }
  }

  BoundFormula formula_;
  Place result_;
  DType dtype_;
  Combiner narrow_;
  Combiner wide_;
  bool columns_reduced_;
  std::int64_t groups_;  // of rows that share their outputs
  std::int64_t depth_;   // rows in a group
  std::int64_t outputs_;
  // A unit is the rectangle that one thread reduces at a time.
  std::int64_t unit_columns_;
  std::int64_t unit_rows_;
  std::int64_t row_units_;
  std::int64_t column_units_;
  std::int64_t chunks_;  // partial totals for each output
};

}  // namespace

Kernel reduce_kernel(const Step& step, const Loader& loader) {
  const auto bytecode = std::make_shared<const Bytecode>(make_bytecode(step, *loader.machine.simd));
  return [&step, machine = loader.machine, bytecode](const Sizes& sizes) -> Task {
    if (product(step.results[0].shape).evaluate(sizes) == 0) return {};
    const std::vector<std::int64_t> shape = evaluate(step.formula.shape, sizes);
    std::vector<int> kept;
    std::vector<int> reduced;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] == 1) continue;
      (std::ranges::binary_search(prim::axes_of(step.node->attributes), axis) ? reduced : kept)
          .push_back(axis);
    }
    const bool columns_reduced = !reduced.empty() && (kept.empty() || reduced.back() > kept.back());
    AxisSplit split = columns_reduced ? split_axes(step, sizes, kept, reduced)
                                      : split_axes(step, sizes, {}, kept);
    std::int64_t groups = 1;
    for (const int axis : columns_reduced ? kept : split.row_axes) groups *= shape[axis];
    if (!columns_reduced)
      split.row_axes.insert(split.row_axes.end(), reduced.begin(), reduced.end());
    const BoundFormula formula(bytecode, step, *machine.simd, sizes, split);
    return Reduction(formula, groups, columns_reduced, step, *machine.simd, sizes).task();
  };
}

}  // namespace ingot::cpu
