// A running sum that carries along what each addition rounded away. Integers lose nothing.

typedef struct {
  $T total;
  $T lost;
} Compensated_$T;

DEVICE void include_$T(Compensated_$T* sum, $T term) {
  const $T total = add_$T(sum->total, term);
  const $T taken = subtract_$T(total, sum->total);
  sum->lost += subtract_$T(sum->total, subtract_$T(total, taken)) + subtract_$T(term, taken);
  sum->total = total;
}

DEVICE $T value_$T(Compensated_$T sum) {
  const bool usable = sum.lost != 0 && sum.lost - sum.lost == 0;  // and so finite
  return usable ? sum.total + sum.lost : sum.total;
}
