#pragma once

// Raw examples in memory, as `Model` takes them.

#include <cmath>
#include <concepts>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ingot/data/audio/audio.h"

namespace ingot {

/// One input of one example, or its target.
class Value {
 public:
  /// A table's empty cell.
  Value() = default;
  /// A text; a cell, as the training file would spell it; or the path of an image or a recording.
  Value(std::string text) : content_(std::move(text)) {}
  Value(const char* text) : content_(text) {}
  /// NaN is an empty cell. An integer that a double cannot hold is kept as its digits.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Value(Number number) : content_(static_cast<double>(number)) {
    if constexpr (std::is_integral_v<Number>) {
      if (std::abs(static_cast<double>(number)) >= 0x1p53) content_ = std::to_string(number);
    }
  }
  /// An array; a sequence, along its first axis; or an image of any size, as uint8 [height, width]
  /// or [height, width, channels].
  Value(Tensor array) : content_(std::move(array)) {}
  Value(Audio sound) : content_(std::move(sound)) {}

  const std::variant<std::string, double, Tensor, Audio>& content() const { return content_; }

 private:
  std::variant<std::string, double, Tensor, Audio> content_;
};

/// A row of values by name, in any order and with any extra ones; or the only input of a model.
struct Example {
  using Entry = std::pair<std::string, Value>;

  Example(std::initializer_list<Entry> row) : values(row) {}
  explicit Example(std::vector<Entry> row) : values(std::move(row)) {}
  template <std::convertible_to<Value> Only>
  Example(Only only) : values{{"", std::move(only)}} {}

  std::vector<Entry> values;
};

}  // namespace ingot
