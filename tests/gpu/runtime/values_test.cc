// Hard values, and sizes that only a device treats apart.

#include "support/testing.h"

namespace ingot::testing {
namespace {

INGOT_DEVICE_SUITE(Values);

TEST_P(Values, InfinitiesInLogsumexp) {
  const Tensor x =
      to_device(asarray({-kInf, -kInf, -kInf, 2.0, 1000.0, 1000.0}, {3, 2}), GetParam());
  EXPECT_TRUE(holds(logsumexp(x, 1), {-kInf, 2, 1000.6931472}));
  EXPECT_TRUE(holds(grad(sum(logsumexp(x, 1)), {x})[0], {0, 0, 0, 1, 0.5, 0.5}));
}

TEST_P(Values, ALogProbabilityNearZeroKeepsItsDigits) {
  const Tensor x = to_device(30 * eye(40), GetParam());
  const double excess = std::log1p(39 * std::exp(-30.0));
  const std::vector expected(40, 1.0);
  for (const int axis : {0, 1}) {
    EXPECT_TRUE(holds(linalg::diagonal(log_softmax(x, axis)) / -excess, expected));
    EXPECT_TRUE(holds(logsumexp(x - 30, axis) / excess, expected));
  }
}

TEST_P(Values, NanIsLargestWhereverItLies) {
  for (const int place : {0, 1, 255, 9000, 19'999}) {
    const Tensor x =
        to_device(astype(where(arange(20'000) == place, kNaN, 7.0), float32), GetParam());
    EXPECT_TRUE(holds(max(x), {kNaN}));
    EXPECT_EQ(argmax(x).item<int>(), place);
    EXPECT_EQ(top_k(x, 1).indices.item<int>(), place);
  }
}

TEST_P(Values, GradientsAtTiesAndInBranchesNotTaken) {
  const Tensor x = to_device(asarray({5.0F, 2.0F, 5.0F}), GetParam());
  EXPECT_TRUE(holds(grad(max(x), {x})[0], {0.5, 0, 0.5}));
  const Tensor y = to_device(asarray({-1.0F, 0.0F, 4.0F}), GetParam());
  EXPECT_TRUE(holds(grad(sum(where(y > 0, sqrt(y), 0)), {y})[0], {0, 0, 0.25}));
}

TEST_P(Values, LongSumsAreExact) {
  const Tensor one = to_device(ones({2}), GetParam());
  EXPECT_TRUE(holds(sum(broadcast_to(one, {17'000'000, 2}), 0), {17e6, 17e6}, 0));
}

TEST_P(Values, EmptyAndNarrowReductions) {
  const Tensor none = to_device(zeros({0, 3}), GetParam());
  EXPECT_TRUE(holds(concat({sum(none, 0), prod(none, 0), mean(none, 0)}),
                    {0, 0, 0, 1, 1, 1, kNaN, kNaN, kNaN}));
  EXPECT_TRUE(holds(matmul(matrix_transpose(none), none) + 1, std::vector(9, 1.0)));
  EXPECT_TRUE(holds(sum(to_device(full({3}, 100, int8), GetParam())), {300}));
}

TEST_P(Values, EveryCastGivesTheCpusValues) {
  const Tensor numbers = asarray(
      {0.0, -0.0, 0.5, -1.5, 127.9, 300.0, -40000.0, 65520.0, 1e-7, 3e9, -1e30, kInf, kNaN});
  Tensors inputs;
  Tensors values;
  Tensors outputs;
  for (const DType from : kDTypes) {
    values.push_back(eval(astype(numbers, from)));
    inputs.push_back(input("x", numbers.shape(), from));
    Tensors casts;
    for (const DType to : kDTypes) casts.push_back(astype(astype(inputs.back(), to), float64));
    // Sums fuse into one kernel for each dtype. Weights keep the terms apart.
    Tensor mixed = zeros({numbers.dim(0), std::ssize(casts)}, float64);
    for (int i = 0; const Tensor& cast : casts)
      mixed = where(arange(Dim(std::ssize(casts))) == i++, expand_dims(cast, 1), mixed);
    outputs.push_back(mixed);
  }
  const Tensors expected = compile(inputs, outputs).call(values);
  const Tensors actual = compile(inputs, outputs, on_device()).call(values);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_TRUE(close(Array(actual[i]), Array(expected[i]), 0)) << to_string(kDTypes[i]);
  }
}

TEST_P(Values, FormulasWithMoreOperandsThanAKernelTakes) {
  Tensors inputs;
  Tensors values;
  Tensor total = zeros({2, 3, 2});
  for (int i = 0; i < 90; ++i) {
    values.push_back(full({2, 3, 2}, i));
    total = total + permute_dims(inputs.emplace_back(input("x", {2, 3, 2})), {2, 1, 0});
  }
  EXPECT_TRUE(
      holds(compile(inputs, {total}, on_device()).call(values)[0], std::vector(12, 4005.0)));
}

TEST_P(Values, BadMatrices) {
  const Tensor a =
      to_device(asarray({1.0, 3.0, 3.0, 1.0, 4.0, kNaN, 2.0, 10.0}, {2, 2, 2}), GetParam());
  EXPECT_ERROR(eval(linalg::cholesky(a)),
               "matrix 0 of the batch is not positive definite: leading minor 2");
  EXPECT_TRUE(holds(linalg::cholesky(a, {.check = false}), {kNaN, 0, kNaN, kNaN, 2, 0, 1, 3}));
  EXPECT_TRUE(holds(linalg::svdvals(a), {4, 2, kNaN, kNaN}));
  const Tensor singular = to_device(asarray({1.0, 2.0, 2.0, 4.0}, {2, 2}), GetParam());
  EXPECT_ERROR(eval(linalg::inv(singular)), "inv: the matrix is singular: pivot 2 is zero.");
  EXPECT_TRUE(holds(linalg::slogdet(singular).logabsdet, {-kInf}));
  const Tensor poisoned = to_device(asarray({2.0, 1.0, kNaN, 3.0}, {2, 2}), GetParam());
  EXPECT_TRUE(holds(linalg::det(poisoned), {kNaN}));
  EXPECT_TRUE(holds(linalg::inv(poisoned), {kNaN, kNaN, kNaN, kNaN}));
  EXPECT_TRUE(holds(linalg::det(to_device(zeros({3, 3}), GetParam())), {0}));
  EXPECT_TRUE(holds(linalg::det(to_device(zeros({2, 0, 0}), GetParam())), {1, 1}));
}

TEST_P(Values, SixteenBitTotalsCountEveryPick) {
  const Tensor table = ones({2, 1}, bfloat16);
  const Tensor ids = to_device(zeros({3072}, int64), GetParam());
  EXPECT_TRUE(holds(grad(sum(take(table, ids)), {table})[0], {3072, 0}));
}

TEST_P(Values, SquaresBeyondTheRange) {
  const Tensor x = to_device(asarray({3e25F, -3e25F, 3e-25F, -3e-25F}, {2, 2}), GetParam());
  EXPECT_TRUE(holds(std(x, 1) / max(x, 1), {1, 1}));

  const nn::Weights weights;
  const Tensor y = nn::layer_norm(weights.training(), x, {.eps = 0});
  EXPECT_TRUE(holds(y, {1, -1, 1, -1}));
  EXPECT_TRUE(holds(grad(sum(y), {weights["weight"]})[0], {2, -2}));
  EXPECT_TRUE(holds(nn::batch_norm(weights.training() / "batch", x), std::vector(4, kNaN)));
}

TEST_P(Values, PolygammaWhoseFactorialIsBeyondFloat32) {
  const Tensor x = asarray({20.0F});
  const double truth = polygamma(50, astype(x, float64)).item<double>();
  EXPECT_TRUE(holds(polygamma(50, to_device(x, GetParam())) / truth, {1}, 1e-5));
}

}  // namespace
}  // namespace ingot::testing
