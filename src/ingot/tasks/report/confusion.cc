// Which classes are taken for which. Only the pairs that occur are counted, so it takes any number
// of classes.

#include <algorithm>
#include <map>

#include "ingot/base/text.h"
#include "ingot/graph/leaves.h"
#include "ingot/tasks/report/analysis.h"

namespace ingot::tasks::report {
namespace {

/// More would not leave room for a number in each cell.
constexpr std::size_t kMostShownClasses = 16;
constexpr std::size_t kMostMixUps = 5;

/// Answers as ids. A label that is not among the classes gets the next one.
struct Answers {
  explicit Answers(const Strings& classes) {
    for (const std::string& name : classes) id_of(name);
  }

  void add(std::string_view target, std::string_view prediction) {
    actual.push_back(id_of(target));
    predicted.push_back(id_of(prediction));
    ++pairs[{actual.back(), predicted.back()}];
  }

  std::int64_t id_of(std::string_view name) {
    const auto [entry, added] = ids.try_emplace(name, std::ssize(ids));
    if (added) names.emplace_back(name);
    return entry->second;
  }

  std::map<std::string_view, std::int64_t> ids;
  Strings names;
  std::vector<std::int64_t> actual;
  std::vector<std::int64_t> predicted;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> pairs;
};

std::vector<Confusion::Class> most_confused(const Answers& answers,
                                            std::vector<metrics::ClassCounts> counts) {
  std::ranges::stable_sort(counts, std::greater(), [](const metrics::ClassCounts& one) {
    return one.actual + one.predicted - 2 * one.right;
  });
  counts.resize(std::min(counts.size(), kMostShownClasses));
  std::ranges::sort(counts, {}, &metrics::ClassCounts::label);
  std::vector<Confusion::Class> shown;
  for (const metrics::ClassCounts& row : counts) {
    std::vector<std::int64_t> taken_for;
    std::int64_t rest = row.actual;
    for (const metrics::ClassCounts& column : counts) {
      const auto pair = answers.pairs.find({row.label, column.label});
      rest -= taken_for.emplace_back(pair == answers.pairs.end() ? 0 : pair->second);
    }
    taken_for.push_back(rest);
    shown.push_back({answers.names[row.label], row, taken_for});
  }
  return shown;
}

std::vector<Confusion::MixUp> commonest_mix_ups(const Answers& answers,
                                                const std::vector<metrics::ClassCounts>& counts) {
  std::vector<Confusion::MixUp> mix_ups;
  for (const auto& [pair, count] : answers.pairs) {
    const auto [actual, predicted] = pair;
    if (actual == predicted) continue;
    mix_ups.push_back(
        {answers.names[actual], answers.names[predicted], count,
         std::ranges::lower_bound(counts, actual, {}, &metrics::ClassCounts::label)->actual});
  }
  std::ranges::stable_sort(mix_ups, std::greater(), &Confusion::MixUp::count);
  mix_ups.resize(std::min(mix_ups.size(), kMostMixUps));
  return mix_ups;
}

}  // namespace

Confusion confusion_of(const Strings& classes, const Strings& targets, const Strings& predictions,
                       bool per_step) {
  Answers answers(classes);
  for (std::size_t row = 0; row < targets.size(); ++row) {
    if (!per_step) {
      answers.add(targets[row], predictions[row]);
      continue;
    }
    const auto actual = split_at_spaces(targets[row]);
    const auto predicted = split_at_spaces(predictions[row]);
    for (std::size_t i = 0; i < std::min(actual.size(), predicted.size()); ++i)
      answers.add(actual[i], predicted[i]);
  }
  if (answers.actual.empty()) return {};
  const auto counts = metrics::class_counts(asarray(answers.actual), asarray(answers.predicted));
  return {std::ssize(counts), most_confused(answers, counts), commonest_mix_ups(answers, counts)};
}

}  // namespace ingot::tasks::report
