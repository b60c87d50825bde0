// The `ingot` command: its arguments, and its exit status.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <functional>
#include <iterator>
#include <string_view>

#include "commands.h"
#include "ingot/base/error.h"
#include "ingot/base/log.h"
#include "ingot/data/table/csv.h"
#include "ingot/distributed/group.h"
#include "ingot/distributed/messages.h"
#include "ingot/runtime/devices.h"
#include "ingot/tasks/run/setting_table.h"
#include "terminal.h"

namespace ingot::cli {
namespace {

/// Under mpirun several processes run the command. They print once, and fail together.
/// Returns the result of `run`. For `train` and `bench`, only rank 0 has a standard output, and an
/// error on one rank is thrown on all.
int on_ranks(std::string_view command, const std::function<int()>& run) {
  if (command != "train" && command != "bench") return run();
  int status = 0;
  distributed::propagate_errors([&] {
    if (distributed::rank() > 0 && std::freopen("/dev/null", "w", stdout) == nullptr)
      throw Error("Standard output cannot be closed.");
    status = run();
  });
  return status;
}

/// Prints an error that came out of `on_ranks`, unless another rank does.
void show_failure(const std::exception& error) {
  const bool shared = distributed::error_was_propagated();
  if (!shared || distributed::rank() == 0)
    std::fprintf(stderr, "ingot: %s\n", inert(error.what()).c_str());
  // The launcher kills all ranks once one has left with an error, so none leaves before that is
  // said.
  if (shared) distributed::barrier();
}

using tasks::Range;

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

/// CLI11's own checks print their bounds with hundreds of digits, and let NaN through.
CLI::Validator number_within(const Range& range) {
  const auto check = [=](std::string& text) {
    while (text.size() > 1 && text[0] == '0' &&
           std::isdigit(static_cast<unsigned char>(text[1])) != 0)
      text.erase(0, 1);  // or "010" would be octal
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    return end != text.c_str() && *end == '\0' && range.contains(value)
               ? std::string()
               : fmt::format("expected {}, got '{}'", range.expected, text);
  };
  return {check, ""};
}

/// A list has commas between its items, and its flag may be repeated.
void add(CLI::App& command, const tasks::Setting& setting) {
  const auto add_field = [&]<class Field>(Field* field) {
    const std::string flag = setting.flag();
    if constexpr (std::same_as<Field, bool>) {
      command.add_flag(flag, *field, setting.help);
    } else if constexpr (std::same_as<Field, tasks::Strings>) {
      const auto append = [field](const std::string& text) {
        std::ranges::move(split_list(text), std::back_inserter(*field));
      };
      command.add_option_function<std::string>(flag, append, setting.help)
          ->trigger_on_parse()
          ->type_name("A,B");
    } else {
      CLI::Option* const option = command.add_option(flag, *field, setting.help);
      if constexpr (std::same_as<Field, std::vector<double>>) {
        option->delimiter(',')->allow_extra_args(false)->type_name("X,Y");
      } else if constexpr (std::same_as<Field, std::string>) {
        option->capture_default_str();
      } else if constexpr (std::convertible_to<double, Field>) {
        option->transform(number_within(setting.range));
      }
      if constexpr (std::is_arithmetic_v<Field>) {  // a default out of range stands for "automatic"
        if (setting.range.contains(static_cast<double>(*field))) option->capture_default_str();
      }
    }
  };
  std::visit(add_field, setting.field);
}

void add_group(CLI::App& command, const tasks::SettingGroup& group) {
  command.option_defaults()->group(group.title);
  for (const tasks::Setting& setting : group.settings) add(command, setting);
}

void add_json(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print the result as JSON")->group("Options");
}

void add_train(CLI::App& app, tasks::TrainSettings& settings, bool& json) {
  CLI::App& command =
      *app.add_subcommand("train", "Train a model; what is not given is chosen to suit the data");
  command.add_option("DATA", settings.data, "A file or a folder of examples")->required();
  command.add_option("--out", settings.out, "A new folder for the run")->required();
  for (const tasks::SettingGroup& group : setting_groups(settings)) add_group(command, group);
  add_json(command, json);
  command.callback([&] { train(settings, json); });
}

void add_inference(CLI::App& command, tasks::InferenceSettings& settings) {
  command.add_option("DIR", settings.run, "The run's folder")->required();
  command.add_option("DATA", settings.data, "Data in the run's format, or - for standard input")
      ->required();
  add(command, {"beam", &settings.predict.beam, "Above 1, the width of a search for transcripts",
                Range{1, 1000, "a whole number from 1 to 1000"}});
  add_group(command, tasks::device_settings(settings.predict.device));
}

void add_eval(CLI::App& app, tasks::InferenceSettings& settings, bool& json) {
  CLI::App& command = *app.add_subcommand("eval", "Score a trained model");
  add_inference(command, settings);
  add_json(command, json);
  add_group(command, reading_settings(settings.read));
  command.callback([&] { eval(settings, json); });
}

void add_predict(CLI::App& app, tasks::InferenceSettings& settings, tasks::Strings& keep) {
  CLI::App& command = *app.add_subcommand("predict", "Print a trained model's predictions as CSV");
  add_inference(command, settings);
  add(command, {"keep", &keep, "Columns of DATA to copy"});
  add_group(command, reading_settings(settings.read));
  command.callback([&] { predict(settings, keep); });
}

void add_generate(CLI::App& app, GenerationSettings& settings) {
  CLI::App& command = *app.add_subcommand("generate", "Continue a text with a language model");
  command.add_option("DIR", settings.run, "The run's folder")->required();
  command.add_option("--prompt", settings.prompt, "The start of the text");
  GenerateOptions& writing = settings.writing;
  add(command, {"length", &writing.length, "Characters to add",
                Range{0, GenerateOptions::kLongest, "a whole number from 0 to 10^8"}});
  add(command, {"temperature", &writing.temperature, "Higher is bolder; 0 takes the likeliest",
                Range{0, GenerateOptions::kHottest, "a number from 0 to 100"}});
  add(command, {"top_k", &writing.top_k, "Draw from only this many likeliest characters",
                Range{0, 1e9, "a whole number, or 0 for all"}});
  add(command, tasks::seed_setting(writing.seed));
  add_group(command, tasks::device_settings(settings.device));
  command.callback([&] { generate(settings); });
}

void add_export(CLI::App& app, std::filesystem::path& run, std::filesystem::path& file) {
  CLI::App& command = *app.add_subcommand("export", "Write a trained model as an ONNX file");
  command.add_option("DIR", run, "The run's folder")->required();
  command.add_option("FILE.onnx", file, "The file to write")->required();
  command.callback([&] { export_onnx(run, file); });
}

void add_inspect(CLI::App& app, tasks::InspectSettings& settings, bool& json) {
  CLI::App& command =
      *app.add_subcommand("inspect", "Show a model's layers, shapes, parameters and memory");
  command
      .add_option(
          "MODEL", settings.subject,
          "A run's folder, a model file, an ONNX file, a file of tensors, or a preset to print")
      ->required();
  command.add_option("--data", settings.data, "Data from which a model file's sizes follow");
  add_json(command, json);
  add_group(command, column_settings(settings.read));
  add_group(command, reading_settings(settings.read));
  command.callback([&] { cli::inspect(settings, json); });
}

void add_bench(CLI::App& app, BenchSettings& settings, bool& json) {
  CLI::App& command = *app.add_subcommand("bench", "Time training steps");
  CLI::Option* named =
      command.add_option("WORKLOAD", settings.workloads, "Which to run (default: a whole set)");
  command.add_option("--set", settings.set, "The set to run")
      ->check(CLI::IsMember({"standard", "varied"}))
      ->excludes(named)
      ->capture_default_str();
  add(command, {"seconds", &settings.seconds, "How long to time each", tasks::kAmountRange});
  command.add_flag("--list", settings.list, "Print the workloads' names");
  command.add_flag("--profile", settings.profile, "Then time each kernel, over ten more steps");
  command.add_option("--replay", settings.replay,
                     "Print five losses from the weights and batch in this file");
  command.add_flag("--one-bit", settings.one_bit, "Between ranks, send each gradient as one bit");
  add_group(command, tasks::device_settings(settings.device));
  add_json(command, json);
  command.callback([&] { bench(settings, json); });
}

int run(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // so a write past `ulimit -f` fails instead of killing us
  const LogSink usual = set_log_sink({});
  set_log_sink([usual](LogLevel level, std::string_view message) { usual(level, inert(message)); });

  CLI::App app("Ingot trains neural networks.", "ingot");
  app.set_version_flag("--version",
                       [] { return fmt::format("ingot {}\n{}", version(), build_options()); });
  app.require_subcommand(0, 1);
  bool json = false;
  tasks::TrainSettings train_settings;
  tasks::InferenceSettings inference_settings;
  tasks::Strings keep;
  GenerationSettings generation_settings;
  std::filesystem::path exported;
  tasks::InspectSettings inspect_settings;
  BenchSettings bench_settings;
  add_train(app, train_settings, json);
  add_eval(app, inference_settings, json);
  add_predict(app, inference_settings, keep);
  add_generate(app, generation_settings);
  add_export(app, inference_settings.run, exported);
  add_inspect(app, inspect_settings, json);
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
    return ingot::cli::on_ranks(argc > 1 ? argv[1] : "",
                                [&] { return ingot::cli::run(argc, argv); });
  } catch (const std::exception& error) {
    ingot::cli::show_failure(error);
    return dynamic_cast<const ingot::InputError*>(&error) != nullptr ? ingot::cli::kBadInput
                                                                     : ingot::cli::kFailed;
  }
}
