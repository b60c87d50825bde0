#include "ingot/nn/text.h"

#include "ingot/nn/convolution.h"
#include "support/op_table.h"

namespace ingot::testing {
namespace {

using nn::convolve;
using nn::max_over_time;
using nn::Padding;

Tensor some_lengths() { return asarray({6, 2, 0}); }

Tensor pooled(const Tensor& y, std::int64_t width, const nn::ConvOptions& options = {}) {
  return max_over_time(y, nn::conv_lengths(some_lengths(), width, options));
}

const Argument kTexts = {{3, 6, 5}};
const Argument kFilters = {{4, 5, 3}};

const OpCase kTextRows[] = {
    {"convolve", OF_X(convolve(x[0], x[1])), {kTexts, kFilters}},
    {"convolve_spaced",
     OF_X(convolve(x[0], x[1], {.stride = 3, .dilation = 2, .padding = Padding::ends(2, 1)})),
     {kTexts, kFilters}},
    {"mean", OF_X(nn::mean_over_time(x[0], some_lengths())), {kTexts}},
    {"max_of_convolution",
     OF_X(pooled(tanh(convolve(x[0], x[1], {.stride = 2, .lengths = some_lengths()}) + x[2]), 3,
                 {.stride = 2})),
     {kTexts, {{4, 5, 3}, -0.3, 0.3}, {{4}}}},
    {"max_of_gated_product",
     OF_X(max_over_time(sigmoid(convolve(x[0], x[1], {.dilation = 2, .padding = Padding::same})) *
                            matmul(x[0], x[2]) * x[3] +
                        x[4])),
     {kTexts, kFilters, {{5, 4}}, {{3, 6, 4}}, {{6, 1}}}},
};

INGOT_OP_TABLE(Text, kTextRows);

/// The definition, for a given number of outputs and of zeros before the sequence.
Array convolved(const Array& x, const Array& weight, const nn::ConvOptions& options,
                std::int64_t before, std::int64_t outputs) {
  Array y({x.shape[0], outputs, weight.shape[0]});
  for (const Index& i : indices_of(y.shape)) {
    for (const Index& tap : indices_of({weight.shape[1], weight.shape[2]})) {
      const std::int64_t t = i[1] * options.stride[0] + tap[1] * options.dilation[0] - before;
      if (t >= 0 && t < x.shape[1]) y[i] += x[{i[0], t, tap[0]}] * weight[{i[2], tap[0], tap[1]}];
    }
  }
  return y;
}

TEST(Convolve, FollowsItsDefinition) {
  struct Row {
    nn::ConvOptions options;
    std::int64_t time, before, outputs;
  };
  const Row rows[] = {{{}, 9, 0, 6},
                      {{}, 2, 0, 1},
                      {{.stride = 2, .padding = 1}, 9, 1, 4},
                      {{.stride = 5, .dilation = 2, .padding = Padding::ends(0, 3)}, 9, 0, 2},
                      {{.padding = Padding::same}, 9, 1, 9},
                      {{.padding = Padding::same_lower}, 9, 2, 9},
                      {{.stride = 5, .padding = Padding::same}, 10, 0, 2},
                      {{.stride = 2, .dilation = 2, .padding = Padding::causal}, 9, 6, 5}};
  std::mt19937 random(1);
  const Tensor weight = noise(random, {3, 2, 4});
  const Tensor x = input("x", {"batch", "time", 2});
  for (const auto& [options, time, before, outputs] : rows) {
    const Tensor value = noise(random, {2, time, 2});
    EXPECT_TRUE(close(Array(compile({x}, {convolve(x, weight, options)})(value)[0]),
                      convolved(Array(value), Array(weight), options, before, outputs), 1e-5));
    EXPECT_EQ(nn::conv_lengths(time, 4, options).item<std::int64_t>(), outputs);
  }
}

// Deep enough for several blocks of the product, and with more rows than wait in one.
TEST(Convolve, ManyShortExamplesShareOneProduct) {
  std::mt19937 random(2);
  const Tensor texts = noise(random, {200, 13, 110});
  const Tensor weight = noise(random, {19, 110, 3});
  const Tensor x = input("x", {"batch", "time", 110});
  const auto tap = [&](int j) {
    return matmul(eval(slice(texts, 1, {j, j + 11})), matrix_transpose(take(weight, j, 2)));
  };
  const Tensor expected = tap(0) + tap(1) + tap(2);
  for (const double shift : {0, 3}) {  // without an epilogue, and with one
    const auto run = [&](int threads) {
      return compile({x}, {convolve(x, weight) + shift}, {.threads = threads})(texts)[0];
    };
    EXPECT_TRUE(close(Array(run(1)), Array(expected + shift), 1e-4));
    EXPECT_TRUE(same_bits(run(1), run(4)));
  }
}

void check_hard_windows(const CompileOptions& options) {
  const Tensor x = input("x", {1, "time", 1});
  const auto spaced = [&](const Padding& padding) {
    return convolve(x, ones({1, 1, 3}), {.stride = 2, .dilation = 2, .padding = padding});
  };
  const Tensor largest = max_over_time(x);
  const Function f = compile(
      {x}, {spaced(Padding::same), spaced(Padding::same_lower), largest, grad(largest, {x})[0]},
      options);
  const auto run = [&](const std::vector<float>& values) {
    return f(asarray(values, {1, values.size(), 1}));
  };
  EXPECT_TRUE(holds(run({1, 2, 3, 4, 5, 6})[0], {6, 12, 10}));
  EXPECT_TRUE(holds(run({1, 2, 3, 4, 5, 6})[1], {4, 9, 8}));
  EXPECT_TRUE(holds(run({5, 2, 5})[3], {1, 0, 0}));
  EXPECT_TRUE(holds(run({1, NAN, 7, 2})[2], {kNaN}));

  const Tensor weight = eval(ones({1, 2}));
  for (const Tensor& lengths : {Tensor(), size_value(x.dim(1)) + zeros({1}, int64)}) {
    const Tensor y = max_over_time(matmul(x, weight) + 1, lengths);
    const Function g = compile({x}, {y, grad(sum(y), {weight})[0]}, options);
    EXPECT_TRUE(holds(concat(g(zeros({1, 0, 1}))), {0, 0, 0, 0}));
    EXPECT_TRUE(holds(concat(g(asarray<float>({-5, -3}, {1, 2, 1}))), {-2, -2, -3, -3}));
  }
}

/// A text model's features, and the gradients of their squares against the texts and a weight.
Function text_model(const nn::Weights& weights, const CompileOptions& options) {
  const Tensor x = input("x", {"batch", "time", 4});
  const Tensor lengths = input("lengths", {"batch"}, int32);
  const nn::Scope net = weights.training();
  const Tensor inner =
      nn::conv1d(net / "inner", x, 4, 4, {.padding = Padding::same, .lengths = lengths});
  const Tensor y =
      concat({nn::text_cnn(net / "cnn", inner, lengths, {.widths = {2, 5}, .filters = 6}),
              nn::mean_over_time(inner, lengths)},
             1);
  const Tensors slopes = grad(sum(y * y), {x, weights["cnn.1.weight"]});
  return compile({x, lengths}, {y, slopes[0], slopes[1]}, options);
}

void check_padding_changes_nothing(const CompileOptions& options) {
  const std::vector<int> lengths = {7, 3, 1, 0};
  std::mt19937 random(3);
  const Tensor real = expand_dims(arange(9) < reshape(asarray(lengths), {4, 1}), 2);
  const Tensor texts = eval(where(real, noise(random, {4, 9, 4}), kNaN));
  const Function model = text_model(nn::Weights(), options);
  const Tensors together = model(texts, asarray(lengths));
  Tensor weight_slope = zeros({});
  for (int i = 0; i < 4; ++i) {
    const auto own = [&](const Tensor& batch) { return slice(batch, 0, {i, i + 1}); };
    const Tensors alone = model(slice(own(texts), 1, {0, lengths[i]}), asarray({lengths[i]}));
    EXPECT_TRUE(close(Array(own(together[0])), Array(alone[0]), 1e-6));
    EXPECT_TRUE(close(Array(own(together[1])),
                      Array(pad(alone[1], {{0, 0}, {0, 9 - lengths[i]}, {0, 0}})), 1e-6));
    weight_slope = weight_slope + alone[2];
  }
  EXPECT_TRUE(close(Array(together[2]), Array(weight_slope), 1e-5));
  EXPECT_TRUE(all(isfinite(together[1])).item<bool>() && all(isfinite(together[2])).item<bool>());
  EXPECT_TRUE(holds(sum(abs(together[0]), 1) > 0, {1, 1, 1, 0}));
  EXPECT_ERROR(model(texts, asarray({7, 10, 1, 0})), "lengths from 0 to");
}

TEST(Text, TheFirstLargestOrNaNWinsInEveryColumn) {
  const Tensor x = input("x", {1, 4, "features"});
  const Tensor patterns =
      asarray<float>({5, 1, 1, NAN, 2, NAN, 3, 9, 5, 7, 2, NAN, 1, NAN, 3, 0}, {1, 4, 4});
  for (const CompileOptions& options : every_isa()) {
    for (const int copies : {1, 5}) {
      const Tensor found = compile({x}, {argmax(x, 1)}, options)(tile(patterns, {copies}))[0];
      EXPECT_TRUE(same_bits(found, tile(asarray<std::int64_t>({0, 1, 1, 0}, {1, 4}), {copies})));
    }
  }
}

TEST(Text, HardCases) { check_hard_windows({}); }
TEST(Text, PaddingChangesNothing) { check_padding_changes_nothing({}); }

INGOT_DEVICE_SUITE(TextOnDevice);
TEST_P(TextOnDevice, HardCases) { check_hard_windows(on_device()); }
TEST_P(TextOnDevice, PaddingChangesNothing) { check_padding_changes_nothing(on_device()); }

struct Composed {
  std::mt19937 random{4};
  Tensor x = input("x", {"batch", "time", 40});
  Tensor weight = variable(noise(random, {30, 40, 3}));
  Tensor y = convolve(x, weight);
  Tensor cost = sum(square(max_over_time(gelu(y + 1))));
  Tensor texts = noise(random, {17, 9, 40});
};

TEST(SparseBackward, ComesFromComposingTheLayers) {
  const Composed model;
  const auto slopes = [&](const GradOptions& options, int threads) {
    return compile({model.x}, grad(model.cost, {model.x, model.weight}, options),
                   {.threads = threads});
  };
  const Function sparse = slopes({}, 1);
  const Function dense = slopes({.rewrites = {.disable = {"gradient"}}}, 1);
  EXPECT_TRUE(has(sparse.plan(), "picked_backward"));
  EXPECT_FALSE(has(sparse.plan(), "scatter_add"));
  EXPECT_FALSE(has(dense.plan(), "picked_backward"));
  for (const int i : {0, 1}) {
    const Tensor found = sparse(model.texts)[i];
    EXPECT_TRUE(close(Array(found / 100), Array(dense(model.texts)[i] / 100), 1e-5));
    EXPECT_TRUE(same_bits(found, slopes({}, 3)(model.texts)[i]));
  }
}

TEST(SparseBackward, SurvivesSequencesThatMayBeEmpty) {
  const Composed model;
  const Tensor weight = eval(ones({40, 2}));
  const Tensor cost = sum(max_over_time(matmul(model.x, weight)));
  EXPECT_TRUE(has(compile({model.x}, grad(cost, {weight})).plan(), "picked_backward"));
  EXPECT_TRUE(holds(max_over_time(zeros({1, 0, 2})), {0, 0}));
  // A convolution has a step already.
  EXPECT_TRUE((model.y.dim(1) - 1).never_negative());
}

TEST(SparseBackward, StopsAtATensorWhoseGradientIsWanted) {
  const Composed model;
  const Tensor slope =
      compile({model.x}, grad(sum(max_over_time(2 * model.y)), {model.y}))(model.texts)[0];
  EXPECT_TRUE(holds(count_nonzero(slope, 1), std::vector<double>(17 * 30, 1)));
}

TEST(Conv1d, HasPyTorchsParameters) {
  const nn::Weights weights;
  const Tensor y = nn::text_cnn(weights.training() / "convs", input("x", {"batch", "time", 50}));
  EXPECT_EQ(y.shape(), (Shape{"batch", 300}));
  EXPECT_EQ(weights["convs.1.weight"].shape(), (Shape{100, 50, 4}));
  EXPECT_EQ(weights["convs.2.bias"].shape(), (Shape{100}));
  EXPECT_TRUE(holds(max(abs(weights["convs.1.weight"])), {1 / std::sqrt(200)}, 1e-4));
}

TEST(Conv1d, Errors) {
  const nn::Scope net = nn::Weights().training();
  const Tensor x = zeros({2, 5, 3});
  EXPECT_ERROR(nn::conv1d(net, zeros({2, 5}, int64), 1, 3), "[batch, time, channels], got int64");
  EXPECT_ERROR(nn::conv1d(net, input("x", {2, 3, "time"}), 1, 3), "fixed number of channels");
  EXPECT_ERROR(nn::conv1d(net, x, 0, 3), "at least one filter");
  EXPECT_ERROR(nn::conv1d(net, x, 1, 3, {.stride = 0}), "a stride of 1 or more, got 0");
  EXPECT_ERROR(nn::conv1d(net, x, 1, 3, {.padding = -1}), "padding of 0 or more");
  EXPECT_ERROR(convolve(x, zeros({4, 2, 3})), "needs a weight of [filters, 3,");
  EXPECT_ERROR(nn::conv_lengths(zeros({2}), 3), "expected integers");
  EXPECT_ERROR(max_over_time(x, asarray({1, 2, 3})), "lengths as integers of [2]");
  EXPECT_ERROR(nn::text_cnn(net, x, {}, {.widths = {}}), "at least one width");
}

}  // namespace
}  // namespace ingot::testing
