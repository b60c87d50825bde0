#include "ingot/tasks/model/model_file.h"

#include "ingot/base/format.h"
#include "ingot/nn/pooling.h"
#include "ingot/tasks/model/presets.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

using tasks::ModelFile;
using tasks::Padded;

/// The layers start on line 3.
ModelFile file_of(std::string_view layers, std::string_view rest = "") {
  return ModelFile::parse(fmt::format("version = 1\nlayers = [\n{}\n]\n{}", layers, rest),
                          "m.toml");
}

Tensor outputs_of(const ModelFile& file, const nn::Weights& weights,
                  const std::vector<Padded>& features, const tasks::Demands& demands = {3}) {
  return file.network.apply(weights.inference(), features, false, demands).values;
}

std::string names_and_shapes(const nn::Weights& weights) {
  return join(weights, " ", [](const auto& entry) {
    return entry.first.ends_with("weight") ? entry.first + to_string(entry.second.shape()) : "+";
  });
}

TEST(ModelFile, AMistakeNamesItsLineAndTheNearestWord) {
  const std::pair<const char*, const char*> layers[] = {
      {R"({ type = "liner", size = 3 })",
       "line 3: there is no type 'liner'.\n  Did you mean 'linear'?"},
      {R"({ type = "BatchNorm" })", "Did you mean 'batch_norm'?"},
      {R"({ type = "zzz" })", "'zzz'.\n  Choose from: linear,"},
      {"{ type = \"relu\" },\n{ type = \"linear\", sise = 3 }",
       "line 4: a layer of type 'linear' has no setting 'sise'.\n  Did you mean 'size'?"},
      {R"({ type = "linear" })", "line 3: a layer of type 'linear' needs the setting 'size'"},
      {R"({ size = 3 })", "line 3: a layer needs a 'type'"},
      {R"({ type = "linear", size = 3, activation = "rleu" })", "Did you mean 'relu'?"},
      {R"({ type = "linear", size = "3" })", R"(a whole number from 1 to 1048576, got "3")"},
      {R"({ type = "dropout", rate = nan })", "'rate' should be a number from 0 to 1, got nan"},
      {R"({ type = "conv2d", filters = 2, size = [1, 2, 3] })", "one number, or a list of 2"},
      {R"({ type = "branches", branches = [] })", "got an empty list"},
      {R"("relu")", "line 3: 'layers' should be a list of tables"},
      {R"({ type = relu })", "m.toml, line 3: not valid TOML"},
      {R"({ type = "\u001b[2J" })", "no type '\\x1b[2J'"},
      {R"({ type = "relu", name = "head" })", "reserved"},
      {R"({ type = "relu" }, { type = "tanh", name = "relu1" })", "is named 'relu1' too"}};
  for (const auto& mistake : layers) EXPECT_INPUT_ERROR(file_of(mistake.first), mistake.second);

  EXPECT_INPUT_ERROR(file_of("", "[trainng]"), "line 5: a model file has no setting 'trainng'");
  EXPECT_INPUT_ERROR(file_of("", "[training]\nepoch = 3"), "Did you mean 'epochs'?");
  EXPECT_INPUT_ERROR(file_of("", "[training]\noptimizer = 'adamm'"),
                     "line 6: there is no optimizer");
  EXPECT_INPUT_ERROR(file_of("", "[training]\noptimizer = 'sgd'\nbeta2 = 0.9"),
                     "line 7: [training] with SGD has no setting 'beta2'");
  EXPECT_INPUT_ERROR(file_of("", "[augment]\ncolor = 0.1"), "Did you mean 'colour'?");
  EXPECT_INPUT_ERROR(ModelFile::parse("version = 1\n[input]\nlayers = []", "m"),
                     "before the first");
  EXPECT_INPUT_ERROR(ModelFile::parse("version = 2\nnew = 1", "m"), "Use a newer Ingot");
  EXPECT_INPUT_ERROR(tasks::model_file_named("lsmt"), "Did you mean 'lstm'?");
  EXPECT_INPUT_ERROR(tasks::model_file_named("gone.toml"), "gone.toml: cannot be read");
}

TEST(ModelFile, TheTransformerTakesRowsOfPixelsOfAnyWidth) {
  const nn::Weights weights;
  outputs_of(tasks::model_file_named("transformer"), weights, {{zeros({2, 5, 7, 3})}});
  EXPECT_EQ(weights["repeat1.0.transformer1.widen.weight"].shape(), (Shape{24, 21}));
  EXPECT_FALSE(weights.contains("repeat1.1.transformer1.widen.weight"));
}

TEST(ModelFile, ALayerThatCannotTakeItsInputNamesItsLine) {
  const auto applied = [](std::string_view layers, const tasks::Demands& demands = {3}) {
    outputs_of(file_of(layers), nn::Weights(), {{zeros({2, 5, 4096})}}, demands);
  };
  EXPECT_INPUT_ERROR(
      applied("{ type = 'residual', layers = [\n{ type = 'group_norm', groups = 3 }]}"),
      "m.toml, line 4: 'group_norm' cannot take [2, 5, 4096]");
  EXPECT_INPUT_ERROR(applied("{ type = 'branches', branches = [[], [{ type = 'max_pool' }]] }"),
                     "its paths end in [2, 5, 4096] and [2, 3, 4096]");
  EXPECT_INPUT_ERROR(applied("{ type = 'linear', size = 1000000 }"),
                     "would have 4096000000 weights");
  EXPECT_INPUT_ERROR(applied("{ type = 'max_pool' }", {3, true, true}), "see later ones");
}

TEST(ModelFile, HasLimits) {
  const auto nested = [](int depth, int times) {
    std::string layers = "{ type = 'relu' }";
    while (--depth > 0)
      layers = fmt::format("{{ type = 'repeat', times = {}, layers = [{}] }}", times, layers);
    return file_of(layers);
  };
  EXPECT_EQ(nested(16, 1).network.outline().count, 16);
  EXPECT_INPUT_ERROR(nested(17, 1), "nested 16 deep");
  EXPECT_INPUT_ERROR(nested(5000, 1), "not valid TOML");
  EXPECT_INPUT_ERROR(nested(5, 1 << 20), "there may be 10000 layers");
  EXPECT_INPUT_ERROR(file_of("", std::string(1 << 20, '\n')), "may have 1048576 bytes");
  const std::string dotted = join(std::vector(100'000, 'a'), ".");
  EXPECT_INPUT_ERROR(file_of("", dotted + " = 1"), "2000 dots");
}

TEST(ModelFile, ReadsTheSameHoweverItIsSaved) {
  const std::string text =
      "\xef\xbb\xbfversion = 1\r\n[[layers]]\r\ntype = 'linear' # wide\r\nsize = 1_0\r\n"
      "[training]\r\nlr = 1";
  const ModelFile file = ModelFile::parse(text, "m.toml");
  const nn::Weights weights;
  outputs_of(file, weights, {{zeros({1, 4})}});
  EXPECT_EQ(names_and_shapes(weights), "linear1.weight[10, 4] + head.weight[3, 10] +");
  EXPECT_EQ(file.recipe.lr, 1);
}

TEST(ModelFile, BlocksComputeWhatTheyWouldInCode) {
  const ModelFile file = file_of(R"(
    { type = "repeat", times = 2, layers = [
      { type = "residual", activation = "tanh", layers = [
        { type = "conv2d", filters = 4, stride = 2 } ] } ] },
    { type = "branches", branches = [[{ type = "linear", size = 2, name = "side" }], []] },
    { type = "global_avg_pool" })");
  std::mt19937 random(1);
  const Tensor image = noise(random, {2, 7, 6, 3});
  const nn::Weights weights;
  const Tensor actual = outputs_of(file, weights, {{image}});

  const nn::Weights by_hand;
  const nn::Scope net = by_hand.inference();
  Tensor x = image;
  for (const char* const turn : {"0", "1"}) {
    const nn::Scope block = net / "repeat1" / turn / "residual1";
    const Tensor path =
        nn::conv2d(block / "conv2d1", x, 4, 3, {.stride = 2, .padding = nn::Padding::same});
    x = tanh(path + nn::conv2d(block / "shortcut", x, 4, 1, {.stride = 2}));
  }
  x = concat({nn::linear(net / "branches1" / "0" / "side", x, 2), x}, -1);
  EXPECT_TRUE(
      holds(actual, nn::linear(net / "head", mean(x, {1, 2}), 3).to_vector<double>(), 1e-5));
  EXPECT_EQ(names_and_shapes(weights), names_and_shapes(by_hand));
}

/// The first example has `length` steps, and large numbers after them.
void expect_alone_as_in_a_batch(std::string_view layers, const Index& shape, std::int64_t length) {
  std::mt19937 random(2);
  const Tensor x = noise(random, shape);
  const Tensor lengths = asarray({length, shape[1]});
  const Tensor alone = prim::slice(prim::slice(x, 0, 0, 1), 1, 0, length);
  const Tensor live =
      reshape(arange(shape[1]), Shape{1, shape[1], 1}) < reshape(lengths, {2, 1, 1});
  const Tensor padded = where(x.rank() == 4 ? expand_dims(live, -1) : live, x, 1e3);
  const ModelFile file = file_of(layers);
  const nn::Weights weights;
  const Tensor first = prim::slice(outputs_of(file, weights, {{padded, lengths}}), 0, 0, 1);
  const Tensor expected = outputs_of(file, weights, {{alone, asarray({length})}});
  EXPECT_TRUE(holds(first, expected.to_vector<double>(), 1e-4)) << layers;
}

TEST(ModelFile, PaddingChangesNoAnswer) {
  for (const char* const layers :
       {"{ type = 'conv1d', filters = 4, stride = 2 }, { type = 'avg_pool' }, "
        "{ type = 'group_norm', groups = 2 }, { type = 'global_max_pool' }",
        "{ type = 'upsample' }, { type = 'conv1d', filters = 2, stride = 2, transposed = true },"
        "{ type = 'gru', size = 3, bidirectional = true }, { type = 'last_step' }",
        "{ type = 'positions' }, { type = 'transformer', heads = 2 }, { type = 'rms_norm' }",
        "{ type = 'residual', layers = [{ type = 'conv1d', filters = 2, stride = 3 }] }, "
        "{ type = 'prelu' }, { type = 'text_cnn', filters = 2 }",
        "{ type = 'conv2d', filters = 2, separable = true }, { type = 'flatten' }"})
    expect_alone_as_in_a_batch(layers, {2, 12, 4}, 7);
  expect_alone_as_in_a_batch(
      "{ type = 'conv2d', filters = 3 }, { type = 'batch_norm' }, { type = 'max_pool' }, "
      "{ type = 'conv2d', filters = 2, size = [1, 3] }, { type = 'columns' }, "
      "{ type = 'lstm', size = 2, bidirectional = true }, { type = 'max_over_time' }",
      {2, 12, 5, 1}, 7);
}

TEST(ModelFile, UnderACausalTaskNoStepSeesALaterOne) {
  const ModelFile file = file_of(
      "{ type = 'conv1d', filters = 4 }, { type = 'rnn', size = 4, bidirectional = true }, "
      "{ type = 'transformer', heads = 1 }, { type = 'text_cnn', filters = 2 }, "
      "{ type = 'max_over_time' }");
  std::mt19937 random(3);
  const Tensor x = noise(random, {1, 6, 2});
  const nn::Weights weights;
  const Tensor whole = outputs_of(file, weights, {{x}}, {3, true, true});
  const Tensor start = outputs_of(file, weights, {{prim::slice(x, 1, 0, 4)}}, {3, true, true});
  EXPECT_TRUE(holds(prim::slice(whole, 1, 0, 4), start.to_vector<double>(), 1e-5));
}

TEST(ModelFile, JoinsInputsOfDifferentKinds) {
  const std::vector<Padded> inputs = {{zeros({2, 3})},
                                      {zeros({2, 9, 8}), asarray<std::int64_t>({9, 1})},
                                      {zeros({2, 2})},
                                      {zeros({2, 4, 8}), asarray<std::int64_t>({2, 4})}};
  const char* const body = "{ type = 'linear', size = 7 }";
  const nn::Weights towers;
  outputs_of(file_of(body, "[input]\nlayers = [{ type = 'linear', size = 6 }]"), towers, inputs);
  EXPECT_EQ(names_and_shapes(towers),
            "tower1.linear1.weight[6, 8] + tower2.linear1.weight[6, 8] + linear1.weight[7, 17] + "
            "head.weight[3, 7] +");
  const nn::Weights apart;
  outputs_of(file_of(body), apart, inputs);
  EXPECT_EQ(names_and_shapes(apart),
            "tower1.linear1.weight[7, 8] + tower2.linear1.weight[7, 8] + "
            "tower3.linear1.weight[7, 5] + head.weight[3, 21] +");
  EXPECT_INPUT_ERROR(outputs_of(file_of(body), nn::Weights(), inputs, {3, true}), "in step");
}

TEST(ModelFile, TrainsAsItsTableSays) {
  const auto after_steps = [](std::string_view training, int steps) {
    const tasks::Recipe recipe = file_of("", fmt::format("[training]\n{}", training)).recipe;
    const nn::Weights weights;
    const nn::Scope net = weights.training();
    const Tensors all = {net.parameter("weight", {1, 1}, nn::init::constant(1)),
                         net.parameter("bias", {1}, nn::init::constant(1)),
                         (net / "input1").parameter("bias", {1}, nn::init::constant(1))};
    const Tensor values = concat({reshape(all[0], {1}), all[1], all[2]});
    const Function step = compile({}, {},
                                  {.updates = recipe.make_optimizer()->minimize(
                                       sum(values), net, recipe.step_options(net, 4))});
    while (steps-- > 0) step();
    return values;
  };
  const std::string sgd = "optimizer = 'sgd'\nlr = 0.1\nmomentum = 0\n";
  EXPECT_TRUE(holds(after_steps(sgd + "weight_decay = 2", 1), {0.7, 0.9, 0.5}));
  // The factors are 1/2, 1, 1 and 3/4.
  EXPECT_TRUE(
      holds(after_steps(
                sgd + "schedule = 'linear'\nwarmup = 0.5\nfinal_rate = 0.5\nembedding_rate = 0", 4),
            {0.675, 0.675, 1}));
  for (const char* const optimizer : {"adamw", "rmsprop", "adagrad", "adadelta"}) {
    const Tensor values =
        after_steps(fmt::format("optimizer = '{}'\nschedule = 'one_cycle'", optimizer), 2);
    EXPECT_LT(max(values).item<float>(), 1) << optimizer;
  }
}

TEST(Presets, TheDefaultFollowsFromTheInputsAndTheTask) {
  const auto preset = [](std::vector<tasks::Field> inputs, std::string_view task = "classify") {
    return tasks::preset_for({.inputs = std::move(inputs)}, tasks::task_named(task));
  };
  EXPECT_EQ(preset({{.kind = "text"}, {.kind = "text"}}), "textcnn");
  EXPECT_EQ(preset({{.kind = "text"}, {.kind = "date"}}), "table");
  EXPECT_EQ(preset({{.kind = "image"}}), "cnn");
  EXPECT_EQ(preset({{.kind = "image"}}, "transcribe"), "crnn");
  EXPECT_EQ(preset({{.kind = "numbers", .columns = {ragged(zeros({2, 3}), RowIds{1, 1})}}}), "mlp");
  EXPECT_EQ(preset({{.kind = "numbers", .columns = {ragged(zeros({3, 3}), RowIds{1, 2})}}}),
            "lstm");
}

}  // namespace
}  // namespace ingot::testing
