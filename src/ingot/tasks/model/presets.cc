#include "ingot/tasks/model/presets.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/data/text/tokens.h"
#include "ingot/tasks/config/suggestion.h"

namespace ingot::tasks {
namespace {

constexpr std::pair<std::string_view, std::string_view> kPresets[] = {
#include "presets.inc"
};

}  // namespace

Strings preset_names() {
  Strings names;
  for (const auto& [name, text] : kPresets) names.emplace_back(name);
  return names;
}

std::string preset_for(const Records& records, const Task::Kind& task) {
  const Field& first = records.inputs[0];
  if (first.kind == "characters") return "transformer";
  if (first.kind == "audio") return "lstm";
  if (first.kind == "image") return &task == &kTranscribeTask ? "crnn" : "cnn";
  if (first.kind == "numbers" || first.kind == "sparse") {
    for (std::int64_t row = 0; row < first.size(); ++row) {
      if (first.columns[0].length(row) != 1) return "lstm";
    }
    return "mlp";
  }
  const auto is_text = [](const Field& field) { return field.kind == "text"; };
  return std::ranges::all_of(records.inputs, is_text) ? "textcnn" : "table";
}

bool names_onnx(std::string_view name) { return fold_case(name).ends_with(".onnx"); }

ModelFile model_file_named(std::string_view name) {
  for (const auto& [preset, text] : kPresets) {
    if (preset == name) return ModelFile::parse(std::string(text), std::string(name));
  }
  if (names_onnx(name)) return ModelFile::around(name);
  for (const char* const ending : {".pt", ".pth", ".bin", ".ckpt", ".pkl", ".safetensors", ".npz",
                                   ".h5", ".keras", ".pb", ".tflite", ".gguf"}) {
    if (!fold_case(name).ends_with(ending)) continue;
    throw InputError(fmt::format("{}: a model from another framework must be an ONNX file, which "
                                 "has its graph as well as its weights.",
                                 printable(name)),
                     "Export it to ONNX, as with torch.onnx.export. To start from a run of "
                     "Ingot's, give its folder to --init.");
  }
  if (name.find_first_of("./") != name.npos) return ModelFile::read(name);
  throw InputError(fmt::format("There is no preset named '{}'.", printable(name)),
                   suggest(name, preset_names()) + " Or give the path of a .toml or .onnx file.");
}

}  // namespace ingot::tasks
