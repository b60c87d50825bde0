// Each pass of a convolution as a matrix product in each group, whose left operand is never written
// out. A place in that operand is the sum of two spots, one from a pixel and one from a tap.
//
//   pass     lines             terms             columns   left  right
//   forward  y's pixels        taps by channels  filters   x     w
//   input    x's pixels        taps by filters   channels  y     w
//   filter   taps by channels  y's pixels        filters   x     y

enum { FORWARD_PASS, INPUT_PASS, FILTER_PASS };

typedef struct {
  int size, step, dilation;
  i64 before;
  i64 pixels;  // of the tensor that the pixels come from
  i64 extent;  // of the left operand
} ConvolutionAxis;

typedef struct {
  int pass, rank, taps;
  i64 groups, depth, columns;  // a group has `depth` of the left operand's channels
  ConvolutionAxis axes[3];
} Convolution;

// In the input's pass, a pixel and a tap meet only if a whole number of steps lies between them,
// which is when their phases are equal. A spot past the end has a phase that equals no other.
typedef struct {
  i64 offset;
  int at[3];
  int phase;
} Spot;

DEVICE Spot pixel_spot(const Convolution* c, i64 pixel) {
  Spot spot = {0, {0, 0, 0}, 0};
  i64 pitch = c->groups * c->depth;
#pragma unroll
  for (int i = 2; i >= 0; --i) {
    if (i >= c->rank) continue;
    const ConvolutionAxis axis = c->axes[i];
    const i64 outer = pixel / axis.pixels;
    const int own = pixel - outer * axis.pixels;
    if (c->pass == INPUT_PASS) {
      spot.at[i] = (own + (int)axis.before) / axis.step;
      spot.phase = spot.phase * axis.step + (own + (int)axis.before) % axis.step;
    } else {
      spot.at[i] = own * axis.step - (int)axis.before;
    }
    spot.offset += spot.at[i] * pitch;
    pitch *= axis.extent;
    pixel = outer;
  }
  spot.offset += pixel * pitch;
  return spot;
}

DEVICE Spot tap_spot(const Convolution* c, i64 tap_and_channel) {
  int tap = tap_and_channel / c->depth;
  Spot spot = {tap_and_channel - tap * c->depth, {0, 0, 0}, 0};
  i64 pitch = c->groups * c->depth;
#pragma unroll
  for (int i = 2; i >= 0; --i) {
    if (i >= c->rank) continue;
    const ConvolutionAxis axis = c->axes[i];
    const int shift = tap % axis.size * axis.dilation;
    spot.at[i] = c->pass == INPUT_PASS ? -(shift / axis.step) : shift;
    if (c->pass == INPUT_PASS) spot.phase = spot.phase * axis.step + shift % axis.step;
    spot.offset += spot.at[i] * pitch;
    pitch *= axis.extent;
    tap /= axis.size;
  }
  return spot;
}

DEVICE Spot line_spot(const Convolution* c, i64 line, i64 end) {
  Spot spot = c->pass == FILTER_PASS ? tap_spot(c, line) : pixel_spot(c, line);
  if (line >= end) spot.phase = -1;
  return spot;
}

DEVICE Spot term_spot(const Convolution* c, i64 term, i64 end) {
  Spot spot = c->pass == FILTER_PASS ? pixel_spot(c, term) : tap_spot(c, term);
  if (term >= end) spot.phase = -2;
  return spot;
}

DEVICE bool spots_meet(const Convolution* c, Spot a, Spot b) {
  bool inside = a.phase == b.phase;
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    if (i < c->rank) inside &= (u32)(a.at[i] + b.at[i]) < (u32)c->axes[i].extent;
  }
  return inside;
}

// Where a term's row of the right operand starts, and how far apart its columns lie.
DEVICE i64 right_row(const Convolution* c, i64 group, i64 term) {
  if (c->pass == FILTER_PASS) return (term * c->groups + group) * c->columns;
  const i64 tap = term / c->depth;
  const i64 channel = (term - tap * c->depth) * (c->pass == INPUT_PASS ? c->columns : 1);
  return (group * c->depth * c->columns + channel) * c->taps + tap;
}

DEVICE i64 right_stride(const Convolution* c) {
  return c->pass == FILTER_PASS ? 1 : c->pass == INPUT_PASS ? c->taps : c->depth * c->taps;
}

// The filters' gradient is summed in chunks of terms, whose results follow one another.
DEVICE i64 result_element(const Convolution* c, i64 chunk, i64 group, i64 line, i64 column) {
  if (c->pass != FILTER_PASS) return (line * c->groups + group) * c->columns + column;
  const i64 filter = (chunk * c->groups + group) * c->columns + column;
  return (filter * c->depth + line % c->depth) * c->taps + line / c->depth;
}
