// Brings up to 16 lines of a matrix, `depth` elements of each, into local memory. There they lie
// depth first, 17 apart, so that neighbouring threads use different banks in either direction.

DEVICE void load_tile_$T(LOCAL $T* tile, GLOBAL const $T* from, i64 lines, int depth,
                         i64 line_stride, i64 depth_stride) {
  // Neighbouring threads read neighbouring elements.
  const int line = depth_stride == 1 ? THREAD / 16 : THREAD % 16;
  const int first = depth_stride == 1 ? THREAD % 16 : THREAD / 16;
  // All loads are on their way before the first is needed.
  $T values[$depth / 16];
#pragma unroll
  for (int i = 0; i < $depth / 16; ++i) {
    const int d = first + 16 * i;
    values[i] = line < lines && d < depth ? from[line * line_stride + d * depth_stride] : 0;
  }
#pragma unroll
  for (int i = 0; i < $depth / 16; ++i) tile[(first + 16 * i) * 17 + line] = values[i];
}
