#include "support/op_table.h"

namespace ingot::testing {
namespace {

const Argument kToReduce{{5, 4, 19}};

const std::vector<OpCase> kReductionRows = {
    {"sum_all", OF_X(sum(square(x[0]))), {kToReduce}},
    {"sum_first", OF_X(sum(exp(x[0]), 0)), {kToReduce}},
    {"sum_middle", OF_X(sum(x[0], 1, {.keepdims = true})), {kToReduce}},
    {"sum_outer_two", OF_X(sum(x[0] * x[1], {0, 2})), {kToReduce, {{4, 1}}}},
    {"sum_transposed", OF_X(sum(permute_dims(x[0], {2, 0, 1}), 1)), {kToReduce}},
    {"sum_wide", OF_X(sum(x[0] * 2, 0)), {{{3, 2100}}}, 0},
    {"sum_tall", OF_X(mean(x[0], 0)), {{{300, 140}}}, 0},
    {"sum_long_rows", OF_X(mean(x[0] + 1, 1)), {{{2, 33001}}}, 0},
    {"sum_of_broadcast", OF_X(sum(broadcast_to(x[0], {7, 9}), 1)), {{{}}}},
    {"sum_empty", OF_X(sum(x[0], 0) + prod(x[0], 0)), {{{0, 3}}}},
    {"sum_integers", OF_X(sum(x[0], 1) + max(x[0], 1) + sum(x[0] > 0)), {{{3, 70}, -99, 99, int8}}},
    {"prod", OF_X(prod(x[0], 1)), {kToReduce}},
    {"max", OF_X(max(x[0], {1, 2})), {kToReduce}},
    {"min", OF_X(min(x[0], 0)), {kToReduce}},
    {"argmax", OF_X(argmax(x[0], 1) + argmin(x[0])), {kToReduce}},
    {"softmax_rows", OF_X(softmax(x[0])), {kToReduce}},
    {"softmax_columns", OF_X(softmax(x[0], 1)), {kToReduce}},
    {"softmax_two_axes", OF_X(softmax(x[0], {0, 2})), {kToReduce}},
    {"log_softmax_rows", OF_X(log_softmax(x[0])), {{{2, 3}}}},
    {"log_softmax_columns", OF_X(log_softmax(x[0], 0)), {{{3, 600}}}},
    {"logsumexp", OF_X(logsumexp(x[0], {0, 2})), {kToReduce}},
};
INGOT_OP_TABLE(Reduction, kReductionRows);

TEST(Reduction, LongSumsStayExact) {
  const Tensor x = input("x", {17'000'000, 2});
  const std::vector<float> values(34'000'000, 1);
  const Tensors sums =
      compile({x}, {sum(x, 0), sum(x)})(asarray(values, x.shape(), {.copy = false}));
  EXPECT_TRUE(holds(sums[0], {17e6, 17e6}, 0));
  EXPECT_TRUE(holds(sums[1], {34e6}, 0));
}

TEST(Reduction, FindsNaNInEveryLaneAndInTheTail) {
  const Tensor x = input("x", {141});
  for (const CompileOptions& options : every_isa()) {
    const Function f = compile({x}, {max(x), min(x), argmax(x)}, options);
    for (int at = 0; at < 141; ++at) {
      std::vector<float> values(141, 1);
      values[at] = NAN;
      EXPECT_TRUE(holds(stack(f(asarray(values))), {kNaN, kNaN, static_cast<double>(at)}));
    }
  }
}

TEST(Reduction, EmptyAxes) {
  const Tensor x = eval(zeros({0, 3}));
  EXPECT_TRUE(
      holds(concat({sum(x, 0), prod(x, 0), mean(x, 0)}), {0, 0, 0, 1, 1, 1, kNaN, kNaN, kNaN}));
  EXPECT_TRUE(holds(logsumexp(x, 0), {-kInf, -kInf, -kInf}));
  EXPECT_ERROR(max(x, 0), "axis 0 of [0, 3] is empty, so it has no maximum");
}

TEST(Reduction, SmallIntegersDoNotOverflow) {
  EXPECT_TRUE(holds(sum(asarray<std::int8_t>({100, 100, 100})), {300}));
}

TEST(Reduction, LogSumExpAtTheExtremes) {
  const Tensor x = asarray({-kInf, -kInf, -kInf, 2.0, 1000.0, 1000.0}, {3, 2});
  const Tensor y = logsumexp(x, 1);
  EXPECT_TRUE(holds(y, {-kInf, 2, 1000.6931472}, 1e-10));
  EXPECT_TRUE(holds(grad(sum(y), {x})[0], {0, 0, 0, 1, 0.5, 0.5}));
}

TEST(Reduction, ALogProbabilityNearZeroKeepsItsDigits) {
  const Tensor x = input("x", {3, 3});
  const Tensor scores = eval(30 * eye(3));
  const double expected = -std::log1p(2 * std::exp(-30.0));
  for (const CompileOptions& options : every_isa()) {
    for (const Tensor& y : compile({x}, {log_softmax(x, 0), log_softmax(x, 1)}, options)(scores))
      EXPECT_TRUE(holds(linalg::diagonal(y) / expected, {1, 1, 1}));
  }
}

TEST(Reduction, TiesShareTheGradient) {
  const Tensor x = asarray({5.0, 2.0, 5.0});
  EXPECT_TRUE(holds(grad(max(x), {x})[0], {0.5, 0, 0.5}));
  EXPECT_TRUE(holds(grad(sum(maximum(x, x)), {x})[0], {1, 1, 1}));
}

TEST(Reduction, ProductHasAGradientAtZeros) {
  const Tensor x = asarray({2.0, 0.0, 3.0, 0.0, 0.0, 4.0}, {2, 3});
  EXPECT_TRUE(holds(grad(sum(prod(x, 1)), {x})[0], {0, 6, 0, 0, 0, 0}));
}

}  // namespace
}  // namespace ingot::testing
