// The kernels of qr, eigh and svd: they bring each matrix to the form that decompose.h asks for.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ingot/cpu/kernels/linalg/chunk.h"
#include "ingot/cpu/kernels/linalg/decompose.h"
#include "ingot/cpu/kernels/linalg/linalg.h"

namespace ingot::cpu {
namespace {

/// One matrix on its way through a decomposition, with the memory for it.
template <class T>
class Work {
 public:
  /// `lower` makes the matrix symmetric, from its lower triangle.
  Work(std::byte* memory, Strided<T> from, std::int64_t rows, std::int64_t columns, bool lower)
      : free_(reinterpret_cast<double*>(memory)), matrix_(take(rows, columns)) {
    const Columns& a = matrix_;
    double largest = 0;
    for (std::int64_t j = 0; j < columns; ++j) {
      for (std::int64_t i = 0; i < rows; ++i) {
        a[j][i] = *(lower && i < j ? from.from(j, i) : from.from(i, j)).data;
        finite_ &= std::isfinite(a[j][i]);
        largest = std::max(largest, std::abs(a[j][i]));
      }
    }
    // A power of two rounds nothing.
    if (finite_ && largest > 0) scale_ = std::ldexp(1.0, std::ilogb(largest));
    for (std::int64_t i = 0; i < rows * columns; ++i) a.data[i] = finite_ ? a.data[i] / scale_ : 0;
  }

  Columns matrix() const { return matrix_; }
  Columns take(std::int64_t rows, std::int64_t columns) {
    return {std::exchange(free_, free_ + rows * columns), rows, columns};
  }
  double* spare() const { return free_; }

  /// Writes orthonormal vectors as the columns of a dense matrix, or as its rows.
  void write_vectors(Columns from, bool as_rows, T* to) const {
    as_rows ? write({from.data, 1, from.length * from.count}, 1, 1, to)
            : write(from, from.length, 1, to);
  }
  /// Writes the first `rows` rows of a factor that carries the scale of the matrix.
  void write_scaled(Columns from, std::int64_t rows, T* to) const { write(from, rows, scale_, to); }

 private:
  void write(Columns from, std::int64_t rows, double scale, T* to) const {
    if (!finite_) scale = std::numeric_limits<double>::quiet_NaN();
    for (std::int64_t i = 0; i < rows; ++i) {
      for (std::int64_t j = 0; j < from.count; ++j) *to++ = static_cast<T>(from[j][i] * scale);
    }
  }

  double* free_;
  Columns matrix_;
  double scale_ = 1;
  bool finite_ = true;
};

/// For a matrix whose factors have `others` elements.
Effort effort_for(const Matrices& a, std::int64_t others, double cycles_per_product) {
  const std::int64_t elements = a.rows * a.columns + others;
  const std::int64_t spare = 4 * std::max(a.rows, a.columns);
  const auto shorter = static_cast<double>(std::min(a.rows, a.columns));
  return {500 + cycles_per_product * static_cast<double>(elements) * shorter,
          (elements + spare) * std::int64_t{sizeof(double)}};
}

}  // namespace

template <class T>
Task qr_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  const Matrices a(step.operands[0], sizes);
  const Matrices q(step.results[0], sizes);
  const Matrices r(step.results[1], sizes);
  const Effort effort = effort_for(a, q.rows * q.columns, 1);
  return batch_task(machine, a.count, effort, [=](const Context& context, std::int64_t index) {
    Work<T> work(context.workspace, a.read<T>(context, index), a.rows, a.columns, false);
    const Columns basis = work.take(q.rows, q.columns);
    decompose_qr(work.matrix(), basis, work.spare());
    work.write_vectors(basis, false, q.write<T>(context, index));
    work.write_scaled(work.matrix(), r.rows, r.write<T>(context, index));
  });
}

template <class T>
Task eigh_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  const Matrices a(step.operands[0], sizes);
  const Place w(step.results[0], sizes);
  const Matrices v(step.results[1], sizes);
  const std::int64_t n = a.rows;
  const Effort effort = effort_for(a, n * n, 3);
  return batch_task(machine, a.count, effort, [=](const Context& context, std::int64_t index) {
    Work<T> work(context.workspace, a.read<T>(context, index), n, n, true);
    const Columns values = work.take(n, 1);
    const Columns vectors = work.take(n, n);
    decompose_symmetric(work.matrix(), values.data, vectors, work.spare());
    work.write_scaled(values, n, context.at<T>(w) + index * n);
    work.write_vectors(vectors, false, v.write<T>(context, index));
  });
}

// A wide matrix is decomposed as its transpose, which swaps the two factors.
template <class T>
Task svd_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  const Matrices a(step.operands[0], sizes);
  const Matrices u(step.results[0], sizes);
  const Place s(step.results[1], sizes);
  const Matrices vh(step.results[2], sizes);
  const bool wide = a.rows < a.columns;
  const std::int64_t k = std::min(a.rows, a.columns);
  const Effort effort = effort_for(a, u.rows * u.columns + vh.rows * vh.columns, 5);
  return batch_task(machine, a.count, effort, [=](const Context& context, std::int64_t index) {
    const Strided<T> from = a.read<T>(context, index);
    Work<T> work(context.workspace, wide ? transposed(from) : from, std::max(a.rows, a.columns), k,
                 false);
    const Columns left = work.take(u.rows, u.columns);
    const Columns values = work.take(k, 1);
    const Columns right = work.take(vh.columns, vh.rows);
    decompose_singular(work.matrix(), wide ? right : left, values.data, wide ? left : right,
                       work.spare());
    work.write_vectors(left, false, u.write<T>(context, index));
    work.write_scaled(values, k, context.at<T>(s) + index * k);
    work.write_vectors(right, true, vh.write<T>(context, index));
  });
}

template Task qr_task<float>(const Step&, const Machine&, const Sizes&);
template Task qr_task<double>(const Step&, const Machine&, const Sizes&);
template Task eigh_task<float>(const Step&, const Machine&, const Sizes&);
template Task eigh_task<double>(const Step&, const Machine&, const Sizes&);
template Task svd_task<float>(const Step&, const Machine&, const Sizes&);
template Task svd_task<double>(const Step&, const Machine&, const Sizes&);

}  // namespace ingot::cpu
