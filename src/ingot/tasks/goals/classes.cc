// Choosing among classes: once for an example (classify), or at each of its steps (tag). The tags
// of an example are spelled with spaces between them.

#include <algorithm>
#include <map>

#include "ingot/base/format.h"
#include "ingot/base/text.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/nn/lengths.h"
#include "ingot/nn/losses.h"
#include "ingot/ops/reduction.h"
#include "ingot/tasks/parts.h"

namespace ingot::tasks {
namespace {

constexpr std::size_t kMostClasses = 100'000;
/// The id of a label that the model lacks. It counts as an error, and adds nothing to the loss.
constexpr std::int64_t kUnseen = -1;

std::vector<std::string_view> labels_in(const std::string& target, bool per_step) {
  return per_step ? split_at_spaces(target) : std::vector<std::string_view>{target};
}

/// Whole numbers by value, and then the rest by their bytes.
auto natural_order(const std::string& label) {
  const bool number = label.find_first_not_of("0123456789") == label.npos;
  return std::pair(number ? label.size() : SIZE_MAX, std::string_view(label));
}

/// From the validation examples too, so that a rare class cannot get lost in the split.
template <bool kPerStep>
Description learn(const Description& settings, const Records& records) {
  std::map<std::string_view, RowIds> rows_of;
  for (std::int64_t row = 0; row < records.size(); ++row) {
    for (const std::string_view label : labels_in(records.targets[row], kPerStep)) {
      if (label.empty()) records.reject(row, "its label is empty");
      rows_of[label].push_back(row);
    }
  }
  Strings classes;
  RowIds lone;
  for (const auto& [label, rows] : rows_of) {
    classes.emplace_back(label);
    if (rows.size() == 1 && !kPerStep) lone.push_back(rows[0]);
  }
  if (classes.size() < 2 || classes.size() > kMostClasses) {
    throw InputError(fmt::format("{}: expected from 2 to {} classes, got {}: {}.", records.origin,
                                 kMostClasses, classes.size(), quoted_list(classes)));
  }
  std::ranges::sort(lone);
  if (lone.size() > 20 && 2 * std::ssize(lone) > records.size()) {
    records.reject(lone[0],
                   fmt::format("no other example has the label '{}', and so it is with most",
                               printable(records.targets[lone[0]])),
                   "Are the labels and the inputs the wrong way round?");
  }
  records.warn(lone, "the label is one that no other has, as a header or a slip would be");
  std::ranges::sort(classes, {}, natural_order);
  return settings.with("classes", classes);
}

class Classes : public Goal {
 public:
  Classes(const Description& settings, bool per_step)
      : names_(settings.texts("classes")), per_step_(per_step) {
    if (names_.empty()) settings.reject("classes", "a list of names");
  }

  std::string summary() const override {
    return fmt::format("{} classes: {}", names_.size(), quoted_list(names_));
  }

  std::int64_t outputs() const override { return std::ssize(names_); }
  Strings classes() const override { return names_; }

  Column encode(const Records& records, const Column&) const override {
    std::map<std::string_view, std::int64_t> id_of;
    for (const std::string& name : names_) id_of.emplace(name, std::ssize(id_of));
    std::vector<std::int64_t> ids;
    std::vector<std::int64_t> lengths;
    RowIds unseen;
    for (std::int64_t row = 0; row < records.size(); ++row) {
      const auto labels = labels_in(records.targets[row], per_step_);
      for (const std::string_view label : labels)
        ids.push_back(id_of.contains(label) ? id_of[label] : kUnseen);
      lengths.push_back(std::ssize(labels));
      if (std::count(ids.end() - lengths.back(), ids.end(), kUnseen) > 0) unseen.push_back(row);
    }
    if (std::ranges::count(ids, kUnseen) == std::ssize(ids)) {
      records.reject(0, fmt::format("neither '{}' nor any later label is among the model's {}",
                                    printable(records.targets[0]), summary()));
    }
    records.warn(unseen, "a label is not among the model's classes, and counts as an error");
    return per_step_ ? ragged(asarray(ids), lengths) : Column(asarray(ids));
  }

  Loss loss(const Padded& outputs, const Padded& targets, double smoothing) const override {
    const Tensor& ids = targets.values;
    const Tensor counted =
        (per_step_ ? where(nn::within_lengths(ids, targets.lengths), ids, kUnseen) : ids) !=
        kUnseen;
    Tensor losses =
        nn::cross_entropy(outputs.values, maximum(ids, 0), {.reduction = nn::Reduction::none});
    if (smoothing > 0)
      losses = (1 - smoothing) * losses - smoothing * mean(log_softmax(outputs.values), -1);
    return {sum(where(counted, losses, 0)), sum(counted)};
  }

  Strings predict(const Padded& outputs, std::int64_t) const override {
    const std::vector<float> logits = outputs.values.to_vector<float>();
    const std::int64_t time = per_step_ ? outputs.values.dim(1).value() : 1;
    const std::vector<std::int64_t> lengths = per_step_ ? outputs.lengths.to_vector<std::int64_t>()
                                                        : RowIds(outputs.values.dim(0).value(), 1);
    Strings predictions(lengths.size());
    for (std::int64_t row = 0; row < std::ssize(lengths); ++row) {
      for (std::int64_t step = 0; step < lengths[row]; ++step) {
        const auto scores =
            std::span(logits).subspan((row * time + step) * names_.size(), names_.size());
        predictions[row]
            .append(step > 0 ? " " : "")
            .append(names_[std::ranges::max_element(scores) - scores.begin()]);
      }
    }
    return predictions;
  }

  std::vector<Metric> score(const Strings& targets, const Strings& predictions) const override {
    double right = 0;
    double count = 0;
    for (std::size_t row = 0; row < targets.size(); ++row) {
      const auto expected = labels_in(targets[row], per_step_);
      const auto predicted = labels_in(predictions[row], per_step_);
      for (std::size_t i = 0; i < std::min(expected.size(), predicted.size()); ++i)
        right += expected[i] == predicted[i] ? 1 : 0;
      count += static_cast<double>(expected.size());
    }
    return {{"accuracy", right / std::max(count, 1.0)}};
  }

 private:
  Strings names_;
  bool per_step_;
};

template <bool kPerStep>
constexpr Goal::Kind named(std::string_view name) {
  return {name, kPerStep, /*least_steps=*/600, learn<kPerStep>,
          [](const Description& settings) -> std::unique_ptr<Goal> {
            return std::make_unique<Classes>(settings, kPerStep);
          }};
}

}  // namespace

constexpr Goal::Kind kClassifyGoal = named<false>("classify");
constexpr Goal::Kind kTagGoal = named<true>("tag");

}  // namespace ingot::tasks
