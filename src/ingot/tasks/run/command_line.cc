#include "ingot/tasks/run/command_line.h"

#include <unicode/ustring.h>

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/data/table/csv.h"
#include "ingot/tasks/run/setting_table.h"
#include "ingot/tasks/storage/portable_path.h"

namespace ingot::tasks {
namespace {

bool is_legible(const std::string& word) {
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(nullptr, 0, nullptr, word.c_str(), -1, &status);
  return status != U_INVALID_CHAR_FOUND &&
         std::ranges::none_of(word, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

std::string shell_word(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,=@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == word.npos) return word;
  const bool legible = is_legible(word);
  std::string text = legible ? "'" : "$'";
  for (const char c : word) {
    if (legible || kPlain.find(c) != kPlain.npos) {
      text += c == '\'' ? R"('\'')" : std::string(1, c);
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return text + '\'';
}

/// A setting's value as its flag takes it, or nothing if it is unset. A switch is "on".
std::string value_text(const Setting& setting) {
  const auto text = [&]<class Field>(const Field* field) -> std::string {
    if constexpr (std::same_as<Field, bool>) {
      return *field ? "on" : "";
    } else if constexpr (std::same_as<Field, std::string>) {
      return setting.syntax == Setting::Syntax::path ? portable(*field).string() : *field;
    } else if constexpr (std::same_as<Field, std::optional<std::filesystem::path>>) {
      return portable(field->value_or(""));
    } else if constexpr (std::same_as<Field, Strings>) {
      const std::string row = field->empty() ? "" : csv_row(*field);
      return row.substr(0, row.size() - 1);
    } else if constexpr (std::same_as<Field, std::vector<double>>) {
      return join(*field, ",");
    } else if constexpr (std::is_arithmetic_v<Field>) {
      return fmt::format("{}", *field);
    } else {
      return *field ? fmt::format("{}", **field) : "";
    }
  };
  return std::visit(text, setting.field);
}

}  // namespace

std::string shell_line(const Strings& words) { return join(words, " ", shell_word); }

Strings command_for(TrainSettings settings) {
  Strings words = {"ingot", "train", portable(settings.data), "--out", portable(settings.out)};
  TrainSettings usual;
  const std::vector<Setting> defaults = all_settings(usual);
  auto by_default = defaults.begin();
  for (const Setting& setting : all_settings(settings)) {
    const std::string value = value_text(setting);
    const bool is_default = value == value_text(*by_default++);
    if (setting.record == Setting::Record::nowhere || (is_default && setting.name != "seed"))
      continue;
    words.push_back(setting.flag());
    if (!std::holds_alternative<bool*>(setting.field)) words.push_back(value);
  }
  return words;
}

std::map<std::string, std::string> fingerprinted_flags(TrainSettings settings) {
  std::map<std::string, std::string> flags;
  for (const Setting& setting : all_settings(settings)) {
    if (setting.record != Setting::Record::fingerprint) continue;
    const std::string value = value_text(setting);
    const char* const unset = std::holds_alternative<bool*>(setting.field) ? "off" : "none";
    flags[setting.flag()] = value.empty() ? unset : value;
  }
  return flags;
}

}  // namespace ingot::tasks
