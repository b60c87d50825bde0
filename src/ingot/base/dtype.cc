#include "ingot/base/dtype.h"

namespace ingot {

static_assert(std::ranges::all_of(kDTypes, [](DType x) { return traits_of(x).dtype == x; }));

DType promote(DType a, DType b) {
  if (a == b) return a;
  const DTypeTraits& x = traits_of(a);
  const DTypeTraits& y = traits_of(b);
  const DTypeKind kind = std::max(x.kind, y.kind);
  int digits = std::max(x.digits, y.digits);
  // No float holds every 64-bit integer, so the widest one has to do.
  if (kind >= DTypeKind::floating) digits = std::min(digits, traits_of(float64).digits);
  const DTypeTraits* best = nullptr;
  for (const DTypeTraits& row : kDTypeTraits) {
    const bool holds = row.kind == kind && row.digits >= digits &&
                       row.max_exponent >= std::max(x.max_exponent, y.max_exponent);
    if (holds && (best == nullptr || row.size < best->size)) best = &row;
  }
  return best != nullptr ? best->dtype : float64;  // as for uint64 with a signed integer
}

}  // namespace ingot
