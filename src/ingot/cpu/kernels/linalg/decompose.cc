#include "ingot/cpu/kernels/linalg/decompose.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>

#include "ingot/cpu/runtime/thread_pool.h"

namespace ingot::cpu {
namespace {

/// Once for each column. A small matrix is done too soon to pay for that.
void mind_interrupts(Columns a) {
  if (a.length > 64) interruption_point();
}

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
/// Beside elements near 1, this counts as zero. Its fourth power is still a normal number.
constexpr double kNegligible = 1e-70;

/// In several sums, which the compiler may keep in vectors.
double dot(const double* x, const double* y, std::int64_t n) {
  constexpr int kSums = 8;
  double sums[kSums] = {};
  std::int64_t i = 0;
  for (; i + kSums <= n; i += kSums) {
    for (int s = 0; s < kSums; ++s) sums[s] += x[i + s] * y[i + s];
  }
  double total = 0;
  for (; i < n; ++i) total += x[i] * y[i];
  for (const double sum : sums) total += sum;
  return total;
}

void add_multiple(double* to, double factor, const double* x, std::int64_t n) {
  for (std::int64_t i = 0; i < n; ++i) to[i] += factor * x[i];
}

void negate(Columns a, std::int64_t column) {
  for (std::int64_t i = 0; i < a.length; ++i) a[column][i] = -a[column][i];
}

void set_identity(Columns a) {
  std::fill_n(a.data, a.length * a.count, 0.0);
  for (std::int64_t j = 0; j < a.count; ++j) a[j][j] = 1;
}

/// Columns p and q become c p + s q and c q - s p.
void rotate(Columns a, std::int64_t p, std::int64_t q, double c, double s) {
  double* const x = a[p];
  double* const y = a[q];
  for (std::int64_t i = 0; i < a.length; ++i) {
    const double first = x[i];
    x[i] = c * first + s * y[i];
    y[i] = c * y[i] - s * first;
  }
}

/// Finds the reflection I - weight v v', with v[0] = 1, that leaves only the first of the `n`
/// elements of `x`. That element goes to x[0], and the rest of v after it. Returns the weight.
double find_reflection(double* x, std::int64_t n) {
  const double tail = dot(x + 1, x + 1, n - 1);
  if (tail < std::numeric_limits<double>::min() / kEpsilon) return 0;
  const double head = x[0];
  x[0] = -std::copysign(std::sqrt(head * head + tail), head);
  for (std::int64_t i = 1; i < n; ++i) x[i] /= head - x[0];
  return (x[0] - head) / x[0];
}

void reflect(double* x, const double* v, double weight, std::int64_t n) {
  const double along = weight * (x[0] + dot(v + 1, x + 1, n - 1));
  x[0] -= along;
  add_multiple(x + 1, -along, v + 1, n - 1);
}

/// The product of `count` reflections, where that of column j begins in row j + `shift`.
void multiply_reflections(Columns a, const double* weights, std::int64_t count, std::int64_t shift,
                          Columns q) {
  set_identity(q);
  for (std::int64_t j = count - 1; j >= 0; --j) {
    mind_interrupts(a);
    const std::int64_t top = j + shift;
    for (std::int64_t k = top; k < q.count; ++k)
      reflect(q[k] + top, a[j] + top, weights[j], a.length - top);
  }
}

/// Sorts `values`, and with them the columns of each matrix.
void sort_columns(double* values, std::int64_t n, bool rising,
                  std::initializer_list<Columns> matrices) {
  for (std::int64_t j = 0; j < n; ++j) {
    double* const next = rising ? std::min_element(values + j, values + n)
                                : std::max_element(values + j, values + n);
    if (next == values + j) continue;
    std::swap(values[j], *next);
    for (const Columns& a : matrices) std::swap_ranges(a[j], a[j + 1], a[next - values]);
  }
}

/// Whether the largest element of a column is negative.
bool points_down(Columns a, std::int64_t column) {
  const auto smaller = [](double x, double y) { return std::abs(x) < std::abs(y); };
  return *std::max_element(a[column], a[column + 1], smaller) < 0;
}

/// a = q T q', where T has `diagonal`, and `beside` next to it.
void tridiagonalize(Columns a, double* diagonal, double* beside, Columns q, double* spare) {
  const std::int64_t n = a.count;
  double* const weights = spare;
  double* const w = spare + n;
  for (std::int64_t j = 0; j + 1 < n; ++j) {
    mind_interrupts(a);
    const std::int64_t top = j + 1;
    const std::int64_t rest = n - top;
    double* const v = a[j] + top;
    weights[j] = find_reflection(v, rest);
    beside[j] = v[0];
    v[0] = 1;
    // Reflecting from both sides subtracts v w' + w v'.
    for (std::int64_t k = 0; k < rest; ++k) w[k] = weights[j] * dot(a[top + k] + top, v, rest);
    add_multiple(w, -weights[j] / 2 * dot(w, v, rest), v, rest);
    for (std::int64_t k = 0; k < rest; ++k) {
      double* const column = a[top + k] + top;
      for (std::int64_t i = 0; i < rest; ++i) column[i] -= v[i] * w[k] + w[i] * v[k];
    }
  }
  for (std::int64_t j = 0; j < n; ++j) diagonal[j] = a[j][j];
  multiply_reflections(a, weights, n - 1, 1, q);
}

/// One implicit QR step with Wilkinson's shift on rows `first` to `last` of a tridiagonal matrix.
void chase_bulge(double* d, double* e, std::int64_t first, std::int64_t last, Columns vectors) {
  const double half = (d[last - 1] - d[last]) / 2;
  const double corner = e[last - 1];
  const double shift =
      d[last] - corner * corner / (half + std::copysign(std::hypot(half, corner), half));
  double x = d[first] - shift;
  double bulge = e[first];
  for (std::int64_t k = first; k < last && bulge != 0; ++k) {
    const double length = std::hypot(x, bulge);
    const double c = x / length;
    const double s = bulge / length;
    if (k > first) e[k - 1] = length;
    const double mixed = s * (d[k + 1] - d[k]) + 2 * c * e[k];
    d[k] += s * mixed;
    d[k + 1] -= s * mixed;
    x = e[k] = c * mixed - e[k];
    if (k + 1 < last) {
      bulge = s * e[k + 1];
      e[k + 1] *= c;
    }
    rotate(vectors, k, k + 1, c, s);
  }
}

/// Rotates each pair of columns of `a`, and of `v` alike, to a right angle. `squares` holds their
/// squared lengths. Returns whether any pair needed it.
bool jacobi_sweep(Columns a, Columns v, double* squares) {
  const double tolerance = kEpsilon * std::sqrt(static_cast<double>(a.length));
  bool rotated = false;
  for (std::int64_t p = 0; p < a.count; ++p) {
    mind_interrupts(a);
    for (std::int64_t q = p + 1; q < a.count; ++q) {
      if (std::min(squares[p], squares[q]) < kNegligible * kNegligible) continue;
      const double overlap = dot(a[p], a[q], a.length);
      if (std::abs(overlap) <= tolerance * std::sqrt(squares[p] * squares[q])) continue;
      const double cotangent = (squares[p] - squares[q]) / (2 * overlap);  // of twice the angle
      const double t = 1 / (cotangent + std::copysign(std::hypot(1.0, cotangent), cotangent));
      const double c = 1 / std::sqrt(1 + t * t);
      rotate(a, p, q, c, c * t);
      rotate(v, p, q, c, c * t);
      squares[p] += t * overlap;
      squares[q] -= t * overlap;
      rotated = true;
    }
  }
  return rotated;
}

}  // namespace

void decompose_qr(Columns a, Columns q, double* spare) {
  const std::int64_t steps = std::min(a.length, a.count);
  for (std::int64_t j = 0; j < steps; ++j) {
    mind_interrupts(a);
    spare[j] = find_reflection(a[j] + j, a.length - j);
    for (std::int64_t k = j + 1; k < a.count; ++k)
      reflect(a[k] + j, a[j] + j, spare[j], a.length - j);
  }
  multiply_reflections(a, spare, steps, 0, q);
  for (std::int64_t j = 0; j < steps; ++j) std::fill(a[j] + j + 1, a[j + 1], 0.0);
}

void decompose_symmetric(Columns a, double* values, Columns vectors, double* spare) {
  const std::int64_t n = a.count;
  double* const beside = spare;
  tridiagonalize(a, values, beside, vectors, spare + n);
  const auto joined = [&](std::int64_t i) {
    return std::abs(beside[i]) >
           kEpsilon * (std::abs(values[i]) + std::abs(values[i + 1])) + kNegligible;
  };
  // Wilkinson's shift always converges, in about two steps a value. The bound is for safety.
  for (std::int64_t last = n - 1, steps = 0; last > 0 && steps < 100 * n; ++steps) {
    std::int64_t first = last;
    while (first > 0 && joined(first - 1)) --first;
    if (first > 0) beside[first - 1] = 0;
    if (first == last) {
      --last;
    } else {
      mind_interrupts(a);
      chase_bulge(values, beside, first, last, vectors);
    }
  }
  sort_columns(values, n, /*rising=*/true, {vectors});
  for (std::int64_t j = 0; j < n; ++j) {
    if (points_down(vectors, j)) negate(vectors, j);
  }
}

// One-sided Jacobi, which finds even the small values of a graded matrix to full precision.
void decompose_singular(Columns a, Columns u, double* values, Columns v, double* spare) {
  constexpr int kMostSweeps = 100;  // about ten are needed
  const std::int64_t n = a.count;
  set_identity(v);
  for (int sweep = 0;; ++sweep) {
    for (std::int64_t j = 0; j < n; ++j) values[j] = dot(a[j], a[j], a.length);
    sort_columns(values, n, /*rising=*/false, {a, v});  // which also saves sweeps
    if (sweep == kMostSweeps || !jacobi_sweep(a, v, values)) break;
  }
  // Dividing the columns by their lengths would give u, but not where the rank falls short.
  decompose_qr(a, u, spare);
  for (std::int64_t j = 0; j < n; ++j) {
    values[j] = std::sqrt(values[j]);
    const bool flipped = points_down(v, j);
    if (flipped) negate(v, j);
    if (flipped != (a[j][j] < 0)) negate(u, j);
  }
}

}  // namespace ingot::cpu
