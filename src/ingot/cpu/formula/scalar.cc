// Elementwise ops, one element at a time.

#include "ingot/cpu/formula/scalar.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/cpu/formula/special.h"

namespace ingot::cpu {
namespace {

using Int = std::int64_t;

/// The `Map` that applies `F`, a lambda of one, two or three values.
template <class T, class F>
Map each(F /*function*/) {
  return [](const void* const* in, void* out, std::int64_t n) {
    const auto operand = [&](int index) { return static_cast<const T*>(in[index]); };
    T* const y = static_cast<T*>(out);
    for (std::int64_t i = 0; i < n; ++i) {
      if constexpr (std::invocable<F, T>) {
        y[i] = static_cast<T>(F()(operand(0)[i]));
      } else if constexpr (std::invocable<F, T, T>) {
        y[i] = static_cast<T>(F()(operand(0)[i], operand(1)[i]));
      } else {
        y[i] = static_cast<T>(F()(operand(0)[i], operand(1)[i], operand(2)[i]));
      }
    }
  };
}

/// Unsigned arithmetic wraps, where signed overflow would be undefined.
std::uint64_t wrapping(Int x) { return static_cast<std::uint64_t>(x); }

/// A negative exponent gives the integer part of the true result.
Int integer_power(Int base, Int exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  std::uint64_t result = 1;
  std::uint64_t square = wrapping(base);
  for (std::uint64_t bits = wrapping(exponent); bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) result *= square;
  }
  return static_cast<Int>(result);
}

/// As in NumPy, dividing by zero gives 0.
Int floor_quotient(Int a, Int b) {
  if (b == 0 || b == -1) return static_cast<Int>(wrapping(a) * wrapping(b));
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Int floor_remainder(Int a, Int b) {
  return b == 0 ? 0 : static_cast<Int>(wrapping(a) - wrapping(floor_quotient(a, b)) * wrapping(b));
}

template <std::floating_point T>
T floor_remainder(T a, T b) {
  const T rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(T{0}, b);
  return (rest < 0) == (b < 0) ? rest : rest + b;
}

/// Agrees with the remainder, where floor(a / b) would not: 1 / 0.1 rounds up to 10.
template <std::floating_point T>
T floor_quotient(T a, T b) {
  if (b == 0) return a / b;
  const T rest = std::fmod(a, b);
  const T quotient = std::rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  return quotient == 0 ? std::copysign(T{0}, a / b) : quotient;
}

constexpr auto kAdd = [](Int a, Int b) { return wrapping(a) + wrapping(b); };
constexpr auto kMultiply = [](Int a, Int b) { return wrapping(a) * wrapping(b); };
constexpr auto kMaximum = [](Int a, Int b) { return std::max(a, b); };
constexpr auto kMinimum = [](Int a, Int b) { return std::min(a, b); };

Map integer_map(Op op) {
  switch (op) {
    case Op::copy: return each<Int>([](Int x) { return x; });
    case Op::negative: return each<Int>([](Int x) { return -wrapping(x); });
    case Op::abs: return each<Int>([](Int x) { return x < 0 ? -wrapping(x) : wrapping(x); });
    case Op::sign: return each<Int>([](Int x) { return std::clamp<Int>(x, -1, 1); });
    case Op::relu: return each<Int>([](Int x) { return std::max<Int>(x, 0); });
    case Op::add: return each<Int>(kAdd);
    case Op::subtract: return each<Int>([](Int a, Int b) { return wrapping(a) - wrapping(b); });
    case Op::multiply: return each<Int>(kMultiply);
    case Op::pow: return each<Int>([](Int a, Int b) { return integer_power(a, b); });
    case Op::maximum: return each<Int>(kMaximum);
    case Op::minimum: return each<Int>(kMinimum);
    case Op::equal: return each<Int>([](Int a, Int b) { return a == b; });
    case Op::not_equal: return each<Int>([](Int a, Int b) { return a != b; });
    case Op::less: return each<Int>([](Int a, Int b) { return a < b; });
    case Op::less_equal: return each<Int>([](Int a, Int b) { return a <= b; });
    case Op::floor_divide: return each<Int>([](Int a, Int b) { return floor_quotient(a, b); });
    case Op::remainder: return each<Int>([](Int a, Int b) { return floor_remainder(a, b); });
    case Op::bitwise_and: return each<Int>([](Int a, Int b) { return a & b; });
    case Op::bitwise_or: return each<Int>([](Int a, Int b) { return a | b; });
    case Op::bitwise_xor: return each<Int>([](Int a, Int b) { return a ^ b; });
    case Op::shift_left:
      return each<Int>([](Int a, Int b) { return wrapping(b) < 64 ? wrapping(a) << b : 0; });
    case Op::shift_right:
      return each<Int>([](Int a, Int b) { return a >> (wrapping(b) < 64 ? b : 63); });
    case Op::where:
      return each<Int>([](Int condition, Int a, Int b) { return condition != 0 ? a : b; });
    default: return nullptr;
  }
}

template <class T>
Map real_map(Op op) {
  switch (op) {
    case Op::floor: return each<T>([](T x) { return std::floor(x); });
    case Op::ceil: return each<T>([](T x) { return std::ceil(x); });
    case Op::round: return each<T>([](T x) { return std::rint(x); });
    case Op::erf: return each<T>([](T x) { return std::erf(x); });
    case Op::erfc: return each<T>([](T x) { return std::erfc(x); });
    case Op::sin: return each<T>([](T x) { return std::sin(x); });
    case Op::cos: return each<T>([](T x) { return std::cos(x); });
    case Op::pow: return each<T>([](T a, T b) { return std::pow(a, b); });
    case Op::tan: return each<T>([](T x) { return std::tan(x); });
    case Op::asin: return each<T>([](T x) { return std::asin(x); });
    case Op::acos: return each<T>([](T x) { return std::acos(x); });
    case Op::sinh: return each<T>([](T x) { return std::sinh(x); });
    case Op::cosh: return each<T>([](T x) { return std::cosh(x); });
    case Op::asinh: return each<T>([](T x) { return std::asinh(x); });
    case Op::acosh: return each<T>([](T x) { return std::acosh(x); });
    case Op::atanh: return each<T>([](T x) { return std::atanh(x); });
    case Op::atan2: return each<T>([](T a, T b) { return std::atan2(a, b); });
    case Op::copysign: return each<T>([](T a, T b) { return std::copysign(a, b); });
    case Op::nextafter: return each<T>([](T a, T b) { return std::nextafter(a, b); });
    case Op::floor_divide: return each<T>([](T a, T b) { return floor_quotient(a, b); });
    case Op::remainder: return each<T>([](T a, T b) { return floor_remainder(a, b); });
    case Op::lgamma: return each<T>([](T x) { return log_gamma(x); });
    case Op::polygamma:
      return each<T>([](T order, T x) { return polygamma(static_cast<int>(order), x); });
    case Op::log_ndtr: return each<T>([](T x) { return log_normal_cdf(x); });
    default: return nullptr;
  }
}

template <class F>
Reducer folding(F /*combine*/) {
  return {
      .rows =
          [](const void* in, std::int64_t stride, std::int64_t rows, std::int64_t n, void* out) {
            for (std::int64_t row = 0; row < rows; ++row) {
              const Int* x = static_cast<const Int*>(in) + row * stride;
              Int total = x[0];
              for (std::int64_t i = 1; i < n; ++i) total = static_cast<Int>(F()(total, x[i]));
              static_cast<Int*>(out)[row] = total;
            }
          },
      .columns =
          [](const void* in, std::int64_t stride, std::int64_t rows, std::int64_t n, void* total) {
            for (std::int64_t row = 0; row < rows; ++row) {
              const void* const operands[] = {total, static_cast<const Int*>(in) + row * stride};
              each<Int>(F())(operands, total, n);
            }
          },
  };
}

}  // namespace

Map scalar_map(Op op, DType lane) {
  const Map map = lane == int64     ? integer_map(op)
                  : lane == float32 ? real_map<float>(op)
                                    : real_map<double>(op);
  if (map == nullptr) fail("{}: the CPU has no kernel for {}.", to_string(op), lane);
  return map;
}

Reducer integer_reducer(Op combine) {
  switch (combine) {
    case Op::add: return folding(kAdd);
    case Op::multiply: return folding(kMultiply);
    case Op::maximum: return folding(kMaximum);
    default: return folding(kMinimum);
  }
}

}  // namespace ingot::cpu
