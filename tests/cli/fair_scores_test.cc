// Scores that would mislead: by a leak, by a rare class, or by a setting that does nothing.

#include <random>

#include "cli/shell.h"
#include "ingot/tasks/run/job.h"
#include "ingot/train/checkpoint.h"

namespace ingot::testing {
namespace {

class FairScores : public Shell {
 protected:
  /// `kinds` different rows, from number `first` on, in `copies` runs of them all.
  void write_copies(const char* name, int first, int kinds, int copies) {
    std::string table = "x,y\n";
    for (int i = 0; i < kinds * copies; ++i)
      table += fmt::format("{}.5,{}\n", first + i * 7 % kinds, i * 7 % kinds % 2 == 0 ? "a" : "b");
    write_file(folder / name, table);
  }

  /// The class "rare" grows likelier with x, but is never the likelier one.
  void write_rare() {
    std::mt19937 random(1);
    std::string table = "x,y\n";
    for (int i = 0; i < 2000; ++i) {
      const int x = static_cast<int>(random() % 100);
      table += fmt::format("{}.{},{}\n", x, i, x >= 80 && random() % 4 == 0 ? "rare" : "usual");
    }
    write_file(folder / "rare.csv", table);
    write_file(folder / "m.toml",
               "version = 1\nlayers = []\n[training]\nlr = 0.1\nepochs = 6\nbatch = 100\n");
  }
};

TEST_F(FairScores, StreamingTrainsOnNoCopyOfAValidationRow) {
  write_copies("t.csv", 0, 500, 6);
  const tasks::Job job = tasks::Job::prepare({.data = folder / "t.csv", .window = 0.005});
  const auto inputs_of = [](const Tensors& batch) {
    const std::vector<float> x =
        slice(reshape(batch[0], {batch[0].dim(0), -1}), 1, {0, 1}).to_vector<float>();
    return std::set(x.begin(), x.end());
  };
  const std::set<float> held = inputs_of(job.validation.columns.tensors());
  EXPECT_GT(held.size(), 10);
  EXPECT_EQ(job.source.size, 6 * (500 - held.size()));
  for (const float x : inputs_of(job.source.epoch({})(0, job.source.size)))
    EXPECT_FALSE(held.contains(x));
}

TEST_F(FairScores, ATestThatOverlapsTheTrainingDataIsNamed) {
  write_copies("t.csv", 0, 500, 2);
  write_copies("near.csv", 490, 30, 1);
  write_copies("far.csv", 500, 30, 1);
  for (const std::string how : {"whole", "streamed --window 0.002"}) {
    ASSERT_EQ(ingot("train t.csv --test near.csv --steps 1 --out " + how), 0) << err;
    EXPECT_TRUE(has(err, "overlaps the training data: 10 of its 30 examples"));
  }
  EXPECT_TRUE(has(read_file(folder / "whole/report.html"), "The inputs of 10 test examples"));
  ASSERT_EQ(ingot("train t.csv --test far.csv --steps 1 --out apart"), 0) << err;
  EXPECT_FALSE(has(err, "overlaps"));
}

TEST_F(FairScores, ARareClassIsJudgedByLogLoss) {
  write_rare();
  for (const std::string how : {"plain", "balanced --balance"}) {
    const auto result =
        result_of("train rare.csv --model m.toml --epochs 6 --validation 0.5 --out " + how);
    const std::filesystem::path run = folder / how.substr(0, how.find(' '));
    EXPECT_EQ(settings_in_checkpoint(run / "checkpoint.safetensors").at("monitor"), "loss");
    EXPECT_GT(result["validation"]["auc"], 0.85);
    EXPECT_FALSE(has(err, "far worse"));
    const std::string page = read_file(run / "report.html");
    EXPECT_TRUE(has(page, "it clearly beats a guess that ignores the input"));
    EXPECT_TRUE(has(page, "Recall for "));
  }
}

TEST_F(FairScores, AClassWithoutExamplesGetsNoScores) {
  std::string table = "day,y\n";
  for (int i = 0; i < 200; ++i) table += fmt::format("{}.5,{}\n", i, i < 30 ? "rare" : "usual");
  write_file(folder / "t.csv", table);
  const auto scores = result_of("train t.csv --split time:day --steps 30 --out run")["validation"];
  EXPECT_EQ(scores["accuracy"], 1);
  EXPECT_FALSE(scores.contains("precision") || scores.contains("recall"));
  EXPECT_TRUE(has(err, "All 20 validation examples are 'usual'"));
  const std::string page = read_file(folder / "run/report.html");
  EXPECT_TRUE(has(page, "They are all of one class"));
  EXPECT_FALSE(has(page, "clearly beats"));
  expect_refusal("eval run t.csv --beam 4", "has no effect on the task classify");
}

TEST_F(FairScores, ASettingThatDoesNothingIsRefused) {
  write_file(folder / "t.csv", "x,day,y\n1.5,1,2.5\n2.5,2,3.25\n3.5,3,4.5\n");
  const std::string train = "train t.csv --task regress --out run ";
  expect_refusal(train + "--steps 2 --epochs 5", "--steps 2 makes 2 epochs, and not 5");
  expect_refusal(train + "--validation 0.1", "--validation holds out none of the 3 examples");
  expect_refusal(train + "--split time:day --validation 0", "--split holds out none");
  expect_refusal(train + "--last-weights --validation 0", "--last-weights has no effect");
  write_file(folder / "m.toml", "version = 1\nlayers = []\n[training]\nbalance = true\n");
  expect_refusal(train + "--model m.toml", "balance has no effect");
  write_file(folder / "m.toml", "version = 1\nlayers = []\n[augment]\nflip = true\n");
  expect_refusal(train + "--model m.toml", "[augment] has no effect");
}

// It trained on copies of its validation rows, and chose its epoch by accuracy.
TEST_F(FairScores, AStreamedRunOfCheckpointFormatTwoEndsAsItWouldHave) {
  std::filesystem::copy(INGOT_SOURCE_DIR "/tests/fixtures/stopped-stream", folder.path,
                        std::filesystem::copy_options::recursive);
  const auto result = result_of("train t.csv --model m.toml --window 0.001 --out run --resume");
  EXPECT_TRUE(has(err, "from step 7"));
  EXPECT_EQ(result["best_epoch"], 4);
  EXPECT_NEAR(result["validation"]["loss"], 0.054130, 1e-5);
}

}  // namespace
}  // namespace ingot::testing
