#include "ingot/train/metric_names.h"

#include <algorithm>
#include <cctype>
#include <string>
#include <utility>

namespace ingot::metrics {

Traits traits_of(std::string_view name) {
  static constexpr std::pair<std::string_view, Traits> kKnown[] = {
      {"loss", {"Loss", "the penalty that training lowers"}},
      {"accuracy", {"Accuracy", "answers that are right", true, true}},
      {"top5", {"Top 5", "the right class is among five guesses", true, true}},
      {"precision", {"Precision", "how far to trust each answer", true, true}},
      {"recall", {"Recall", "how much of a class is found", true, true}},
      {"f1", {"F1", "precision and recall in one", true, true}},
      {"auc", {"ROC AUC", "1 is perfect, 0.5 is chance", true}},
      {"rmse", {"RMSE", "the error, with large ones counting more"}},
      {"mae", {"MAE", "the average error"}},
      {"r2", {"R²", "1 is perfect, 0 is guessing the average", true}},
      {"wer", {"Word errors", "corrections needed per word", false, true}},
      {"cer", {"Character errors", "corrections needed per character", false, true}},
      {"perplexity", {"Perplexity", "as unsure as among this many choices"}},
  };
  for (const auto& [known, traits] : kKnown) {
    if (known == name) return traits;
  }
  return {name};
}

std::optional<bool> is_maximized(std::string_view name) {
  std::string words = " ";
  for (const unsigned char c : name)
    words += std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : ' ';
  words += ' ';
  const auto has_any = [&](std::initializer_list<std::string> known) {
    return std::ranges::any_of(
        known, [&](const std::string& word) { return words.find(' ' + word + ' ') != words.npos; });
  };
  if (has_any({"neg", "negative"})) return std::nullopt;
  if (has_any({"loss", "logloss", "cost", "error", "errors", "err", "mse", "rmse", "mae", "mape",
               "nll", "cross entropy", "perplexity", "wer", "cer"}))
    return false;
  if (has_any({"accuracy", "acc", "top1", "top5", "precision", "recall", "f1", "auc", "r2",
               "r squared"}))
    return true;
  return std::nullopt;
}

}  // namespace ingot::metrics
