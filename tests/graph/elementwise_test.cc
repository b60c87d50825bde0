#include "support/op_table.h"

namespace ingot::testing {
namespace {

const Argument kAny{{3, 23}};
const Argument kPositive{{3, 23}, 0.3, 3};
const Argument kBytes{{70}, 0, 255, uint8};
const Argument kIntegers{{70}, -9, 9, int32};

const std::vector<OpCase> kElementwiseRows = {
    {"negative", OF_X(-x[0]), {kAny}},
    {"abs", OF_X(abs(x[0])), {kAny}},
    {"sign", OF_X(sign(x[0])), {kAny}},
    {"relu", OF_X(relu(x[0])), {kAny}},
    {"rounding", OF_X(floor(x[0]) + 10 * ceil(x[0]) + 100 * round(x[0])), {kAny}},
    {"sqrt", OF_X(sqrt(x[0])), {kPositive}},
    {"exp", OF_X(exp(x[0])), {kAny}},
    {"expm1", OF_X(expm1(x[0])), {kAny}},
    {"log", OF_X(log(x[0])), {kPositive}},
    {"log1p", OF_X(log1p(x[0])), {kPositive}},
    {"tanh", OF_X(tanh(x[0])), {kAny}},
    {"sigmoid", OF_X(sigmoid(x[0])), {kAny}},
    {"erf", OF_X(erf(x[0])), {kAny}},
    {"erfc", OF_X(erfc(x[0])), {kAny}},
    {"sin", OF_X(sin(x[0])), {kAny}},
    {"cos", OF_X(cos(x[0])), {kAny}},
    {"add_row", OF_X(x[0] + x[1]), {kAny, {{23}}}},
    {"subtract_column", OF_X(x[0] - x[1]), {kAny, {{3, 1}}}},
    {"multiply_outer", OF_X(x[0] * x[1]), {{{5, 1}}, {{64}}}},
    {"divide", OF_X(x[0] / x[1]), {kAny, kPositive}},
    {"pow", OF_X(pow(x[0], x[1])), {kPositive, kAny}},
    {"small_powers",
     OF_X(pow(x[0], 2) + pow(x[0], 3) + pow(x[0], 0.5) + pow(x[0], -1)),
     {kPositive}},
    {"logaddexp", OF_X(logaddexp(x[0], x[1])), {kAny, kAny}},
    {"maximum", OF_X(maximum(x[0], x[1])), {kAny, kAny}},
    {"minimum", OF_X(minimum(x[0], x[1])), {kAny, {{}}}},
    {"where", OF_X(where(x[0] > x[1], x[0] * x[1], exp(x[1]))), {kAny, kAny}},
    {"where_given", OF_X(where(x[0], x[1], 2)), {{{23}, 0, 1, bool_}, kAny}},
    {"logic",
     OF_X(logical_or(logical_and(x[0] < 0, x[1] >= 1), logical_not(x[1] != 3))),
     {{{70}}, kIntegers}},
    {"integers",
     OF_X(maximum(abs(x[0]) * x[1] - sign(x[0]), pow(x[1], 2)) + relu(-x[0])),
     {kIntegers, kIntegers}},
    {"bytes_wrap", OF_X((x[0] * x[1] + 200) < x[0]), {kBytes, kBytes}},
    {"casts",
     OF_X(astype(x[0] * 50, int8) + astype(x[1], float32) * astype(x[0], bool_)),
     {{{70}}, kBytes},
     0},
    {"halves",
     OF_X(astype(x[0], float16) * astype(x[0], float16) + astype(x[0], bfloat16)),
     {kAny},
     0},
    {"activations",
     OF_X(swish(x[0]) + gelu(x[0]) * gelu_tanh(x[0]) + softplus(x[0]) * leaky_relu(x[0]) +
          log_sigmoid(x[0])),
     {kAny}},
    {"empty", OF_X(exp(x[0]) + x[1]), {{{0, 3}}, {{3}}}},
};
INGOT_OP_TABLE(Elementwise, kElementwiseRows);

TEST(Elementwise, PromotesAsNumPyDoes) {
  EXPECT_EQ((ones({}, uint8) + ones({}, int8)).dtype(), int16);
  EXPECT_EQ((ones({}, int32) + ones({}, float32)).dtype(), float64);
  EXPECT_EQ((ones({}, uint8) + ones({}, float32)).dtype(), float32);
  EXPECT_EQ((ones({}, float32) * 0.1).dtype(), float32);
  EXPECT_EQ((ones({}, uint8) + 1).dtype(), uint8);
  EXPECT_EQ((ones({}, int32) / 2).dtype(), float64);
  EXPECT_ERROR(ones({}, uint8) + 300, "300 does not fit in uint8");
  EXPECT_TRUE(holds(asarray<std::uint8_t>({0, 255}) < 300, {1, 1}));
}

TEST(Elementwise, KeepsAllSixtyFourBitsOfIntegers) {
  constexpr std::int64_t kLarge = (std::int64_t{1} << 62) + 1;
  EXPECT_EQ((asarray({kLarge}) + (kLarge - 3)).item<std::int64_t>(), INT64_MAX);
}

TEST(Elementwise, AnOpenGatePassesItsOperandUnchanged) {
  for (const auto activation : {swish, gelu, gelu_tanh}) {
    for (const DType dtype : {float16, bfloat16, float32, float64}) {
      const Tensor x = variable(astype(asarray({50.0, 100.0, 1000.0}), dtype));
      EXPECT_TRUE(same_bits(activation(x), x));
      EXPECT_TRUE(same_bits(grad(sum(activation(x)), {x})[0], ones_like(x)));
    }
  }
}

TEST(Elementwise, BroadcastsAsNumPyDoes) {
  EXPECT_TRUE(holds(asarray({1, 2}, {2, 1}) * asarray({10, 20, 30}), {10, 20, 30, 20, 40, 60}));
}

TEST(Elementwise, MaximumReturnsNaNFromEitherSide) {
  const Tensor a = input("a", {2});
  for (const CompileOptions& options : every_isa()) {
    const Tensors y =
        compile({a}, {maximum(a, 1), minimum(1, a), relu(a)}, options)(asarray({NAN, 0.0F}));
    EXPECT_TRUE(holds(concat(y), {kNaN, 1, kNaN, 0, kNaN, 0}));
  }
}

TEST(Elementwise, ANumberWinsOverANameOnEitherSide) {
  const Tensor x = input("x", {"n"});
  EXPECT_EQ((x + ones({3})).shape(), Shape{3});
  EXPECT_EQ((ones({3}) + x).shape(), Shape{3});
}

}  // namespace
}  // namespace ingot::testing
