#include "ingot/onnx/operators/call.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/onnx/importer.h"
#include "ingot/onnx/types.h"

namespace ingot::onnx {
namespace {

constexpr std::int64_t kLongestSetting = 1 << 16;

/// The value of an input that is a setting, and so is short.
Tensor setting(const Call& call, int input) {
  if (const Dim count = call[input].size(); count.is_constant() && count.value() > kLongestSetting)
    fail("input {} is a setting, but has {} elements.", input, count);
  return call.read(call[input]);
}

void check_single(const Call& call, int input) {
  if (call[input].size() != 1)
    fail("expected one element in input {}, got {}.", input, call[input].shape());
}

}  // namespace

Call::Call(Importer& importer, const format::Node& node, Tensors inputs)
    : importer_(importer), node_(node), inputs_(std::move(inputs)) {}

std::int64_t Call::opset() const { return importer_.model_.file.opsets.at(""); }

const nn::Scope& Call::scope() const { return importer_.scope_; }

bool Call::has(int input) const {
  asked_inputs_.insert(input);
  return input < std::ssize(inputs_) && inputs_[input].defined();
}

const Tensor& Call::operator[](int input) const {
  if (!has(input)) fail("input {} is missing.", input);
  return inputs_[input];
}

const Tensors& Call::sequence() const {
  const Tensors* const items =
      inputs_.empty() ? nullptr : std::get_if<Tensors>(&importer_.find(node_.inputs[0]));
  if (items == nullptr) fail("expected a sequence as input 0.");
  return *items;
}

Tensors Call::inputs(int first) const {
  Tensors rest;
  for (int i = first; i < std::ssize(inputs_); ++i) rest.push_back((*this)[i]);
  return rest;
}

Shape Call::sizes_in(int input) const {
  if (std::optional<Shape> sizes = known((*this)[input])) {
    check_brevity(*sizes);
    return *sizes;
  }
  const Integers numbers = setting(*this, input).to_vector<std::int64_t>();
  return {numbers.begin(), numbers.end()};
}

Integers Call::integers_in(int input) const { return evaluate(sizes_in(input), {}); }

std::vector<double> Call::reals_in(int input) const {
  return setting(*this, input).to_vector<double>();
}

Shape Call::sizes_in(int input, std::string_view attribute) const {
  if (has(input)) return sizes_in(input);
  const Integers numbers = integers(attribute);
  return {numbers.begin(), numbers.end()};
}

std::optional<Integers> Call::integers_in(int input, std::string_view attribute) const {
  if (has(input)) return integers_in(input);
  return has(attribute) ? std::optional(integers(attribute)) : std::nullopt;
}

Dim Call::size_in(int input) const {
  check_single(*this, input);
  return sizes_in(input)[0];
}

Scalar Call::scalar_in(int input) const {
  check_single(*this, input);
  return read((*this)[input]).scalar();
}

Tensor Call::read(const Tensor& tensor) const { return importer_.read(tensor); }

std::optional<Shape> Call::known(const Tensor& tensor) const { return importer_.sizes_.of(tensor); }

bool Call::has(std::string_view attribute) const {
  ignore(attribute);
  return node_.attributes.contains(attribute);
}

template <class T>
const T* Call::find(std::string_view name, bool required) const {
  if (!has(name)) {
    if (required) fail("the attribute '{}' is missing.", name);
    return nullptr;
  }
  const T* value = std::get_if<T>(&node_.attributes.find(name)->second);
  if (value == nullptr) fail("the attribute '{}' has the wrong type.", name);
  return value;
}

std::int64_t Call::integer(std::string_view name, std::optional<std::int64_t> otherwise) const {
  return otherwise && !has(name) ? *otherwise : *find<std::int64_t>(name, true);
}

bool Call::flag(std::string_view name, bool otherwise) const {
  return integer(name, otherwise ? 1 : 0) != 0;
}

double Call::real(std::string_view name, std::optional<double> otherwise) const {
  return otherwise && !has(name) ? *otherwise : *find<float>(name, true);
}

std::string Call::text(std::string_view name, std::optional<std::string_view> otherwise) const {
  return otherwise && !has(name) ? std::string(*otherwise) : *find<std::string>(name, true);
}

int Call::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const std::string given = text(name, *choices.begin());
  const auto* const found = std::ranges::find(choices, given);
  if (found == choices.end()) refuse(fmt::format("the {} '{}'", name, given));
  return static_cast<int>(found - choices.begin());
}

Integers Call::integers(std::string_view name, const Integers& otherwise) const {
  const auto* list = find<Integers>(name, false);
  return list != nullptr ? *list : otherwise;
}

std::vector<double> Call::reals(std::string_view name) const {
  const auto* list = find<std::vector<float>>(name, false);
  return list != nullptr ? std::vector<double>(list->begin(), list->end()) : std::vector<double>();
}

std::vector<std::string> Call::texts(std::string_view name) const {
  const auto* list = find<std::vector<std::string>>(name, false);
  return list != nullptr ? *list : std::vector<std::string>();
}

Tensor Call::tensor(std::string_view name) const { return as_constant(*find<Tensor>(name, true)); }

const format::Graph& Call::graph(std::string_view name) const {
  return **find<std::shared_ptr<const format::Graph>>(name, true);
}

DType Call::dtype(std::string_view name, std::optional<DType> otherwise) const {
  if (otherwise && !has(name)) return *otherwise;
  const std::optional<DType> dtype = dtype_of_code(integer(name));
  if (!dtype) refuse("the type " + name_of_code(integer(name)));
  return *dtype;
}

int Call::axis(std::string_view name, int rank, std::optional<std::int64_t> otherwise) const {
  return normalize_axis(op(), integer(name, otherwise), rank);
}

Tensors Call::apply(const format::Graph& body, const Tensors& arguments) const {
  return importer_.build(body, arguments);
}

void Call::refuse(std::string_view what) { fail("{} is not supported.", printable(what)); }

void Call::check_all_asked() const {
  for (const auto& [name, value] : node_.attributes) {
    if (!asked_attributes_.contains(name)) refuse(fmt::format("the attribute '{}'", name));
  }
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    if (inputs_[i].defined() && !asked_inputs_.contains(i)) refuse(fmt::format("input {}", i));
  }
}

}  // namespace ingot::onnx
