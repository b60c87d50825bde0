// The gradient of a convolution's filters, from each chunk of the output's pixels apart. A thread
// sums $rows channels by $columns filters of one tap in registers.

KERNEL $name(IN($T, x), IN($T, y), OUT($T, parts), i64 pixels, i64 chunk_pixels, i64 chunks,
             i64 groups, i64 channels, i64 filters $parameters) {
  SEEK(x);
  SEEK(y);
  SEEK(parts);
  const i64 across = (filters + $columns - 1) / $columns;
  const i64 down = (channels + $rows - 1) / $rows;
  const i64 left = INDEX % across * $columns;
  const i64 group = INDEX / across % groups;
  const i64 top = INDEX / (across * groups) % down * $rows;
  const int tap = INDEX / (across * groups * down) % $taps;
  const i64 chunk = INDEX / (across * groups * down * $taps);
  if (chunk >= chunks) return;

  $T sums[$rows * $columns] = {0};
  for (i64 pixel = chunk * chunk_pixels; pixel < pixels && pixel < (chunk + 1) * chunk_pixels;
       ++pixel) {
    Meeting meeting = start_meeting(pixel, tap);
    $meet;
    const i64 met = end_meeting(meeting);
    if (met < 0) continue;
#pragma unroll
    for (int i = 0; i < $rows * $columns; ++i) {
      const i64 c = top + i % $rows < channels ? top + i % $rows : top;
      const i64 f = left + i / $rows < filters ? left + i / $rows : left;
      sums[i] = fma(x[(met * groups + group) * channels + c],
                    y[(pixel * groups + group) * filters + f], sums[i]);
    }
  }

#pragma unroll
  for (int i = 0; i < $rows * $columns; ++i) {
    const i64 c = top + i % $rows;
    const i64 f = left + i / $rows;
    if (c < channels && f < filters)
      parts[(((chunk * groups + group) * filters + f) * channels + c) * $taps + tap] = sums[i];
  }
}
