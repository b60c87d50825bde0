// The elementwise primitives that read the same in every lane. Each is OP_LANE(operands).

DEVICE $T copy_$T($T x) { return x; }
DEVICE $T stop_gradient_$T($T x) { return x; }
DEVICE $T relu_$T($T x) { return x <= 0 ? 0 : x; }
DEVICE $T sign_$T($T x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
DEVICE $T maximum_$T($T a, $T b) { return a > b || a != a ? a : b; }
DEVICE $T minimum_$T($T a, $T b) { return a < b || a != a ? a : b; }
DEVICE i64 equal_$T($T a, $T b) { return a == b; }
DEVICE i64 not_equal_$T($T a, $T b) { return a != b; }
DEVICE i64 less_$T($T a, $T b) { return a < b; }
DEVICE i64 less_equal_$T($T a, $T b) { return a <= b; }
DEVICE $T where_$T(i64 condition, $T a, $T b) { return condition != 0 ? a : b; }
