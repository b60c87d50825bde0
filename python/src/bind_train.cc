// `ingot train`, as a function.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/variant.h>

#include "ingot/base/log.h"
#include "ingot/data/table/csv.h"
#include "ingot/tasks/training.h"
#include "run_callbacks.h"

namespace ingot::python {
namespace {

using tasks::Strings;
using MaybeCount = std::optional<std::int64_t>;
using MaybeNumber = std::optional<double>;
using MaybePath = std::optional<std::filesystem::path>;
using ScoreTable = std::optional<nb::typed<nb::dict, nb::str, double>>;
template <class Item>
using OneOrMore = std::variant<Item, std::vector<Item>>;
using NameList = OneOrMore<std::string>;

template <class Item>
std::vector<Item> as_vector(const OneOrMore<Item>& given) {
  return given.index() == 0 ? std::vector{std::get<0>(given)} : std::get<1>(given);
}

/// A lone text is as the flag has it, with commas between the patterns.
Strings freeze_patterns(const NameList& given) {
  return given.index() == 0 ? split_list(std::get<0>(given)) : std::get<1>(given);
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

tasks::TrainResult train_from_python(
    const std::filesystem::path& data, const std::filesystem::path& out, const MaybePath& test,
    const std::string& task, const std::string& target, const NameList& input,
    const NameList& ignore, const NameList& number, const NameList& category, const NameList& date,
    const NameList& text, const std::string& format, const std::string& encoding, MaybeCount header,
    const NameList& missing, const std::string& decimal, const std::string& date_order,
    const std::string& spellings, const MaybePath& model, const std::string& head,
    const std::string& features, const OneOrMore<double>& mean, const OneOrMore<double>& stddev,
    const NameList& freeze, MaybeCount size, const MaybePath& init, MaybeCount epochs,
    MaybeCount steps, MaybeCount batch, MaybeNumber lr, bool balance, MaybeNumber average,
    MaybeNumber window, std::uint64_t seed, MaybeNumber validation, const std::string& split,
    MaybeCount patience, bool last_weights, bool resume, MaybeCount checkpoint_every,
    bool check_gradients, bool profile, bool one_bit, MaybeCount block_momentum,
    const std::string& device, int threads, const RunCallback<FitState>& at_start,
    const RunCallback<Progress>& after_step, const RunCallback<FitState>& after_epoch) {
  const tasks::TrainSettings settings{
      .data = data,
      .out = out,
      .test = test,
      .read = {.format = format,
               .encoding = encoding,
               .target = target,
               .input = as_vector(input),
               .task = task,
               .split = split,
               .table = {as_vector(number), as_vector(category), as_vector(date), as_vector(text),
                         as_vector(ignore), as_vector(missing), decimal, date_order, header,
                         spellings}},
      .model = model.value_or(""),
      .pretrained = {head, features, as_vector(mean), as_vector(stddev)},
      .freeze = freeze_patterns(freeze),
      .size = size,
      .init = init,
      .epochs = epochs,
      .steps = steps,
      .batch = batch,
      .lr = lr,
      .balance = balance,
      .validation = validation,
      .patience = patience,
      .average = average,
      .last_weights = last_weights,
      .window = window,
      .seed = seed,
      .exchange = {one_bit, block_momentum},
      .resume = resume,
      .checkpoint_every = checkpoint_every,
      .check_gradients = check_gradients,
      .profile = profile,
      .device = {device, threads}};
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

  const nb::object none = nb::none();
  const nb::tuple empty;
  m.def("train", train_from_python, "data"_a, "out"_a, nb::kw_only(), "test"_a = none,
        "task"_a = "", "target"_a = "", "input"_a = empty, "ignore"_a = empty, "number"_a = empty,
        "category"_a = empty, "date"_a = empty, "text"_a = empty, "format"_a = "",
        "encoding"_a = "UTF-8", "header"_a = none, "missing"_a = empty, "decimal"_a = "",
        "date_order"_a = "", "spellings"_a = "", "model"_a = none, "head"_a = "", "features"_a = "",
        "mean"_a = empty, "stddev"_a = empty, "freeze"_a = empty, "size"_a = none, "init"_a = none,
        "epochs"_a = none, "steps"_a = none, "batch"_a = none, "lr"_a = none, "balance"_a = false,
        "average"_a = none, "window"_a = none, "seed"_a = 0, "validation"_a = none, "split"_a = "",
        "patience"_a = none, "last_weights"_a = false, "resume"_a = false,
        "checkpoint_every"_a = none, "check_gradients"_a = false, "profile"_a = false,
        "one_bit"_a = false, "block_momentum"_a = none, "device"_a = "cpu", "threads"_a = 0,
        "at_start"_a = none, "after_step"_a = none, "after_epoch"_a = none,
        "From a file or folder of examples to a run folder, as `ingot train` does it with the "
        "flags of these names. What it chooses goes to the log. The callbacks are those of `fit`.");
}

const Bindings kTrainBindings(bind_train);

}  // namespace
}  // namespace ingot::python
