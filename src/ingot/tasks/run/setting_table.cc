// The table of training settings. To add one, give it a field in `TrainSettings` and a row here:
// the shell, Python, C and the recorded command then have it.

#include "ingot/tasks/run/setting_table.h"

namespace ingot::tasks {
namespace {

using enum Setting::Syntax;
using enum Setting::Record;

constexpr Range kUpTo4096{1, 4096, "a whole number from 1 to 4096"};

}  // namespace

std::vector<SettingGroup> setting_groups(TrainSettings& s) {
  return {
      {"Options",
       {{"test", &s.test, "Data to score at the end (default: the test files in DATA)"},
        {"resume", &s.resume, "Go on from the checkpoint in --out, if any", Range{}, nowhere},
        {"checkpoint_every", &s.checkpoint_every,
         "Steps between checkpoints (default: every few seconds)", kCountRange, nowhere},
        {"check_gradients", &s.check_gradients,
         "First compare the gradients with finite differences", Range{}, nowhere},
        {"profile", &s.profile, "First time the kernels of a few steps", Range{}, nowhere}}},
      device_settings(s.device),
      column_settings(s.read),
      reading_settings(s.read),
      {"Training",
       {{.name = "model",
         .field = &s.model,
         .help = "A preset, a model file (.toml), or a model to fine-tune (.onnx)",
         .syntax = path},
        {"size", &s.size, "Resize images to this many pixels square", kUpTo4096},
        {"epochs", &s.epochs, "Passes over the data", kCountRange},
        {"steps", &s.steps, "Train for this many steps, in place of --epochs", kCountRange},
        {"batch", &s.batch, "Examples in a step", kCountRange},
        {"lr", &s.lr, "The highest learning rate", kAmountRange},
        {"balance", &s.balance, "Give rare classes as much weight as common ones"},
        {"average", &s.average, "Keep a moving average of the weights, with this decay",
         Range{0, 0.999999, "a number from 0 to below 1, such as 0.99"}},
        {"window", &s.window, "Stream DATA, shuffling this many MiB at a time", kAmountRange,
         fingerprint},
        seed_setting(s.seed)}},
      {"Fine-tuning",
       {{"init", &s.init, "An earlier run's folder, to fine-tune its model"},
        {.name = "freeze",
         .field = &s.freeze,
         .help = "Layers not to train: NAME, ..NAME for all up to it, all but the head, or none",
         .syntax = patterns},
        {"head", &s.pretrained.head, "new, or keep that of the ONNX file"},
        {"features", &s.pretrained.features, "The file's value that the head reads"},
        {"mean", &s.pretrained.mean, "Subtracted from its input; pixels are from 0 to 1"},
        {"stddev", &s.pretrained.stddev, "What the input is then divided by"}}},
      {"Validation",
       {{"validation", &s.validation, "The share held out (default: 0.1, up to 5000 examples)",
         Range{0, 0.9, "a number from 0 to 0.9"}},
        {"split", &s.read.split, "random, time:COLUMN or group:COLUMN"},
        {"patience", &s.patience, "Stop after this many epochs worse than the best", kCountRange},
        {"last_weights", &s.last_weights, "Keep the last epoch's weights, not the best one's",
         Range{}, fingerprint}}},
      {"Under mpirun, on a slow network",
       {{"one_bit", &s.exchange.one_bit, "Between ranks, send each gradient as one bit"},
        {"block_momentum", &s.exchange.block_momentum,
         "Let ranks train alone for this many steps at a time", kCountRange}}}};
}

SettingGroup device_settings(Device& s) {
  return {"Options",
          {{"device", &s.name, "Where to run; see `ingot devices`"},
           {"threads", &s.threads, "CPU threads (default: all cores)", kUpTo4096, nowhere}}};
}

SettingGroup column_settings(ReadOptions& s) {
  return {"Columns",
          {{"task", &s.task, "classify, regress, tag, transcribe or language"},
           {"target", &s.target, "The column or stream to predict"},
           {"input", &s.input, "Those to predict it from (default: all others)"},
           {"ignore", &s.table.ignore, "Columns, arrays or streams to leave out"},
           {"number", &s.table.number, "Columns to read as numbers"},
           {"category", &s.table.category, "Columns to read as categories"},
           {"date", &s.table.date, "Columns to read as dates"},
           {"text", &s.table.text, "Columns to read as running text"},
           {"spellings", &s.table.spellings,
            "same or distinct: what labels or categories like Apple and apple are"}}};
}

SettingGroup reading_settings(ReadOptions& s) {
  return {"Reading",
          {{"format", &s.format, "By default, the file's name and first line tell"},
           {"encoding", &s.encoding, "Of files of text"},
           {"header", &s.table.header, "The line with a table's names; 0 for none",
            Range{0, 1e9, "a line number, or 0"}},
           {"missing", &s.table.missing, "More cells that mean 'no value'"},
           {"decimal", &s.table.decimal, "point or comma"},
           {"date_order", &s.table.date_order, "dmy or mdy"}}};
}

Setting seed_setting(std::uint64_t& seed) {
  return {"seed", &seed, "Decides all that is random",
          Range{0, 1e18, "a whole number from 0 to 10^18"}, fingerprint};
}

std::vector<Setting> all_settings(TrainSettings& settings) {
  std::vector<Setting> rows;
  for (const SettingGroup& group : setting_groups(settings))
    rows.insert(rows.end(), group.settings.begin(), group.settings.end());
  return rows;
}

}  // namespace ingot::tasks
