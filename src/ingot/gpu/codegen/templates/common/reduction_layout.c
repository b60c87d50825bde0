// Each output of a reduction is shared by `lanes` threads of a group. That is a power of two, and
// their numbers lie `spacing` apart. See gpu/codegen/reduction_layout.h.

DEVICE int reduction_lane(int lanes, int spacing) { return THREAD / spacing % lanes; }

DEVICE i64 reduction_output(i64 group, int lanes, int spacing) {
  return group * (GROUP / lanes) + THREAD / (spacing * lanes) * spacing + THREAD % spacing;
}
