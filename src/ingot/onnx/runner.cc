#include "ingot/onnx/runner.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/base/lock.h"
#include "ingot/graph/leaves.h"
#include "ingot/onnx/importer.h"

namespace ingot::onnx {
namespace {

constexpr std::size_t kMostFunctions = 16;
constexpr std::int64_t kLargestKeptValue = 1 << 16;

std::string general_key(const RunOptions& options) {
  return fmt::format("{} {}", options.device, options.threads);
}

CompileOptions compile_options(const RunOptions& options) {
  return {.device = options.device, .threads = options.threads};
}

bool has_named_sizes(const Function& function) {
  return std::ranges::any_of(function.inputs(), [](auto& x) { return !x.size().is_constant(); });
}

/// An argument is only lent, and a compiled function outlives the call.
Tensor kept(const Tensor& argument) {
  return from_bytes(argument.bytes(), argument.shape(), argument.dtype());
}

}  // namespace

ModelRunner::ModelRunner(const Prepared& model, nn::Weights weights)
    : model_(model),
      weights_(std::move(weights)),
      functions_(kMostFunctions),
      decides_(model.file.graph.inputs.size()) {}

Tensors ModelRunner::run(const Tensors& arguments, const RunOptions& options) {
  check_arguments(model_, arguments);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].defined()) continue;
    fail("{}: the input '{}' is not given.", model_.origin,
         printable(model_.file.graph.inputs[i].name));
  }
  const Tensors values = evaluate(arguments);
  const Lock lock(mutex_);
  if (const Function* found = find_exact(values, options)) return found->call(values);
  if (const std::optional<Function> function = general(options)) {
    try {
      return function->call(values);
    } catch (const Error&) {
      // If the arguments are at fault, the exact function will say so too.
      if (!has_named_sizes(*function)) throw;
    }
  }
  return exact(values, options).call(values);
}

std::optional<Function> ModelRunner::general(const RunOptions& options) {
  if (const Function* found = functions_.find(general_key(options))) return *found;
  if (!may_be_general_) return {};
  Importer importer(model_, weights_.inference());
  Tensors inputs;
  Tensors outputs;
  try {
    inputs = placeholders_of(model_);
    outputs = importer.apply(inputs);
    may_be_general_ = !importer.read_weights();
  } catch (const InputError&) {
    may_be_general_ = false;
  }
  if (!may_be_general_) return {};
  return functions_.insert(general_key(options),
                           compile(inputs, outputs, compile_options(options)));
}

Function ModelRunner::exact(const Tensors& arguments, const RunOptions& options) {
  Tensors inputs;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = model_.file.graph.inputs[i].name;
    inputs.push_back(input(name, arguments[i].shape(), arguments[i].dtype()));
  }
  // Each failure for want of a value turns at least one more input into a constant.
  for (;;) {
    Tensors given = inputs;
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (decides_[i]) given[i] = kept(arguments[i]);
    }
    Importer importer(model_, weights_.inference());
    try {
      Function function = compile(inputs, importer.apply(given), compile_options(options));
      const std::optional<std::string> key = exact_key(arguments, options);
      if (key && !importer.read_weights()) functions_.insert(*key, function);
      return function;
    } catch (const InputError&) {
      const std::vector<bool> before = decides_;
      for (std::size_t i = 0; i < inputs.size(); ++i)
        decides_[i] = before[i] || importer.wanted(inputs[i]);
      if (decides_ == before) throw;
    }
  }
}

std::optional<std::string> ModelRunner::exact_key(const Tensors& arguments,
                                                  const RunOptions& options) const {
  std::string key = general_key(options) + " for";
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    key += to_string(arguments[i].shape());
    if (!decides_[i]) continue;
    if (bytes_of(type_of(arguments[i])).value() > kLargestKeptValue) return {};
    key += '=';
    for (const std::byte byte : arguments[i].bytes()) key += static_cast<char>(byte);
  }
  return key;
}

Function* ModelRunner::find_exact(const Tensors& arguments, const RunOptions& options) {
  const std::optional<std::string> key = exact_key(arguments, options);
  return key ? functions_.find(*key) : nullptr;
}

}  // namespace ingot::onnx
