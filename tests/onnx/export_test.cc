// tests/python compares exported files with ONNX Runtime. These bring them back into Ingot.

#include "ingot/onnx/export.h"

#include "cli/shell.h"
#include "ingot/nn/convolution.h"
#include "ingot/nn/recurrent.h"
#include "ingot/nn/transformer.h"
#include "ingot/onnx/model.h"
#include "ingot/tasks/trained_model.h"

namespace ingot::testing {
namespace {

using Export = Shell;

TEST_F(Export, AGraphComesBackWithItsWeights) {
  const nn::Weights weights(/*seed=*/0);
  const Tensor x = input("x", {"batch", "time", 2});
  const Tensor lengths = input("lengths", {"batch"}, int64);
  const auto network = [&](const nn::Scope& scope) {
    const Tensor local = nn::conv1d(scope / "conv", x, 4, 3, {.padding = 1, .lengths = lengths});
    const Tensor mixed =
        nn::transformer_block(scope / "block", local, {.heads = 2, .lengths = lengths});
    return nn::gru(scope / "gru", mixed, 3, {.lengths = lengths, .direction = nn::Direction::both})
        .last;
  };
  network(weights.training());
  const Tensor y = network(weights.inference());
  onnx::save(folder / "m.onnx", {x, lengths}, {{"y", y}}, {.metadata = {{"key", "value"}}});

  const onnx::Model model = onnx::load(folder / "m.onnx");
  EXPECT_EQ(model.metadata().at("key"), "value");
  EXPECT_TRUE(
      same_bits(model.weights()["gru.weight_hh_l0"].value(), weights["gru.weight_hh_l0"].value()));
  std::mt19937 random(1);
  const Tensors arguments = {noise(random, {2, 5, 2}), asarray<std::int64_t>({5, 2})};
  const Tensor expected = compile({x, lengths}, {y})(arguments[0], arguments[1])[0];
  EXPECT_TRUE(holds(model.run(arguments)[0], expected.to_vector<double>(), 1e-5));
}

TEST_F(Export, TheCommandWritesARunAndNothingElse) {
  const std::string run = INGOT_SOURCE_DIR "/tests/fixtures/run-v3";
  ASSERT_EQ(ingot(fmt::format("export '{}' m.onnx", run)), 0) << err;
  Model::load(run).export_onnx(folder / "same.onnx");
  EXPECT_EQ(read_file(folder / "m.onnx"), read_file(folder / "same.onnx"));

  expect_refusal(fmt::format("export '{}' model.json", run), "should end in .onnx");
  expect_refusal(fmt::format("export '{}' absent/m.onnx", run), "absent/m.onnx");
  expect_refusal("export . m.onnx", "not a run folder");
}

TEST_F(Export, ARunKeepsItsOwnFiles) {
  const Model model = Model::load(INGOT_SOURCE_DIR "/tests/fixtures/run-onnx");
  model.save(folder / "run");
  expect_refusal("export run run/network.onnx", "that name is the run's own");
  EXPECT_INPUT_ERROR(model.export_onnx(folder / "run/weights.safetensors"), "should end in .onnx");
  EXPECT_EQ(ingot("export run run/model.onnx"), 0) << err;
}

}  // namespace
}  // namespace ingot::testing
