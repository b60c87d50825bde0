#include "ingot/tasks/run/command_line.h"

#include <unicode/ustring.h>

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/data/table/csv.h"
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

}  // namespace

std::string shell_line(const Strings& words) { return join(words, " ", shell_word); }

Strings command_for(const TrainSettings& settings) {
  Strings words = {"ingot", "train", portable(settings.data)};
  const auto text = [&](const char* flag, const std::string& value, std::string_view usual = {}) {
    if (value != usual) words.insert(words.end(), {flag, value});
  };
  const auto number = [&](const char* flag, const auto& value) {
    if (value) text(flag, fmt::format("{}", *value));
  };
  const ReadOptions& read = settings.read;
  text("--out", portable(settings.out));
  text("--test", portable(settings.test.value_or("")));
  text("--format", read.format);
  text("--encoding", read.encoding, ReadOptions().encoding);
  text("--task", read.task);
  text("--target", read.target);
  for (const auto& [flag, names] : {std::pair("--input", &read.input),
                                    {"--number", &read.table.number},
                                    {"--category", &read.table.category},
                                    {"--date", &read.table.date},
                                    {"--text", &read.table.text},
                                    {"--ignore", &read.table.ignore},
                                    {"--missing", &read.table.missing},
                                    {"--freeze", &settings.freeze}}) {
    if (names->empty()) continue;
    std::string list = csv_row(*names);
    list.pop_back();
    text(flag, list);
  }
  text("--decimal", read.table.decimal);
  text("--date-order", read.table.date_order);
  text("--spellings", read.table.spellings);
  number("--header", read.table.header);
  text("--split", read.split);
  text("--model", portable(settings.model));
  text("--head", settings.pretrained.head);
  text("--features", settings.pretrained.features);
  text("--mean", join(settings.pretrained.mean, ","));
  text("--stddev", join(settings.pretrained.stddev, ","));
  number("--size", settings.size);
  text("--init", portable(settings.init.value_or("")));
  number("--epochs", settings.epochs);
  number("--steps", settings.steps);
  number("--batch", settings.batch);
  number("--lr", settings.lr);
  if (settings.balance) words.emplace_back("--balance");
  number("--validation", settings.validation);
  number("--patience", settings.patience);
  number("--average", settings.average);
  if (settings.last_weights) words.emplace_back("--last-weights");
  number("--window", settings.window);
  text("--seed", std::to_string(settings.seed));
  if (settings.exchange.one_bit) words.emplace_back("--one-bit");
  number("--block-momentum", settings.exchange.block_momentum);
  text("--device", settings.device.name, Device().name);
  return words;
}

}  // namespace ingot::tasks
