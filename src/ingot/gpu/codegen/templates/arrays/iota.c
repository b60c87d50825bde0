KERNEL $name(OUT(i64, y), i64 count) {
  SEEK(y);
  if (INDEX < count) y[INDEX] = INDEX;
}
