#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace ingot::tasks {

using Strings = std::vector<std::string>;

/// The file in which a run stores its model's `Config`.
inline constexpr const char* kModelFile = "model.json";

/// An immutable tree of named settings. A getter throws an `InputError` with the file and the
/// setting's path if that is missing or of another type.
class Config {
 public:
  Config();
  static Config read(const std::filesystem::path& path);
  /// `origin` names the text in errors.
  static Config parse(std::string_view text, const std::string& origin);
  std::string to_json() const;

  bool has(const std::string& name) const;
  /// False if it is missing.
  bool flag(const std::string& name) const;
  double number(const std::string& name) const;
  /// A whole number from 1.
  std::int64_t count(const std::string& name) const;
  std::string text(const std::string& name) const;
  Config part(const std::string& name) const;
  std::vector<double> numbers(const std::string& name) const;
  std::vector<std::int64_t> counts(const std::string& name) const;
  /// All different.
  Strings texts(const std::string& name) const;
  std::vector<Config> parts(const std::string& name) const;

  /// A copy with one more setting, of any type that a getter returns.
  template <class Value>
  [[nodiscard]] Config with(const std::string& name, const Value& value) const;

  [[noreturn]] void reject(const std::string& name, std::string_view expected) const;

 private:
  struct Tree;
  explicit Config(Tree tree);

  std::shared_ptr<const Tree> tree_;
};

}  // namespace ingot::tasks
