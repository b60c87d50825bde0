#include "support/op_table.h"

namespace ingot::testing {
namespace {

const Argument kCube{{3, 4, 5}};

const std::vector<OpCase> kMovementRows = {
    {"reshape", OF_X(exp(reshape(x[0], {6, -1}))), {kCube}},
    {"permute", OF_X(permute_dims(x[0], {2, 0, 1}) * x[1]), {kCube, {{4}}}},
    {"large_transpose", OF_X(matrix_transpose(x[0]) + x[1]), {{{70, 130}}, {{130, 70}}}, 0},
    {"reshape_of_transpose", OF_X(reshape(permute_dims(x[0], {1, 0, 2}), {2, 2, 15})), {kCube}},
    {"reshape_of_slice", OF_X(reshape(slice(x[0], 2, {1, 5}), {12, 2, 2})), {kCube}},
    {"broadcast", OF_X(broadcast_to(x[0], {2, 3, 4})), {{{3, 1}}}},
    {"slice_backwards", OF_X(square(slice(slice(x[0], 2, {.step = -2}), 0, {1, 9}))), {kCube}},
    {"empty_slice", OF_X(slice(x[0], 1, {3, 1})), {kCube}},
    {"concat", OF_X(square(concat({x[0], x[1], x[0]}, 1))), {kCube, {{3, 2, 5}}}},
    {"stack", OF_X(stack({x[0], ones_like(x[0])}, -1)), {kCube}},
    {"take", OF_X(square(take(x[0], x[1], 1))), {kCube, {{2, 3}, -4, 3, int32}}},
    {"take_along_axis",
     OF_X(square(take_along_axis(x[0], x[1], 1))),
     {kCube, {{3, 6, 1}, -4, 3, int64}}},
};
INGOT_OP_TABLE(Movement, kMovementRows);

TEST(Movement, SlicesAsPythonDoes) {
  const Tensor x = asarray({0, 1, 2, 3, 4});
  EXPECT_TRUE(holds(slice(x, 0, {-2}), {3, 4}));
  EXPECT_TRUE(holds(slice(x, 0, {-9, 9, 3}), {0, 3}));
  EXPECT_TRUE(holds(slice(x, 0, {3, 0, -2}), {3, 1}));
  EXPECT_TRUE(holds(slice(x, 0, {9, -9, -1}), {4, 3, 2, 1, 0}));
}

TEST(Movement, SlicesANamedDimensionAtEverySize) {
  const Tensor x = input("x", {"n"}, int32);
  const Function f =
      compile({x}, {slice(x, 0, {1}) - slice(x, 0, {.stop = -1}), slice(x, 0, {.step = -2})});
  EXPECT_TRUE(holds(concat(f(asarray({1, 4, 9}))), {3, 5, 9, 1}));
  EXPECT_TRUE(holds(concat(f(asarray({7}))), {7}));
  EXPECT_TRUE(holds(concat(f(zeros({0}, int32))), {}));
}

TEST(Movement, MovesAxes) {
  EXPECT_EQ(moveaxis(zeros({2, 3, 4, 5}), {0, 1}, {-1, 0}).shape(), (Shape{3, 4, 5, 2}));
  EXPECT_TRUE(holds(nn::flatten(asarray({1, 2, 3, 4, 5, 6}, {1, 3, 2})), {1, 3, 5, 2, 4, 6}));
}

TEST(Movement, RepeatedLookupsAddTheirGradients) {
  const Tensor table = asarray({0.0, 0.0, 0.0});
  const Tensor cost = sum(take(table, asarray({2, 0, -1})) * asarray({1.0, 2.0, 4.0}));
  EXPECT_TRUE(holds(grad(cost, {table})[0], {2, 0, 5}));
}

}  // namespace
}  // namespace ingot::testing
