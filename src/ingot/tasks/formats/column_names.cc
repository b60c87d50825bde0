#include "ingot/tasks/formats/column_names.h"

#include <algorithm>
#include <unordered_set>

#include "ingot/base/format.h"
#include "ingot/data/table/cells.h"
#include "ingot/tasks/config/suggestion.h"
#include "ingot/tasks/parts/records.h"

namespace ingot::tasks {
namespace {

constexpr const char* kUsualTargets[] = {"target", "label", "labels", "class", "y"};

}  // namespace

bool ColumnNames::is_usual_target(std::string_view name) {
  return std::ranges::count(kUsualTargets, column_key(name)) > 0;
}

ColumnNames::ColumnNames(Strings names, std::string origin, std::string_view noun,
                         std::string remedy)
    : names_(std::move(names)),
      origin_(std::move(origin)),
      noun_(noun),
      remedy_(std::move(remedy)) {
  for (std::size_t i = 0; i < names_.size(); ++i) by_key_.emplace(column_key(names_[i]), i);
}

std::size_t ColumnNames::at(const std::string& name) const {
  std::vector<std::size_t> alike;
  std::vector<std::size_t> equal;
  for (auto [entry, end] = by_key_.equal_range(column_key(name)); entry != end; ++entry)
    (names_[entry->second] == name ? equal : alike).push_back(entry->second);
  const std::vector<std::size_t>& found = equal.empty() ? alike : equal;
  if (found.size() == 1) return found[0];
  if (found.empty()) {
    const std::string question = did_you_mean(name, names_);
    throw InputError(
        fmt::format("{}: it has no {} '{}', only {}.", origin_, noun_, printable(name),
                    quoted_list(names_)),
        question.empty() || remedy_.empty() ? question + remedy_ : question + ' ' + remedy_);
  }
  throw InputError(fmt::format("{}: {} of its {}s are called '{}'.", origin_, found.size(), noun_,
                               printable(name)),
                   "Give each a name of its own.");
}

std::vector<std::size_t> ColumnNames::each_of(const Strings& wanted, const Strings& others) const {
  std::unordered_set<std::string_view> taken(wanted.begin(), wanted.end());
  taken.insert(others.begin(), others.end());
  std::vector<std::size_t> found;
  for (const std::string& name : wanted) {
    const std::string& own = names_[found.emplace_back(at(name))];
    if (own == name || taken.insert(own).second) continue;
    throw InputError(fmt::format("{}: it has no {} '{}', and '{}' is another of the model's.",
                                 origin_, noun_, printable(name), printable(own)),
                     "Give each the name that it had in training.");
  }
  return found;
}

std::size_t ColumnNames::target(const std::string& name) const {
  if (!name.empty()) return at(name);
  Strings usual;
  for (const char* key : kUsualTargets) {
    if (by_key_.contains(key)) usual.emplace_back(key);
  }
  if (usual.size() == 1) return at(usual[0]);
  throw InputError(fmt::format("{}: any of its {}s {} could be the one to predict.", origin_, noun_,
                               quoted_list(names_)),
                   "Name one with --target." + (remedy_.empty() ? "" : ' ' + remedy_));
}

}  // namespace ingot::tasks
