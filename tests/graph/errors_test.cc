#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(Errors, AShapeErrorNamesTheOpBothShapesAndTheLine) {
  const Tensor x = input("x", {"batch", 784});
  std::string line;
  const std::string message =
      error_from([&] { matmul((line = this_line(), x), zeros({256, 784})); });
  EXPECT_EQ(message, "matmul: the inner sizes differ: [batch, 784] times [256, 784].\n  made at " +
                         line + ", in TestBody()\n  Did you mean to transpose the second operand?");
}

TEST(Errors, OperatorsAndLayersBlameTheirCaller) {
  EXPECT_ERROR(zeros({2, 3}) + zeros({4}),
               "add: the shapes do not broadcast: [2, 3] and [4].\n  made at " + this_line());
}

Tensor faulty(const Tensor& x, std::string& line) {
  line = this_line(), reshape(x, {7});
  return x;
}

TEST(Errors, AnArgumentsLineIsNotBlamedOnTheCallAroundIt) {
  std::string line;
  const std::string message = error_from([&] { maximum(faulty(zeros({2, 3}), line), zeros({})); });
  EXPECT_TRUE(has(message, line + ", in faulty()"));
}

TEST(Errors, AGuardFailsAtTheCallButNamesWhereItWasMade) {
  const Tensor a = input("a", {"n"});
  const Tensor b = input("b", {"m"});
  const auto [total, line] = std::pair(a + b * 1, this_line());
  const Function f = compile({a, b}, {total});
  EXPECT_TRUE(holds(f(ones({2}), ones({2}))[0], {2, 2}));
  EXPECT_ERROR(f(ones({2}), ones({1})), "add: the shapes differ: [n] and [m].\n  made at " + line);
  EXPECT_ERROR(f(ones({2}), ones({1})), "m = 1, n = 2");
}

TEST(Errors, AGuardOutlivesTheNodeThatARewriteDrops) {
  const Tensor a = input("a", {"n"});
  const Function f = compile({a}, {a + zeros({3})});
  EXPECT_ERROR(f(ones({2})), "the shapes differ: [n] and [3]");
}

TEST(Errors, ACachedPlanBlamesTheCurrentCaller) {
  EXPECT_TRUE(holds(take(asarray({1, 2}), asarray({1})), {2}));
  EXPECT_ERROR(eval(take(asarray({1, 2}), asarray({5}))),
               "for a size of 2.\n  made at " + this_line());
}

TEST(Errors, EachMistakeHasItsOwnMessage) {
  const Tensor x = input("x", {"batch", 3});
  EXPECT_ERROR(x.item<float>(), "expected one element");
  EXPECT_ERROR(eval(sum(x)), "depends on the input 'x'");
  EXPECT_ERROR(Tensor() + 1, "This Tensor is empty");
  EXPECT_ERROR(sum(x, 2), "sum: there is no axis 2 in a tensor of rank 2");
  EXPECT_ERROR(sum(x, {0, -2}), "names an axis twice");
  EXPECT_ERROR(reshape(zeros({7}), {2, -1}), "no size for -1 makes [7] into [2, -1]");
  EXPECT_ERROR(zeros({-2}), "a size is negative");
  EXPECT_ERROR(asarray({1, 2, 3}, {2, 2}), "needs 4 values, but there are 3");
  EXPECT_ERROR(concat({x, zeros({2, 4})}), "may differ only along axis 0");
  EXPECT_ERROR(permute_dims(x, {0, 0}), "does not name each axis");
  EXPECT_ERROR(take(x, zeros({2})), "expected integer indices");
}

TEST(Printing, ShowsValuesOrElseTheType) {
  EXPECT_EQ(to_string(asarray({1.5F, 2.0F, 3.0F, 4.0F}, {2, 2}) * 2), "[[3, 4],\n [6, 8]]");
  EXPECT_EQ(to_string(ones({2000}, bool_)), "[true, true, true, ..., true, true, true]");
  EXPECT_EQ(to_string(exp(input("x", {"n"}))), "<exp float32[n]>");
}

}  // namespace
}  // namespace ingot::testing
