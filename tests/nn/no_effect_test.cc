// State and options that would have no effect: each has one, or is refused.

#include "ingot/graph/walk.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

/// The batch has a mean of 4 and an unbiased variance of 20 / 3.
class NormStatistics : public ::testing::Test {
 protected:
  Tensor normalized(const Tensor& values) const { return nn::batch_norm(net / "norm", values); }

  ::testing::AssertionResult have_seen_the_batch_once(const Tensors& outputs, Updates updates) {
    compile({x}, outputs, {.updates = std::move(updates)})(batch);
    return holds(concat({weights["norm.running_mean"], weights["norm.running_var"]}),
                 {0.4, 0.9 + 2.0 / 3});
  }

  nn::Weights weights;
  nn::Scope net = weights.training();
  Tensor x = input("x", {"batch", 1});
  Tensor batch = asarray<float>({1, 3, 5, 7}, {4, 1});
};

TEST_F(NormStatistics, FollowAListOfVariables) {
  const Tensor loss = mean(normalized(x));  // no gradient needs the layer's result
  EXPECT_TRUE(have_seen_the_batch_once({}, optim::SGD().minimize(loss, {weights["norm.bias"]})));
}

TEST_F(NormStatistics, FollowAnotherScope) {
  const Tensor loss = mean(square(normalized(x)));
  EXPECT_TRUE(have_seen_the_batch_once({loss}, optim::SGD().minimize(loss, weights.training())));
}

TEST_F(NormStatistics, FollowUpdatesWrittenByHand) {
  const Tensor loss = mean(square(normalized(x)));
  const Variable w = weights["norm.weight"];
  EXPECT_TRUE(have_seen_the_batch_once({loss}, {{w, w - grad(loss, {w})[0]}}));
}

TEST_F(NormStatistics, FollowOnlyWhatAFunctionComputes) {
  normalized(input("other", {"batch", 1}));
  EXPECT_TRUE(have_seen_the_batch_once({normalized(x)}, {}));
}

TEST_F(NormStatistics, TakeInTwoUsesInTurn) {
  const Tensor first = normalized(x);
  const Tensor second = nn::batch_norm(weights.training() / "norm", first + 10);
  compile({x}, {second})(batch);
  EXPECT_TRUE(holds(weights["norm.running_mean"], {0.9 * 0.4 + 1}));
  EXPECT_EQ(weights["norm.num_batches_tracked"].item<int>(), 2);
}

TEST_F(NormStatistics, TakeInManyUsesWithoutCopyingTheGraph) {
  constexpr int kUses = 40;
  Tensor h = x;
  for (int i = 0; i < kUses; ++i) h = normalized(h);
  Tensors roots = {h};
  for (const Update& update : net.updates()) roots.push_back(update.value);
  const auto is_norm = [](const NodePtr& node) { return node->op == Op::normalize; };
  EXPECT_EQ(std::ranges::count_if(topological_order(roots), is_norm), kUses);
  compile({x}, {h})(batch);
  EXPECT_EQ(weights["norm.num_batches_tracked"].item<int>(), kUses);
}

TEST_F(NormStatistics, FollowAJacobian) {
  EXPECT_TRUE(have_seen_the_batch_once({jacobian(normalized(x), x)}, {}));
}

TEST_F(NormStatistics, AreUpdatedOnceBesideAForwardDerivative) {
  const Tensor y = normalized(x);
  EXPECT_TRUE(have_seen_the_batch_once({y, jvp({y}, {x}, {x})[0]}, {}));
}

TEST_F(NormStatistics, StayAsTheyAreWhenReadOrToldTo) {
  eval(normalized(batch));
  const Variable mean = weights["norm.running_mean"];
  compile({x}, {normalized(x)}, {.updates = {{mean, mean}}})(batch);
  EXPECT_TRUE(holds(mean, {0}));
}

TEST_F(NormStatistics, CannotBeKeptInALoop) {
  const auto step = [&](const Tensor& h, const Tensor& row) {
    return std::pair(normalized(h), row);
  };
  EXPECT_ERROR(compile({x}, {scan(step, x, zeros({3})).first}), "inside a scan cannot update");
}

/// A file with a `body` and an `old` head.
class LoadedWeights : public ::testing::Test {
 protected:
  LoadedWeights() {
    const nn::Weights saved(5);
    nn::linear(saved.training() / "old", nn::linear(saved.training() / "body", x, 3), 2);
    saved.save(file);
    body = saved["body.weight"].value();
  }

  Tensor model(const char* first, const char* head, int outputs) const {
    return sum(nn::linear(net / head, nn::linear(net / first, x, 3), outputs));
  }

  TemporaryFolder folder;
  std::filesystem::path file = folder / "saved.safetensors";
  Tensor x = ones({1, 4});
  Tensor body;
  nn::Weights weights;
  nn::Scope net = weights.training();
};

TEST_F(LoadedWeights, MayGetANewHead) {
  weights.load(file);
  optim::SGD().minimize(model("body", "new", 7), net);
  EXPECT_TRUE(same_bits(weights["body.weight"], body));
}

TEST_F(LoadedWeights, MustNotMissByAPrefix) {
  weights.load(file);
  EXPECT_INPUT_ERROR(
      model("model.body", "model.old", 2),
      "no layer uses its 'body.weight', while 'model.body.weight' would start afresh");
}

TEST_F(LoadedWeights, MustNotMissARenamedLayer) {
  weights.load(file);
  EXPECT_INPUT_ERROR(optim::SGD().minimize(model("body", "head", 2), net), "its 'old.weight'");
}

TEST_F(LoadedWeights, MustNotAllGoUnused) {
  weights.load(file);
  EXPECT_INPUT_ERROR(optim::SGD().minimize(sum(nn::linear(net / "fc", x, 9)), net),
                     "no layer uses");
}

TEST_F(LoadedWeights, MustNotLoseABias) {
  weights.load(file);
  EXPECT_INPUT_ERROR(nn::linear(net / "body", x, 3, {.bias = false}),
                     "it has 'body.bias', which the layer's options leave out");
}

TEST_F(LoadedWeights, MustNotLoseARecurrentLayer) {
  const nn::Weights deep;
  nn::gru(deep.training() / "gru", ones({1, 2, 3}), 3, {.layers = 2});
  deep.save(file);
  weights.load(file);
  EXPECT_INPUT_ERROR(nn::gru(net / "gru", ones({1, 2, 3}), 3), "it has 'gru.weight_ih_l1'");
}

TEST_F(LoadedWeights, MustAllFitAModelThatIsBuilt) {
  nn::linear(net / "body", x, 3);
  EXPECT_INPUT_ERROR(weights.load(file), "no layer uses its 'old.bias'");
  EXPECT_INPUT_ERROR(weights.load(file, {.ignore = {"odl"}}), "it has no 'odl' to ignore");
  nn::linear(net / "old", x, 9);
  weights.load(file, {.ignore = {"old"}});
  EXPECT_TRUE(same_bits(weights["body.weight"], body));
}

TEST(LayerOptions, NeedWhatTheyActOn) {
  const nn::Scope net = nn::Weights().training();
  const Tensor x = ones({2, 5, 3});
  const nn::Initializer one = nn::init::constant(1);
  EXPECT_ERROR(nn::linear(net / "a", x, 2, {.bias = false, .bias_init = one}), "but no bias");
  EXPECT_ERROR(nn::conv1d(net / "b", x, 2, 3, {.bias = false, .bias_init = one}), "but no bias");
  EXPECT_ERROR(nn::rnn(net / "c", x, 2, {.bias = false, .bias_init = one}), "but no bias");
  EXPECT_ERROR(nn::lstm(net / "d", x, 2, {.dropout = 0.5}), "dropout acts between layers");
  EXPECT_ERROR(nn::convolve(x, ones({2, 3, 1}), {.weight_init = one}), "are for layers");
  EXPECT_ERROR(nn::batch_norm(net / "e", x, {.momentum = 0.5, .track_running_stats = false}),
               "the momentum is for running statistics");
}

}  // namespace
}  // namespace ingot::testing
