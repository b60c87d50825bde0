// `ingot train`, as a function.

#include "call.h"
#include "ingot/tasks/training.h"
#include "model.h"

using namespace ingot;
using namespace ingot::capi;

namespace {

std::optional<std::filesystem::path> path_if_any(const char* text) {
  if (text_or(text).empty()) return std::nullopt;
  return text;
}

tasks::TrainSettings settings_from(const ingot_train_options& options) {
  tasks::TrainSettings settings;
  settings.test = path_if_any(options.test);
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
  settings.init = path_if_any(options.init);
  settings.freeze = list_from(options.freeze);
  settings.epochs = unless_zero(options.epochs, 1e12, "epochs");
  settings.steps = unless_zero(options.steps, 1e12, "steps");
  settings.batch = unless_zero(options.batch, 1e12, "batch");
  settings.lr = unless_zero(options.lr, 1e30, "lr");
  settings.seed = within(options.seed, 0, 1e18, "seed");
  settings.resume = options.resume != 0;
  settings.device = device_from(options.device, options.threads);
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
