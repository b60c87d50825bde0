
#include "bind.h"
#include "ingot/data/idx.h"
#include "ingot/data/npz.h"
#include "ingot/io/files.h"

namespace ingot::python {
namespace {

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

const Bindings kTensorFilesBindings(bind_tensor_files);

}  // namespace
}  // namespace ingot::python
