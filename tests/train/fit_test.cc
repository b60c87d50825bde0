#include "ingot/train/fit.h"

#include <numeric>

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
  const Progress end = fit(step, examples, {.epochs = 3, .batch = 2});
  EXPECT_EQ(end.step, 9);
  EXPECT_DOUBLE_EQ(end.loss, 31.0 / 5);
  EXPECT_EQ(total.item<double>(), 93);
  EXPECT_DOUBLE_EQ(score(compile({x}, {mean(x)}), examples, 2)[0], 31.0 / 5);
}

TEST_F(Fit, StopsAtAStepCountOrWhenTold) {
  EXPECT_EQ(fit(step, examples, {.steps = 4, .batch = 2}).epoch, 2);
  EXPECT_EQ(fit(step, examples,
                {.epochs = 9, .after_epoch = [](const Progress& p) { return p.epoch < 3; }})
                .step,
            3);
}

TEST_F(Fit, StopsAtALossThatIsNotFinite) {
  EXPECT_ERROR(fit(step, {{asarray({kInf})}}), "the loss is inf at step 1");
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
}

}  // namespace
}  // namespace ingot::testing
