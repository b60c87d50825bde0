#pragma once

// The primitives whose results depend on the order of elements. Like those in prim.h, they take
// exact types. In sorting and searching NaN is the largest value, and -0 equals 0.

#include "ingot/graph/prim.h"

namespace ingot::prim {

/// The positions of the `count` smallest elements along `axis`, or the largest, in that order.
/// Equal elements keep their order.
Tensor argsort(const Tensor& x, int axis, const Dim& count, bool descending);

/// For each of `values`, how many elements of the ascending vector `sorted` are less; or, if
/// `right`, not greater.
Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right);

/// y[i] = y[i - 1] * factors[i] + terms[i] along `axis`, from y[0] = terms[0]; with `reverse`, from
/// the other end. Empty `factors` stand for ones. The dtype is float32, float64 or int64.
///
/// The gradient of this recurrence is another one, so running products have derivatives of every
/// order without a division, and thus also at zeros.
Tensor cumulate(const Tensor& terms, const Tensor& factors, int axis, bool reverse = false);

/// `x` with x[b, indices[b, j], :] replaced by values[b, j, :], in the order of j.
Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& values, const Lookup& lookup);

}  // namespace ingot::prim
