// What the parts in parts.h do by default.

#include <algorithm>
#include <set>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/nn/losses.h"
#include "ingot/tasks/parts/parts.h"

namespace ingot::tasks {

std::vector<Column> Encoder::encode_given(Field field, std::span<const Given> values,
                                          const Records& records) const {
  for (const Given& value : values) {
    const auto* const text = std::get_if<std::string>(&value);
    if (text == nullptr) {
      records.reject(std::ssize(field.texts),
                     fmt::format("'{}' should be a string", printable(field.name)));
    }
    field.texts.push_back(*text);
  }
  return encode(field, records);
}

Tensor Loss::mean() const { return nn::mean_per(total, count); }

std::span<const double> Predictions::numbers_of(std::size_t row) const {
  const std::size_t width = numbers.size() / texts.size();
  return std::span(numbers).subspan(row * width, width);
}

bool Task::covers(const Task& other) const {
  const auto labels = [](const Task& task) {
    const Strings names = task.classes();
    return std::set(names.begin(), names.end());
  };
  return std::ranges::includes(labels(*this), labels(other));
}

}  // namespace ingot::tasks
