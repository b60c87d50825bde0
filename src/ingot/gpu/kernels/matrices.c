// Copies a batch of matrices between any two layouts: to and from the solver's.
//
// `triangle` is negative to keep the lower one, positive for the upper, or 0. `trouble` has two
// words for each matrix: whether it held NaN or infinity, and what the solver reported.

KERNEL $name(IN($T, from), i64 from_matrix, i64 from_row, i64 from_column, OUT($T, to),
             i64 to_matrix, i64 to_row, i64 to_column, OUT(int, trouble), OUT(int, status),
             i64 count, i64 rows, i64 columns, i64 triangle, i64 screens, i64 spoils, i64 fails) {
  if (INDEX >= count * rows * columns) return;
  SEEK(from);
  SEEK(to);
  SEEK(trouble);
  SEEK(status);
  const i64 column = INDEX % columns;
  const i64 row = INDEX / columns % rows;
  const i64 matrix = INDEX / columns / rows;

  const bool kept = (column - row) * triangle >= 0;
  $T value = kept ? from[matrix * from_matrix + row * from_row + column * from_column] : 0;
  if (screens && !isfinite(value)) {
    RAISE(trouble + 2 * matrix);
    value = 0;
  }
  if (spoils && kept && (trouble[2 * matrix] || trouble[2 * matrix + 1])) {
    if (fails) RAISE(status);
    value = NAN;
  }
  to[matrix * to_matrix + row * to_row + column * to_column] = value;
}
