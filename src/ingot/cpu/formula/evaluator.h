#pragma once

// Running a formula's bytecode over rectangles of its elements. Maps, reductions and epilogues all
// do it through this class.

#include <functional>
#include <memory>

#include "ingot/cpu/formula/bytecode.h"
#include "ingot/cpu/formula/scalar.h"
#include "ingot/cpu/runtime/kernel.h"
#include "ingot/cpu/runtime/matrix_view.h"

namespace ingot::cpu {

struct Rect {
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t columns;
};

/// How the axes of a formula become the rows and the columns of a matrix.
struct AxisSplit {
  std::vector<int> row_axes;
  std::vector<int> column_axes;
};

/// Makes the columns from as many trailing `candidates` as are evenly spaced in every operand and
/// result. The rows are `leading`, then the candidates left over.
AxisSplit split_axes(const Step& step, const Sizes& sizes, std::vector<int> leading,
                     std::vector<int> candidates);

/// Bytecode bound to sizes.
class BoundFormula {
 public:
  BoundFormula(std::shared_ptr<const Bytecode> bytecode, const Step& step, const Simd& simd,
               const Sizes& sizes, const AxisSplit& split);

  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  std::int64_t scratch_bytes() const { return cursor_bytes_ + bytecode_->scratch_bytes; }
  double cycles() const {
    return static_cast<double>(rows_ * columns_) * bytecode_->cycles_per_element;
  }

 private:
  friend class Evaluator;

  /// A slot that is read from memory, or written to it.
  struct Port {
    int slot;
    MatrixView view;
    Transfer transfer;
    bool in_place;  // the memory has the slot's type, and contiguous rows
  };
  struct Constant {
    int slot;
    alignas(8) std::byte value[8];
  };

  std::shared_ptr<const Bytecode> bytecode_;
  const Simd* simd_;
  std::int64_t rows_ = 1;
  std::int64_t columns_ = 1;
  std::int64_t cursor_bytes_;
  std::int64_t widest_tile_ = kTile;
  std::int64_t block_;
  bool contiguous_ = true;  // every row follows the one before it, in every port
  int product_ = -1;
  std::vector<Constant> constants_;
  std::vector<Port> uniforms_;
  std::vector<Port> loads_;
  std::vector<Port> stores_;
};

/// One thread's run of a bound formula.
class Evaluator {
 public:
  /// The values that a reduction combines, for one tile. The stride counts elements.
  using Sink = std::function<void(const Rect& tile, const std::byte* values, std::int64_t stride)>;

  Evaluator(const BoundFormula& formula, const Context& context, std::byte* scratch);

  /// Computes a rectangle of any size. For an epilogue, `product` holds the same rectangle of the
  /// matmul's or convolution's result, densely.
  void sweep(Rect rect, const std::byte* product = nullptr);
  /// The same for a reduction, whose values go to `sink` tile by tile.
  void sweep(const Rect& rect, const Sink& sink);

 private:
  template <class Visit>
  void for_each_tile(const Rect& rect, const Visit& visit) const;
  void run(const Rect& tile, const std::byte* product, std::int64_t product_stride);
  bool point_at(const BoundFormula::Port& port, const Rect& tile);
  void call(const Stage& stage, std::int64_t rows, std::int64_t count) const;
  std::byte* room(int slot) const { return storage_ + bytecode_.slots[slot].offset; }

  const BoundFormula& formula_;
  const Bytecode& bytecode_;
  const Context& context_;
  Cursor* cursors_;
  std::byte* storage_;
};

}  // namespace ingot::cpu
