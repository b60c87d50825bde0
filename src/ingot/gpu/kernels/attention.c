// A tile of queries to a group, with a running softmax as in cpu/attention.cc. A head that is wider
// than 16 * $columns is shared among `parts` groups.

KERNEL $name(STRIDED($T, q), STRIDED($T, k), STRIDED($T, v), IN(i64, limits), IN(i64, state),
             IN(i64, iteration), i64 stream, i64 queries, i64 keys, i64 heads, i64 width,
             i64 value_width, i64 parts, OUT($T, y), OUT($T, log_totals)) {
  SHARED $T stage[2 * $side * 17];
  SHARED $T tile[$side * ($side + 1)];
  SEEK(q);
  SEEK(k);
  SEEK(v);
  SEEK(limits);
  SEEK(state);
  SEEK(iteration);
  SEEK(y);
  SEEK(log_totals);
  const i64 tiles = (queries + $side - 1) / $side;
  const i64 left = BLOCK % parts * 16 * $columns;
  const i64 top = BLOCK / parts % tiles * $side;
  const i64 head = BLOCK / parts / tiles % heads;
  const i64 example = BLOCK / parts / tiles / heads;
  limits += example * queries;
  const i64 seen = keys_seen_$T(limits, top, queries, keys);
  const Head_$T query = HEAD_OF(q, queries, width);
  const Head_$T key = HEAD_OF(k, seen, width);
  const Head_$T value = HEAD_OF(v, seen, value_width);
  const u64 philox_key =
      $threshold > 0 ? derive_key(derive_key(derive_key(state[0], stream), state[1]), *iteration)
                     : 0;

  $T sums[$reach * $columns] = {0};
  $T highest[$reach];
  $T totals[$reach] = {0};  // of this thread's columns
  for (int i = 0; i < $reach; ++i) highest[i] = -INFINITY;
  for (i64 first = 0; first < seen; first += $side) {
    $T weights[$reach * $reach];
    multiply_pairs_$T(weights, head_from_$T(query, top), head_from_$T(key, first), stage);
#pragma unroll
    for (int i = 0; i < $reach; ++i) {
      const i64 row = top + DOWN + i * 16;
      const i64 limit = row >= queries ? 0 : limits[row] < seen ? limits[row] : seen;
      $T own = highest[i];
#pragma unroll
      for (int j = 0; j < $reach; ++j) {
        $T* const score = weights + i * $reach + j;
        *score = first + ACROSS + j * 16 < limit ? *score * $scale : -INFINITY;
        own = fmax(own, *score);
      }
      stage[(DOWN + i * 16) * 17 + ACROSS] = own;
    }
    BARRIER();
#pragma unroll
    for (int i = 0; i < $reach; ++i) {
      const $T before = highest[i];
      for (int j = 0; j < 16; ++j) highest[i] = fmax(highest[i], stage[(DOWN + i * 16) * 17 + j]);
      const $T shift = isinf(highest[i]) ? 0 : highest[i];
      const $T fade = exp(before - shift);
      totals[i] *= fade;
#pragma unroll
      for (int c = 0; c < $columns; ++c) sums[c * $reach + i] *= fade;
#pragma unroll
      for (int j = 0; j < $reach; ++j) {
        $T* const weight = weights + i * $reach + j;
        *weight = exp(*weight - shift);
        totals[i] += *weight;
        if ($threshold > 0) {
          const bool kept =
              keeps_weight_$T(philox_key, example + state[2], head * queries + top + DOWN + i * 16,
                              first + ACROSS + j * 16, keys, $threshold);
          *weight *= kept ? $boost : 0;
        }
      }
    }
    add_weighted_$T(sums, weights, head_from_$T(value, first), left, $columns, tile);
  }

  for (int i = 0; i < $reach; ++i) stage[(DOWN + i * 16) * 17 + ACROSS] = totals[i];
  BARRIER();
  const i64 place = (example * queries + top) * heads + head;
#pragma unroll
  for (int i = 0; i < $reach; ++i) {
    const int row = DOWN + i * 16;
    $T total = 0;
    for (int j = 0; j < 16; ++j) total += stage[row * 17 + j];
#pragma unroll
    for (int c = 0; c < $columns; ++c) sums[c * $reach + i] *= total == 0 ? 0 : 1 / total;
    if (left + ACROSS == 0 && top + row < queries)
      log_totals[place + row * heads] = highest[i] + log(total);
  }
  put_sums_$T(y + place * value_width, sums, queries - top, heads, value_width, left, $columns);
}
