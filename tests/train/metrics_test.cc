// The long numbers are scikit-learn 1.9's, and the bytes are those of TensorBoard's own writer.

#include "ingot/train/metrics.h"

#include "ingot/base/os/system.h"
#include "ingot/train/event_file.h"
#include "ingot/train/metric_names.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

class Metrics : public ::testing::Test {
 protected:
  // 3 is never the target, and 4 is never predicted.
  Tensor actual = asarray({0, 0, 0, 0, 1, 1, 1, 2, 2, 4});
  Tensor predicted = asarray({0, 0, 1, 2, 1, 1, 0, 2, 3, 2});
  Tensor labels = asarray({0, 1, 2, 2, 0});
  Tensor scores = asarray(
      {0.5, 0.3, 0.2, 0.3, 0.25, 0.45, 0.2, 0.35, 0.45, 0.7, 0.2, 0.1, 0.3, 0.6, 0.1}, {5, 3});
};

TEST_F(Metrics, CountLabels) {
  EXPECT_EQ(metrics::accuracy(actual, predicted), 0.5);
  EXPECT_TRUE(holds(metrics::confusion_matrix(actual, predicted),
                    {2, 1, 1, 0, 0, 1, 2, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0}));
  EXPECT_EQ(metrics::confusion_matrix(actual, predicted, 7).shape(), Shape({7, 7}));
  EXPECT_DOUBLE_EQ(metrics::precision(actual, predicted), 0.3333333333333333);
  EXPECT_DOUBLE_EQ(metrics::precision(actual, predicted, {.weighted = true}), 0.5333333333333333);
  EXPECT_DOUBLE_EQ(metrics::recall(actual, predicted, {.weighted = true}), 0.5);
  EXPECT_DOUBLE_EQ(metrics::recall(actual, predicted, {.positive = 1}), 2.0 / 3);
  EXPECT_DOUBLE_EQ(metrics::f1(actual, predicted), 0.3276190476190476);
  EXPECT_DOUBLE_EQ(metrics::f1(actual, predicted, {.positive = 0}), 4.0 / 7);
  EXPECT_EQ(metrics::f1(actual, predicted, {.positive = 9}), 0);
  EXPECT_EQ(metrics::class_counts(asarray({-1, 7}), asarray({7, 7}))[0].label, -1);
}

TEST_F(Metrics, RankScores) {
  EXPECT_EQ(metrics::top_k_accuracy(labels, scores, 1), 0.4);
  EXPECT_EQ(metrics::top_k_accuracy(labels, scores, 2), 0.6);
  EXPECT_EQ(metrics::top_k_accuracy(labels, scores, 9), 1);
  EXPECT_DOUBLE_EQ(metrics::roc_auc(labels, scores), 0.4444444444444445);
  EXPECT_DOUBLE_EQ(metrics::roc_auc(asarray({0, 1, 0, 1, 1, 0, 1}),
                                    asarray({0.1, 0.4, 0.4, 0.8, 0.4, 0.7, 0.2})),
                   0.5833333333333334);
  EXPECT_NEAR(metrics::perplexity(labels, log(scores) + 1000), 3.5855125231085676, 1e-9);
}

TEST_F(Metrics, GiveNoCreditForTiesOrNaN) {
  EXPECT_EQ(metrics::top_k_accuracy(asarray({0, 1, 2, -1}), zeros({4, 3}), 1), 0.25);
  EXPECT_EQ(metrics::top_k_accuracy(labels, scores * kNaN, 2), 0);
  EXPECT_EQ(metrics::roc_auc(asarray({0, 1, 1}), zeros({3})), 0.5);
  EXPECT_TRUE(std::isnan(metrics::roc_auc(asarray({0, 1}), asarray({0.0, kNaN}))));
  EXPECT_TRUE(std::isnan(metrics::roc_auc(asarray({1, 1}), asarray({0.2, 0.4}))));
}

TEST_F(Metrics, MeasureErrors) {
  const Tensor targets = asarray({3.0, -0.5, 2.0, 7.25});
  const Tensor guesses = asarray({2.5F, 0.0F, 2.0F, 9.0F});
  EXPECT_DOUBLE_EQ(metrics::rmse(targets, guesses), 0.9437293044088437);
  EXPECT_DOUBLE_EQ(metrics::mae(targets, guesses), 0.6875);
  EXPECT_DOUBLE_EQ(metrics::r_squared(targets, guesses), 0.8861707438841737);
  const Tensor alike = asarray({0.1, 0.1, 0.1});
  EXPECT_EQ(metrics::r_squared(alike, alike), 1);
  EXPECT_EQ(metrics::r_squared(alike, alike + 1), 0);
}

TEST_F(Metrics, RefuseWhatTheyWouldMisread) {
  EXPECT_ERROR(metrics::rmse(zeros({3}), zeros({3, 1})),
               "rmse: expected predictions in the targets' shape [3], got [3, 1]");
  EXPECT_ERROR(metrics::mae(zeros({0}), zeros({0})), "mae: expected at least one target");
  EXPECT_ERROR(metrics::accuracy(asarray({1}), asarray({0.75})), "whole numbers, got 0.75");
  EXPECT_ERROR(metrics::top_k_accuracy(actual, scores, 1), "one more axis for the classes");
  EXPECT_ERROR(metrics::top_k_accuracy(labels, scores, 0), "expected a k from 1, got 0");
  EXPECT_ERROR(metrics::confusion_matrix(actual, predicted, 4), "labels from 0 to 3, got 4");
  EXPECT_ERROR(metrics::confusion_matrix(actual * 1'000'000, predicted), "class_counts takes any");
  EXPECT_ERROR(metrics::roc_auc(labels, zeros({5})), "labels from 0 to 1, got 2");
  EXPECT_ERROR(metrics::perplexity(labels - 1, scores), "labels from 0 to 2, got -1");
}

TEST_F(Metrics, SayWhichWayIsUp) {
  EXPECT_TRUE(metrics::traits_of("r2").higher_is_better);
  EXPECT_FALSE(metrics::traits_of("cer").higher_is_better);
  EXPECT_EQ(metrics::traits_of("mine").title, "mine");
}

TEST(EventFile, HoldsTensorBoardsRecordsAndReplacesOnlyOnRequest) {
  using std::string_view_literals::operator""sv;
  const TemporaryFolder folder;
  EventFile(folder / "run").add("lost with the old process", 9, 1);
  EventFile events(folder / "run", {.replace = true});
  EventFile(folder / "run").add("loss/other", 1, 1);
  events.add("loss/train", 5'000'000'000, 0.25);

  // What is skipped is each record's time, and the checksum that depends on it.
  const std::string bytes = read_file(folder / "run/events.out.tfevents.ingot");
  ASSERT_EQ(bytes.size(), 92);
  EXPECT_EQ(bytes.substr(0, 13), "\x18\0\0\0\0\0\0\0\xa3\x7fK\"\t"sv);
  EXPECT_EQ(bytes.substr(21, 15), "\x1a\rbrain.Event:2");
  EXPECT_EQ(bytes.substr(40, 13), "$\0\0\0\0\0\0\0B+\x80M\t"sv);
  EXPECT_EQ(bytes.substr(61, 27),
            "\x10\x80\xe4\x97\xd0\x12*\x13\n\x11\n\nloss/train\x15\0\0\x80>"sv);
  EXPECT_TRUE(has(read_file(folder / "run/events.out.tfevents.ingot.000002"), "loss/other"));
  EXPECT_ERROR(EventFile(folder / "run/events.out.tfevents.ingot"), "cannot be written");
}

}  // namespace
}  // namespace ingot::testing
