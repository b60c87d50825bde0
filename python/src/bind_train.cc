// `ingot train`, as a function. Its keywords come from the table in tasks/run/setting_table.cc.

#include "ingot/base/log.h"
#include "ingot/data/table/csv.h"
#include "ingot/tasks/config/suggestion.h"
#include "ingot/tasks/run/setting_table.h"
#include "ingot/tasks/training.h"
#include "run_callbacks.h"

namespace ingot::python {
namespace {

using tasks::Strings;
using Syntax = tasks::Setting::Syntax;
using MaybePath = std::optional<std::filesystem::path>;
using ScoreTable = std::optional<nb::typed<nb::dict, nb::str, double>>;

template <class Value>
Value train_argument(std::string_view name, nb::handle object) {
  if (Value value{}; nb::try_cast(object, value)) return value;
  throw nb::type_error(fmt::format("train() cannot take {}={}. help(ingot.train) has the types.",
                                   name, nb::inst_name(object).c_str())
                           .c_str());
}

template <class State>
RunCallback<State> train_callback(const nb::kwargs& keywords, const char* name) {
  return train_argument<RunCallback<State>>(name, keywords.get(name, nb::none()));
}

/// A list may be given as its only item.
void assign_setting(const tasks::Setting& setting, nb::handle object) {
  const auto assign = [&]<class Field>(Field* field) {
    if constexpr (std::same_as<Field, Strings> || std::same_as<Field, std::vector<double>>) {
      if (typename Field::value_type item{}; nb::try_cast(object, item)) {
        *field = {item};
        if constexpr (std::same_as<Field, Strings>) {
          if (setting.syntax == Syntax::patterns) *field = split_list(item);
        }
        return;
      }
    } else if constexpr (std::same_as<Field, std::string>) {
      if (setting.syntax == Syntax::path) {
        *field = train_argument<MaybePath>(setting.name, object).value_or("");
        return;
      }
    }
    *field = train_argument<Field>(setting.name, object);
  };
  std::visit(assign, setting.field);
}

/// The setting's type and default, as a signature shows them.
std::string annotation_of(const tasks::Setting& setting) {
  const auto annotate = [&]<class Field>(const Field* field) -> std::string {
    if (std::same_as<Field, MaybePath> || setting.syntax == Syntax::path)
      return "str | os.PathLike | None = None";
    if (std::same_as<Field, Strings>) return "str | collections.abc.Sequence[str] = ()";
    if (std::same_as<Field, std::vector<double>>)
      return "float | collections.abc.Sequence[float] = ()";
    if (std::same_as<Field, std::optional<double>>) return "float | None = None";
    if (std::same_as<Field, std::optional<std::int64_t>>) return "int | None = None";
    const nb::object value = nb::cast(*field);
    return fmt::format("{} = {}", nb::inst_name(value).c_str(), nb::repr(value).c_str());
  };
  return std::visit(annotate, setting.field);
}

std::string train_signature() {
  std::string text = "def train(data: str | os.PathLike, out: str | os.PathLike, *";
  tasks::TrainSettings defaults;
  for (const tasks::Setting& setting : all_settings(defaults))
    text += fmt::format(", {}: {}", setting.name, annotation_of(setting));
  for (const auto& [name, state] : {std::pair("at_start", "FitState"),
                                    {"after_step", "Progress"},
                                    {"after_epoch", "FitState"}}) {
    text += fmt::format(", {}: collections.abc.Callable[[ingot._core.{}], object] | None = None",
                        name, state);
  }
  return text + ") -> ingot._core.TrainResult";
}

struct PythonObserver : tasks::Observer {
  PythonObserver(const WithoutGil& unlocked, const RunCallback<FitState>& start,
                 const RunCallback<Progress>& step, const RunCallback<FitState>& epoch)
      : callbacks(unlocked, /*saves=*/true), start(start), step(step), epoch(epoch) {}

  void notice(const std::string& message) override { log_message(LogLevel::info, message); }
  bool at_start(const FitState& state) override { return callbacks.goes_on(start, state); }
  bool after_step(const Progress& state) override { return callbacks.goes_on(step, state); }
  bool after_epoch(const FitState& state) override { return callbacks.goes_on(epoch, state); }

  RunCallbacks callbacks;
  const RunCallback<FitState>& start;
  const RunCallback<Progress>& step;
  const RunCallback<FitState>& epoch;
};

ScoreTable score_table(const tasks::Scores& scores) {
  if (scores.examples == 0) return std::nullopt;
  ScoreTable::value_type table;
  table["examples"] = scores.examples;
  table["loss"] = scores.loss;
  for (const Measure& metric : scores.metrics) table[metric.name.c_str()] = metric.value;
  return table;
}

/// It accepts any call and checks it here, since nanobind's own error prints the whole signature.
tasks::TrainResult train_from_python(nb::handle data, nb::handle out, const nb::args& extra,
                                     const nb::kwargs& keywords) {
  if (!extra.empty()) throw nb::type_error("train() takes all but `data` and `out` by keyword.");
  Strings known = {"at_start", "after_step", "after_epoch"};
  tasks::TrainSettings settings;
  for (const tasks::Setting& setting : all_settings(settings)) {
    const char* const name = known.emplace_back(setting.name).c_str();
    if (keywords.contains(name)) assign_setting(setting, keywords[name]);
  }
  for (const auto [key, value] : keywords) {
    const auto name = nb::cast<std::string>(key);
    if (std::ranges::count(known, name) > 0) continue;
    const std::string hint = tasks::did_you_mean(name, known);
    throw nb::type_error(fmt::format("train() got an unexpected keyword argument '{}'.{}{}", name,
                                     hint.empty() ? "" : " ", hint)
                             .c_str());
  }
  settings.data = train_argument<std::filesystem::path>("data", data);
  settings.out = train_argument<std::filesystem::path>("out", out);
  const auto at_start = train_callback<FitState>(keywords, "at_start");
  const auto after_step = train_callback<Progress>(keywords, "after_step");
  const auto after_epoch = train_callback<FitState>(keywords, "after_epoch");
  const WithoutGil unlocked;
  PythonObserver observer(unlocked, at_start, after_step, after_epoch);
  tasks::TrainResult result;
  observer.callbacks.run([&] { result = tasks::train(settings, observer); });
  return result;
}

void bind_train(nb::module_& m) {
  using Result = tasks::TrainResult;
  nb::class_<Result>(m, "TrainResult", "How a run ended, and the scores of its saved weights.")
      .def_ro("state", &Result::state)
      .def_prop_ro("validation", [](const Result& r) { return score_table(r.validation); })
      .def_prop_ro("test", [](const Result& r) { return score_table(r.test); })
      .def_prop_ro(
          "scored_class",
          [](const Result& r) {
            const std::string& name = (r.test.examples > 0 ? r.test : r.validation).scored_class;
            return name.empty() ? std::nullopt : std::optional(name);
          },
          "Of two classes, the rarer, whose precision, recall and f1 the scores have. With more, "
          "it is None, and those are means.");

  m.def("train", train_from_python, "data"_a = nb::none(), "out"_a = nb::none(), "extra"_a,
        "keywords"_a, nb::sig(train_signature().c_str()),
        "From a file or folder of examples to a run folder, as `ingot train` does it with the "
        "flags of these names. What it chooses goes to the log. The callbacks are those of `fit`.");
}

const Bindings kTrainBindings(bind_train);

}  // namespace
}  // namespace ingot::python
