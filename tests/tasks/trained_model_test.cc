// Models in a program: on examples in memory, inspected, checked and trained further.

#include "ingot/tasks/trained_model.h"

#include <ingot/ingot.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <thread>

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"
#include "ingot/tasks/fine_tuning/start.h"
#include "ingot/tasks/inspection.h"
#include "ingot/tasks/run/step.h"
#include "ingot/tasks/storage/run_folder.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

using tasks::Purpose;

class Models : public ::testing::Test {
 protected:
  static RowIds all_rows(const tasks::Records& records) {
    RowIds rows(records.size());
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }

  /// A model for the data, which is not trained, and is saved as "run".
  tasks::Pipeline fresh(const std::string& name, std::string_view data, std::string_view layers,
                        const tasks::ReadOptions& options = {}) {
    write_file(folder / name, data);
    const tasks::Source source(folder / name, options, Purpose::train);
    const tasks::Format& format = tasks::format_of(source);
    const tasks::Records records = tasks::read_records(source, format);
    const auto file = tasks::ModelFile::parse(
        fmt::format("version = 1\nlayers = [{}]\n[input]\nembedding = 4", layers), "m.toml");
    const tasks::Pipeline model(tasks::Pipeline::learn(records, all_rows(records), format,
                                                       tasks::task_named(records.tasks[0]), file),
                                nn::Weights());
    examples = model.encode(records, Purpose::train);
    model.graph(model.weights().training(), examples);
    tasks::create_folder(folder / "run");
    tasks::save_run(folder / "run", model);
    return model;
  }

  tasks::Pipeline texts() {
    return fresh("texts", "cat\tit purrs\ndog\tit barks\ncat\tpurrs a lot\ndog\tbarks a lot\n",
                 "{ type = 'conv1d', filters = 5, activation = 'tanh' }, { type = 'dropout', "
                 "rate = 0.1 }");
  }

  TemporaryFolder folder;
  tasks::Pipeline::Examples examples;
};

TEST_F(Models, LearnFromTextsInMemoryAndClonesDoNot) {
  texts();
  const Model model = Model::load(folder / "run", {.lr = 0.05});
  const Model before = model.clone();
  const std::vector<double> untrained = before.predict("purrs").probabilities;
  const std::vector<Example> inputs = {"it purrs", "it barks"};
  const std::vector<Value> targets = {"cat", "dog"};
  for (int step = 0; step < 30; ++step) model.train_step(inputs, targets);
  const Prediction answer = model.predict({{"Text", "it barks"}, {"more", 1}});
  EXPECT_EQ(answer.text, "dog");
  EXPECT_GT(answer.confidence, 0.95);
  EXPECT_EQ(answer.probabilities.at(1), answer.confidence);
  EXPECT_EQ(model.evaluate(inputs, targets).at("accuracy"), 1);
  EXPECT_EQ(before.predict("purrs").probabilities, untrained);

  EXPECT_INPUT_ERROR(model.save(folder.path), "Save to another folder");
  before.save(folder / "copy");
  model.save(folder / "copy");
  const Model loaded = Model::load(folder / "copy");
  std::thread other([&] { EXPECT_EQ(loaded.predict("it purrs").text, "cat"); });
  EXPECT_EQ(loaded.predict("it barks").probabilities, answer.probabilities);
  other.join();
  EXPECT_EQ(loaded.evaluate_file(folder / "texts"), model.evaluate_file(folder / "texts"));

  EXPECT_INPUT_ERROR(model.predict(3), "predict, example 1: 'text' should be a string");
  EXPECT_INPUT_ERROR(model.train_step(inputs, {}), "a target for each of 2 examples, got 0");
}

TEST_F(Models, TakeARowAsTheyTakeItsFile) {
  std::string table = "size;kind;note;price\n";
  for (int i = 0; i < 40; ++i) {
    table += fmt::format("{},125;{};a note of {} words, and no {} more;{},5\n", i % 7,
                         i % 2 == 0 ? "red" : "blue", i, i % 3, i);
  }
  fresh("rows.csv", table, "{ type = 'linear', size = 3 }",
        {.target = "price", .table = {.text = {"note"}}});
  const Model model = Model::load(folder / "run");
  const Prediction given = model.predict(
      {{"note", "a note of 1 words, and no 1 more"}, {"Kind", "blue"}, {"size", 1.125}});
  EXPECT_NEAR(given.value.value(), model.predict_file(folder / "rows.csv")[1].value.value(), 1e-4);
  EXPECT_FALSE(given.confidence);
  EXPECT_TRUE(model.predict({{"note", kNaN}, {"kind", {}}, {"size", {}}}).value);
  EXPECT_INPUT_ERROR(model.predict({{"note", ""}}), "it has no value 'kind', only 'note'");
}

TEST_F(Models, TakeSequencesAsTheyTakeTheirFile) {
  fresh("s.ctf", "0 |w 3:1 |x 1 2 |y 0\n0 |w 5:1 |x 0 4\n1 |w 5:1 |x 2 2 |y 1\n",
        "{ type = 'gru', size = 2 }");
  const Model model = Model::load(folder / "run");
  const Prediction given =
      model.predict({{"w", asarray({3, 5})}, {"x", asarray({1.0, 2.0, 0.0, 4.0}, {2, 2})}});
  EXPECT_NEAR(given.probabilities[0], model.predict_file(folder / "s.ctf")[0].probabilities[0],
              1e-6);
  EXPECT_INPUT_ERROR(model.predict({{"w", asarray({3})}, {"x", zeros({1, 3})}}),
                     "'x' should be an array of steps x 2 numbers");
  EXPECT_INPUT_ERROR(model.predict({{"w", asarray({3})}, {"x", zeros({2, 2})}}),
                     "equally many steps");
}

TEST_F(Models, WriteTextThatTheyHaveLearned) {
  fresh("abc.txt", join(std::vector<std::string>(200, "abc"), ""), "{ type = 'rnn', size = 4 }",
        {.format = "plain", .task = "language"});
  const Model model = Model::load(folder / "run", {.lr = 0.05});
  for (int step = 0; step < 40; ++step)
    model.train_step(std::vector<Example>{"abcab"}, std::vector<Value>{"bcabc"});
  EXPECT_EQ(model.predict("ab").text, "c");
  EXPECT_EQ(model.generate("a", {.length = 4, .top_k = 1}), "bcab");
}

TEST_F(Models, GetANewHeadOnlyForNewClasses) {
  const tasks::Pipeline earlier = texts();
  const auto continued = [&](std::string_view data) {
    write_file(folder / "more", data);
    const tasks::Records records = earlier.read(folder / "more", {}, Purpose::train);
    return tasks::continue_from(earlier, records, all_rows(records), earlier.task_kind(), 7);
  };
  const std::string known = "cat\tmews\ndog\tgrowls\ncat\thisses\ndog\thowls\n";
  const tasks::Start same = continued(known);
  EXPECT_EQ(same.model.config().to_json(), earlier.config().to_json());
  for (const auto& [name, weight] : earlier.weights()) {
    EXPECT_TRUE(same_bits(same.model.weights()[name].value(), weight.value())) << name;
    EXPECT_FALSE(same.model.weights()[name].is(weight));
  }
  const auto [wider, notes] = continued(known + "cow\tmoos\ncow\tlows\n");
  EXPECT_TRUE(has(notes.at(0).second, "the head is new"));
  EXPECT_EQ(wider.weights()["head.weight"].shape(), (Shape{3, 5}));
  EXPECT_TRUE(same_bits(wider.weights()["input1.words.weight"].value(),
                        earlier.weights()["input1.words.weight"].value()));
}

TEST_F(Models, AreCheckedAndProfiledWithoutChanging) {
  const tasks::Pipeline model = texts();
  const Tensor head = model.weights()["head.weight"].value();
  const GradientReport report = tasks::check_model_gradients(model, examples, model.file().recipe);
  EXPECT_TRUE(report.passed()) << to_string(report);
  EXPECT_EQ(report.parameters.size(), model.weights().size());
  EXPECT_TRUE(has(tasks::profile_steps(model, examples, model.file().recipe, {}), "matmul"));
  EXPECT_TRUE(same_bits(model.weights()["head.weight"].value(), head));
}

TEST_F(Models, AreInspected) {
  texts();
  const auto run = nlohmann::json::parse(tasks::inspect({folder / "run"}, true));
  EXPECT_EQ(run["layers"][1]["parameters"], 5 * 4 * 3 + 5);
  EXPECT_EQ(run["layers"][1]["output"].dump(), R"(["batch","time",5])");
  EXPECT_EQ(run["weight_bytes"], 4 * run["parameters"].get<int>());
  EXPECT_GE(run["optimizer_bytes"], 2 * run["weight_bytes"].get<int>());
  EXPECT_GT(run["step_bytes"], 64 * 100 * 5 * 4);
  EXPECT_TRUE(has(tasks::inspect({folder / "run/weights.safetensors"}), "[2, 5]"));

  write_file(folder / "mine.toml", tasks::inspect({"mlp"}));
  EXPECT_TRUE(has(tasks::inspect({folder / "mine.toml"}), "parameters  60,042\n"));
  EXPECT_TRUE(has(tasks::inspect({folder / "mine.toml", folder / "texts"}), "[batch, time, 256]"));
  for (const std::string& preset : tasks::preset_names())
    EXPECT_GT(nlohmann::json::parse(tasks::inspect({preset}, true))["parameters"], 1000) << preset;
}

}  // namespace
}  // namespace ingot::testing
