#include "ingot/tasks/inference.h"

#include "ingot/base/format.h"
#include "ingot/data/tokens.h"
#include "ingot/tasks/run_folder.h"

namespace ingot::tasks {
namespace {

Predictor prepare(const InferenceSettings& settings, const Model& model, const Records& records,
                  Purpose purpose) {
  Model::Examples examples = model.encode(records, purpose);
  check_weights(settings.run, model, examples);
  return {model, std::move(examples), settings.predict};
}

const Strings& extra_named(const Records& records, const std::string& name) {
  const auto found = records.extras.find(fold_case(name));
  if (found != records.extras.end()) return found->second;
  Strings names;
  for (const auto& [known, values] : records.extras) names.push_back(known);
  throw InputError(fmt::format("{}: it has no column '{}' to keep, only {}.", records.origin,
                               printable(name), quoted_list(names)));
}

}  // namespace

Scores evaluate_run(const InferenceSettings& settings) {
  const Model model = load_run(settings.run);
  const Records records = model.read(settings.data, settings.read, Purpose::score);
  return prepare(settings, model, records, Purpose::score).score();
}

std::vector<Strings> predict_run(const InferenceSettings& settings, const Strings& keep) {
  const Model model = load_run(settings.run);
  const Records records = model.read(settings.data, settings.read, Purpose::predict);
  std::vector<Strings> table(1 + records.size(), {"prediction"});
  table[0].insert(table[0].end(), keep.begin(), keep.end());
  if (records.size() == 0) return table;

  for (const std::string& name : keep) {
    const Strings& values = extra_named(records, name);
    for (std::size_t i = 0; i < values.size(); ++i) table[i + 1].push_back(values[i]);
  }
  const Strings predictions = prepare(settings, model, records, Purpose::predict).predict();
  for (std::size_t i = 0; i < predictions.size(); ++i) table[i + 1][0] = predictions[i];
  return table;
}

}  // namespace ingot::tasks
