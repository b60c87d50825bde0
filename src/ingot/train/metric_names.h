#pragma once

// The names under which scores are stored and printed, such as "accuracy" or "rmse".

#include <optional>
#include <string_view>

namespace ingot::metrics {

struct Traits {
  /// For a reader, such as "ROC AUC".
  std::string_view title;
  /// A few plain words on what it measures.
  std::string_view meaning;
  bool higher_is_better = false;
  bool is_percentage = false;
};

/// An unknown name is its own title, and is taken for a kind of loss.
Traits traits_of(std::string_view name);

/// Whether a higher score is better, if the words of its name tell: "val_accuracy", "top5_error".
std::optional<bool> is_maximized(std::string_view name);

}  // namespace ingot::metrics
