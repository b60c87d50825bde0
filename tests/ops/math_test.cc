#include "support/op_table.h"

namespace ingot::testing {
namespace {

const Argument kAny{{3, 7}};
const Argument kUnit{{19}, -0.9, 0.9};
const Argument kPositive{{7}, 1.2, 4};
const Argument kBytes{{3, 7}, -99, 99, int8};
const Argument kCounts{{7}, 1, 6, int8};

const std::vector<OpCase> kMathRows = {
    {"tan", OF_X(tan(x[0])), {kUnit}},
    {"asin", OF_X(asin(x[0])), {kUnit}},
    {"acos", OF_X(acos(x[0])), {kUnit}},
    {"atan", OF_X(atan(x[0])), {kAny}},
    {"atan2", OF_X(atan2(x[0], -x[1])), {kAny, kPositive}},
    {"sinh_cosh", OF_X(sinh(x[0]) + 2 * cosh(x[0])), {kAny}},
    {"asinh", OF_X(asinh(x[0])), {kAny}},
    {"acosh", OF_X(acosh(x[0])), {kPositive}},
    {"atanh", OF_X(atanh(x[0])), {kUnit}},
    {"hypot", OF_X(hypot(x[0], x[1])), {kAny, kPositive}},
    {"logarithms", OF_X(log2(x[0]) + log10(x[0])), {kPositive}},
    {"copysign", OF_X(copysign(x[0], x[1]) * x[0]), {kAny, {{7}}}},
    {"nextafter", OF_X(square(nextafter(x[0], 9))), {kAny}},
    {"remainder", OF_X(remainder(9 * x[0], x[1]) * x[1]), {kAny, kPositive}},
    {"floor_divide", OF_X(floor_divide(9 * x[0], -x[1]) + trunc(x[0])), {kAny, kPositive}, 1},
    {"clip", OF_X(square(clip(x[0], x[1] - 3, 1))), {kAny, kPositive}},
    {"integer_division",
     OF_X(floor_divide(x[0], x[1]) + remainder(x[0], -x[1])),
     {kBytes, kCounts}},
    {"bits", OF_X(((x[0] & 29) | x[1]) ^ ~x[0]), {kBytes, kCounts}},
    {"shifts",
     OF_X(bitwise_left_shift(x[0], x[1]) + bitwise_right_shift(x[0], x[1])),
     {kBytes, kCounts}},
};
INGOT_OP_TABLE(Math, kMathRows);

TEST(Math, IntegerDivisionNeverTraps) {
  const Tensor a = asarray<std::int64_t>({7, -7, 7, INT64_MIN});
  const Tensor b = asarray<std::int64_t>({-2, 2, 0, -1});
  EXPECT_TRUE(holds(floor_divide(a, b), {-4, -4, 0, -0x1p63}, 0));
  EXPECT_TRUE(holds(remainder(a, b), {-1, 1, 0, 0}, 0));
}

TEST(Math, FloorDivisionAgreesWithTheRemainder) {
  EXPECT_TRUE(holds(floor_divide(1.0, 0.1), {9}, 0));
  EXPECT_TRUE(holds(remainder(asarray({-1.0, 1.0}), kInf), {kInf, 1}, 0));
}

TEST(Math, ShiftsPastTheWidthLeaveOnlyTheSign) {
  const Tensor counts = asarray<std::int64_t>({64, -1, 200});
  EXPECT_TRUE(holds(bitwise_left_shift(-5, counts), {0, 0, 0}));
  EXPECT_TRUE(holds(bitwise_right_shift(-5, counts), {-1, -1, -1}));
  EXPECT_ERROR(ones({2}) & 1, "bitwise_and: expected integers, got float32");
}

TEST(Math, LogarithmsAreExactAtPowers) {
  EXPECT_TRUE(holds(log10(asarray({1e3, 1e15, 1e-5, 0.0, kInf})), {3, 15, -5, -kInf, kInf}, 0));
  EXPECT_TRUE(holds(log2(asarray({0x1p29F, 0x1p-31F})), {29, -31}, 0));
  EXPECT_TRUE(holds(log2(exp(asarray({800.0, -800.0}))), {800 / std::log(2), -800 / std::log(2)}));
}

TEST(Math, HypotKeepsItsRange) {
  const Tensor scale = asarray({0x1p120F, 1.0F, 0x1p-140F});
  EXPECT_TRUE(holds(hypot(5 * scale, 12 * scale) / scale, {13, 13, 13}, 0));
  EXPECT_TRUE(holds(hypot(asarray({kInf, 0.0}), kNaN), {kInf, kNaN}));
}

TEST(Math, NarrowFloatsHaveTheirOwnNeighbours) {
  const Tensor x = astype(asarray({1.0, 0.0, kInf}), float16);
  EXPECT_TRUE(holds(nextafter(x, 9), {1 + 0x1p-10, 0x1p-24, 65504}, 0));
  EXPECT_TRUE(holds(nextafter(ones({}, bfloat16), 0), {1 - 0x1p-8}, 0));
}

TEST(Math, NanToNumUsesTheLimitsOfTheDtype) {
  const Tensor x = asarray({kNaN, kInf, -kInf, 2.0});
  EXPECT_TRUE(holds(nan_to_num(astype(x, float16)), {0, 65504, -65504, 2}, 0));
  EXPECT_TRUE(holds(nan_to_num(x, {.nan = 1, .posinf = 7, .neginf = -8}), {1, 7, -8, 2}, 0));
  EXPECT_TRUE(holds(grad(sum(nan_to_num(x)), {x})[0], {0, 0, 0, 1}));
}

}  // namespace
}  // namespace ingot::testing
