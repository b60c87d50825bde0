// The `ingot` command: its arguments, and its exit status.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "commands.h"
#include "ingot/base/error.h"
#include "ingot/runtime/devices.h"

namespace ingot::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

/// CLI11's own checks print their bounds with hundreds of digits, and let NaN through.
CLI::Validator number_within(double low, double high, const std::string& expected) {
  const auto check = [=](std::string& text) {
    while (text.size() > 1 && text[0] == '0' &&
           std::isdigit(static_cast<unsigned char>(text[1])) != 0)
      text.erase(0, 1);  // or "010" would be octal
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    return end != text.c_str() && *end == '\0' && value >= low && value <= high
               ? std::string()
               : fmt::format("expected {}, got '{}'", expected, text);
  };
  return {check, ""};
}

const CLI::Validator kCount = number_within(1, 1e12, "a whole number from 1 to 10^12");
const CLI::Validator kAmount = number_within(1e-30, 1e30, "a number from 1e-30 to 1e30");

void add_common(CLI::App& command, CompileOptions& device, bool& json) {
  command.add_option("--device", device.device, "Where to run; see `ingot devices`")
      ->capture_default_str();
  command.add_option("--threads", device.threads, "CPU threads (default: all cores)")
      ->transform(number_within(1, 4096, "a whole number from 1 to 4096"));
  command.add_flag("--json", json, "Print the result as JSON");
}

void add_train(CLI::App& app, tasks::TrainSettings& settings, bool& json) {
  CLI::App& command = *app.add_subcommand("train", "Train a model on a folder of IDX files");
  command.add_option("DATA", settings.data, "The data")->required();
  command.add_option("--out", settings.out, "A new folder for the run")->required();
  command.add_option("--test", settings.test,
                     "Data to score at the end (default: DATA's t10k files)");
  command.add_option("--task", "What to learn")->check(CLI::IsMember({"classify"}));
  command.add_option("--model", "A preset")->check(CLI::IsMember({"mlp"}));
  command.add_option("--epochs", settings.epochs, "Passes over the data")
      ->transform(kCount)
      ->capture_default_str();
  command.add_option("--steps", settings.steps, "Train for this many steps, in place of --epochs")
      ->transform(kCount);
  command.add_option("--batch", settings.batch, "Examples in a step")
      ->transform(kCount)
      ->capture_default_str();
  command.add_option("--lr", settings.lr, "The first learning rate")
      ->check(kAmount)
      ->capture_default_str();
  command
      .add_option("--seed", settings.seed, "Decides the first weights and the order of examples")
      ->transform(number_within(0, 1e18, "a whole number from 0 to 10^18"))
      ->capture_default_str();
  add_common(command, settings.device, json);
  command.callback([&] { train(settings, json); });
}

void add_eval(CLI::App& app, EvalSettings& settings, bool& json) {
  CLI::App& command = *app.add_subcommand("eval", "Score a trained model");
  command.add_option("DIR", settings.run, "The run's folder")->required();
  command.add_option("DATA", settings.data, "The data; of IDX files, the t10k pair")->required();
  add_common(command, settings.device, json);
  command.callback([&] { eval(settings, json); });
}

void add_bench(CLI::App& app, BenchSettings& settings, bool& json) {
  CLI::App& command = *app.add_subcommand("bench", "Time training steps");
  command.add_option("WORKLOAD", settings.workloads, "Which to run (default: all)");
  command.add_option("--seconds", settings.seconds, "How long to time each")
      ->check(kAmount)
      ->capture_default_str();
  command.add_flag("--list", settings.list, "Print the workloads' names");
  command.add_option("--replay", settings.replay,
                     "Print five losses from the weights and batch in this file");
  add_common(command, settings.device, json);
  command.callback([&] { bench(settings, json); });
}

int run(int argc, char** argv) {
  CLI::App app("Ingot trains neural networks.", "ingot");
  app.set_version_flag("--version",
                       [] { return fmt::format("ingot {}\n{}", version(), build_options()); });
  app.require_subcommand(0, 1);
  bool json = false;
  tasks::TrainSettings train_settings;
  EvalSettings eval_settings;
  BenchSettings bench_settings;
  add_train(app, train_settings, json);
  add_eval(app, eval_settings, json);
  add_bench(app, bench_settings, json);
  CLI::App& devices = *app.add_subcommand("devices", "List where Ingot can run");
  devices.add_flag("--json", json, "Print the list as JSON");
  devices.callback([&] { list_devices(json); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + ' ';
    throw InputError(error.what(), fmt::format("See `ingot {}--help`.", command));
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kBadInput;
  }
  if (std::fflush(stdout) != 0) throw Error("Standard output cannot be written.");
  return 0;
}

}  // namespace
}  // namespace ingot::cli

int main(int argc, char** argv) {
  try {
    return ingot::cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ingot: %s\n", error.what());
    return dynamic_cast<const ingot::InputError*>(&error) != nullptr ? ingot::cli::kBadInput
                                                                     : ingot::cli::kFailed;
  }
}
