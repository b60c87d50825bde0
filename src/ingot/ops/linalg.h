#pragma once

// Linear algebra on the last two axes; any axes before them are a batch. Factorizations and solves
// work in float32 or float64, and convert other dtypes. Gradients can be differentiated again.

#include "ingot/graph/tensor.h"

namespace ingot::linalg {

struct CholeskyOptions {
  /// Read the upper triangle, and return the transpose of L.
  bool upper = false;
  /// If false, a matrix that is not positive definite gives a triangle of NaN, and no error.
  bool check = true;
};

/// The lower triangular L with L L' = a, from the lower triangle of `a`. Its gradient is symmetric.
Tensor cholesky(const Operand& a, CholeskyOptions options = {});

struct TriangularOptions {
  /// Which triangle of the matrix is read.
  bool upper = false;
  /// Take the diagonal to be all ones.
  bool unit_diagonal = false;
};

/// The x with a x = b, for a triangular `a`. `b` is one vector, or matrices whose batch broadcasts
/// with that of `a`. A zero on the diagonal gives infinities or NaN.
Tensor solve_triangular(const Operand& a, const Operand& b, TriangularOptions options = {});
/// The same for any square `a`. One that is exactly singular fails the call.
Tensor solve(const Operand& a, const Operand& b);
Tensor inv(const Operand& a);

struct Slogdet {
  Tensor sign;
  Tensor logabsdet;
};

/// The determinant as its sign and the log of its magnitude: 0 and -inf for a singular matrix.
Slogdet slogdet(const Operand& a);
Tensor det(const Operand& a);

struct QrOptions {
  /// Make `q` square, in place of giving it min(rows, columns) columns.
  bool complete = false;
};

struct Qr {
  Tensor q;
  Tensor r;
};

/// a = q r, where `q` has orthonormal columns and `r` is upper triangular.
Qr qr(const Operand& a, QrOptions options = {});

struct Eigh {
  /// In ascending order.
  Tensor eigenvalues;
  /// As columns, the largest element of each positive.
  Tensor eigenvectors;
};

/// The eigensystem of a symmetric matrix, from its lower triangle. Its gradient is symmetric.
Eigh eigh(const Operand& a);
Tensor eigvalsh(const Operand& a);

struct SvdOptions {
  /// Make `u` and `vh` square, in place of giving each min(rows, columns) vectors.
  bool full_matrices = true;
};

struct Svd {
  Tensor u;
  /// In descending order.
  Tensor s;
  Tensor vh;
};

/// a = u diag(s) vh.
Svd svd(const Operand& a, SvdOptions options = {});
Tensor svdvals(const Operand& a);

/// The elements a[..., i, i + offset], of any dtype.
Tensor diagonal(const Operand& a, std::int64_t offset = 0);
/// Their sum.
Tensor trace(const Operand& a, std::int64_t offset = 0);

}  // namespace ingot::linalg
