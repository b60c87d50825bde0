#include "ingot/tasks/run/effects.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/data/image.h"
#include "ingot/tasks/dataset/split.h"

namespace ingot::tasks {
namespace {

void check_table_flags(const TableOptions& table, const std::string& format) {
  const auto check = [&](std::string_view flag, bool is_given, const Strings& other_formats = {}) {
    if (!is_given || format == kTableFormat.name || std::ranges::count(other_formats, format) > 0)
      return;
    throw InputError(fmt::format("--{} has no effect on data in the format '{}'.", flag, format),
                     "Leave it out; or, if the data is a table, add --format table.");
  };
  check("ignore", !table.ignore.empty(), {"npz", "ctf"});
  check("number", !table.number.empty());
  check("category", !table.category.empty());
  check("date", !table.date.empty());
  check("text", !table.text.empty());
  check("missing", !table.missing.empty());
  check("decimal", !table.decimal.empty());
  check("date-order", !table.date_order.empty());
  check("header", table.header.has_value(), {"recordings", "image-list"});
  check("spellings", !table.spellings.empty(),
        {"recordings", "image-list", "labelled", "fasttext", "trec", "npz"});
}

}  // namespace

void check_same_inputs(const ReadOptions& options, const Pipeline& earlier) {
  const auto kind_of = [&](const std::string& name) {
    for (const Pipeline::Input& input : earlier.inputs()) {
      if (column_key(input.name) == column_key(name)) return input.kind;
    }
    return std::string();
  };
  const auto refuse = [](std::string_view flag, const std::string& names) {
    throw InputError(
        fmt::format("--init takes the inputs and their types from the earlier run, and "
                    "--{} {} would change them.",
                    flag, printable(names)),
        "Leave out that flag, or train without --init.");
  };
  const TableOptions& table = options.table;
  const Strings& input = options.input;
  if (!input.empty() &&
      (input.size() != earlier.inputs().size() || std::ranges::count(input, "", kind_of) > 0))
    refuse("input", join(input, ","));
  for (const std::string& name : table.ignore) {
    if (!kind_of(name).empty()) refuse("ignore", name);
  }
  const std::string target =
      options.target.empty() ? earlier.config().part("task").text("target") : options.target;
  for (const auto& [kind, names] : {std::pair("number", &table.number),
                                    {"category", &table.category},
                                    {"date", &table.date},
                                    {"text", &table.text}}) {
    for (const std::string& name : *names) {
      if (kind_of(name) != kind && column_key(name) != column_key(target)) refuse(kind, name);
    }
  }
}

void check_effects(const Job& job, const TrainSettings& settings) {
  check_table_flags(settings.read.table, job.model.config().text("format"));
  const Recipe& recipe = job.recipe;
  if (settings.epochs && *settings.epochs != recipe.epochs) {
    throw InputError(fmt::format("--steps {} makes {} epochs, and not {}.", recipe.steps.value(),
                                 recipe.epochs, *settings.epochs),
                     "Give --steps or --epochs.");
  }
  const bool by_column = SplitRule::parse(settings.read.split).kind != SplitRule::Kind::random;
  if (job.validation_rows.empty() && (by_column || settings.validation.value_or(0) > 0)) {
    throw InputError(fmt::format("{} holds out none of the {} examples.",
                                 by_column ? "--split" : "--validation", job.records.size()),
                     "Give --validation a larger share, or 0 without --split.");
  }
  if (settings.last_weights && settings.validation == 0.0) {
    throw InputError(
        "--last-weights has no effect with --validation 0, which leaves no best epoch to keep.",
        "Leave it out: the last weights are kept anyway.");
  }
  if (!settings.model.ends_with(".toml")) return;
  const auto refuse = [&](std::string_view setting, std::string_view cause) {
    throw InputError(fmt::format("{}: {} has no effect, since {}.", settings.model, setting, cause),
                     "Remove it.");
  };
  if (recipe.loss.balance && job.model.task().classes().empty())
    refuse("balance", "the task has no classes");
  if (recipe.augment != Augmentation() &&
      std::ranges::none_of(job.train.columns.columns(), holds_images))
    refuse("[augment]", "the data has no images");
}

}  // namespace ingot::tasks
