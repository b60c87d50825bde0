#include "support/op_table.h"

namespace ingot::testing {
namespace {

const std::vector<OpCase> kCreationRows = {
    {"tril", OF_X(tril(x[0], -1)), {{{2, 4, 5}}}},
    {"triu", OF_X(triu(x[0], 1)), {{{5, 3}}}},
    {"linspace", OF_X(linspace(x[0], x[1], 7)), {{{}}, {{3}}}},
    {"meshgrid", OF_X(stack(meshgrid(x))), {{{2}}, {{3}}, {{4}}}},
};
INGOT_OP_TABLE(Creation, kCreationRows);

TEST(Creation, Ranges) {
  EXPECT_TRUE(holds(arange(3), {0, 1, 2}));
  EXPECT_TRUE(holds(arange(5, -2, -3), {5, 2, -1}));
  EXPECT_TRUE(holds(arange(0, 1, 0.3), {0, 0.3, 0.6, 0.9}));
  EXPECT_EQ(arange(4, 2).size(), 0);
  EXPECT_TRUE(holds(linspace(0, 1, 3), {0, 0.5, 1}));
  EXPECT_TRUE(holds(linspace(0, 1, 2, {.endpoint = false}), {0, 0.5}));
  EXPECT_TRUE(holds(linspace(3, 9, 1), {3}));
  EXPECT_ERROR(arange(0, 1, 0), "arange: the step cannot be 0");
  EXPECT_ERROR(arange(0, kInf), "arange: expected a finite range");
}

TEST(Creation, SizesMayBeNamed) {
  const Tensor x = input("x", {"n"});
  const Function f = compile({x}, {arange(1, x.dim(0), 2), eye(x.dim(0), {.columns = 2, .k = -1})});
  const Tensors results = f(zeros({4}));
  EXPECT_TRUE(holds(results[0], {1, 3}));
  EXPECT_TRUE(holds(results[1], {0, 0, 1, 0, 0, 1, 0, 0}));
  EXPECT_ERROR(arange(0, x.dim(0), 0.5), "the ends must be integers");
}

TEST(Creation, TrianglesDropWhatIsOutside) {
  const Tensor x = asarray({1.0, kNaN, 3.0, 4.0}, {2, 2});
  EXPECT_TRUE(holds(tril(x), {1, 0, 3, 4}));
  EXPECT_EQ(triu(x > 0).dtype(), bool_);
  EXPECT_ERROR(triu(zeros({3})), "triu: expected two or more axes, got [3]");
}

}  // namespace
}  // namespace ingot::testing
