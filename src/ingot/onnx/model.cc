#include "ingot/onnx/model.h"

#include "ingot/base/lock.h"
#include "ingot/base/os/system.h"
#include "ingot/onnx/importer.h"
#include "ingot/onnx/runner.h"

namespace ingot::onnx {

struct Model::State {
  State(format::File file, std::string_view origin)
      : model(std::move(file), origin), runner(model, weights) {}

  Prepared model;
  /// Filled on first use: a model that is only applied under another scope needs no such copy.
  nn::Weights weights;
  bool is_filled = false;
  std::mutex filling;
  ModelRunner runner;
};

Model Model::load(const std::filesystem::path& path) {
  return Model(format::read(path), path.string());
}

Model Model::from_bytes(std::string_view bytes, std::string_view origin) {
  return Model(format::parse(bytes, origin), origin);
}

Model::Model(format::File file, std::string_view origin)
    : state_(std::make_shared<State>(std::move(file), origin)) {}

const format::File& Model::file() const { return state_->model.file; }

const std::vector<format::Value>& Model::inputs() const { return file().graph.inputs; }

const std::vector<format::Value>& Model::outputs() const { return file().graph.outputs; }

const std::map<std::string, std::string>& Model::metadata() const { return file().metadata; }

const nn::Weights& Model::weights() const {
  const Lock lock(state_->filling);
  if (!state_->is_filled) {
    const nn::Scope root = state_->weights.training();
    for (std::size_t i = 0; i < state_->model.roles.size(); ++i)
      place(file().graph.initializers[i], state_->model.roles[i], root);
    state_->is_filled = true;
  }
  return state_->weights;
}

Tensors Model::placeholders() const { return placeholders_of(state_->model); }

Tensors Model::apply(const nn::Scope& scope, const Tensors& inputs,
                     const std::vector<std::string>& names) const {
  return Importer(state_->model, scope).apply(inputs, names);
}

Tensors Model::run(const Tensors& arguments, const RunOptions& options) const {
  weights();
  return state_->runner.run(arguments, options);
}

void Model::save(const std::filesystem::path& path) const {
  format::File current = file();
  Tensors values;
  for (const auto& [name, value] : current.graph.initializers)
    values.push_back(weights().contains(name) ? weights()[name] : value);
  // One reading, so that no other thread's step falls between two weights.
  values = evaluate(values);
  for (std::size_t i = 0; i < values.size(); ++i) current.graph.initializers[i].value = values[i];
  write_file(path, format::serialize(current));
}

}  // namespace ingot::onnx
