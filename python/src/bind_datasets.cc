// Data sets, and files of tensors.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/variant.h>

#include "bind.h"
#include "ingot/base/format.h"
#include "ingot/data/batches.h"
#include "ingot/data/idx.h"
#include "ingot/data/npz.h"
#include "ingot/io/files.h"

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

void save_any(const std::filesystem::path& path, const NamedTensors& tensors,
              const std::optional<Metadata>& metadata, bool compress) {
  const bool is_npz = path.extension() == ".npz";
  if (compress && !is_npz) fail("save: only npz files can be compressed.");
  if (!is_npz) return save(path, tensors, metadata.value_or(Metadata()));
  if (metadata && !metadata->empty()) fail("save: only safetensors files have metadata.");
  save_npz(path, tensors, {compress});
}

void bind_tensor_files(nb::module_& m) {
  const nb::call_guard<WithoutGil> unlocked;
  m.def("save", save_any, "path"_a, "tensors"_a, nb::kw_only(), "metadata"_a = nb::none(),
        "compress"_a = false, unlocked,
        "Writes a dict of tensors, atomically, as .safetensors, .npz or, if it has one, .npy.");
  m.def(
      "load",
      [](const std::filesystem::path& path, bool mmap) {
        return path.extension() == ".npz" ? load_npz(path) : ingot::load(path, {mmap});
      },
      "path"_a, nb::kw_only(), "mmap"_a = false, unlocked,
      "Reads what `save` writes. With `mmap`, the tensors of a safetensors or npy file stay in it, "
      "and nothing may write into that file while they live.");
  m.def("load_metadata", load_metadata, "path"_a, unlocked,
        "The texts that a safetensors file has beside its tensors.");
  m.def("read_idx", read_idx, "path"_a, unlocked, "An IDX file, as of MNIST, plain or gzipped.");
}

const Bindings kTensorFileBindings(bind_tensor_files);
const Bindings kDatasetBindings(bind_datasets);

}  // namespace
}  // namespace ingot::python
