// Moving elements between types and layouts.

#include <algorithm>

#include "ingot/base/element.h"
#include "ingot/cpu/formula/scalar.h"

namespace ingot::cpu {
namespace {

template <class Visitor>
auto visit_lane(DType lane, Visitor visitor) {
  if (lane == int64) return visitor(std::int64_t{});
  return lane == float32 ? visitor(float{}) : visitor(double{});
}

template <class From, class To>
void transfer_as(const void* from, Strides from_strides, void* to, Strides to_strides,
                 std::int64_t rows, std::int64_t columns) {
  for (std::int64_t row = 0; row < rows; ++row) {
    const From* __restrict in = static_cast<const From*>(from) + row * from_strides.row;
    To* __restrict out = static_cast<To*>(to) + row * to_strides.row;
    if (to_strides.column == 1 && from_strides.column == 1) {
      for (std::int64_t i = 0; i < columns; ++i) out[i] = convert<To>(in[i]);
    } else if (to_strides.column == 1 && from_strides.column == 0) {
      std::fill_n(out, columns, convert<To>(*in));
    } else {
      for (std::int64_t i = 0; i < columns; ++i) {
        out[i * to_strides.column] = convert<To>(in[i * from_strides.column]);
      }
    }
  }
}

/// Converts each element from `From` to `To` by way of `Via`.
template <class From, class Via, class To>
void convert_all(const void* const* in, void* out, std::int64_t n) {
  const From* from = static_cast<const From*>(in[0]);
  for (std::int64_t i = 0; i < n; ++i)
    static_cast<To*>(out)[i] = convert<To>(convert<Via>(from[i]));
}

}  // namespace

Transfer transfer(DType from, DType to) {
  const bool loading = to == lane_of(to);
  return visit_dtype(loading ? from : to, [&]<class Stored>(Stored) {
    return visit_lane(loading ? to : from, [&]<class Lane>(Lane) -> Transfer {
      // Compilers vectorize a loop that reads bytes, but not one that reads bools.
      using Read = std::conditional_t<std::same_as<Stored, bool>, std::uint8_t, Stored>;
      return loading ? transfer_as<Read, Lane> : transfer_as<Lane, Stored>;
    });
  });
}

Map conversion(DType from, DType to) {
  return visit_lane(from, [&]<class From>(From) {
    return visit_lane(to, []<class To>(To) -> Map { return convert_all<From, To, To>; });
  });
}

Map float64_to_float16() { return convert_all<double, Half, float>; }

Map narrowing(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) -> Map {
    using Lane = std::conditional_t<std::integral<T>, std::int64_t, float>;
    return convert_all<Lane, T, Lane>;
  });
}

}  // namespace ingot::cpu
