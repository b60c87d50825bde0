#pragma once

// What the kernels of linear algebra share. Each runs over a batch of matrices.

#include <string>

#include "ingot/cpu/runtime/kernel.h"
#include "ingot/cpu/runtime/matrix_view.h"

namespace ingot::cpu {

/// An operand or a result as `count` matrices, for given sizes.
class Matrices {
 public:
  Matrices(const View& view, const Sizes& sizes);

  std::int64_t count;
  std::int64_t rows;
  std::int64_t columns;

  template <class T>
  Strided<T> read(const Context& context, std::int64_t index) const {
    return {context.at<T>(view_.place) + view_.offset(index * rows, 0), view_.row_stride(),
            view_.column_stride};
  }

  /// For a result, which is dense.
  template <class T>
  T* write(const Context& context, std::int64_t index) const {
    return context.at<T>(view_.place) + index * rows * columns;
  }

  /// How a message names one: "the matrix", or "matrix 3 of the batch".
  std::string name(std::int64_t index) const;

 private:
  MatrixView view_;
};

/// What one matrix of a batch takes.
struct Effort {
  double cycles;
  std::int64_t workspace_bytes = 0;
  std::int64_t scratch_bytes = 0;
  /// Whether several workers can share it.
  bool divisible = false;
};

/// A task that calls `each` for `count` matrices. Usually the workers divide the batch, and each
/// works alone in its own workspace. With a few large matrices, all workers share every one.
Task batch_task(const Machine& machine, std::int64_t count, const Effort& effort,
                const std::function<void(const Context&, std::int64_t index)>& each);

}  // namespace ingot::cpu
