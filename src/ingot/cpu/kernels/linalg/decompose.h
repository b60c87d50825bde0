#pragma once

// QR, the symmetric eigenproblem and the SVD of one float64 matrix, by reflections and rotations.
// Elements must be finite, and the largest near 1, so that squares neither overflow nor vanish.

#include <cstdint>

namespace ingot::cpu {

/// A matrix as `count` columns, each contiguous.
struct Columns {
  double* data;
  std::int64_t length;
  std::int64_t count;

  double* operator[](std::int64_t column) const { return data + column * length; }
};

/// Turns `a` into R, and fills the columns of `q`: as many as `a` has, up to all. The signs are
/// LAPACK's. `spare` has room for a value per column of `a`.
void decompose_qr(Columns a, Columns q, double* spare);

/// The eigenvalues of a symmetric `a`, rising, and its eigenvectors. It overwrites `a`. `spare` has
/// room for three values per column.
void decompose_symmetric(Columns a, double* values, Columns vectors, double* spare);

/// a = u diag(values) v', the values falling, where `a` is at least as tall as it is wide. It
/// overwrites `a`. `spare` has room for a value per column.
void decompose_singular(Columns a, Columns u, double* values, Columns v, double* spare);

}  // namespace ingot::cpu
