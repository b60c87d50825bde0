// The row of a table that an index picks; or -1.

DEVICE i64 picked_row(i64 index, i64 length, i64 wrap) {
  if (index < 0 && wrap) index += length;
  return index >= 0 && index < length ? index : -1;
}
