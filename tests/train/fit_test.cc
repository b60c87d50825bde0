#include "ingot/train/fit.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <set>

#include "ingot/base/os/system.h"
#include "ingot/distributed/exchange_state.h"
#include "ingot/train/checkpoint.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

class Fit : public ::testing::Test {
 protected:
  Dataset examples{{asarray({1.0, 2.0, 4.0, 8.0, 16.0})}};
  Tensor x = input("x", {"batch"}, float64);
  Variable total = variable(zeros({}, float64));
  Function step = compile({x}, {mean(x)}, {.updates = {{total, total + sum(x)}}});
};

TEST_F(Fit, SeesEachExampleOnceAnEpoch) {
  const Progress end = fit(step, examples, {.epochs = 3, .batch = 3});
  EXPECT_EQ(end.step, 6);
  EXPECT_EQ(end.examples, 15);
  EXPECT_DOUBLE_EQ(end.loss, 31.0 / 5);
  EXPECT_EQ(total.item<double>(), 93);
  EXPECT_DOUBLE_EQ(score(compile({x}, {mean(x)}), examples, 2)[0], 31.0 / 5);
}

TEST_F(Fit, ALastBatchOfOneJoinsTheBatchBefore) {
  const Function picky = compile({x}, {assert_that(mean(x), size_value(x.dim(0)) > 1)},
                                 {.updates = {{total, total + sum(x)}}});
  EXPECT_EQ(fit(picky, examples, {.batch = 2}).step, 2);
  EXPECT_EQ(total.item<double>(), 31);
  EXPECT_EQ(steps_per_epoch(5, 1), 5);
  EXPECT_EQ(steps_per_epoch(1, 64), 1);
  EXPECT_EQ(steps_per_epoch(66, 64), 2);
}

TEST_F(Fit, StopsAtAStepCountOrWhenTold) {
  EXPECT_EQ(fit(step, examples, {.steps = 3, .batch = 2}).history.size(), 2);
  const FitState end = fit(
      step, examples, {.epochs = 9, .after_epoch = [](const Progress& p) { return p.epoch < 3; }});
  EXPECT_EQ(end.step, 3);
  EXPECT_FALSE(end.finished);
  EXPECT_EQ(fit(step, examples, {.at_start = [](const Progress&) { return false; }}).step, 0);
}

TEST_F(Fit, StopsAtALossThatIsNotFinite) {
  EXPECT_ERROR(fit(step, {{asarray({kInf})}}), "the loss is not finite at step 1");
}

TEST_F(Fit, CountsPastTwoBillionExamples) {
  constexpr std::int64_t kExamples = (std::int64_t{1} << 32) + 5;
  const DataSource counts{kExamples, [](const BatchOptions&) {
                            return [](std::int64_t, std::int64_t count) {
                              return Tensors{asarray({static_cast<double>(count)})};
                            };
                          }};
  const Progress end = fit(step, counts, {.epochs = 2, .batch = std::int64_t{1} << 31});
  EXPECT_EQ(end.step, 6);
  EXPECT_EQ(end.examples, 2 * kExamples);
  EXPECT_EQ(total.item<double>(), 2 * kExamples);
}

TEST_F(Fit, MakesFewBatchesAheadAndThrowsInTurn) {
  std::atomic<std::int64_t> made = 0;
  std::set<std::uint64_t> keys;
  const DataSource source = sampled_source(10, [&](std::int64_t, std::uint64_t key) {
    if (++made == 28) throw InputError("a damaged file");
    keys.insert(key);
    return Tensors{asarray({1.0})};
  });
  const auto bounded = [&](const Progress& p) { return made <= p.step + source.ahead; };
  EXPECT_INPUT_ERROR(fit(step, source, {.epochs = 3, .batch = 1, .after_step = bounded}),
                     "a damaged file");
  EXPECT_EQ(total.item<double>(), 27);
  EXPECT_EQ(keys.size(), 27);
}

/// A weight that counts the steps, of which there is one in an epoch.
class CountingFit : public Fit {
 protected:
  nn::Weights weights;
  Variable count = weights.training().parameter("count", {}, nn::init::constant(0), float64);
  TrainingStep counting{{x}, mean(x), {.updates = {{count, count + 1}}}};
};

TEST_F(CountingFit, StopsEarlyAndKeepsTheBestWeights) {
  const auto measure = [&] {
    return std::vector<Measure>{{"score", -std::abs(count.item<double>() - 3.5)}};
  };
  const FitState end = fit(
      counting, examples,
      {.epochs = 50,
       .weights = weights,
       .validation = {.measure = measure, .monitor = "score", .maximize = true, .patience = 2}});
  EXPECT_TRUE(end.finished);
  EXPECT_EQ(end.best_epoch, 4);
  EXPECT_EQ(end.step, 6);
  EXPECT_EQ(count.item<double>(), 4);
  EXPECT_ERROR(fit(counting, examples, {.validation = {measure}}), "measure 'loss', got: score");
}

TEST_F(CountingFit, ValidatesAndKeepsTheAverage) {
  double expected = 0;
  double steps = 0;
  const auto measure = [&] {
    ++steps;
    expected += std::max(0.5, 9 / (8 + steps)) * (steps - expected);
    EXPECT_DOUBLE_EQ(count.item<double>(), expected);
    return std::vector<Measure>{{"loss", 1}};
  };
  fit(counting, examples,
      {.epochs = 20, .weights = weights, .average = 0.5, .validation = {measure}});
  EXPECT_NEAR(count.item<double>(), 19, 0.01);
}

/// With dropout, a schedule, an average and best weights.
struct Resumable {
  explicit Resumable(const std::filesystem::path& path, double lr = 0.05)
      : options{.epochs = 4,
                .batch = 8,
                .weights = weights,
                .average = 0.9,
                .validation = {[this] {
                  return std::vector<Measure>{
                      {"loss", sum(abs(weights["hidden.bias"] - 0.1)).item<float>()}};
                }},
                .checkpoint = {path}},
        adam({.lr = lr}) {}

  FitState run(std::int64_t stop = -1) {
    std::mt19937 random(1);
    const Tensor x = input("x", {"batch", 3});
    const nn::Scope net = weights.training();
    const Tensor hidden = nn::dropout(net / "drop", nn::linear(net / "hidden", x, 8), 0.3);
    const Tensor loss = mean(exp(hidden) - hidden);
    const Updates updates = adam.minimize(loss, net, {.schedule = optim::schedule::cosine(12)});
    options.after_step = [=](const Progress& p) { return p.step != stop; };
    return fit({{x}, loss, {.updates = updates}}, {{noise(random, {20, 3})}}, options);
  }

  nn::Weights weights;
  FitOptions options;
  optim::Adam adam;
};

TEST(Checkpoints, ResumeAtEveryStepWithTheSameBits) {
  const TemporaryFolder folder;
  Resumable whole({});
  const FitState expected = whole.run();
  for (std::int64_t stop = 1; stop <= 12; ++stop)
    EXPECT_EQ(Resumable(folder / "saved").run(stop).step, stop);
  for (int again = 0; again < 2; ++again) {  // the second finds the run finished
    Resumable last(folder / "saved");
    const FitState end = last.run();
    EXPECT_TRUE(end.finished);
    EXPECT_EQ(end.best_epoch, expected.best_epoch);
    ASSERT_EQ(end.history.size(), 4);
    for (int i = 0; i < 4; ++i) EXPECT_EQ(end.history[i].loss, expected.history[i].loss);
    EXPECT_TRUE(same_bits(last.weights["hidden.weight"], whole.weights["hidden.weight"]));
  }
  EXPECT_TRUE(same_bits(weights_in_checkpoint(folder / "saved")["hidden.weight"],
                        whole.weights["hidden.weight"]));
}

TEST(Checkpoints, RefuseAnotherRunAndDamage) {
  const TemporaryFolder folder;
  Resumable(folder / "saved").run(2);
  Resumable other(folder / "saved");
  other.options.seed = 5;
  EXPECT_INPUT_ERROR(other.run(), "its setting 'seed' is 0, and this run's is 5");
  Resumable larger(folder / "saved");
  larger.weights.training().parameter("more", {2}, nn::init::constant(0));
  EXPECT_INPUT_ERROR(larger.run(), "more' should be float32[2], but is missing");
  std::filesystem::resize_file(folder / "saved", 100);
  EXPECT_INPUT_ERROR(Resumable(folder / "saved").run(), "cut short");
}

TEST(Checkpoints, RefuseAnotherLearningRateAndDamagedTensors) {
  const TemporaryFolder folder;
  Resumable(folder / "saved").run(2);
  EXPECT_INPUT_ERROR(Resumable(folder / "saved", 0.5).run(),
                     "its learning rate was 0.05, and this run's is 0.5");
  NamedTensors tensors = from_safetensors(read_file(folder / "saved"), "saved");
  tensors["weights/hidden.bias"] = eval(zeros({8}));
  write_file(folder / "saved", to_safetensors(tensors));
  EXPECT_INPUT_ERROR(Resumable(folder / "saved").run(), "its tensors are damaged");
}

TEST_F(CountingFit, RefusesTheCheckpointOfOtherData) {
  const TemporaryFolder folder;
  const auto run = [&](const char* name, const auto& data) {
    return fit(counting, data, {.batch = 2, .checkpoint = {folder / name}}).step;
  };
  run("held", examples);
  EXPECT_EQ(run("held", examples), 2);
  EXPECT_INPUT_ERROR(run("held", Dataset({asarray({1.0, 2.0, 4.0, 8.0, 17.0})})), "of other data");

  const auto drawn = [](double offset) {
    return sampled_source(6, [=](std::int64_t count, std::uint64_t key) {
      return Tensors{full({count}, offset + static_cast<double>(key % 100), float64)};
    });
  };
  run("drawn", drawn(0));
  EXPECT_EQ(run("drawn", drawn(0)), 3);
  EXPECT_INPUT_ERROR(run("drawn", drawn(1)), "of other data");
}

TEST_F(CountingFit, RefusesAnOptionWithoutItsPartner) {
  const auto measure = [] { return std::vector<Measure>{{"loss", 1}}; };
  const std::pair<FitOptions, const char*> cases[] = {
      {{.epochs = 3, .steps = 2}, "2 steps make 2 epochs, and not 3"},
      {{.weights = weights.clone()}, "the step uses none of the `weights`"},
      {{.validation = {.monitor = "accuracy"}}, "monitor needs a validation"},
      {{.validation = {.maximize = true}}, "maximize needs a validation"},
      {{.weights = weights, .validation = {.keep_best = true}}, "keep_best needs a validation"},
      {{.validation = {.measure = measure, .keep_best = true}}, "keep_best needs the `weights`"},
      {{.checkpoint = {.every = 5}}, "steps between saves needs a checkpoint"},
      {{.checkpoint = {.also = {weights}}}, "more state to save needs a checkpoint"}};
  for (const auto& [options, message] : cases)
    EXPECT_ERROR(fit(counting, examples, options), message);
  EXPECT_EQ(fit(counting, examples, {.validation = {measure}}).step, 1);
}

// Which tables travel as rows, and so have no residual, depends on the number of ranks. The fixture
// has the residuals of two ranks for `a` and `b`, and a momentum for `b`.
TEST(Checkpoints, GiveEachParameterItsOwnStateOfTheExchange) {
  const auto named = [](const char* name) { return variable(zeros({2}), name); };
  const Variable weight = named("a");
  const std::vector<Variable> momenta = {named("a"), named("b")};
  const std::vector<Variable> residuals = {named("b"), named("c")};
  Checkpoint saved(INGOT_SOURCE_DIR "/tests/fixtures/checkpoint-v2.safetensors", {{"batch", "4"}});
  saved.add("state", weight);
  NamedTensors exchange;
  EXPECT_EQ(saved.load({.epochs = 1, .steps = 5}, exchange).step, 3);
  distributed::ExchangeState{momenta, residuals}.restore(exchange);
  EXPECT_TRUE(holds(weight.value(), {7, 8}));
  EXPECT_TRUE(holds(momenta[0].value(), {0, 0}));
  EXPECT_TRUE(holds(momenta[1].value(), {5, 6}));
  EXPECT_TRUE(holds(residuals[0].value(), {33, 44}));
  EXPECT_TRUE(holds(residuals[1].value(), {0, 0}));
}

TEST(Checkpoints, OutliveALossThatIsNotFinite) {
  const TemporaryFolder folder;
  Resumable wild(folder / "saved", 1000);
  wild.options.checkpoint.every = 1;
  const std::string message = error_from([&] { wild.run(); });
  EXPECT_TRUE(has(message, "not finite at step 2"));
  EXPECT_TRUE(has(message, "NaN guard: exp("));
  EXPECT_TRUE(has(message, "fit_test.cc"));
  EXPECT_TRUE(same_bits(weights_in_checkpoint(folder / "saved")["hidden.weight"],
                        wild.weights["hidden.weight"]));
}

TEST_F(CountingFit, NeverSavesWhatAGradientHasSpoiled) {
  const TemporaryFolder folder;
  const Tensor loss = sqrt(count) + mean(x);
  const TrainingStep steep({x}, loss, {.updates = optim::SGD({.lr = 1}).minimize(loss, {count})});
  EXPECT_ERROR(fit(steep, examples, {.weights = weights, .checkpoint = {folder / "saved", 1}}),
               "'count' is not finite after step 1");
  EXPECT_TRUE(holds(weights_in_checkpoint(folder / "saved")["count"], {0}));
}

TEST_F(CountingFit, TreatsACompiledFunctionAsAnyStep) {
  const TemporaryFolder folder;
  const Function diverging = compile({x}, {log(2 - count) + mean(x)}, {{{count, count + 1}}});
  EXPECT_ERROR(fit(diverging, examples,
                   {.epochs = 9, .weights = weights, .checkpoint = {folder / "saved", 1}}),
               "the loss is not finite at step 3");
  EXPECT_TRUE(holds(count.value(), {2}));
  EXPECT_TRUE(holds(weights_in_checkpoint(folder / "saved")["count"], {2}));
}

TEST_F(CountingFit, KeepsAllOfItsDevice) {
  const Device device = TrainingStep({x}, mean(x), {.threads = 2, .tf32 = true}).device();
  EXPECT_EQ(device.threads, 2);
  EXPECT_TRUE(device.tf32);
}

TEST(Ragged, PadsEachBatchToItsLongest) {
  const Dataset examples({ragged({{1, 2}, {}, {3, 4, 5}}), asarray({7, 8, 9})});
  const Tensors batch = examples.select(RowIds{1, 0}).tensors();
  ASSERT_EQ(batch.size(), 3);
  EXPECT_TRUE(holds(batch[0], {0, 0, 1, 2}));
  EXPECT_TRUE(holds(batch[1], {0, 2}));
  EXPECT_TRUE(holds(batch[2], {8, 7}));
  EXPECT_TRUE(holds(examples.range(1, 3).tensors()[0], {0, 0, 0, 3, 4, 5}));
  EXPECT_EQ(examples.range(1, 2).tensors()[0].shape(), (Shape{1, 1}));
  EXPECT_TRUE(
      holds(ragged({ones({1, 2}), full({2, 2}, 2)}).tensors()[0], {1, 1, 0, 0, 2, 2, 2, 2}));
  EXPECT_ERROR(ragged({ones({1, 2}), ones({1, 3})}), "may differ only in length");
  EXPECT_ERROR(ragged(ones({3}), RowIds{1, 1}), "the lengths add up to 2, but there are 3");
  EXPECT_ERROR(ragged(ones({3}), RowIds{4, -1}), "expected a length from 0 to the 3 steps");
}

TEST(Ragged, BucketsSavePaddingAndLoseNoExample) {
  RowIds lengths(1003);
  std::iota(lengths.begin(), lengths.end(), 0);
  const int steps = 1003 * 1002 / 2;
  const Dataset examples({ragged(zeros({steps}, uint8), lengths)});
  const auto padding = [&](const std::vector<RowIds>& batches) {
    RowIds seen;
    double padded = 0;
    for (const RowIds& rows : batches) {
      seen.insert(seen.end(), rows.begin(), rows.end());
      padded += static_cast<double>(std::ranges::max(rows) * rows.size());
    }
    std::ranges::sort(seen);
    EXPECT_EQ(seen, lengths);
    return padded / steps - 1;
  };
  const std::vector<RowIds> bucketed = shuffled_batches(examples, {.batch = 10});
  EXPECT_EQ(bucketed.size(), 101);
  EXPECT_LT(padding(bucketed), 0.25);
  EXPECT_GT(padding(shuffled_batches(examples, {.batch = 10, .bucket = 1})), 0.7);
  EXPECT_NE(bucketed, shuffled_batches(examples, {.batch = 10, .seed = 1}));

  const std::vector<RowIds> sorted = sorted_batches(examples, 64);
  EXPECT_LT(padding(sorted), 0.05);
  EXPECT_EQ(sorted.front().size(), 64);
  EXPECT_LT(sorted.back().size(), 20);
  const Column titles = ragged(zeros({examples.size()}), RowIds(examples.size(), 1));
  EXPECT_EQ(sorted_batches({{titles, examples.columns()[0]}}, 64), sorted);
}

}  // namespace
}  // namespace ingot::testing
