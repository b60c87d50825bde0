// The lines of [outer, length, inner], as entries to be sorted, one line after another.

KERNEL $name(IN(stored_$D, x), OUT(Entry, entries), i64 count, i64 length, i64 inner,
             i64 descending) {
  if (INDEX >= count) return;
  SEEK(x);
  SEEK(entries);
  const i64 line = INDEX / length;
  const i64 position = INDEX % length;
  const u64 key = key_$T(load_$D(x[(line / inner * length + position) * inner + line % inner]));
  entries[INDEX].key = descending ? ~key : key;
  entries[INDEX].position = position;
}
