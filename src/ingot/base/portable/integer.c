// The elementwise primitives on integers. Unsigned arithmetic wraps, where signed overflow would be
// undefined.

DEVICE i64 negative_i64(i64 x) { return -(u64)x; }
DEVICE i64 abs_i64(i64 x) { return x < 0 ? negative_i64(x) : x; }
DEVICE i64 add_i64(i64 a, i64 b) { return (u64)a + (u64)b; }
DEVICE i64 subtract_i64(i64 a, i64 b) { return (u64)a - (u64)b; }
DEVICE i64 multiply_i64(i64 a, i64 b) { return (u64)a * (u64)b; }
DEVICE i64 bitwise_and_i64(i64 a, i64 b) { return a & b; }
DEVICE i64 bitwise_or_i64(i64 a, i64 b) { return a | b; }
DEVICE i64 bitwise_xor_i64(i64 a, i64 b) { return a ^ b; }
DEVICE i64 bitwise_left_shift_i64(i64 a, i64 b) { return (u64)b < 64 ? (u64)a << b : 0; }
DEVICE i64 bitwise_right_shift_i64(i64 a, i64 b) { return a >> ((u64)b < 64 ? b : 63); }

// A negative exponent gives the integer part of the true result.
DEVICE i64 pow_i64(i64 base, i64 exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  i64 result = 1;
  for (u64 bits = exponent; bits != 0; bits >>= 1, base = multiply_i64(base, base)) {
    if (bits & 1) result = multiply_i64(result, base);
  }
  return result;
}

// As in NumPy, dividing by zero gives 0.
DEVICE i64 floor_divide_i64(i64 a, i64 b) {
  if (b == 0 || b == -1) return multiply_i64(a, b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

DEVICE i64 remainder_i64(i64 a, i64 b) {
  return b == 0 ? 0 : subtract_i64(a, multiply_i64(floor_divide_i64(a, b), b));
}

// Keys sort as their values do.
DEVICE u64 key_i64(i64 x) { return (u64)x ^ (u64)1 << 63; }
