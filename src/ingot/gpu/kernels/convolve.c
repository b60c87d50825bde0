// A convolution or its transpose, with its epilogue. In each group, `depth` channels of `a` make
// `width` of the result. A thread sums 4 pixels by $columns channels in registers.

KERNEL $name(IN($T, a), IN($T, w), i64 pixels, i64 groups, i64 depth, i64 width, i64 w_depth,
             i64 w_column $parameters) {
  SEEK(a);
  SEEK(w);
  $prologue;
  const i64 across = (width + $columns - 1) / $columns;
  const i64 left = INDEX % across * $columns;
  const i64 group = INDEX / across % groups;
  const i64 top = INDEX / across / groups * 4;
  if (top >= pixels) return;
  a += group * depth;
  w += group * depth * width * $taps;

  $T sums[4 * $columns] = {0};
  for (int tap = 0; tap < $taps; ++tap) {
    i64 met[4];
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      Meeting meeting = start_meeting(top + row < pixels ? top + row : top, tap);
      $meet;
      met[row] = end_meeting(meeting);
    }
    for (i64 k = 0; k < depth; ++k) {
#pragma unroll
      for (int i = 0; i < 4 * $columns; ++i) {
        const i64 column = left + i / 4 < width ? left + i / 4 : left;
        const $T value = met[i % 4] < 0 ? 0 : a[met[i % 4] * groups * depth + k];
        sums[i] = fma(value, w[k * w_depth + column * w_column + tap], sums[i]);
      }
    }
  }

  for (int i = 0; i < 4 * $columns; ++i) {
    if (top + i % 4 >= pixels || left + i / 4 >= width) continue;
    const $T produced = sums[i];
    const i64 element = ((top + i % 4) * groups + group) * width + left + i / 4;
    $formula;
  }
}
