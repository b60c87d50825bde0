// The state of argmax: the first of the largest elements so far. NaN is largest.

typedef struct {
  u64 key;
  i64 position;
} Best;

DEVICE Best best_of(u64 key, i64 position) {
  const Best best = {key, position};
  return best;
}

DEVICE Best better(Best a, Best b) {
  const bool first = a.key > b.key || (a.key == b.key && a.position < b.position);
  return best_of(first ? a.key : b.key, first ? a.position : b.position);
}
