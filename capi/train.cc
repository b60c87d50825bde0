// `ingot train`, as a function.

#include <cmath>

#include "call.h"
#include "ingot/tasks/config/suggestion.h"
#include "ingot/tasks/run/setting_table.h"
#include "ingot/tasks/training.h"
#include "model.h"

using namespace ingot;
using namespace ingot::capi;

namespace {

/// A list takes every item, and any other setting takes the last.
void apply_item(const tasks::Setting& setting, const Value& item) {
  const auto apply = [&]<class Field>(Field* field) {
    const auto* const text = std::get_if<std::string>(&item.content());
    const auto* const number = std::get_if<double>(&item.content());
    constexpr bool kIsList = std::same_as<Field, std::vector<double>>;
    if constexpr (kIsList || std::convertible_to<double, Field>) {
      constexpr bool kIsReal =
          kIsList || std::same_as<Field, double> || std::same_as<Field, std::optional<double>>;
      const auto range = std::same_as<Field, bool> ? tasks::Range{0, 1, "0 or 1"} : setting.range;
      if (number == nullptr || !range.contains(*number) ||
          (!kIsReal && std::trunc(*number) != *number)) {
        refuse("`{}` should be {}, but is {}.", setting.name, range.expected,
               number != nullptr ? fmt::format("{}", *number) : "not a number");
      }
      if constexpr (kIsList) {
        field->push_back(*number);
      } else {
        *field = static_cast<Field>(*number);
      }
    } else {
      if (text == nullptr) refuse("`{}` should be a text.", setting.name);
      if constexpr (std::same_as<Field, tasks::Strings>) {
        std::ranges::move(list_from(text->c_str()), std::back_inserter(*field));
      } else if (!text->empty()) {
        *field = *text;
      }
    }
  };
  std::visit(apply, setting.field);
}

void apply_values(const ingot_values& values, tasks::TrainSettings& settings) {
  const std::vector<tasks::Setting> table = all_settings(settings);
  tasks::Strings names;
  for (const tasks::Setting& setting : table) names.push_back(setting.name);
  for (const auto& [name, items] : values.lists) {
    const auto setting = std::ranges::find(table, name, &tasks::Setting::name);
    if (setting == table.end())
      refuse("there is no setting '{}'. {}", printable(name), tasks::suggest(name, names));
    if (auto* const* list = std::get_if<tasks::Strings*>(&setting->field)) (*list)->clear();
    for (const ingot_values::Item& item : items) apply_item(*setting, item.value);
  }
}

/// These fields are fixed by the ABI. A new setting needs none: `options.settings` reaches it.
tasks::TrainSettings settings_from(const ingot_train_options& options) {
  tasks::TrainSettings settings;
  if (!text_or(options.test).empty()) settings.test = options.test;
  settings.read.target = text_or(options.target);
  settings.read.task = text_or(options.task);
  settings.read.format = text_or(options.format);
  settings.read.encoding = text_or(options.encoding, settings.read.encoding);
  settings.read.input = list_from(options.input);
  settings.read.table = {.number = list_from(options.number),
                         .category = list_from(options.category),
                         .date = list_from(options.date),
                         .text = list_from(options.text),
                         .ignore = list_from(options.ignore),
                         .decimal = text_or(options.decimal),
                         .date_order = text_or(options.date_order),
                         .spellings = text_or(options.spellings)};
  settings.model = text_or(options.model);
  if (!text_or(options.init).empty()) settings.init = options.init;
  settings.freeze = list_from(options.freeze);
  settings.epochs = unless_zero(options.epochs, 1e12, "epochs");
  settings.steps = unless_zero(options.steps, 1e12, "steps");
  settings.batch = unless_zero(options.batch, 1e12, "batch");
  settings.lr = unless_zero(options.lr, 1e30, "lr");
  settings.seed = within(options.seed, 0, 1e18, "seed");
  settings.resume = options.resume != 0;
  settings.device = device_from(options.device, options.threads);
  if (options.settings != nullptr) apply_values(*options.settings, settings);
  return settings;
}

struct ProgressFunction final : tasks::Observer {
  explicit ProgressFunction(const ingot_train_options& options) : options(options) {}

  bool after_step(const Progress& now) override {
    return options.progress == nullptr ||
           options.progress(options.user, now.step, now.steps, now.loss) == 0;
  }

  const ingot_train_options& options;
};

void add_scores(ingot_values& values, const std::string& prefix, const tasks::Scores& scores) {
  if (scores.examples == 0) return;
  values.add(prefix + "loss", scores.loss);
  values.add(prefix + "examples", scores.examples);
  for (const Measure& metric : scores.metrics) values.add(prefix + metric.name, metric.value);
}

}  // namespace

ingot_status ingot_train(const char* data, const char* folder, const ingot_train_options* options,
                         ingot_values** scores) {
  return making(__func__, scores, [&] {
    const ingot_train_options given = complete(options);
    tasks::TrainSettings settings = settings_from(given);
    settings.data = required(data, "data");
    settings.out = required(folder, "folder");
    ProgressFunction progress(given);
    const tasks::TrainResult result = tasks::train(settings, progress);
    if (!result.state.finished) {
      throw Refusal(INGOT_STOPPED, fmt::format("stopped after step {} of {}; `resume` goes on.",
                                               result.state.step, result.state.steps));
    }
    Values values = std::make_unique<ingot_values>();
    add_scores(*values, "validation.", result.validation);
    add_scores(*values, "test.", result.test);
    return values;
  });
}
