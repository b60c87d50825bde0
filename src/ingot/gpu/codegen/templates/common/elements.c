// How each dtype is stored. Values are computed in one of three lanes: i64, f32 or f64.
// This mirrors base/element.h.

#define PLAIN(dtype, type, lane)                 \
  typedef type stored_##dtype;                   \
  DEVICE lane load_##dtype(type x) { return x; } \
  DEVICE type store_##dtype(lane x) { return (type)x; }

PLAIN(uint8, unsigned char, i64)
PLAIN(int8, signed char, i64)
PLAIN(int16, short, i64)
PLAIN(int32, int, i64)
PLAIN(int64, i64, i64)
PLAIN(float32, float, f32)
#if defined(cl_khr_fp64) || !defined(__OPENCL_VERSION__)
PLAIN(float64, double, f64)

DEVICE float rounded_to_odd(double x) {
  const float nearest = (float)x;
  if (nearest == x) return nearest;
  return FROM_BITS((BITS_OF_f32(nearest) - (fabs((double)nearest) > fabs(x) ? 1 : 0)) | 1);
}
#endif

typedef unsigned char stored_bool;
DEVICE i64 load_bool(stored_bool x) { return x; }
DEVICE stored_bool store_bool(i64 x) { return x != 0; }

typedef unsigned short stored_bfloat16;
DEVICE float load_bfloat16(stored_bfloat16 x) { return FROM_BITS((u32)x << 16); }
DEVICE stored_bfloat16 store_bfloat16(float x) {
  const u32 word = BITS_OF_f32(x);
  return x != x ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
}

typedef unsigned short stored_float16;
#ifdef __OPENCL_VERSION__
DEVICE float load_float16(stored_float16 x) { return vload_half(0, (const half*)&x); }
DEVICE stored_float16 store_float16(float x) {
  stored_float16 y;
  vstore_half_rte(x, 0, (half*)&y);
  return y;
}
#else
DEVICE float load_float16(stored_float16 x) {
  float y;
  asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
  return y;
}
DEVICE stored_float16 store_float16(float x) {
  stored_float16 y;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
  return y;
}
#endif
