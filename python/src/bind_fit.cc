// The training loop, and its data sources.

#include "calls.h"
#include "ingot/train/fit.h"
#include "run_callbacks.h"

namespace ingot::python {
namespace {

using Scores = nb::typed<nb::dict, nb::str, double>;
using Validate = std::optional<nb::typed<nb::callable, Scores()>>;

/// The examples in the dtypes of the function's inputs, converted once and not for each batch.
Dataset conformed(const Dataset& examples, const Function& function) {
  std::vector<Column> columns = examples.columns();
  std::size_t input = 0;
  for (Column& column : columns) {
    if (input >= function.inputs().size()) break;
    if (!column.is_on_demand())
      column = column.with_values(conform(column.values(), function.inputs()[input]));
    input += column.is_ragged() ? 2 : 1;
  }
  return {columns};
}

/// The same for each batch, as it comes.
DataSource conformed(DataSource source, const Function& function) {
  source.epoch = [begin = source.epoch, inputs = function.inputs()](const BatchOptions& options) {
    return [epoch = begin(options), inputs](std::int64_t first, std::int64_t count) {
      Tensors batch = epoch(first, count);
      for (std::size_t i = 0; i < std::min(batch.size(), inputs.size()); ++i)
        batch[i] = conform(batch[i], inputs[i]);
      return batch;
    };
  };
  return source;
}

Scores to_scores(const std::vector<Measure>& measures) {
  Scores scores;
  for (const auto& [name, value] : measures) scores[name.c_str()] = value;
  return scores;
}

std::vector<Measure> to_measures(const nb::object& scores) {
  if (!nb::isinstance<nb::dict>(scores))
    throw nb::type_error("fit: `validate` must return a dict, such as {'loss': 0.3}.");
  std::vector<Measure> measures;
  for (const auto [name, value] : nb::borrow<nb::dict>(scores))
    measures.push_back({nb::str(name).c_str(), static_cast<double>(nb::float_(value))});
  return measures;
}

FitState fit_from_python(
    const TrainingStep& step, const std::variant<DataSource, Dataset>& data, std::int64_t epochs,
    std::optional<std::int64_t> steps, std::int64_t batch, std::uint64_t seed, std::int64_t bucket,
    const RunCallback<FitState>& at_start, const RunCallback<Progress>& after_step,
    const RunCallback<FitState>& after_epoch, const std::optional<nn::Weights>& weights,
    double average, const Validate& validate, const std::string& monitor,
    std::optional<bool> maximize, std::optional<std::int64_t> patience,
    std::optional<bool> keep_best, const std::optional<std::filesystem::path>& checkpoint,
    std::optional<std::int64_t> checkpoint_every, const std::vector<nn::Weights>& checkpoint_also,
    bool one_bit, std::optional<std::int64_t> block_momentum) {
  const WithoutGil unlocked;
  RunCallbacks callbacks(unlocked, checkpoint.has_value());
  FitOptions options{
      .epochs = epochs,
      .steps = steps,
      .batch = batch,
      .seed = seed,
      .at_start = [&](const FitState& state) { return callbacks.goes_on(at_start, state); },
      .after_step = [&](const Progress& state) { return callbacks.goes_on(after_step, state); },
      .after_epoch = [&](const FitState& state) { return callbacks.goes_on(after_epoch, state); },
      .bucket = bucket,
      .weights = weights,
      .average = average,
      .validation = {{}, monitor, maximize, patience, keep_best},
      .checkpoint = {checkpoint.value_or(""), checkpoint_every, checkpoint_also},
      .exchange = {one_bit, block_momentum}};
  if (validate) {
    options.validation.measure = [&] {
      return unlocked.locked([&] { return to_measures((*validate)()); });
    };
  }
  FitState state;
  callbacks.run([&] {
    const Dataset* const examples = std::get_if<Dataset>(&data);
    const DataSource source = examples != nullptr
                                  ? shuffled_source(conformed(*examples, step.function()))
                                  : std::get<DataSource>(data);
    const bool as_given = examples != nullptr && source.ahead == 0;
    state = fit(step, as_given ? source : conformed(source, step.function()), options);
  });
  return state;
}

void bind_history(nb::module_& m) {
  nb::class_<Progress>(m, "Progress", "Where a run of `fit` stands.")
      .def_ro("epoch", &Progress::epoch, "The current epoch, from 1.")
      .def_ro("epochs", &Progress::epochs)
      .def_ro("step", &Progress::step, "The steps taken in the whole run.")
      .def_ro("steps", &Progress::steps)
      .def_ro("examples", &Progress::examples, "The examples in the steps taken.")
      .def_ro("loss", &Progress::loss, "The mean over the examples of this epoch so far.")
      .def("__repr__", [](const Progress& p) {
        return fmt::format("<epoch {} of {}, step {} of {}, loss {:.6g}>", p.epoch, p.epochs,
                           p.step, p.steps, p.loss);
      });
  nb::class_<EpochRecord>(m, "EpochRecord", "An epoch that has ended.")
      .def_ro("epoch", &EpochRecord::epoch)
      .def_ro("step", &EpochRecord::step)
      .def_ro("loss", &EpochRecord::loss)
      .def_prop_ro("validation", [](const EpochRecord& r) { return to_scores(r.validation); });
  nb::class_<FitState, Progress>(m, "FitState", "Where a run stands, and how it got there.")
      .def_ro("history", &FitState::history)
      .def_ro("best_epoch", &FitState::best_epoch, "The one that validated best; or 0.")
      .def_ro("finished", &FitState::finished, "False if a callback stopped the run.")
      .def_ro("seconds", &FitState::seconds);
}

void bind_sources(nb::module_& m) {
  nb::class_<DataSource>(m, "DataSource", "Batches that depend on a seed and a position alone.")
      .def(
          "__init__",
          [](DataSource* self, std::int64_t size,
             const std::function<DataSource::Epoch(std::uint64_t)>& epoch, std::int64_t ahead) {
            new (self) DataSource{
                size, [epoch](const BatchOptions& options) { return epoch(options.seed); }, ahead};
          },
          "size"_a, "epoch"_a, nb::kw_only(), "ahead"_a = DataSource().ahead,
          "`epoch(seed)` gives a function from `first` and `count` to a step's arguments for those "
          "examples of the epoch's `size`. Another thread keeps `ahead` batches ready.")
      .def("__len__", [](const DataSource& source) { return source.size; });
  m.def("sampled_source", sampled_source, "size"_a, "draw"_a,
        "Batches that `draw(count, seed)` makes. An epoch is `size` examples.");
}

void bind_fit(nb::module_& m) {
  bind_history(m);
  bind_sources(m);
  nb::class_<TrainingStep>(m, "TrainingStep", "What `fit` calls on each batch.")
      .def(nb::init_implicit<Function>(), "compiled"_a)
      .def(
          "__init__",
          [](TrainingStep* self, const Tensors& inputs, const Tensor& loss, nb::handle updates,
             std::string device, int threads, bool tf32, bool nan_guard) {
            const CallerScope caller;
            const CompileOptions options{.updates = to_updates(updates),
                                         .device = std::move(device),
                                         .threads = threads,
                                         .tf32 = tf32,
                                         .nan_guard = nan_guard};
            const WithoutGil unlocked;
            new (self) TrainingStep(inputs, loss, options);
          },
          "inputs"_a, "loss"_a, nb::kw_only(), "updates"_a, "device"_a = "cpu", "threads"_a = 0,
          "tf32"_a = false, "nan_guard"_a = false,
          "Compiles the step. One whose loss is not finite changes no variable.");

  const FitOptions defaults;
  m.def("fit", fit_from_python, "step"_a, "examples"_a, nb::kw_only(), "epochs"_a = defaults.epochs,
        "steps"_a = nb::none(), "batch"_a = defaults.batch, "seed"_a = defaults.seed,
        "bucket"_a = defaults.bucket, "at_start"_a = nb::none(), "after_step"_a = nb::none(),
        "after_epoch"_a = nb::none(), "weights"_a = nb::none(), "average"_a = defaults.average,
        "validate"_a = nb::none(), "monitor"_a = defaults.validation.monitor,
        "maximize"_a = nb::none(), "patience"_a = nb::none(), "keep_best"_a = nb::none(),
        "checkpoint"_a = nb::none(), "checkpoint_every"_a = nb::none(),
        "checkpoint_also"_a = nb::tuple(), "one_bit"_a = false, "block_momentum"_a = nb::none(),
        "Takes a step on each batch. A callback stops the run by returning False. `validate` gives "
        "a dict of scores after each epoch, and `weights` end as they were when `monitor` was "
        "best. If the file `checkpoint` exists, the run goes on from it. Under a launcher, the "
        "ranks divide each batch.");
  def(m, "steps_per_epoch", steps_per_epoch, "The steps that `fit` takes in an epoch.",
      "examples"_a, "batch"_a);
  m.def(
      "score",
      [](const Function& measure, const Dataset& examples, std::int64_t batch) {
        return score(measure, conformed(examples, measure), batch);
      },
      "measure"_a, "examples"_a, "batch"_a = 512, nb::call_guard<WithoutGil>(),
      "The mean over all examples of each result of `measure`, which gives means over a batch.");
}

const Bindings kFitBindings(bind_fit);

}  // namespace
}  // namespace ingot::python
