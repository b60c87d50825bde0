// Triangular systems, and through LU with partial pivoting, general ones and determinants.

#include <cmath>
#include <numbers>
#include <numeric>

#include "ingot/base/format.h"
#include "ingot/cpu/kernels/linalg/chunk.h"
#include "ingot/cpu/kernels/linalg/linalg.h"

namespace ingot::cpu {
namespace {

/// The factors of P A = L U, in the workspace.
template <class T>
class Lu {
 public:
  static std::int64_t bytes(std::int64_t n) {
    return (n + 1) * std::int64_t{sizeof(std::int64_t)} + n * n * std::int64_t{sizeof(T)};
  }

  Lu(std::byte* memory, std::int64_t n)
      : n_(n),
        exponent_(reinterpret_cast<std::int64_t*>(memory)),
        order_(exponent_ + 1),
        factors_(reinterpret_cast<T*>(order_ + n)) {}

  /// U, and below it L without its unit diagonal.
  Strided<T> factors() const { return {factors_, n_, 1}; }
  T pivot(std::int64_t i) const { return factors_[i * n_ + i]; }

  /// The factors are those of the matrix over two to this power.
  int exponent() const { return static_cast<int>(*exponent_); }

  /// Fills `chunk` with the first columns of P times `from`, scaled as the factors are.
  void load(const Chunk<T>& chunk, Strided<T> from) const {
    for (std::int64_t i = 0; i < n_; ++i) {
      chunk.load({i, i + 1}, from.from(order_[i], 0));
      if (exponent() != 0) chunk.divide(i, std::ldexp(T{1}, exponent()));
    }
  }

  /// Returns the determinant of P.
  int factor(const Simd& simd, Strided<T> a, std::byte* scratch) const {
    *exponent_ = 0;
    const int sign = eliminate(simd, a, scratch);
    std::int64_t finite = 0;
    while (finite < n_ && std::isfinite(pivot(finite))) ++finite;
    if (finite == n_) return sign;
    // Elements grow on the way, and a pivot that has overflowed would give a plausible zero.
    *exponent_ = 24;
    return eliminate(simd, a, scratch);
  }

 private:
  /// Works through `a` a chunk at a time, in `scratch`.
  int eliminate(const Simd& simd, Strided<T> a, std::byte* scratch) const {
    std::iota(order_, order_ + n_, 0);
    int sign = 1;
    for (std::int64_t k = 0; k * kChunk < n_; ++k) {
      const Range columns = block_of(n_, k);
      const Chunk<T> chunk(simd, scratch, n_, columns.size());
      load(chunk, a.from(0, columns.begin));
      for (std::int64_t j = 0; j * kChunk < n_; ++j) {
        const Strided<T> band = factors().from(j * kChunk, 0);
        j < k ? chunk.substitute(block_of(n_, j), band, {.diagonal = Diagonal::unit})
              : chunk.eliminate(block_of(n_, j), band, {0, columns.begin});
      }
      for (std::int64_t i = columns.begin; i < columns.end; ++i) {
        if (choose_pivot(chunk, columns, i)) sign = -sign;
        clear_below(chunk, columns, i);
      }
      chunk.store(factors_ + columns.begin, n_);
    }
    return sign;
  }

  /// Brings the largest of column `i`, or a NaN, to the diagonal. Returns whether rows moved.
  bool choose_pivot(const Chunk<T>& chunk, Range columns, std::int64_t i) const {
    const auto size = [&](std::int64_t row) { return std::abs(chunk.row(row)[i - columns.begin]); };
    std::int64_t best = i;
    for (std::int64_t row = i + 1; row < n_; ++row) {
      if (size(row) > size(best) || std::isnan(size(row))) best = row;
    }
    if (best == i) return false;
    std::swap(order_[i], order_[best]);
    std::swap_ranges(chunk.row(i), chunk.row(i) + columns.size(), chunk.row(best));
    std::swap_ranges(factors_ + i * n_, factors_ + i * n_ + columns.begin, factors_ + best * n_);
    return true;
  }

  void clear_below(const Chunk<T>& chunk, Range columns, std::int64_t i) const {
    const std::int64_t column = i - columns.begin;
    const T* const top = chunk.row(i);
    if (top[column] == 0) return;  // so is everything below it
    for (std::int64_t below = i + 1; below < n_; ++below) {
      T* const row = chunk.row(below);
      const T ratio = row[column] /= top[column];
      for (std::int64_t j = column + 1; j < columns.size(); ++j) row[j] -= ratio * top[j];
    }
  }

  std::int64_t n_;
  std::int64_t* exponent_;
  std::int64_t* order_;
  T* factors_;
};

/// Solves for one chunk of unknowns in place. A transposed `a` passes through `spare`, a band at a
/// time, since its long strides would thrash the cache.
template <class T>
void solve_chunk(const Simd& simd, Strided<T> a, std::int64_t n, Triangle triangle,
                 const Chunk<T>& x, std::byte* spare) {
  const std::int64_t blocks = ceil_div(n, kChunk);
  for (std::int64_t j = 0; j < blocks; ++j) {
    const Range block = block_of(n, triangle.upper ? blocks - 1 - j : j);
    Strided<T> band = a.from(block.begin, 0);
    if (a.column_stride != 1 && blocks > 1) {
      const Range used = triangle.upper ? Range{block.begin, n} : Range{0, block.end};
      const Chunk<T> copy(simd, spare, n, block.size());
      copy.load(used, transposed(band.from(0, used.begin)));
      band = copy.as_band();
    }
    x.substitute(block, band, triangle);
  }
}

/// Calls `solve(chunk, first_column)` for this worker's share of the columns of `x`, and stores
/// what it leaves in the chunk.
template <class T, class Solve>
void for_own_chunks(const Simd& simd, const Context& context, const Matrices& x, std::int64_t index,
                    const Solve& solve) {
  const Range share = context.worker.share(x.columns, kAlignment / sizeof(T));
  for (std::int64_t left = share.begin; left < share.end; left += kChunk) {
    const Chunk<T> chunk(simd, context.scratch, x.rows, std::min(kChunk, share.end - left));
    solve(chunk, left);
    chunk.store(x.write<T>(context, index) + left, x.columns);
  }
}

/// For one triangle of size `n`. A few columns cost as much as a vector of them.
double substitution_cycles(std::int64_t n, std::int64_t columns) {
  return static_cast<double>(n) * (50 + static_cast<double>((n + 32) * (columns + 16)) / 32);
}

}  // namespace

template <class T>
Task solve_triangular_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  const Matrices a(step.operands[0], sizes);
  const Matrices b(step.operands[1], sizes);
  const Matrices x(step.results[0], sizes);
  const auto [upper, unit] = step.node->attributes.as<prim::Triangular>();
  const Triangle triangle{upper, unit ? Diagonal::unit : Diagonal::given};
  const std::int64_t n = a.rows;
  const Effort effort{substitution_cycles(n, x.columns), 0, 2 * Chunk<T>::bytes(n),
                      x.columns > kChunk / 2};
  return batch_task(machine, x.count, effort, [=](const Context& context, std::int64_t index) {
    const Simd& simd = *machine.simd;
    for_own_chunks<T>(simd, context, x, index, [&](const Chunk<T>& chunk, std::int64_t left) {
      chunk.load({0, n}, b.read<T>(context, index).from(0, left));
      solve_chunk(simd, a.read<T>(context, index), n, triangle, chunk,
                  context.scratch + Chunk<T>::bytes(n));
    });
  });
}

template <class T>
Task solve_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  const Matrices a(step.operands[0], sizes);
  const Matrices b(step.operands[1], sizes);
  const Matrices x(step.results[0], sizes);
  const Node* const node = step.node.get();
  const std::int64_t n = a.rows;
  const Effort effort{2 * substitution_cycles(n, x.columns + n / 3), Lu<T>::bytes(n),
                      Chunk<T>::bytes(n), x.columns > kChunk / 2};
  return batch_task(machine, x.count, effort, [=](const Context& context, std::int64_t index) {
    const Simd& simd = *machine.simd;
    const Lu<T> lu(context.workspace, n);
    if (context.worker.index == 0) lu.factor(simd, a.read<T>(context, index), context.scratch);
    context.worker.barrier();
    for_own_chunks<T>(simd, context, x, index, [&](const Chunk<T>& chunk, std::int64_t left) {
      lu.load(chunk, b.read<T>(context, index).from(0, left));
      solve_chunk(simd, lu.factors(), n, {.diagonal = Diagonal::unit}, chunk, nullptr);
      solve_chunk(simd, lu.factors(), n, {.upper = true}, chunk, nullptr);
    });

    std::int64_t regular = 0;
    while (regular < n && lu.pivot(regular) != 0) ++regular;
    if (regular == n || node->attributes.text.empty()) return;
    context.status->fail(*node, index, [&] {
      return fmt::format("{}: {} is singular: pivot {} is zero.", node->attributes.text,
                         a.name(index), regular + 1);
    });
  });
}

template <class T>
Task slogdet_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  const Matrices a(step.operands[0], sizes);
  const Place sign(step.results[0], sizes);
  const Place logarithm(step.results[1], sizes);
  const Place determinant(step.results[2], sizes);
  const std::int64_t n = a.rows;
  const Effort effort{2 * substitution_cycles(n, n / 3), Lu<T>::bytes(n), Chunk<T>::bytes(n)};
  return batch_task(machine, a.count, effort, [=](const Context& context, std::int64_t index) {
    const Lu<T> lu(context.workspace, n);
    // The product keeps its exponent apart, so that it cannot overflow on the way.
    double fraction = lu.factor(*machine.simd, a.read<T>(context, index), context.scratch);
    int exponent = 0;
    for (std::int64_t i = 0; i < n; ++i) {
      int own = 0;
      int carried = 0;
      fraction = std::frexp(fraction * std::frexp(lu.pivot(i), &own), &carried);
      exponent += own + carried + lu.exponent();
    }
    if (fraction == 0) fraction = 0;  // not -0
    context.at<T>(sign)[index] = static_cast<T>(fraction > 0 ? 1 : fraction < 0 ? -1 : fraction);
    context.at<T>(logarithm)[index] =
        static_cast<T>(std::log(std::abs(fraction)) + exponent * std::numbers::ln2);
    context.at<T>(determinant)[index] = static_cast<T>(std::ldexp(fraction, exponent));
  });
}

template Task solve_triangular_task<float>(const Step&, const Machine&, const Sizes&);
template Task solve_triangular_task<double>(const Step&, const Machine&, const Sizes&);
template Task solve_task<float>(const Step&, const Machine&, const Sizes&);
template Task solve_task<double>(const Step&, const Machine&, const Sizes&);
template Task slogdet_task<float>(const Step&, const Machine&, const Sizes&);
template Task slogdet_task<double>(const Step&, const Machine&, const Sizes&);

}  // namespace ingot::cpu
