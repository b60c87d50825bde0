#include "cli/shell.h"

namespace ingot::testing {
namespace {

class Cli : public Shell {
 protected:
  /// Images of 6 x 6 noise, in which the label's row is bright.
  Cli() {
    std::filesystem::create_directory(folder / "data");
    std::mt19937 random(1);
    for (const auto& [part, count] : {std::pair("train", 600), {"t10k", 100}}) {
      std::string images;
      std::string labels;
      for (int i = 0; i < count; ++i) {
        labels += static_cast<char>(i % 3);
        for (int pixel = 0; pixel < 36; ++pixel)
          images += static_cast<char>(random() % 150 + (pixel / 6 == i % 3 ? 100 : 0));
      }
      write_file(folder / fmt::format("data/{}-images-idx3-ubyte", part),
                 idx_file({count, 6, 6}, images));
      write_file(folder / fmt::format("data/{}-labels-idx1-ubyte", part),
                 idx_file({count}, labels));
    }
  }
};

TEST_F(Cli, TrainsAndThenEvaluatesTheSame) {
  ASSERT_EQ(ingot("train data --out run --epochs 3 --json"), 0) << err;
  const auto trained = nlohmann::json::parse(out);
  EXPECT_GT(trained["test"]["accuracy"], 0.95);
  EXPECT_EQ(trained["validation"]["examples"], 60);
  EXPECT_TRUE(has(err, "epoch 3/3"));
  ASSERT_EQ(ingot("eval run data --json"), 0) << err;
  EXPECT_EQ(nlohmann::json::parse(out), trained["test"]);
  ASSERT_EQ(ingot("predict run data --keep label"), 0) << err;
  EXPECT_TRUE(answers().starts_with("prediction,label\n0,0\n1,1\n2,2\n")) << out;
  EXPECT_EQ(std::ranges::count(out, '\n'), 101);
  expect_refusal("train data --out run", "never overwrites");
}

TEST_F(Cli, WeightsDependOnTheSeedAndNotOnTheThreads) {
  const auto weights = [&](const std::string& run, const std::string& flags) {
    EXPECT_EQ(ingot(fmt::format("train data --out {} --steps 8 {}", run, flags)), 0) << err;
    return read_file(folder / run / "weights.safetensors");
  };
  const std::string expected = weights("a", "--threads 1");
  EXPECT_TRUE(weights("b", "--threads 2 --batch 064") == expected);
  EXPECT_TRUE(weights("c", "--threads 5") == expected);
  EXPECT_FALSE(weights("d", "--seed 1") == expected);
}

TEST_F(Cli, ReadsAnImageAsASequenceOfRows) {
  EXPECT_GT(result_of("train data --out run --model rnn --steps 40")["test"]["accuracy"], 0.9);
}

TEST_F(Cli, RefusesDamagedFiles) {
  ASSERT_EQ(ingot("train data --out run --model mlp --steps 1"), 0) << err;
  const std::string model = read_file(folder / "run/model.json");
  write_file(folder / "run/model.json", std::string(model).replace(model.find("256,"), 3, "999"));
  expect_refusal("eval run data", "is now wanted as float32[999, 36]");
  write_file(folder / "run/model.json", model.substr(0, 30));
  expect_refusal("eval run data", "not a valid model description");
  write_file(folder / "run/model.json", std::string(model).replace(model.find("256,"), 3, "256.5"));
  expect_refusal("eval run data", "'size' should be a whole number");
  write_file(folder / "run/model.json", R"({"format_version": 99})");
  expect_refusal("eval run data", "Use a newer Ingot");
  write_file(folder / "run/model.json", model);
  std::filesystem::resize_file(folder / "run/weights.safetensors", 1000);
  expect_refusal("eval run data",
                 "weights.safetensors: not a readable safetensors file: it is cut short");
  std::filesystem::resize_file(folder / "data/t10k-images-idx3-ubyte", 1000);
  expect_refusal("train data --out other",
                 "t10k-images-idx3-ubyte: not a readable IDX file: it is cut short");
  EXPECT_FALSE(std::filesystem::exists(folder / "other"));
}

TEST_F(Cli, RefusesWrongCalls) {
  expect_refusal("train data", "--out is required");
  expect_refusal("train data --out run --lr nan", "expected a number from 1e-30");
  expect_refusal("train nowhere --out run", "nowhere: cannot be read");
  expect_refusal("eval data data", "not a run folder");
  expect_refusal("bench nothing", "Choose from: mlp");
  expect_refusal("bench --set nothing", "varied");
  expect_refusal("devices", "INGOT_THREADS is 'many'", "INGOT_THREADS=many");
  expect_refusal("devices", "INGOT_ISA is 'mmx'", "INGOT_ISA=mmx");
}

TEST_F(Cli, DescribesItself) {
  EXPECT_EQ(ingot("--version"), 0);
  EXPECT_TRUE(has(out, "Highway"));
  EXPECT_EQ(ingot("devices", "INGOT_THREADS=3 INGOT_ISA=scalar"), 0);
  EXPECT_TRUE(has(out, "3 threads, scalar"));
  EXPECT_EQ(ingot("bench mlp --seconds 0.001 --json"), 0);
  EXPECT_LT(nlohmann::json::parse(out)["loss"], 2);
}

TEST_F(Cli, BenchKeepsItsSetsApart) {
  EXPECT_EQ(ingot("bench --list"), 0);
  EXPECT_EQ(out, "mlp\ntextcnn\ncnn\nresnet\nrnn\nctc\ngpt\ngp\n");
  EXPECT_EQ(ingot("bench --list --set varied"), 0);
  EXPECT_TRUE(has(out, "mlp-wide\n"));
  EXPECT_FALSE(has(out, "mlp\n"));
  EXPECT_EQ(ingot("bench mlp-1 --seconds 0.001"), 0);
}

TEST_F(Cli, AModelThatGivesNaNIsNoSuccess) {
  EXPECT_EQ(ingot("train data --out run --steps 1 --lr 1e30"), 1);
  EXPECT_TRUE(has(err, "not finite"));
}

}  // namespace
}  // namespace ingot::testing
