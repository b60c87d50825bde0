// Which pixel of one tensor a convolution's tap meets in the other. Pixels count the batch and the
// spatial axes together. An axis at a time, from the last, is taken off `pixel` and `tap`.

typedef struct {
  i64 pixel;
  i64 other;
  i64 scale;
  int tap;
  bool missed;
} Meeting;

DEVICE Meeting start_meeting(i64 pixel, int tap) {
  const Meeting meeting = {pixel, 0, 1, tap, false};
  return meeting;
}

// From an output to an input, unless `backward`.
DEVICE void meet_along(Meeting* m, bool backward, int size, int step, int dilation, i64 before,
                       i64 own_extent, i64 other_extent) {
  const i64 own = m->pixel % own_extent;
  const i64 shift = (i64)(m->tap % size) * dilation - before;
  const i64 other = backward ? (own - shift) / step : own * step + shift;
  m->missed |= other < 0 || other >= other_extent || (backward && other * step != own - shift);
  m->pixel /= own_extent;
  m->tap /= size;
  m->other += other * m->scale;
  m->scale *= other_extent;
}

// The other pixel, or -1.
DEVICE i64 end_meeting(Meeting m) { return m.missed ? -1 : m.other + m.pixel * m.scale; }
