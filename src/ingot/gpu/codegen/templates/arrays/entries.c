// What is sorted: a key, and where it came from.

typedef struct {
  u64 key;
  i64 position;
} Entry;

// How many of `count` sorted entries have a key below `key`, or if `inclusive`, not above it.
DEVICE i64 keys_below(GLOBAL const Entry* entries, i64 count, u64 key, bool inclusive) {
  i64 low = 0;
  while (low < count) {
    const i64 middle = (low + count) / 2;
    const u64 found = entries[middle].key;
    if (found < key || (inclusive && found == key)) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}
