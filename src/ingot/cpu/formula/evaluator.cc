#include "ingot/cpu/formula/evaluator.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ingot/base/memory.h"

namespace ingot::cpu {
namespace {

/// Calls `move(memory offset, tile offset, rows)`, in bytes, for each evenly spaced run of a tile's
/// rows.
template <class Move>
void for_each_run(const MatrixView& view, DType lane, const Rect& tile, const Move& move) {
  for (std::int64_t done = 0; done < tile.rows;) {
    const std::int64_t rows = std::min(tile.rows - done, view.run_from(tile.row + done));
    move(view.offset(tile.row + done, tile.column) * size_of(view.dtype),
         done * tile.columns * size_of(lane), rows);
    done += rows;
  }
}

template <class Word>
void fill_block(std::byte* block, const void* value) {
  Word word = 0;
  std::memcpy(&word, value, sizeof word);
  for (std::size_t i = 0; i < kBlock; ++i) std::memcpy(block + i * sizeof word, &word, sizeof word);
}

void fill_block(std::byte* block, const void* value, DType lane) {
  lane == float32 ? fill_block<std::uint32_t>(block, value)
                  : fill_block<std::uint64_t>(block, value);
}

/// Zeroes the rest of the last block. Stale bits there could be subnormals, which are slow.
void pad(std::byte* room, std::int64_t count, DType lane) {
  std::memset(room + count * size_of(lane), 0, (round_up(count, kBlock) - count) * size_of(lane));
}

/// A tile whose rows are whole blocks is run row by row. Any other is run as one long row, for
/// which its rows must be adjacent. Memory that suits neither is staged in the slot's own room.
bool fits_in_place(const Rect& tile, std::int64_t row_stride, std::int64_t block) {
  return tile.columns % block == 0 ||
         (row_stride == tile.columns && tile.rows * tile.columns % block == 0);
}

}  // namespace

AxisSplit split_axes(const Step& step, const Sizes& sizes, std::vector<int> leading,
                     std::vector<int> candidates) {
  const std::vector<std::int64_t> shape = evaluate(step.formula.shape, sizes);
  std::erase_if(candidates, [&](int axis) { return shape[axis] == 1; });
  std::vector<int> columns;
  for (; !candidates.empty(); candidates.pop_back()) {
    const auto follows = [&](const View& view) {
      return view.strides[candidates.back()].evaluate(sizes) ==
             view.strides[columns[0]].evaluate(sizes) * shape[columns[0]];
    };
    if (!columns.empty() &&
        !(std::ranges::all_of(step.operands, follows) &&
          (step.form == Step::Form::reduce || std::ranges::all_of(step.results, follows)))) {
      break;
    }
    columns.insert(columns.begin(), candidates.back());
  }
  leading.insert(leading.end(), candidates.begin(), candidates.end());
  return {leading, columns};
}

BoundFormula::BoundFormula(std::shared_ptr<const Bytecode> bytecode, const Step& step,
                           const Simd& simd, const Sizes& sizes, const AxisSplit& split)
    : bytecode_(std::move(bytecode)),
      simd_(&simd),
      cursor_bytes_(
          round_up(std::ssize(bytecode_->slots) * std::int64_t{sizeof(Cursor)}, kAlignment)),
      block_(bytecode_->stages.empty() ? 1 : kBlock) {
  for (const int axis : split.row_axes) rows_ *= step.formula.shape[axis].evaluate(sizes);
  for (const int axis : split.column_axes) columns_ *= step.formula.shape[axis].evaluate(sizes);
  const int last_axis = split.column_axes.empty() ? -1 : split.column_axes.back();

  for (int i = 0; i < std::ssize(bytecode_->slots); ++i) {
    const Slot& slot = bytecode_->slots[i];
    const auto add_port = [&](std::vector<Port>& ports, const View& view, Transfer transfer) {
      const MatrixView matrix(view, sizes, split.row_axes, last_axis);
      ports.push_back({i, matrix, transfer, view.dtype == slot.lane && matrix.column_stride == 1});
      if (slot.one_block) return;
      contiguous_ &= matrix.column_stride == 1 && matrix.row_stride() == columns_ &&
                     matrix.run_from(0) >= rows_;
      // Tall tiles use every element of the cache lines that a transposed operand brings in.
      if (std::abs(matrix.column_stride) > std::abs(matrix.row_stride()) &&
          matrix.row_stride() != 0) {
        widest_tile_ = kBlock;
      }
    };
    if (slot.result >= 0) {
      const View& view = step.results[slot.result];
      add_port(stores_, view, transfer(slot.lane, view.dtype));
    } else if (slot.index >= 0) {
      const View& view = step.operands[slot.index];
      add_port(slot.one_block ? uniforms_ : loads_, view, transfer(view.dtype, slot.lane));
    } else if (slot.source == Slot::Source::constant) {
      const Attributes& given = slot.node->attributes;
      const Scalar value = slot.node->op == Op::size
                               ? Scalar(given.as<SizeValue>().size.evaluate(sizes))
                               : given.value;
      constants_.push_back({i, {}});
      value.astype(given.dtype).astype(slot.lane).store(constants_.back().value);
    } else if (slot.source == Slot::Source::product) {
      product_ = i;
    }
  }
}

Evaluator::Evaluator(const BoundFormula& formula, const Context& context, std::byte* scratch)
    : formula_(formula),
      bytecode_(*formula.bytecode_),
      context_(context),
      cursors_(reinterpret_cast<Cursor*>(scratch)),
      storage_(scratch + formula.cursor_bytes_) {
  for (int i = 0; i < std::ssize(bytecode_.slots); ++i) cursors_[i] = {room(i), 0, 0};
  for (const auto& [slot, value] : formula.constants_)
    fill_block(room(slot), value, bytecode_.slots[slot].lane);
  for (const BoundFormula::Port& port : formula.uniforms_) {
    port.transfer(context.at(port.view.place), {0, 0}, room(port.slot), {0, 1}, 1, kBlock);
  }
}

template <class Visit>
void Evaluator::for_each_tile(const Rect& rect, const Visit& visit) const {
  // Whole blocks are worked on in place. The ragged edge of long rows is left for tiles of its own.
  const std::int64_t block = formula_.block_;
  const std::int64_t even = rect.columns >= 2 * block ? rect.columns / block * block : 0;
  for (const Range part : {Range{0, even}, Range{even, rect.columns}}) {
    if (part.size() == 0) continue;
    const std::int64_t width = std::min(part.size(), formula_.widest_tile_);
    std::int64_t height = kTile / width;
    if (const std::int64_t unit = block / std::gcd(block, width); height > unit)
      height -= height % unit;
    for (std::int64_t row = 0; row < rect.rows; row += height) {
      for (std::int64_t column = part.begin; column < part.end; column += width) {
        visit(Rect{rect.row + row, std::min(height, rect.rows - row), rect.column + column,
                   std::min(width, part.end - column)});
      }
    }
  }
}

void Evaluator::sweep(Rect rect, const std::byte* product) {
  if (formula_.contiguous_ && rect.columns == formula_.columns_)
    rect = {rect.row, 1, 0, rect.rows * rect.columns};
  const std::int64_t bytes =
      product == nullptr ? 0 : size_of(bytecode_.slots[formula_.product_].lane);
  for_each_tile(rect, [&](const Rect& tile) {
    run(tile, product + ((tile.row - rect.row) * rect.columns + tile.column - rect.column) * bytes,
        rect.columns);
  });
}

void Evaluator::sweep(const Rect& rect, const Sink& sink) {
  const Cursor& values = cursors_[bytecode_.reduced];
  const std::int64_t bytes = size_of(bytecode_.slots[bytecode_.reduced].lane);
  // Values that need no computing and no staging need no tiles either.
  if (bytecode_.stages.empty() && rect.rows <= kTile && point_at(formula_.loads_[0], rect)) {
    return sink(rect, values.base, values.row_stride / bytes);
  }
  for_each_tile(rect, [&](const Rect& tile) {
    run(tile, nullptr, 0);
    sink(tile, values.base, values.row_stride / bytes);
  });
}

bool Evaluator::point_at(const BoundFormula::Port& port, const Rect& tile) {
  const MatrixView& view = port.view;
  if (!port.in_place || view.run_from(tile.row) < tile.rows ||
      !fits_in_place(tile, view.row_stride(), formula_.block_)) {
    return false;
  }
  const std::int64_t bytes = size_of(view.dtype);
  cursors_[port.slot] = {context_.at(view.place) + view.offset(tile.row, tile.column) * bytes,
                         view.row_stride() * bytes, -1};
  return true;
}

void Evaluator::run(const Rect& tile, const std::byte* product, std::int64_t product_stride) {
  const std::int64_t count = tile.rows * tile.columns;
  const Strides dense{tile.columns, 1};
  for (int i = 0; i < std::ssize(bytecode_.slots); ++i) {
    const Slot& slot = bytecode_.slots[i];
    if (!slot.one_block) cursors_[i] = {room(i), tile.columns * size_of(slot.lane), -1};
  }
  for (const BoundFormula::Port& port : formula_.loads_) {
    if (point_at(port, tile)) continue;
    const DType lane = bytecode_.slots[port.slot].lane;
    for_each_run(port.view, lane, tile, [&](std::int64_t from, std::int64_t to, std::int64_t rows) {
      port.transfer(context_.at(port.view.place) + from,
                    {port.view.row_stride(), port.view.column_stride}, room(port.slot) + to, dense,
                    rows, tile.columns);
    });
    pad(room(port.slot), count, lane);
  }
  if (const int slot = formula_.product_; slot >= 0) {
    const DType lane = bytecode_.slots[slot].lane;
    if (fits_in_place(tile, product_stride, kBlock)) {
      cursors_[slot] = {const_cast<std::byte*>(product), product_stride * size_of(lane), -1};
    } else {
      transfer(lane, lane)(product, {product_stride, 1}, room(slot), dense, tile.rows,
                           tile.columns);
      pad(room(slot), count, lane);
    }
  }
  for (const BoundFormula::Port& port : formula_.stores_) point_at(port, tile);

  const std::int64_t rows = tile.columns % kBlock == 0 ? tile.rows : 1;
  const std::int64_t width = rows == 1 ? count : tile.columns;
  for (const Stage& stage : bytecode_.stages) {
    if (stage.call != nullptr) {
      call(stage, rows, width);
    } else {
      formula_.simd_->real(stage.lane)
          .interpret(stage.codes, cursors_, rows, round_up(width, kBlock));
    }
  }

  for (const BoundFormula::Port& port : formula_.stores_) {
    if (cursors_[port.slot].base != room(port.slot)) continue;
    for_each_run(port.view, bytecode_.slots[port.slot].lane, tile,
                 [&](std::int64_t to, std::int64_t from, std::int64_t run) {
                   port.transfer(room(port.slot) + from, dense, context_.at(port.view.place) + to,
                                 {port.view.row_stride(), port.view.column_stride}, run,
                                 tile.columns);
                 });
  }
}

void Evaluator::call(const Stage& stage, std::int64_t rows, std::int64_t count) const {
  const auto one_block = [&](int slot) { return bytecode_.slots[slot].one_block; };
  const std::int64_t step = std::ranges::any_of(stage.in, one_block) ? kBlock : count;
  const auto at = [&](int slot, std::int64_t row, std::int64_t column) {
    return cursors_[slot].at(row, column * size_of(bytecode_.slots[slot].lane));
  };
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < count; column += step) {
      const void* in[3] = {};
      for (std::size_t i = 0; i < stage.in.size(); ++i) in[i] = at(stage.in[i], row, column);
      stage.call(in, at(stage.out, row, column), std::min(step, count - column));
    }
  }
}

}  // namespace ingot::cpu
