#include "ingot/onnx/model.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

namespace format = onnx::format;

/// y = reshape(x * w, [2 * batch]), with the shape worked out as an exporter would.
format::File scaling_file() {
  format::File file{.opsets = {{"", 18}}};
  file.graph.inputs = {{"x", float32, {{"batch", 2}}}};
  file.graph.outputs = {{"y"}};
  file.graph.initializers = {{"w", asarray({2.0F, 3.0F})}, {"two", full({1}, 2, int64)}};
  file.graph.nodes = {{"Mul", {"x", "w"}, {"scaled"}},
                      {"Shape", {"scaled"}, {"rows"}, {{"end", 1}}},
                      {"Mul", {"rows", "two"}, {"count"}},
                      {"Reshape", {"scaled", "count"}, {"y"}, {}, "flatten"}};
  return file;
}

TEST(OnnxImport, ShapeArithmeticStaysSymbolic) {
  const onnx::Model model(scaling_file());
  const Tensors outputs = model.apply(model.weights().inference(), model.placeholders());
  EXPECT_EQ(outputs[0].shape(), Shape{Dim("batch") * 2});
}

TEST(OnnxImport, WeightsHaveGradientsAndAreSaved) {
  const onnx::Model model = onnx::Model::from_bytes(format::serialize(scaling_file()));
  const Tensor x = asarray({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2});
  ASSERT_EQ(model.weights().size(), 1U);
  const Variable w = model.weights()["w"];
  EXPECT_TRUE(holds(grad(sum(model.apply(model.weights().training(), {x})[0]), {w})[0], {4, 6}));

  EXPECT_TRUE(holds(model.run({x})[0], {2, 6, 6, 12}));
  w.assign(-1);
  EXPECT_TRUE(holds(model.run({x})[0], {-1, -2, -3, -4}));
  const TemporaryFolder folder;
  model.save(folder / "m.onnx");
  EXPECT_TRUE(holds(onnx::load(folder / "m.onnx").run({x})[0], {-1, -2, -3, -4}));
}

TEST(OnnxImport, AShapeMayBeAnArgument) {
  format::File file = scaling_file();
  file.graph.inputs.push_back({"to", int64});
  file.graph.nodes.back().inputs[1] = "to";
  const onnx::Model model(file, "m.onnx");
  const auto shape_for = [&](std::int64_t rows) {
    return model.run({ones({3, 2}), asarray<std::int64_t>({rows, -1})})[0].shape();
  };
  EXPECT_EQ(shape_for(2), (Shape{2, 3}));
  EXPECT_EQ(shape_for(6), (Shape{6, 1}));
  EXPECT_INPUT_ERROR(shape_for(4), "m.onnx: Reshape 'flatten': reshape: no size for -1");
}

TEST(OnnxImport, FunctionsAreWrittenOut) {
  format::File file = scaling_file();
  file.functions = {{.domain = "local", .name = "Scale", .body = file.graph}};
  file.functions[0].body.inputs = {{"x"}, {"w"}, {"two"}};
  file.graph.nodes = {{"Scale", {"x", "w", "two"}, {"y"}, {}, "", "local"}};
  EXPECT_TRUE(holds(onnx::Model(file).run({ones({1, 2})})[0], {2, 3}));

  file.functions[0].body.nodes = file.graph.nodes;
  EXPECT_INPUT_ERROR(onnx::Model{file}, "a function calls itself");
}

TEST(OnnxImport, EveryTruncationIsRefused) {
  const std::string whole = format::serialize(scaling_file());
  for (std::size_t length = 0; length < whole.size(); ++length)
    EXPECT_INPUT_ERROR(onnx::Model::from_bytes(whole.substr(0, length), "f"),
                       "f: this is not an ONNX model");
}

TEST(OnnxImport, ASavedFileKeepsItsVersionOfTheFormat) {
  format::File file = scaling_file();
  file.opsets[""] = 27;
  file.ir_version = 13;
  EXPECT_EQ(format::parse(format::serialize(file), "f").ir_version, 13);
}

TEST(OnnxImport, TheBytesDoNotNameTheRelease) {
  EXPECT_EQ(format::serialize(scaling_file()).find(version()), std::string::npos);
}

TEST(OnnxImport, IdleNodesInBodiesCannotStallIt) {
  // The branches of each If differ in shape, so the one that is taken is built a second time.
  format::Graph inner{.outputs = {{"w"}}};
  for (int i = 0; i < 5000; ++i) inner.nodes.push_back({"Neg", {"w"}, {std::to_string(i)}});
  const auto other = std::make_shared<const format::Graph>(format::Graph{.outputs = {{"x"}}});
  for (int depth = 0; depth < 25; ++depth) {
    const std::string y = "y" + std::to_string(depth);
    const format::Attributes branches = {
        {"then_branch", std::make_shared<const format::Graph>(inner)}, {"else_branch", other}};
    inner = {.outputs = {{y}}, .nodes = {{"If", {"c"}, {y}, branches}}};
  }
  inner.inputs = {{"x", float32}};
  inner.initializers = {{"w", asarray({1.0F})}};
  inner.nodes.push_back({"Cast", {"w"}, {"c"}, {{"to", 9}}});
  const onnx::Model model(format::File{.graph = inner, .opsets = {{"", 18}}});
  EXPECT_INPUT_ERROR(model.apply(model.weights().inference(), {ones({2})}),
                     "bodies take too many steps to build");
}

INGOT_DEVICE_SUITE(OnnxImportOnDevice);

TEST_P(OnnxImportOnDevice, Runs) {
  const Tensor y = onnx::Model(scaling_file()).run({ones({2, 2})}, {.device = GetParam()})[0];
  EXPECT_TRUE(holds(y, {2, 3, 2, 3}));
}

}  // namespace
}  // namespace ingot::testing
