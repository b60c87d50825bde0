// The first `kept` positions of each sorted line, as [outer, kept, inner].

KERNEL $name(IN(Entry, entries), OUT(i64, y), i64 count, i64 length, i64 inner, i64 kept) {
  if (INDEX >= count) return;
  SEEK(entries);
  SEEK(y);
  const i64 line = INDEX / inner / kept * inner + INDEX % inner;
  y[INDEX] = entries[line * length + INDEX / inner % kept].position;
}
