// Data sets, files of tensors, and the training loop.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>

#include <chrono>

#include "calls.h"
#include "ingot/base/format.h"
#include "ingot/data/idx.h"
#include "ingot/io/files.h"
#include "ingot/train/fit.h"

namespace ingot::python {
namespace {

using PyCallback = std::optional<nb::typed<nb::callable, nb::object(Progress)>>;

/// Taking the GIL after every step would slow short steps, and stall them behind other threads.
constexpr std::chrono::milliseconds kSignalPeriod(50);

/// The examples in the dtypes of the function's inputs, converted once and not for each batch.
Dataset conformed(const Dataset& examples, const Function& function) {
  std::vector<Column> columns = examples.columns();
  std::size_t input = 0;
  for (Column& column : columns) {
    if (input >= function.inputs().size()) break;
    column = column.with_values(conform(column.values(), function.inputs()[input]));
    input += column.is_ragged() ? 2 : 1;
  }
  return {columns};
}

/// Runs Python's signal handlers and then `callback`, which stops the run by returning False.
bool consult(const PyCallback& callback, const Progress& progress) {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  if (!callback) return true;
  const nb::object answer = (*callback)(Progress(progress));
  return answer.is_none() || static_cast<bool>(nb::bool_(answer));
}

Progress fit_from_python(const Function& step, const Dataset& examples, std::int64_t epochs,
                         std::optional<std::int64_t> steps, std::int64_t batch, std::uint64_t seed,
                         std::int64_t bucket, const PyCallback& after_step,
                         const PyCallback& after_epoch) {
  const WithoutGil unlocked;
  auto due = std::chrono::steady_clock::now();
  FitOptions options{
      .epochs = epochs, .steps = steps, .batch = batch, .seed = seed, .bucket = bucket};
  options.after_step = [&](const Progress& progress) {
    const auto now = std::chrono::steady_clock::now();
    if (!after_step && now < due) return true;
    due = now + kSignalPeriod;
    return unlocked.locked([&] { return consult(after_step, progress); });
  };
  if (after_epoch) {
    options.after_epoch = [&](const Progress& progress) {
      return unlocked.locked([&] { return consult(after_epoch, progress); });
    };
  }
  return fit(step, conformed(examples, step), options);
}

void bind_columns(nb::module_& m) {
  nb::class_<Column>(m, "Column", "One value for each example: a row, or a sequence of any length.")
      .def("__len__", &Column::size)
      .def_prop_ro("is_ragged", &Column::is_ragged)
      .def_prop_ro("values", &Column::values, "The rows; or all sequences' steps, end to end.")
      .def("tensors", &Column::tensors, "The rows; or the padded sequences and their lengths.");
  def(
      m, "ragged", [](const std::vector<RowIds>& ids) { return ragged(ids); },
      "A column of sequences of ids.", "sequences"_a.noconvert());
  def(
      m, "ragged", [](const Tensors& sequences) { return ragged(sequences); },
      "A column of arrays that are alike but for their lengths.", "sequences"_a);
  def(
      m, "ragged",
      [](const Tensor& steps, const RowIds& lengths) { return ragged(steps, lengths); },
      "A column of sequences whose steps lie end to end.", "steps"_a, "lengths"_a);
}

using Columns = std::vector<std::variant<Column, Tensor>>;

void construct_dataset(Dataset* self, const Columns& given) {
  std::vector<Column> columns;
  for (const auto& column : given)
    columns.push_back(std::visit([](const auto& value) { return Column(value); }, column));
  new (self) Dataset(columns);
}

void bind_data(nb::module_& m) {
  bind_columns(m);
  nb::class_<Dataset>(m, "Dataset", "Examples in memory: arrays or `ragged` columns, of one size.")
      .def("__init__", construct_dataset, "columns"_a)
      .def("__len__", &Dataset::size)
      .def_prop_ro("columns", &Dataset::columns)
      .def("tensors", &Dataset::tensors,
           "The examples as one batch. A ragged column gives its padded sequences and their "
           "lengths.")
      .def(
          "select",
          [](const Dataset& examples, const std::vector<std::int64_t>& rows) {
            return examples.select(rows);
          },
          "rows"_a, "The given examples, copied, in that order.")
      .def("range", &Dataset::range, "begin"_a, "end"_a,
           "The examples from `begin` up to `end`, in the same memory.");
  nb::implicitly_convertible<Columns, Dataset>();
  def(
      m, "shuffled_batches",
      [](const Dataset& examples, std::int64_t batch, std::int64_t bucket, std::uint64_t seed) {
        return shuffled_batches(examples, {batch, bucket, seed});
      },
      "The rows of each batch of one epoch, with `bucket` batches sorted by length together.",
      "examples"_a, nb::kw_only(), "batch"_a = BatchOptions().batch,
      "bucket"_a = BatchOptions().bucket, "seed"_a = 0);

  const nb::call_guard<WithoutGil> unlocked;
  m.def("save", save, "path"_a, "tensors"_a, unlocked,
        "Writes a dict of tensors, atomically, in the format that the extension names.");
  m.def("load", static_cast<NamedTensors (*)(const std::filesystem::path&)>(ingot::load), "path"_a,
        unlocked, "Reads what `save` writes.");
  m.def("read_idx", read_idx, "path"_a, unlocked, "An IDX file, as of MNIST, plain or gzipped.");
}

void bind(nb::module_& m) {
  bind_data(m);

  nb::class_<Progress>(m, "Progress", "Where a run of `fit` stands.")
      .def_ro("epoch", &Progress::epoch, "The current epoch, from 1.")
      .def_ro("epochs", &Progress::epochs)
      .def_ro("step", &Progress::step, "The steps taken in the whole run.")
      .def_ro("steps", &Progress::steps)
      .def_ro("loss", &Progress::loss, "The mean over the examples of this epoch so far.")
      .def("__repr__", [](const Progress& p) {
        return fmt::format("<epoch {} of {}, step {} of {}, loss {:.6g}>", p.epoch, p.epochs,
                           p.step, p.steps, p.loss);
      });
  const FitOptions defaults;
  m.def("fit", fit_from_python, "step"_a, "examples"_a, nb::kw_only(), "epochs"_a = defaults.epochs,
        "steps"_a = nb::none(), "batch"_a = defaults.batch, "seed"_a = defaults.seed,
        "bucket"_a = defaults.bucket, "after_step"_a = nb::none(), "after_epoch"_a = nb::none(),
        "Calls `step` on shuffled batches, with the arguments of `Dataset.tensors`. Its first "
        "result is "
        "the batch's mean loss. A callback stops the run by returning False.");
  m.def(
      "score",
      [](const Function& measure, const Dataset& examples, std::int64_t batch) {
        return score(measure, conformed(examples, measure), batch);
      },
      "measure"_a, "examples"_a, "batch"_a = 512, nb::call_guard<WithoutGil>(),
      "The mean over all examples of each result of `measure`, which gives means over a batch.");
}

const Bindings kBindings(bind);

}  // namespace
}  // namespace ingot::python
