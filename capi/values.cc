#include "values.h"

#include "call.h"
#include "ingot/graph/leaves.h"

using namespace ingot;
using namespace ingot::capi;

namespace {

constexpr int kHighestRank = 64;

/// In the order of the API's numbers, which start at `INGOT_BOOL` and never change.
constexpr std::array kApiDTypes = {bool_, uint8,   int8,     int16,   int32,
                                   int64, float16, bfloat16, float32, float64};
static_assert(kApiDTypes.size() == kDTypes.size() && kApiDTypes.size() == INGOT_FLOAT64);

Tensor copy_of(const ingot_array& array) {
  const DType dtype = kApiDTypes[within(array.dtype, INGOT_BOOL, INGOT_FLOAT64, "dtype") - 1];
  if (within(array.rank, 0, kHighestRank, "rank") > 0) required(array.shape, "shape");
  const std::span sizes(array.shape, array.rank);
  // Zeros count as ones at first, since strides must not overflow even in an empty tensor.
  std::int64_t bytes = size_of(dtype);
  for (const std::int64_t size : sizes) {
    if (size < 0 || __builtin_mul_overflow(bytes, std::max<std::int64_t>(size, 1), &bytes))
      refuse("no array can have the shape [{}].", join(sizes));
  }
  if (std::ranges::count(sizes, 0) > 0) bytes = 0;
  if (bytes > 0) required(array.data, "data");
  const std::span data(static_cast<const std::byte*>(array.data), bytes);
  if (dtype == bool_ && std::ranges::any_of(data, [](std::byte x) { return x > std::byte{1}; }))
    refuse("the array has booleans other than 0 and 1.");
  return from_bytes(data, {sizes.begin(), sizes.end()}, dtype);
}

void add_to(ingot_values* values, const char* name, Value value) {
  required(values, "values")->add(required(name, "name"), std::move(value));
}

const ingot_values::List* find_list(const ingot_values* values, const char* name) {
  const std::string_view wanted = required(name, "name");
  for (const ingot_values::List& list : required(values, "values")->lists) {
    if (wanted.empty() || list.name == wanted) return &list;
  }
  return nullptr;
}

/// An item that holds a `Content`, which `kind` names.
template <class Content>
const ingot_values::Item& item_at(const ingot_values* values, const char* name, std::int64_t index,
                                  std::string_view kind) {
  const ingot_values::List* const list = find_list(values, name);
  if (list == nullptr) {
    refuse("there is no list named '{}' among [{}].", printable(name),
           join(values->lists, ", ", [](const auto& other) { return printable(other.name); }));
  }
  if (index < 0 || index >= std::ssize(list->items))
    refuse("'{}' has no item {}: its count is {}.", printable(name), index, list->items.size());
  const ingot_values::Item& item = list->items[index];
  if (!std::holds_alternative<Content>(item.value.content()))
    refuse("item {} of '{}' is not {}.", index, printable(name), kind);
  return item;
}

}  // namespace

void ingot_values::add(std::string_view name, Value value) {
  Item item{std::move(value)};
  if (const auto* const array = std::get_if<Tensor>(&item.value.content())) {
    item.shape = evaluate(array->shape(), {});
    item.value = on_host(*array);
  }
  const auto list = std::ranges::find(lists, name, &List::name);
  if (list == lists.end()) return lists.push_back({std::string(name), {std::move(item)}});
  list->items.push_back(std::move(item));
}

void ingot_values::add_each(std::string_view name, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) add(name, text);
}

const ingot_values::List& capi::only_list(const ingot_values& targets) {
  if (targets.lists.size() != 1)
    refuse("expected the targets under one name, got {}.", targets.lists.size());
  return targets.lists[0];
}

ingot_status ingot_values_create(ingot_values** values) {
  return making(__func__, values, [] { return std::make_unique<ingot_values>(); });
}

void ingot_values_free(ingot_values* values) {
  guarded(__func__, [&] { delete values; });
}

ingot_status ingot_add_text(ingot_values* values, const char* name, const char* text) {
  return guarded(__func__, [&] { add_to(values, name, required(text, "text")); });
}

ingot_status ingot_add_number(ingot_values* values, const char* name, double number) {
  return guarded(__func__, [&] { add_to(values, name, number); });
}

ingot_status ingot_add_array(ingot_values* values, const char* name, const ingot_array* array) {
  return guarded(__func__, [&] { add_to(values, name, copy_of(*required(array, "array"))); });
}

ingot_status ingot_add_sound(ingot_values* values, const char* name, const float* samples,
                             int64_t count, int64_t rate) {
  return guarded(__func__, [&] {
    const std::span sound(required(samples, "samples"), within(count, 1, 1e12, "count"));
    add_to(values, name, Audio{{sound.begin(), sound.end()}, rate});
  });
}

ingot_status ingot_count(const ingot_values* values, const char* name, int64_t* count) {
  return guarded(__func__, [&] {
    const ingot_values::List* const list = find_list(values, name);
    *required(count, "count") = list == nullptr ? 0 : std::ssize(list->items);
  });
}

ingot_status ingot_get_name(const ingot_values* values, int64_t index, const char** name) {
  return guarded(__func__, [&] {
    const auto& lists = required(values, "values")->lists;
    if (index < 0) refuse("`index` is {}.", index);
    *required(name, "name") = index < std::ssize(lists) ? lists[index].name.c_str() : nullptr;
  });
}

ingot_status ingot_get_text(const ingot_values* values, const char* name, int64_t index,
                            const char** text) {
  return guarded(__func__, [&] {
    const Value& value = item_at<std::string>(values, name, index, "a text").value;
    *required(text, "text") = std::get<std::string>(value.content()).c_str();
  });
}

ingot_status ingot_get_number(const ingot_values* values, const char* name, int64_t index,
                              double* number) {
  return guarded(__func__, [&] {
    const Value& value = item_at<double>(values, name, index, "a number").value;
    *required(number, "number") = std::get<double>(value.content());
  });
}

ingot_status ingot_get_array(const ingot_values* values, const char* name, int64_t index,
                             ingot_array* array) {
  return guarded(__func__, [&] {
    const ingot_values::Item& item = item_at<Tensor>(values, name, index, "an array");
    const auto& tensor = std::get<Tensor>(item.value.content());
    const auto index = std::ranges::find(kApiDTypes, tensor.dtype()) - kApiDTypes.begin();
    *required(array, "array") = {static_cast<ingot_dtype>(INGOT_BOOL + index), tensor.rank(),
                                 item.shape.data(), tensor.bytes().data()};
  });
}
