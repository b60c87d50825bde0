#include "commands.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "ingot/runtime/devices.h"
#include "progress.h"

namespace ingot::cli {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const tasks::Scores& scores) {
  if (scores.examples == 0) return nullptr;
  return {{"examples", scores.examples}, {"loss", scores.loss}, {"accuracy", scores.accuracy}};
}

std::string to_text(const tasks::Scores& scores) {
  return fmt::format("accuracy {:.2f}%, loss {:.4f}, on {} examples", 100 * scores.accuracy,
                     scores.loss, scores.examples);
}

}  // namespace

void train(const tasks::TrainSettings& settings, bool json) {
  ProgressDisplay display;
  const auto [progress, seconds, validation, test] = tasks::train(settings, display);
  if (json) {
    const Json result = {{"epochs", progress.epoch},
                         {"steps", progress.step},
                         {"seconds", seconds},
                         {"validation", to_json(validation)},
                         {"test", to_json(test)}};
    fmt::print("{}\n", result.dump());
    return;
  }
  fmt::print("Trained for {} steps in {:.1f} s.\n", progress.step, seconds);
  if (validation.examples > 0) fmt::print("  validation  {}\n", to_text(validation));
  if (test.examples > 0) fmt::print("  test        {}\n", to_text(test));
  fmt::print("  saved in    {}\n", settings.out.string());
}

void eval(const EvalSettings& settings, bool json) {
  const tasks::Scores scores = tasks::evaluate_run(settings.run, settings.data, settings.device);
  fmt::print("{}\n", json ? to_json(scores).dump() : to_text(scores));
}

void list_devices(bool json) {
  Json list = Json::array();
  for (const auto& [name, available, description] : devices()) {
    list.push_back({{"name", name}, {"available", available}, {"description", description}});
    if (!json) fmt::print("{:10}{}{}\n", name, available ? "" : "not available: ", description);
  }
  if (json) fmt::print("{}\n", Json{{"devices", list}}.dump());
}

}  // namespace ingot::cli
