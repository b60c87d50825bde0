
#include "bind.h"
#include "ingot/data/batches.h"

namespace ingot::python {
namespace {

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

void bind_datasets(nb::module_& m) {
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
}

const Bindings kDatasetBindings(bind_datasets);

}  // namespace
}  // namespace ingot::python
