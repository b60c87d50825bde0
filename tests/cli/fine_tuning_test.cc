// The shell's side of fine-tuning. tests/python/test_fine_tuning.py has the models and the data.

#include "cli/shell.h"
#include "ingot/data/npz.h"

namespace ingot::testing {
namespace {

/// The fixture tells whether the first of two numbers is the larger, and is exported as m.onnx.
class FineTuning : public Shell {
 protected:
  FineTuning() {
    const NamedTensors data = {{"x", asarray<float>({2, 0, 0, 2, 1, -1, -1, 1}, {4, 2})},
                               {"y", asarray<std::int64_t>({1, 0, 1, 0})}};
    save_npz(folder / "d.npz", data);
    save(folder / "d.safetensors", data);
    EXPECT_EQ(ingot("export " + fixture + " m.onnx"), 0) << err;
  }

  const std::string fixture = "'" INGOT_SOURCE_DIR "/tests/fixtures/run-onnx'";
};

TEST_F(FineTuning, AnExportedRunIsTunedAgain) {
  const auto before = result_of("eval " + fixture + " d.npz");
  EXPECT_EQ(before["accuracy"], 1);
  const auto after = result_of(
      "train d.npz --test d.npz --model m.onnx --freeze all --mean -0,0 --stddev 1 --steps 1 "
      "--lr 1e-30 --validation 0 --out run");
  EXPECT_TRUE(has(err, "the file's own"));
  EXPECT_NEAR(after["test"]["loss"], before["loss"], 1e-6);
  EXPECT_EQ(result_of("inspect run")["layers"][1]["type"], "onnx");

  save_npz(folder / "other.npz",
           {{"x", asarray<float>({2, 0, 0, 2}, {2, 2})}, {"y", asarray<std::int64_t>({5, 7})}});
  ASSERT_EQ(ingot("train other.npz --model m.onnx --steps 1 --validation 0 --out other"), 0) << err;
  EXPECT_TRUE(has(err, "new, since the file's classes are '0', '1'"));
}

TEST_F(FineTuning, InitRefusesTheWeightsOfAnotherModel) {
  ASSERT_EQ(ingot("train d.npz --steps 1 --out mixed"), 0) << err;
  write_file(folder / "mixed/weights.safetensors",
             read_file(INGOT_SOURCE_DIR "/tests/fixtures/run-v3/weights.safetensors"));
  expect_refusal("train d.npz --init mixed --steps 1 --out run", "does not go with model.json");
}

TEST_F(FineTuning, LaterDataMayLackAnIgnoredArray) {
  NamedTensors more = load_npz(folder / "d.npz");
  more["id"] = asarray<std::int64_t>({0, 1, 2, 3});
  save_npz(folder / "more.npz", more);
  EXPECT_EQ(ingot("train more.npz --ignore id --test d.npz --steps 1 --out first"), 0) << err;
  EXPECT_EQ(ingot("train d.npz --init first --ignore id --steps 1 --out second"), 0) << err;
}

TEST_F(FineTuning, TheExampleTakesWhatInspectNames) {
  const auto found = result_of("inspect m.onnx");
  EXPECT_EQ(found["inputs"][0]["type"], "float32[batch, 2]");
  ASSERT_EQ(run("example_new_head", fmt::format("m.onnx '{}' d.safetensors tuned.onnx '{}'",
                                                found["features"].get<std::string>(),
                                                found["parameters"][0]["name"].get<std::string>())),
            0)
      << err;
  const auto loss_at = [&](std::size_t place) { return std::stod(out.substr(place + 6)); };
  EXPECT_LT(loss_at(out.rfind("loss: ")), loss_at(0) / 2);
  ASSERT_EQ(ingot("inspect tuned.onnx"), 0) << err;
  EXPECT_TRUE(has(out, "head.weight"));
}

}  // namespace
}  // namespace ingot::testing
