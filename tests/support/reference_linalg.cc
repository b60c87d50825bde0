// Textbook formulas for small, well-conditioned matrices, by other methods than the kernels'.

#include "support/reference_linalg.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "ingot/graph/node.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot::testing {
namespace {

struct Matrix {
  Matrix(std::int64_t rows, std::int64_t columns, const std::function<double(int, int)>& element)
      : rows(static_cast<int>(rows)), columns(static_cast<int>(columns)) {
    for (int i = 0; i < rows * columns; ++i)
      values.push_back(element(i / this->columns, i % this->columns));
  }

  double& operator()(int i, int j) { return values[i * columns + j]; }
  double operator()(int i, int j) const { return values[i * columns + j]; }

  int rows;
  int columns;
  std::vector<double> values;
};

using Matrices = std::vector<Matrix>;

Matrix scalar(double value) {
  return {1, 1, [&](int, int) { return value; }};
}

Matrix identity(int n) {
  return {n, n, [](int i, int j) { return i == j; }};
}

Matrix t(const Matrix& a) {
  return {a.columns, a.rows, [&](int i, int j) { return a(j, i); }};
}

Matrix corner(const Matrix& a, int rows, int columns) {
  return {rows, columns, [&](int i, int j) { return a(i, j); }};
}

Matrix mirrored(const Matrix& a) {
  return {a.rows, a.rows, [&](int i, int j) { return a(std::max(i, j), std::min(i, j)); }};
}

Matrix triangle(const Matrix& a, bool upper, bool unit) {
  return {a.rows, a.columns, [&](int i, int j) {
            return i == j ? (unit ? 1 : a(i, j)) : upper == (j > i) ? a(i, j) : 0;
          }};
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  return {a.rows, b.columns, [&](int i, int j) {
            double sum = 0;
            for (int k = 0; k < a.columns; ++k) sum += a(i, k) * b(k, j);
            return sum;
          }};
}

Matrix without(const Matrix& a, int row, int column) {
  return {a.rows - 1, a.rows - 1,
          [&](int i, int j) { return a(i + (i >= row), j + (j >= column)); }};
}

double determinant(const Matrix& a) {
  double sum = a.rows == 0 ? 1 : 0;
  for (int j = 0; j < a.rows; ++j) sum += std::pow(-1, j) * a(0, j) * determinant(without(a, 0, j));
  return sum;
}

Matrix inverse(const Matrix& a) {
  const double whole = determinant(a);
  return {a.rows, a.rows, [&](int i, int j) {
            return std::pow(-1, i + j) * determinant(without(a, j, i)) / whole;
          }};
}

Matrix cholesky(const Matrix& a) {
  Matrix l = triangle(a, false, false);
  for (int i = 0; i < a.rows; ++i) {
    for (int j = 0; j <= i; ++j) {
      for (int k = 0; k < j; ++k) l(i, j) -= l(i, k) * l(j, k);
      l(i, j) = i == j ? std::sqrt(l(i, j)) : l(i, j) / l(j, j);
    }
  }
  return l;
}

Matrices qr(Matrix r, int inner) {
  const int m = r.rows;
  Matrix q = identity(m);
  for (int k = 0; k < std::min(m - 1, r.columns); ++k) {
    Matrix v(m, 1, [&](int i, int) { return i < k ? 0 : r(i, k); });
    v(k, 0) += std::copysign(std::sqrt((t(v) * v)(0, 0)), v(k, 0));
    const double square = (t(v) * v)(0, 0);
    const Matrix mirror(m, m,
                        [&](int i, int j) { return (i == j) - 2 * v(i, 0) * v(j, 0) / square; });
    r = mirror * r;
    q = q * mirror;
  }
  return {corner(q, m, inner), corner(r, inner, r.columns)};
}

/// By Jacobi's rotations. The values are a row.
Matrices eigh(Matrix a, bool rising) {
  const int n = a.rows;
  Matrix v = identity(n);
  for (int sweep = 0; sweep < 8; ++sweep) {
    for (int p = 0; p < n; ++p) {
      for (int q = p + 1; q < n; ++q) {
        if (a(p, q) == 0) continue;
        const double angle = std::atan(2 * a(p, q) / (a(p, p) - a(q, q))) / 2;
        Matrix turn = identity(n);
        turn(p, p) = turn(q, q) = std::cos(angle);
        turn(p, q) = -(turn(q, p) = std::sin(angle));
        a = t(turn) * a * turn;
        v = v * turn;
      }
    }
  }
  std::vector<int> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return rising ? a(i, i) : -a(i, i); });
  const auto sign = [&](int j) {
    double largest = 0;
    for (int i = 0; i < n; ++i) largest = std::abs(v(i, j)) > std::abs(largest) ? v(i, j) : largest;
    return std::copysign(1.0, largest);
  };
  return {Matrix(1, n, [&](int, int j) { return a(order[j], order[j]); }),
          Matrix(n, n, [&](int i, int j) { return v(i, order[j]) * sign(order[j]); })};
}

/// The reduced form only: the other vectors are not unique.
Matrices svd(const Matrix& a) {
  if (a.rows < a.columns) {
    const Matrices parts = svd(t(a));
    return {t(parts[2]), parts[1], t(parts[0])};
  }
  const Matrix v = eigh(t(a) * a, false)[1];
  const Matrix av = a * v;
  const Matrix s(1, a.columns, [&](int, int j) { return std::sqrt((t(av) * av)(j, j)); });
  return {Matrix(a.rows, a.columns, [&](int i, int j) { return av(i, j) / s(0, j); }), s, t(v)};
}

Matrices compute(const Node& node, const Matrices& x) {
  const Matrix& a = x[0];
  switch (node.op) {
    case Op::cholesky: return {cholesky(a)};
    case Op::cholesky_backward: return {t(inverse(a)) * mirrored(t(a) * x[1]) * inverse(a)};
    case Op::solve_triangular: {
      const auto [upper, unit] = node.attributes.as<prim::Triangular>();
      return {inverse(triangle(a, upper, unit)) * x[1]};
    }
    case Op::solve: return {inverse(a) * x[1]};
    case Op::qr:
      return qr(a, node.attributes.as<prim::Factors>().full ? a.rows : std::min(a.rows, a.columns));
    case Op::eigh: return eigh(mirrored(a), true);
    case Op::svd: return svd(a);
    default: break;
  }
  const double value = determinant(a);
  return {scalar((value > 0) - (value < 0)), scalar(std::log(std::abs(value))), scalar(value)};
}

}  // namespace

Arrays reference_linalg(const Node& node, const Arrays& operands, Arrays results) {
  const Index& shape = operands[0].shape;
  for (std::int64_t k = 0; k < std::ssize(indices_of({shape.begin(), shape.end() - 2})); ++k) {
    Matrices x;
    for (const Array& operand : operands) {
      const std::int64_t rows = operand.shape.rbegin()[1];
      const std::int64_t columns = operand.shape.back();
      x.emplace_back(rows, columns,
                     [&](int i, int j) { return operand.values[(k * rows + i) * columns + j]; });
    }
    auto result = results.begin();
    for (const Matrix& y : compute(node, x))
      std::ranges::copy(y.values, (result++)->values.begin() + k * std::ssize(y.values));
  }
  return results;
}

}  // namespace ingot::testing
