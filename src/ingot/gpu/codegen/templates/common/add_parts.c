// The sum of `chunks` arrays of `count` elements, an element to a team, with an epilogue.

KERNEL $name(IN($T, parts), i64 chunks, i64 count, i64 lanes, i64 spacing $parameters) {
  SHARED $T sums[GROUP];
  SEEK(parts);
  $prologue;
  const i64 element = output_of_team(BLOCK, lanes, spacing);
  const int lane = lane_in_team(lanes, spacing);
  $T own = 0;
#pragma unroll 8
  for (i64 chunk = lane; element < count && chunk < chunks; chunk += lanes)
    own += parts[chunk * count + element];
  const $T produced = across_add_$T(sums, own, lanes, spacing);
  if (element >= count || lane != 0) return;
  $formula;
}
