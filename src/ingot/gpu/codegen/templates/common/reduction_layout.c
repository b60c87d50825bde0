// A group's threads form teams, one for each output. A team has `lanes` members, a power of two,
// whose numbers lie `spacing` apart. See gpu/codegen/reduction_layout.h.

DEVICE int lane_in_team(int lanes, int spacing) { return THREAD / spacing % lanes; }

DEVICE i64 output_of_team(i64 group, int lanes, int spacing) {
  return group * (GROUP / lanes) + THREAD / (spacing * lanes) * spacing + THREAD % spacing;
}
