// A libFuzzer target for each parser. INGOT_FUZZ_TARGET names one, and fuzz/seeds has a folder of
// that name. Any input must be read or refused with an `InputError`; all else is a finding.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ingot/base/format.h"
#include "ingot/base/log.h"
#include "ingot/base/os/system.h"
#include "ingot/data/cifar.h"
#include "ingot/data/idx.h"
#include "ingot/data/text/word_vectors.h"
#include "ingot/io/files.h"
#include "ingot/io/npy.h"
#include "ingot/onnx/model.h"
#include "ingot/tasks/model/pipeline.h"

namespace ingot {
namespace {

using Bytes = std::string_view;

/// A file in memory that holds the bytes, until the next call.
std::filesystem::path file_with(Bytes bytes) {
  static const int file = memfd_create("input", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    std::abort();
  return fmt::format("/dev/fd/{}", file);
}

tasks::Records records_from(Bytes bytes, std::string_view format,
                            tasks::Purpose purpose = tasks::Purpose::train) {
  return tasks::format_named(format).read(
      {"input", {}, purpose, TextFile("input", bytes, "UTF-8")});
}

/// On through the encoders, whose features must be finite whatever the cells hold.
void fuzz_table(Bytes bytes) {
  const tasks::Records records = records_from(bytes, "table");
  RowIds rows((records.size() + 1) / 2);
  std::iota(rows.begin(), rows.end(), 0);
  for (const tasks::Field& field : records.inputs) {
    const tasks::Encoder::Kind& kind = tasks::encoder_named(field.kind);
    const tasks::Config learned = kind.learn({}, field, rows);
    std::ignore = learned.to_json();
    const Tensor values = kind.make(learned)->encode(field, records)[0].values();
    if (values.dtype() != float32) continue;
    if (!std::ranges::all_of(values.to_vector<float>(), [](float x) { return std::isfinite(x); }))
      std::abort();
  }
}

void fuzz_labelled_text(Bytes bytes) {
  for (const tasks::Purpose purpose : {tasks::Purpose::predict, tasks::Purpose::train}) {
    for (const char* format : {"fasttext", "trec", "labelled"}) {
      try {
        records_from(bytes, format, purpose);
      } catch (const InputError&) {  // the next format may take it
      }
    }
  }
}

void fuzz_model_json(Bytes bytes) {
  const tasks::Config config = tasks::Config::read(file_with(bytes));
  tasks::Pipeline(config.part("model"), nn::Weights(0)).blank();
}

/// As far as the graph. Running it may rightly take as much time and memory as the model needs.
void fuzz_onnx(Bytes bytes) {
  const onnx::Model model = onnx::Model::from_bytes(bytes);
  model.apply(model.weights().inference(), model.placeholders());
}

struct Target {
  std::string_view name;
  void (*parse)(Bytes bytes);
};

constexpr Target kTargets[] = {
    {"table", fuzz_table},
    {"ctf", [](Bytes bytes) { records_from(bytes, "ctf"); }},
    {"labelled_text", fuzz_labelled_text},
    {"idx", [](Bytes bytes) { read_idx(file_with(bytes)); }},
    {"cifar",
     [](Bytes bytes) {
       read_cifar({file_with(bytes)}, bytes.size() % 2 == 1 ? CifarLabels::ten : CifarLabels::fine);
     }},
    {"npy", [](Bytes bytes) { from_npy(bytes); }},
    {"safetensors", [](Bytes bytes) { from_safetensors(bytes); }},
    {"onnx", fuzz_onnx},
    {"word_vectors", [](Bytes bytes) { read_word_vectors(file_with(bytes)); }},
    {"model_file", [](Bytes bytes) { tasks::ModelFile::parse(std::string(bytes), "input"); }},
    {"model_json", fuzz_model_json}};

const Target& chosen_target() {
  set_log_sink({});
  const std::string name = environment("INGOT_FUZZ_TARGET").value_or("");
  const auto* const found = std::ranges::find(kTargets, name, &Target::name);
  if (found != std::end(kTargets)) return *found;
  fail("Set INGOT_FUZZ_TARGET to one of: {}.",
       join(kTargets, ", ", [](const Target& target) { return target.name; }));
}

}  // namespace
}  // namespace ingot

// The libraries are g++'s, which gives one of nlohmann's types another size than clang does.
extern "C" const char* __asan_default_options() { return "new_delete_type_mismatch=0"; }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const ingot::Target& target = ingot::chosen_target();
  try {
    target.parse({reinterpret_cast<const char*>(data), size});
  } catch (const ingot::InputError&) {  // a refusal is a right answer
  }
  return 0;
}
