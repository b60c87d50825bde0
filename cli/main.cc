// The `ingot` command: its arguments, and its exit status.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <iterator>

#include "commands.h"
#include "ingot/base/error.h"
#include "ingot/base/log.h"
#include "ingot/data/table/csv.h"
#include "ingot/runtime/devices.h"
#include "ranks.h"
#include "terminal.h"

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

void add_device(CLI::App& command, Device& device) {
  command.add_option("--device", device.name, "Where to run; see `ingot devices`")
      ->capture_default_str();
  command.add_option("--threads", device.threads, "CPU threads (default: all cores)")
      ->transform(number_within(1, 4096, "a whole number from 1 to 4096"));
}

void add_json(CLI::App& command, bool& json) {
  command.add_flag("--json", json, "Print the result as JSON");
}

/// A flag that takes words with commas between them, and may be repeated.
void add_list(CLI::App& command, const char* name, tasks::Strings& list, const char* help) {
  command
      .add_option_function<std::string>(
          name,
          [&list](const std::string& text) {
            std::ranges::move(split_list(text), std::back_inserter(list));
          },
          help)
      ->trigger_on_parse()
      ->type_name("A,B");
}

/// How any file is written.
void add_reading(CLI::App& command, tasks::ReadOptions& read) {
  command.option_defaults()->group("Reading");
  command.add_option("--format", read.format, "By default, the file's name and first line tell");
  command.add_option("--encoding", read.encoding, "Of files of text")->capture_default_str();
  command.add_option("--header", read.table.header, "The line with a table's names; 0 for none")
      ->transform(number_within(0, 1e9, "a line number, or 0"));
  add_list(command, "--missing", read.table.missing, "More cells that mean 'no value'");
  command.add_option("--decimal", read.table.decimal, "point or comma");
  command.add_option("--date-order", read.table.date_order, "dmy or mdy");
}

/// What is to be learned from what.
void add_columns(CLI::App& command, tasks::ReadOptions& read) {
  command.option_defaults()->group("Columns");
  command.add_option("--task", read.task, "classify, regress, tag, transcribe or language");
  command.add_option("--target", read.target, "The column or stream to predict");
  add_list(command, "--input", read.input, "Those to predict it from (default: all others)");
  add_list(command, "--ignore", read.table.ignore, "Columns, arrays or streams to leave out");
  add_list(command, "--number", read.table.number, "Columns to read as numbers");
  add_list(command, "--category", read.table.category, "Columns to read as categories");
  add_list(command, "--date", read.table.date, "Columns to read as dates");
  add_list(command, "--text", read.table.text, "Columns to read as running text");
  command.add_option("--spellings", read.table.spellings,
                     "same or distinct: what labels or categories like Apple and apple are");
}

void add_seed(CLI::App& command, std::uint64_t& seed) {
  command.add_option("--seed", seed, "Decides all that is random")
      ->transform(number_within(0, 1e18, "a whole number from 0 to 10^18"))
      ->capture_default_str();
}

void add_recipe(CLI::App& command, tasks::TrainSettings& settings) {
  command.option_defaults()->group("Training");
  command.add_option("--model", settings.model,
                     "A preset, a model file (.toml), or a model to fine-tune (.onnx)");
  command.add_option("--size", settings.size, "Resize images to this many pixels square")
      ->transform(number_within(1, 4096, "a whole number from 1 to 4096"));
  command.add_option("--epochs", settings.epochs, "Passes over the data")->transform(kCount);
  command.add_option("--steps", settings.steps, "Train for this many steps, in place of --epochs")
      ->transform(kCount);
  command.add_option("--batch", settings.batch, "Examples in a step")->transform(kCount);
  command.add_option("--lr", settings.lr, "The highest learning rate")->check(kAmount);
  command.add_flag("--balance", settings.balance,
                   "Give rare classes as much weight as common ones");
  command
      .add_option("--average", settings.average,
                  "Keep a moving average of the weights, with this decay")
      ->check(number_within(0, 0.999999, "a number from 0 to below 1, such as 0.99"));
  command.add_option("--window", settings.window, "Stream DATA, shuffling this many MiB at a time")
      ->check(kAmount);
  add_seed(command, settings.seed);
}

void add_fine_tuning(CLI::App& command, tasks::TrainSettings& settings) {
  tasks::PretrainedOptions& pretrained = settings.pretrained;
  command.option_defaults()->group("Fine-tuning");
  command.add_option("--init", settings.init, "An earlier run's folder, to fine-tune its model");
  add_list(command, "--freeze", settings.freeze,
           "Layers not to train: NAME, ..NAME for all up to it, all but the head, or none");
  command.add_option("--head", pretrained.head, "new, or keep that of the ONNX file");
  command.add_option("--features", pretrained.features, "The file's value that the head reads");
  command
      .add_option("--mean", pretrained.mean, "Subtracted from its input; pixels are from 0 to 1")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("X,Y");
  command.add_option("--stddev", pretrained.stddev, "What the input is then divided by")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("X,Y");
}

void add_validation(CLI::App& command, tasks::TrainSettings& settings) {
  command.option_defaults()->group("Validation");
  command
      .add_option("--validation", settings.validation,
                  "The share held out (default: 0.1, up to 5000 examples)")
      ->check(number_within(0, 0.9, "a number from 0 to 0.9"));
  command.add_option("--split", settings.read.split, "random, time:COLUMN or group:COLUMN");
  command
      .add_option("--patience", settings.patience,
                  "Stop after this many epochs worse than the best")
      ->transform(kCount);
  command.add_flag("--last-weights", settings.last_weights,
                   "Keep the last epoch's weights, not the best one's");
}

void add_one_bit(CLI::App& command, bool& one_bit) {
  command.add_flag("--one-bit", one_bit, "Between ranks, send each gradient as one bit");
}

void add_exchange(CLI::App& command, distributed::ExchangeOptions& exchange) {
  command.option_defaults()->group("Under mpirun, on a slow network");
  add_one_bit(command, exchange.one_bit);
  command
      .add_option("--block-momentum", exchange.block_momentum,
                  "Let ranks train alone for this many steps at a time")
      ->transform(kCount);
}

void add_train(CLI::App& app, tasks::TrainSettings& settings, bool& json) {
  CLI::App& command =
      *app.add_subcommand("train", "Train a model; what is not given is chosen to suit the data");
  command.add_option("DATA", settings.data, "A file or a folder of examples")->required();
  command.add_option("--out", settings.out, "A new folder for the run")->required();
  command.add_option("--test", settings.test,
                     "Data to score at the end (default: the test files in DATA)");
  command.add_flag("--resume", settings.resume, "Go on from the checkpoint in --out, if any");
  command
      .add_option("--checkpoint-every", settings.checkpoint_every,
                  "Steps between checkpoints (default: every few seconds)")
      ->transform(kCount);
  command.add_flag("--check-gradients", settings.check_gradients,
                   "First compare the gradients with finite differences");
  command.add_flag("--profile", settings.profile, "First time the kernels of a few steps");
  add_device(command, settings.device);
  add_json(command, json);
  add_columns(command, settings.read);
  add_reading(command, settings.read);
  add_recipe(command, settings);
  add_fine_tuning(command, settings);
  add_validation(command, settings);
  add_exchange(command, settings.exchange);
  command.callback([&] { train(settings, json); });
}

void add_inference(CLI::App& command, tasks::InferenceSettings& settings) {
  command.add_option("DIR", settings.run, "The run's folder")->required();
  command.add_option("DATA", settings.data, "Data in the run's format, or - for standard input")
      ->required();
  command
      .add_option("--beam", settings.predict.beam, "Above 1, the width of a search for transcripts")
      ->transform(number_within(1, 1000, "a whole number from 1 to 1000"))
      ->capture_default_str();
  add_device(command, settings.predict.device);
}

void add_eval(CLI::App& app, tasks::InferenceSettings& settings, bool& json) {
  CLI::App& command = *app.add_subcommand("eval", "Score a trained model");
  add_inference(command, settings);
  add_json(command, json);
  add_reading(command, settings.read);
  command.callback([&] { eval(settings, json); });
}

void add_predict(CLI::App& app, tasks::InferenceSettings& settings, tasks::Strings& keep) {
  CLI::App& command = *app.add_subcommand("predict", "Print a trained model's predictions as CSV");
  add_inference(command, settings);
  add_list(command, "--keep", keep, "Columns of DATA to copy");
  add_reading(command, settings.read);
  command.callback([&] { predict(settings, keep); });
}

void add_generate(CLI::App& app, GenerationSettings& settings) {
  CLI::App& command = *app.add_subcommand("generate", "Continue a text with a language model");
  command.add_option("DIR", settings.run, "The run's folder")->required();
  command.add_option("--prompt", settings.prompt, "The start of the text");
  command.add_option("--length", settings.writing.length, "Characters to add")
      ->transform(number_within(0, GenerateOptions::kLongest, "a whole number from 0 to 10^8"))
      ->capture_default_str();
  command
      .add_option("--temperature", settings.writing.temperature,
                  "Higher is bolder; 0 takes the likeliest")
      ->check(number_within(0, GenerateOptions::kHottest, "a number from 0 to 100"))
      ->capture_default_str();
  command
      .add_option("--top-k", settings.writing.top_k,
                  "Draw from only this many likeliest characters")
      ->transform(number_within(0, 1e9, "a whole number, or 0 for all"));
  add_seed(command, settings.writing.seed);
  add_device(command, settings.device);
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
  add_columns(command, settings.read);
  add_reading(command, settings.read);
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
  command.add_option("--seconds", settings.seconds, "How long to time each")
      ->check(kAmount)
      ->capture_default_str();
  command.add_flag("--list", settings.list, "Print the workloads' names");
  command.add_flag("--profile", settings.profile, "Then time each kernel, over ten more steps");
  command.add_option("--replay", settings.replay,
                     "Print five losses from the weights and batch in this file");
  add_one_bit(command, settings.one_bit);
  add_device(command, settings.device);
  add_json(command, json);
  command.callback([&] { bench(settings, json); });
}

int run(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a file over the limit is then an error like a full disk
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
