#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(Weights, ANameSharesAndASeedRepeats) {
  const Tensor x = ones({1, 3});
  const nn::Weights weights(4);
  const Tensor y = nn::linear(weights.training() / "block" / "a", x, 2);
  EXPECT_TRUE(same_bits(nn::linear(weights.inference() / "block" / "a", x, 2), y));
  EXPECT_EQ(weights["block.a.weight"].shape(), (Shape{2, 3}));

  const nn::Weights other(4);
  nn::linear(other.training() / "first", x, 9);
  EXPECT_TRUE(same_bits(nn::linear(other.training() / "block" / "a", x, 2), y));
  EXPECT_FALSE(same_bits(nn::linear(nn::Weights(5).training() / "block" / "a", x, 2), y));
  EXPECT_ERROR(nn::linear(weights.training() / "block" / "a", x, 5), "exists as float32[2, 3]");
  EXPECT_ERROR(weights["a"], "There are: block.a.weight, block.a.bias");
}

TEST(Weights, CloneSaveAndLoad) {
  const TemporaryFolder folder;
  const auto model = [](const nn::Weights& w, int features = 2) {
    return nn::linear(w.inference() / "a", ones({3}), features);
  };
  const nn::Weights weights(1);
  const Tensor expected = eval(model(weights));
  weights.save(folder / "w.safetensors");
  const nn::Weights clone = weights.clone();
  weights["a.bias"].assign(9);
  EXPECT_TRUE(same_bits(model(clone), expected));

  weights.load(folder / "w.safetensors");
  const nn::Weights loaded_first(2);
  loaded_first.load(folder / "w.safetensors");
  EXPECT_TRUE(same_bits(model(weights), expected));
  EXPECT_TRUE(same_bits(model(loaded_first), expected));

  EXPECT_ERROR(nn::linear(loaded_first.inference() / "b", ones({3}), 2),
               "would predict with random values");

  const nn::Weights wider;
  model(wider, 3);
  EXPECT_INPUT_ERROR(wider.copy_from(weights),
                     "'a.weight' should be float32[3, 3], but is float32[2, 3]");
}

TEST(Layers, LinearIsXTimesWeightTransposedPlusBias) {
  const nn::Weights weights;
  const Tensor y = nn::linear(weights.training(), asarray({1.0F, 10.0F}), 2,
                              {.bias_init = nn::init::constant(0.5)});
  weights["weight"].assign(asarray({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2}));
  EXPECT_TRUE(holds(y, {21.5, 43.5}));
}

TEST(Layers, DropoutKeepsTheMeanAndOnlyActsInTraining) {
  const nn::Weights weights;
  const Tensor x = eval(ones({200, 200}));
  const Tensor y = nn::dropout(weights.training(), x, 0.25);
  EXPECT_TRUE(holds(stack({mean(y), mean(y == 0)}), {1, 0.25}, 1e-2));
  EXPECT_TRUE(same_bits(grad(sum(y), {x})[0], y));
  EXPECT_FALSE(same_bits(nn::dropout(weights.training(), x, 0.25), y));
  EXPECT_TRUE(nn::dropout(weights.inference(), x, 0.25).is(x));
}

TEST(Layers, InitializersHaveTheirVariances) {
  const auto variance = [](const nn::Initializer& init) {
    return mean(square(init({300, 100}, {}))) * 100;
  };
  EXPECT_TRUE(holds(stack({variance(nn::init::lecun_normal()), variance(nn::init::he_normal()),
                           variance(nn::init::glorot_uniform())}),
                    {1, 2, 0.5}, 2e-2));
  EXPECT_TRUE(holds(stack({variance(nn::init::lecun_uniform()), variance(nn::init::he_uniform()),
                           variance(nn::init::glorot_normal())}),
                    {1, 2, 0.5}, 2e-2));
}

TEST(Layers, InitializersHaveTheirStructure) {
  const Tensor wide = reshape(nn::init::orthogonal(2)({2, 3, 2}, {}), {2, 6});
  EXPECT_TRUE(holds(matmul(wide, matrix_transpose(wide)), {4, 0, 0, 4}));
  const Tensor tall = nn::init::orthogonal()({5, 2}, {});
  EXPECT_TRUE(holds(matmul(matrix_transpose(tall), tall), {1, 0, 0, 1}));
  EXPECT_TRUE(holds(nn::init::identity(3)({2, 3}, {}), {3, 0, 0, 0, 3, 0}));
  EXPECT_ERROR(nn::init::identity()({2}, {}), "identity: expected a matrix, got [2]");
  EXPECT_ERROR(nn::init::provided(ones({2}))({3}, {}), "expected values of [3], got [2]");
}

TEST(Layers, LayerNormStandardizesEachRow) {
  const nn::Weights weights;
  const Tensor x = asarray({1.0F, 3.0F, 1e6F + 4, 1e6F}, {2, 2});
  const Tensor y = nn::layer_norm(weights.training(), x, {.eps = 0});
  weights["weight"].assign(asarray({1.0F, 2.0F}));
  weights["bias"].assign(10);
  EXPECT_TRUE(holds(y, {9, 12, 11, 8}));
  EXPECT_ERROR(nn::layer_norm(weights.training(), arange(3)), "expected floats with at least one");
}

TEST(Losses, HaveTheirTextbookValues) {
  const Tensor logits = log(asarray({1.0, 3.0, 4.0, 1.0}, {2, 2}));
  const double expected = -(std::log(0.75) + std::log(0.2)) / 2;
  EXPECT_TRUE(holds(nn::cross_entropy(logits, asarray({1, 1})), {expected}));
  EXPECT_TRUE(holds(nn::cross_entropy(logits, asarray({0.0, 1.0, 0.0, 1.0}, {2, 2})), {expected}));
  EXPECT_TRUE(
      holds(grad(nn::cross_entropy(logits, asarray({1, 1}), {.reduction = nn::Reduction::sum}),
                 {logits})[0],
            {0.25, -0.25, 0.8, -0.8}));
  EXPECT_TRUE(holds(nn::mse_loss(asarray({1.0, 2.0}), asarray({2, 5})), {5}));
  EXPECT_TRUE(holds(nn::binary_cross_entropy_with_logits(asarray({std::log(3.0), -800.0, 800.0}),
                                                         asarray({1, 1, 1}), {nn::Reduction::none}),
                    {-std::log(0.75), 800, 0}));
}

TEST(Losses, ExplainBadTargets) {
  EXPECT_ERROR(eval(nn::cross_entropy(zeros({1, 3}), asarray({-1}))),
               "cross_entropy: index -1 is out of range");
  EXPECT_ERROR(nn::cross_entropy(zeros({2, 3}), zeros({2})), "class numbers must be integers");
  EXPECT_ERROR(nn::mse_loss(zeros({4, 1}), zeros({4})),
               "need targets of [4, 1], but these are [4]");
}

}  // namespace
}  // namespace ingot::testing
