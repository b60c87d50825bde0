#include "ingot/cpu/runtime/matrix_view.h"

namespace ingot::cpu {

MatrixView::MatrixView(const View& view, const Sizes& sizes, std::span<const int> row_axes,
                       int last_column_axis)
    : place(view, sizes), dtype(view.dtype) {
  if (last_column_axis >= 0 && view.shape[last_column_axis].evaluate(sizes) != 1) {
    column_stride = view.strides[last_column_axis].evaluate(sizes);
  }
  for (auto axis = row_axes.rbegin(); axis != row_axes.rend(); ++axis) {
    const Axis next{view.shape[*axis].evaluate(sizes), view.strides[*axis].evaluate(sizes)};
    if (next.size <= 1) continue;
    if (!inner_.empty() && next.stride == inner_.back().size * inner_.back().stride) {
      inner_.back().size *= next.size;
    } else {
      inner_.push_back(next);
    }
  }
  if (inner_.empty()) return;
  outer_stride_ = inner_.back().stride;
  inner_.pop_back();
}

MatrixView::MatrixView(const View& view, const Sizes& sizes)
    : MatrixView(view, sizes, first_axes(view.shape.size() - 1),
                 static_cast<int>(view.shape.size()) - 1) {}

}  // namespace ingot::cpu
