// The sum of `chunks` arrays of `count` elements, in order, with an epilogue.

KERNEL $name(IN($T, parts), i64 chunks, i64 count $parameters) {
  SEEK(parts);
  $prologue;
  const i64 element = INDEX;
  if (element >= count) return;
  $T produced = 0;
  for (i64 chunk = 0; chunk < chunks; ++chunk) produced += parts[chunk * count + element];
  $formula;
}
