// What the kernels of CTC share. A target of n labels has 2 n + 1 states: its labels, at the odd
// places, and blanks around them. The integers have been checked, and are only kept in bounds here.

DEVICE i64 at_most(i64 value, i64 most) { return value < 0 ? 0 : value > most ? most : value; }

DEVICE i64 class_of_state(GLOBAL const i64* target, i64 state, i64 blank, i64 classes) {
  return state % 2 == 0 ? blank : at_most(target[state / 2], classes - 1);
}
