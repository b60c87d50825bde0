// The CPU's table of elementwise ops, each computed one element at a time. A new op needs only a
// row here. Common ops on floats have quicker forms, which take precedence: an opcode of the
// interpreter (bytecode.cc), or a vector function (cpu/simd/math-inl.h).

#include "ingot/cpu/formula/scalar.h"

#include <cmath>
#include <concepts>

#include "ingot/base/format.h"
#include "ingot/base/portable/functions.h"

namespace ingot::cpu {
namespace {

namespace portable = ingot_portable;
using Int = std::int64_t;

/// The `Map` that applies `f`, a function of one, two or three values.
template <class T, auto f>
void each(const void* const* in, void* out, std::int64_t n) {
  const auto operand = [&](int index) { return static_cast<const T*>(in[index]); };
  T* const y = static_cast<T*>(out);
  for (std::int64_t i = 0; i < n; ++i) {
    if constexpr (std::invocable<decltype(f), T>) {
      y[i] = static_cast<T>(f(operand(0)[i]));
    } else if constexpr (std::invocable<decltype(f), T, T>) {
      y[i] = static_cast<T>(f(operand(0)[i], operand(1)[i]));
    } else {
      y[i] = static_cast<T>(f(operand(0)[i], operand(1)[i], operand(2)[i]));
    }
  }
}

struct FloatMaps {
  Map f32 = nullptr;
  Map f64 = nullptr;
};

template <class F>
constexpr FloatMaps floats(F /*lambda*/) {
  return {each<float, F{}>, each<double, F{}>};
}

double log_gamma(double x) {
  int sign = 0;  // std::lgamma would write it to a global, from every thread
  return ::lgamma_r(x, &sign);
}

struct ElementwiseRow {
  Op op;
  FloatMaps floats;
  Map integers = nullptr;
};

constexpr ElementwiseRow kElementwise[] = {
    {Op::copy, {}, each<Int, portable::copy<Int>>},
    {Op::sign, {}, each<Int, portable::sign<Int>>},
    {Op::relu, {}, each<Int, portable::relu<Int>>},
    {Op::maximum, {}, each<Int, portable::maximum<Int>>},
    {Op::minimum, {}, each<Int, portable::minimum<Int>>},
    {Op::equal, {}, each<Int, portable::equal<Int>>},
    {Op::not_equal, {}, each<Int, portable::not_equal<Int>>},
    {Op::less, {}, each<Int, portable::less<Int>>},
    {Op::less_equal, {}, each<Int, portable::less_equal<Int>>},
    {Op::where, {}, each<Int, portable::where<Int>>},
    {Op::negative, {}, each<Int, portable::negative_i64>},
    {Op::abs, {}, each<Int, portable::abs_i64>},
    {Op::add, {}, each<Int, portable::add_i64>},
    {Op::subtract, {}, each<Int, portable::subtract_i64>},
    {Op::multiply, {}, each<Int, portable::multiply_i64>},
    {Op::bitwise_and, {}, each<Int, portable::bitwise_and_i64>},
    {Op::bitwise_or, {}, each<Int, portable::bitwise_or_i64>},
    {Op::bitwise_xor, {}, each<Int, portable::bitwise_xor_i64>},
    {Op::shift_left, {}, each<Int, portable::bitwise_left_shift_i64>},
    {Op::shift_right, {}, each<Int, portable::bitwise_right_shift_i64>},
    {Op::floor, floats([](auto x) { return std::floor(x); })},
    {Op::ceil, floats([](auto x) { return std::ceil(x); })},
    {Op::round, floats([](auto x) { return std::rint(x); })},
    {Op::erf, floats([](auto x) { return std::erf(x); })},
    {Op::erfc, floats([](auto x) { return std::erfc(x); })},
    {Op::sin, floats([](auto x) { return std::sin(x); })},
    {Op::cos, floats([](auto x) { return std::cos(x); })},
    {Op::tan, floats([](auto x) { return std::tan(x); })},
    {Op::asin, floats([](auto x) { return std::asin(x); })},
    {Op::acos, floats([](auto x) { return std::acos(x); })},
    {Op::sinh, floats([](auto x) { return std::sinh(x); })},
    {Op::cosh, floats([](auto x) { return std::cosh(x); })},
    {Op::asinh, floats([](auto x) { return std::asinh(x); })},
    {Op::acosh, floats([](auto x) { return std::acosh(x); })},
    {Op::atanh, floats([](auto x) { return std::atanh(x); })},
    {Op::atan2, floats([](auto a, auto b) { return std::atan2(a, b); })},
    {Op::copysign, floats([](auto a, auto b) { return std::copysign(a, b); })},
    {Op::nextafter, floats([](auto a, auto b) { return std::nextafter(a, b); })},
    {Op::pow, floats([](auto a, auto b) { return std::pow(a, b); }), each<Int, portable::pow_i64>},
    {Op::floor_divide, floats([](auto a, auto b) { return portable::floor_divide(a, b); }),
     each<Int, portable::floor_divide_i64>},
    {Op::remainder, floats([](auto a, auto b) { return portable::remainder(a, b); }),
     each<Int, portable::remainder_i64>},
    // These compute float32 in float64 too, and round.
    {Op::lgamma, floats([](double x) { return log_gamma(x); })},
    {Op::polygamma, floats([](double order, double x) { return portable::polygamma(order, x); })},
    {Op::log_ndtr, floats([](double x) { return portable::log_ndtr(x); })},
};

template <Int (*combine)(Int, Int)>
Reducer reducer_of() {
  return {
      .rows =
          [](const void* in, std::int64_t stride, std::int64_t rows, std::int64_t n, void* out) {
            for (std::int64_t row = 0; row < rows; ++row) {
              const Int* x = static_cast<const Int*>(in) + row * stride;
              Int total = x[0];
              for (std::int64_t i = 1; i < n; ++i) total = combine(total, x[i]);
              static_cast<Int*>(out)[row] = total;
            }
          },
      .columns =
          [](const void* in, std::int64_t stride, std::int64_t rows, std::int64_t n, void* total) {
            for (std::int64_t row = 0; row < rows; ++row) {
              const void* const operands[] = {total, static_cast<const Int*>(in) + row * stride};
              each<Int, combine>(operands, total, n);
            }
          },
  };
}

}  // namespace

Map scalar_map(Op op, DType lane) {
  for (const auto& [row_op, floats, integers] : kElementwise) {
    const Map map = lane == int64 ? integers : lane == float32 ? floats.f32 : floats.f64;
    if (row_op == op && map != nullptr) return map;
  }
  fail("{}: the CPU has no kernel for {}.", to_string(op), lane);
}

Reducer integer_reducer(Op combine) {
  switch (combine) {
    case Op::add: return reducer_of<portable::add_i64>();
    case Op::multiply: return reducer_of<portable::multiply_i64>();
    case Op::maximum: return reducer_of<portable::maximum<Int>>();
    default: return reducer_of<portable::minimum<Int>>();
  }
}

}  // namespace ingot::cpu
