#pragma once

// One table of a TOML file. Its reader asks for every key that it knows, so that `finish` can
// refuse the others and say what they might have been.

#include <memory>
#include <optional>
#include <string_view>

#include "ingot/tasks/config/config.h"

namespace ingot::tasks {

/// The limit on any size in a model file.
inline constexpr std::int64_t kLargestSize = 1 << 20;

/// A getter gives nothing for a missing key. For a wrong value, it throws an `InputError` with the
/// file and the line.
class Section {
 public:
  using Counts = std::vector<std::int64_t>;

  /// The whole file. `origin` names it in errors.
  static Section parse(std::string_view text, const std::string& origin);

  std::optional<bool> flag(std::string_view key);
  std::optional<std::int64_t> count(std::string_view key, std::int64_t least = 1,
                                    std::int64_t most = kLargestSize);
  /// One whole number, or a list of some.
  std::optional<Counts> counts(std::string_view key, std::int64_t least = 1);
  std::optional<double> number(std::string_view key, double least, double most);
  /// One, or a list of some. Empty if the key is missing.
  std::vector<double> numbers(std::string_view key, double least, double most);
  Strings texts(std::string_view key);
  std::optional<std::string> text(std::string_view key);
  std::optional<std::string> choice(std::string_view key, const Strings& words);
  bool has(std::string_view key) const;
  bool holds_text(std::string_view key) const;

  /// Empty if it is missing.
  Section table(std::string_view key);
  std::vector<Section> tables(std::string_view key);
  std::vector<std::vector<Section>> lists_of_tables(std::string_view key);

  /// Makes `finish` refuse the section if it lacks the key. Until then a reader goes on with any
  /// value, since the key is probably there but misspelt, and that is the better message.
  void require(std::string_view key);
  /// Throws if there is a key that nothing asked for. `what` is the section, as in "[training]".
  void finish(std::string_view what) const;

  /// "model.toml, line 7": that of the key, if it is there, or else that of the section.
  std::string place(std::string_view key = {}) const;
  [[noreturn]] void reject(std::string_view key, std::string_view cause,
                           std::string_view remedy = {}) const;
  /// How many sections it lies within.
  int depth() const;

 private:
  struct State;
  explicit Section(State state);

  std::shared_ptr<State> state_;
};

}  // namespace ingot::tasks
