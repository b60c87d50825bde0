// A run folder's model, which takes raw examples.

#include "call.h"
#include "ingot/graph/leaves.h"
#include "ingot/tasks/trained_model.h"
#include "model.h"

using namespace ingot;
using namespace ingot::capi;

namespace {

/// The lists are columns, and examples are rows.
std::vector<Example> examples_of(const ingot_values& inputs) {
  if (inputs.lists.empty()) return {};
  const ingot_values::List& first = inputs.lists[0];
  std::vector<Example> examples(first.items.size(), Example(std::vector<Example::Entry>()));
  for (const auto& [name, items] : inputs.lists) {
    if (items.size() != examples.size()) {
      refuse("each input needs an item for each example, but '{}' has {} and '{}' has {}.",
             printable(first.name), examples.size(), printable(name), items.size());
    }
    for (std::size_t row = 0; row < items.size(); ++row)
      examples[row].values.emplace_back(name, items[row].value);
  }
  return examples;
}

std::vector<Value> targets_of(const ingot_values::List& list) {
  std::vector<Value> targets;
  for (const ingot_values::Item& item : list.items) targets.push_back(item.value);
  return targets;
}

Values values_of(const std::vector<Prediction>& predictions) {
  Values values = std::make_unique<ingot_values>();
  for (const Prediction& one : predictions) {
    values->add("prediction", one.text);
    if (one.value) values->add("value", *one.value);
    if (!one.confidence) continue;
    values->add("confidence", *one.confidence);
    values->add("probabilities", asarray(one.probabilities));
  }
  return values;
}

Values values_of(const Model::Scores& scores) {
  Values values = std::make_unique<ingot_values>();
  values->add("loss", scores.at("loss"));
  for (const auto& [name, score] : scores) {
    if (name != "loss") values->add(name, score);
  }
  return values;
}

struct RunModel final : ingot_model {
  explicit RunModel(Model model) : model(std::move(model)) {}

  void save(const std::filesystem::path& path) const override { model.save(path); }

  Values describe() const override {
    Values facts = std::make_unique<ingot_values>();
    facts->add_each("inputs", model.inputs());
    facts->add("task", model.task());
    facts->add_each("classes", model.classes());
    facts->add("summary", model.inspect());
    return facts;
  }

  Values predict(const ingot_values& inputs) const override {
    return values_of(model.predict(examples_of(inputs)));
  }

  Values evaluate(const ingot_values& inputs, const ingot_values::List& targets) const override {
    return values_of(model.evaluate(examples_of(inputs), targets_of(targets)));
  }

  double train_step(const ingot_values& inputs, const ingot_values::List& targets) override {
    return model.train_step(examples_of(inputs), targets_of(targets));
  }

  Model model;
};

const Model& run_of(const ingot_model* model) {
  const auto* const run = dynamic_cast<const RunModel*>(required(model, "model"));
  if (run == nullptr) refuse("this is for a run's model, and not for an ONNX model.");
  return run->model;
}

}  // namespace

std::unique_ptr<ingot_model> capi::load_run(const std::filesystem::path& folder,
                                            const ingot_load_options& options) {
  if (!text_or(options.loss).empty() || !text_or(options.freeze).empty())
    refuse("`loss` and `freeze` are for ONNX models; a run's model file has its own settings.");
  return std::make_unique<RunModel>(
      Model::load(folder, {.device = device_from(options.device, options.threads),
                           .lr = unless_zero(options.lr, 1e30, "lr"),
                           .beam = unless_zero(options.beam, 1000, "beam").value_or(1)}));
}

ingot_status ingot_predict_file(const ingot_model* model, const char* data,
                                ingot_values** outputs) {
  return making(__func__, outputs,
                [&] { return values_of(run_of(model).predict_file(required(data, "data"))); });
}

ingot_status ingot_evaluate_file(const ingot_model* model, const char* data,
                                 ingot_values** scores) {
  return making(__func__, scores,
                [&] { return values_of(run_of(model).evaluate_file(required(data, "data"))); });
}

ingot_status ingot_export_onnx(const ingot_model* model, const char* path) {
  return guarded(__func__, [&] { run_of(model).export_onnx(required(path, "path")); });
}

ingot_status ingot_generate(const ingot_model* model, const char* prompt,
                            const ingot_generate_options* options, ingot_values** outputs) {
  return making(__func__, outputs, [&] {
    const ingot_generate_options given = complete(options);
    const GenerateOptions usual;
    const GenerateOptions writing = {
        .length =
            unless_zero(given.length, GenerateOptions::kLongest, "length").value_or(usual.length),
        .temperature = unless_zero(given.temperature, GenerateOptions::kHottest, "temperature")
                           .value_or(usual.temperature),
        .top_k = within(given.top_k, 0, 1e9, "top_k"),
        .seed = static_cast<std::uint64_t>(within(given.seed, 0, 1e18, "seed"))};
    Values values = std::make_unique<ingot_values>();
    values->add("text", run_of(model).generate(required(prompt, "prompt"), writing));
    return values;
  });
}
