// softmax, log_softmax or logsumexp of [outer, length, inner] along its length, a line to a team.

KERNEL $name(IN($T, x), OUT($T, y), i64 lines, i64 length, i64 inner, i64 lanes, i64 spacing) {
  SHARED $T maxima[GROUP];
  SHARED $T sums[GROUP];
  SEEK(x);
  SEEK(y);
  const i64 line = output_of_team(BLOCK, lanes, spacing);
  const int lane = lane_in_team(lanes, spacing);
  const i64 start = line / inner * length * inner + line % inner;
  const i64 end = line < lines ? length : 0;

  $T shift = -INFINITY;
  for (i64 i = lane; i < end; i += lanes) shift = maximum_$T(shift, x[start + i * inner]);
  shift = across_maximum_$T(maxima, shift, lanes, spacing);
  if (isinf(shift)) shift = 0;

  Compensated_$T own = {0, 0};
  for (i64 i = lane; i < end; i += lanes) include_$T(&own, exp(x[start + i * inner] - shift));
  const $T sum = across_add_$T(sums, value_$T(own), lanes, spacing);

  if ($reduces) {
    if (line < lines && lane == 0) y[line] = log(sum) + shift;
    return;
  }
  // A sum of 0, from nothing but -inf, must not give NaN.
  const $T divisor = sum == 0 ? 1 : sum;
  for (i64 i = lane; i < end; i += lanes) {
    const $T shifted = x[start + i * inner] - shift;
    y[start + i * inner] = $logarithmic ? shifted - log(divisor) : exp(shifted) / divisor;
  }
}
