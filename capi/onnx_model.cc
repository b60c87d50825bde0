// An ONNX file's model, which takes and gives arrays.

#include "call.h"
#include "ingot/graph/node.h"
#include "ingot/tasks/onnx_trainer.h"
#include "model.h"

using namespace ingot;
using namespace ingot::capi;

namespace {

using Declared = onnx::format::Value;

const Tensor& only_array(const ingot_values::List& list) {
  const auto* const array = std::get_if<Tensor>(&list.items[0].value.content());
  if (array == nullptr || list.items.size() != 1)
    refuse("for an ONNX model, '{}' should be one array: the whole batch.", printable(list.name));
  return *array;
}

tasks::OnnxTrainer trainer_for(const onnx::Model& model, const ingot_load_options& options,
                               const Device& device) try {
  return {model,
          {.loss = text_or(options.loss, "cross_entropy"),
           .lr = unless_zero(options.lr, 1e30, "lr").value_or(1e-4),
           .freeze = list_from(options.freeze),
           .device = device}};
} catch (const InputError& error) {
  refuse("{}", error.what());
}

class OnnxModel final : public ingot_model {
 public:
  OnnxModel(const std::filesystem::path& file, const ingot_load_options& options)
      : device_(device_from(options.device, options.threads)),
        model_(onnx::load(file)),
        trainer_(trainer_for(model_, options, device_)) {}

  void save(const std::filesystem::path& path) const override { model_.save(path); }

  Values describe() const override {
    Values facts = std::make_unique<ingot_values>();
    for (const Declared& input : model_.inputs()) {
      facts->add("inputs", input.name);
      facts->add("input_types", declared_type(input));
    }
    for (const Declared& output : model_.outputs()) {
      facts->add("outputs", output.name);
      facts->add("output_types", declared_type(output));
    }
    for (const auto& [name, weight] : model_.weights()) facts->add("weights", name);
    return facts;
  }

  Values predict(const ingot_values& inputs) const override {
    const Tensors results = model_.run(arguments(inputs), {device_.name, device_.threads});
    Values outputs = std::make_unique<ingot_values>();
    for (std::size_t i = 0; i < results.size(); ++i)
      outputs->add(model_.outputs()[i].name, results[i]);
    return outputs;
  }

  Values evaluate(const ingot_values& inputs, const ingot_values::List& targets) const override {
    Values scores = std::make_unique<ingot_values>();
    scores->add("loss", trainer_.evaluate(batch(inputs, targets)));
    return scores;
  }

  double train_step(const ingot_values& inputs, const ingot_values::List& targets) override {
    return trainer_.train_step(batch(inputs, targets));
  }

 private:
  Tensor argument(const ingot_values& inputs, const Declared& input) const {
    auto list = std::ranges::find(inputs.lists, input.name, &ingot_values::List::name);
    if (list == inputs.lists.end() && model_.inputs().size() == 1)
      list = std::ranges::find(inputs.lists, "", &ingot_values::List::name);
    if (list != inputs.lists.end() && fits(only_array(*list), input)) return only_array(*list);
    throw InputError(fmt::format(
        "the input '{}' should be {}, but is {}.", printable(input.name), declared_type(input),
        list == inputs.lists.end() ? "missing" : to_string(type_of(only_array(*list)))));
  }

  Tensors arguments(const ingot_values& inputs) const {
    Tensors arrays;
    for (const Declared& input : model_.inputs()) arrays.push_back(argument(inputs, input));
    return arrays;
  }

  tasks::OnnxTrainer::Batch batch(const ingot_values& inputs,
                                  const ingot_values::List& targets) const {
    return {arguments(inputs), targets.name.empty() ? model_.outputs().at(0).name : targets.name,
            only_array(targets)};
  }

  const Device device_;
  const onnx::Model model_;
  mutable tasks::OnnxTrainer trainer_;
};

}  // namespace

std::unique_ptr<ingot_model> capi::load_onnx(const std::filesystem::path& file,
                                             const ingot_load_options& options) {
  if (options.beam != 0) refuse("`beam` is for a run's model, and not for an ONNX model.");
  return std::make_unique<OnnxModel>(file, options);
}
