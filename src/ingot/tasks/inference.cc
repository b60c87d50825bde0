#include "ingot/tasks/inference.h"

#include "ingot/base/format.h"
#include "ingot/tasks/formats/column_names.h"
#include "ingot/tasks/storage/run_folder.h"

namespace ingot::tasks {
namespace {

constexpr std::size_t kMostClassColumns = 100;

Predictor prepare(const InferenceSettings& settings, const Pipeline& model, const Records& records,
                  Purpose purpose) {
  Pipeline::Examples examples = model.encode(records, purpose);
  check_weights(settings.run, model, examples);
  return {model, std::move(examples), settings.predict};
}

const Strings& extra_named(const Records& records, const std::string& name) {
  Strings names;
  for (const auto& [known, values] : records.extras) names.push_back(known);
  const ColumnNames columns(std::move(names), records.origin, "column");
  return records.extras.at(columns[columns.at(name)]);
}

/// It depends on the model alone, so that a file without rows gets the same one.
Strings header_of(const Pipeline& model) {
  Strings names = {"prediction"};
  const Strings classes = model.task().classes();
  if (model.task_kind().per_step || classes.empty()) return names;
  names.emplace_back("confidence");
  if (classes.size() > kMostClassColumns) return names;
  for (const std::string& name : classes) names.push_back(fmt::format("p({})", name));
  return names;
}

std::string share_text(double share) { return fmt::format("{:.6f}", share); }

}  // namespace

Scores evaluate_run(const InferenceSettings& settings) {
  const Pipeline model = load_unchecked_run(settings.run);
  const Records records = model.read(settings.data, settings.read, Purpose::score);
  return prepare(settings, model, records, Purpose::score).score();
}

std::vector<Strings> predict_run(const InferenceSettings& settings, const Strings& keep) {
  const Pipeline model = load_unchecked_run(settings.run);
  const Records records = model.read(settings.data, settings.read, Purpose::predict);
  std::vector<Strings> table = {header_of(model)};
  const std::size_t width = table[0].size();
  table[0].insert(table[0].end(), keep.begin(), keep.end());
  if (records.size() == 0) return table;

  std::vector<const Strings*> kept;
  for (const std::string& name : keep) kept.push_back(&extra_named(records, name));
  const Predictions all = prepare(settings, model, records, Purpose::predict).run().predictions;
  for (std::size_t row = 0; row < all.texts.size(); ++row) {
    Strings& cells = table.emplace_back(Strings{all.texts[row]});
    if (width > 1) cells.push_back(share_text(all.confidence.at(row)));
    for (std::size_t i = 0; i + 2 < width; ++i) cells.push_back(share_text(all.numbers_of(row)[i]));
    for (const Strings* values : kept) cells.push_back((*values)[row]);
  }
  return table;
}

}  // namespace ingot::tasks
