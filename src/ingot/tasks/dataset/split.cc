#include "ingot/tasks/dataset/split.h"

#include <algorithm>
#include <unordered_map>

#include "ingot/base/format.h"
#include "ingot/base/philox.h"
#include "ingot/tasks/dataset/copies.h"

namespace ingot::tasks {
namespace {

constexpr std::int64_t kMostHeldOut = 5000;
constexpr std::int64_t kFewInputs = 200;

/// Sets of rows that go to one side together.
using Blocks = std::vector<RowIds>;

/// Joins rows into blocks, by union and find.
class Ties {
 public:
  explicit Ties(std::int64_t rows) : parents_(rows_between(0, rows)) {}

  template <class Key>
  void join_equal(const std::vector<Key>& keys) {
    std::unordered_map<Key, std::int64_t> first_with;
    for (std::int64_t row = 0; row < std::ssize(keys); ++row) {
      const std::int64_t a = root(first_with.try_emplace(keys[row], row).first->second);
      const std::int64_t b = root(row);
      parents_[std::max(a, b)] = std::min(a, b);
    }
  }

  Blocks blocks() {
    Blocks result(parents_.size());
    for (std::int64_t row = 0; row < std::ssize(parents_); ++row) result[root(row)].push_back(row);
    std::erase(result, RowIds());
    return result;
  }

 private:
  std::int64_t root(std::int64_t row) {
    while (parents_[row] != row) row = parents_[row] = parents_[parents_[row]];
    return row;
  }

  RowIds parents_;
};

/// Inputs that repeat often are no copies if few are possible. To hold out all of a kind would then
/// leave a part of the task unlearned.
bool are_copies(const Records& records, std::int64_t distinct, const SplitOptions& options) {
  if (distinct * kMostCopies >= records.size()) return true;
  const auto categories = std::ranges::count(records.inputs, "category", &Field::kind);
  return !options.old_copy_rule && categories < std::ssize(records.inputs) &&
         (distinct >= kFewInputs || has_varied_input(records));
}

Blocks blocks_of(const Records& records, SplitRule::Kind kind, const SplitOptions& options) {
  Ties ties(records.size());
  ties.join_equal(options.old_copy_rule ? written_fingerprints(records) : fingerprints(records));
  if (!are_copies(records, std::ssize(ties.blocks()), options)) ties = Ties(records.size());
  if (kind == SplitRule::Kind::group) ties.join_equal(records.split_keys);
  return ties.blocks();
}

/// Holds out blocks, in the given order, wherever that comes closer to `quota` rows. One is left.
void hold_out(const std::vector<const RowIds*>& blocks, std::int64_t quota, RowIds& held) {
  std::int64_t left = std::ssize(blocks);
  for (const RowIds* block : blocks) {
    if (left == 1 || std::ssize(*block) >= 2 * quota) continue;
    held.insert(held.end(), block->begin(), block->end());
    quota -= std::ssize(*block);
    --left;
  }
}

RowIds random_rows(const Records& records, const Blocks& blocks, std::int64_t quota, bool stratify,
                   std::uint64_t seed) {
  // Strata come in the order of the shuffle, so that how a class is spelled changes nothing.
  std::unordered_map<std::string_view, std::size_t> number_of;
  std::vector<std::vector<const RowIds*>> strata;
  for (const std::int64_t i : shuffled_rows(std::ssize(blocks), derive_key(seed, "validation"))) {
    const std::string_view label = stratify ? std::string_view(records.targets[blocks[i][0]]) : "";
    const auto [entry, is_new] = number_of.try_emplace(label, strata.size());
    if (is_new) strata.emplace_back();
    strata[entry->second].push_back(&blocks[i]);
  }
  RowIds held;
  std::int64_t seen = 0;
  for (const auto& stratum : strata) {
    const std::int64_t before = seen * quota / records.size();
    for (const RowIds* block : stratum) seen += std::ssize(*block);
    hold_out(stratum, seen * quota / records.size() - before, held);
  }
  return held;
}

/// A block is as old as its first example: a later copy of one in training would tell nothing.
RowIds latest_rows(const std::vector<double>& times, const Blocks& blocks, std::int64_t quota) {
  std::map<double, RowIds, std::greater<>> rows_at;
  for (const RowIds& block : blocks) {
    RowIds& rows =
        rows_at[times[std::ranges::min(block, {}, [&](auto row) { return times[row]; })]];
    rows.insert(rows.end(), block.begin(), block.end());
  }
  rows_at.erase(std::prev(rows_at.end()));
  RowIds held;
  for (const auto& [time, rows] : rows_at) {
    if (!held.empty() && std::ssize(rows) >= 2 * (quota - std::ssize(held))) break;
    held.insert(held.end(), rows.begin(), rows.end());
  }
  return held;
}

std::int64_t rows_to_hold_out(const Records& records, std::optional<double> share) {
  const std::int64_t count = records.size();
  if (!share) return records.consecutive ? count / 10 : std::min(count / 10, kMostHeldOut);
  if (!(*share >= 0 && *share < 1)) {
    throw InputError(
        fmt::format("The share for validation should be from 0 to below 1, not {}.", *share));
  }
  return static_cast<std::int64_t>(*share * static_cast<double>(count));
}

Split split_with(RowIds held, std::int64_t count, const std::string& summary) {
  std::ranges::sort(held);
  RowIds train;
  for (std::int64_t row = 0, next = 0; row < count; ++row) {
    if (next < std::ssize(held) && held[next] == row) {
      ++next;
    } else {
      train.push_back(row);
    }
  }
  return {std::move(train), std::move(held), summary};
}

}  // namespace

SplitRule SplitRule::parse(std::string_view text) {
  if (text.empty() || text == "random") return {};
  const std::string column(text.substr(text.find(':') + 1));
  if (text.starts_with("time:") && !column.empty()) return {Kind::time, column};
  if (text.starts_with("group:") && !column.empty()) return {Kind::group, column};
  throw InputError(fmt::format("There is no split '{}'.", printable(text)),
                   "Choose from: random, time:COLUMN, group:COLUMN.");
}

Split split_rows(const Records& records, const SplitOptions& options) {
  using Kind = SplitRule::Kind;
  const auto [kind, column] = SplitRule::parse(options.rule);
  const std::int64_t count = records.size();
  if (kind != Kind::random && std::ssize(records.split_keys) != count) {
    throw InputError(fmt::format("{}: only a table can be split by a column.", records.origin),
                     "Leave out --split.");
  }
  if (!records.validation.empty() && !options.share && options.rule.empty())
    return split_with(records.validation, count, "those that came set aside for it");
  const std::int64_t quota = rows_to_hold_out(records, options.share);
  if (quota == 0) return split_with({}, count, "none");
  if (records.consecutive)
    return split_with(rows_between(count - quota, count), count, "the end of the text");

  const Blocks blocks = blocks_of(records, kind, options);
  if (kind == Kind::random) {
    return split_with(random_rows(records, blocks, quota, options.stratify, options.seed), count,
                      options.stratify ? "at random, by class" : "at random");
  }
  RowIds held = kind == Kind::time ? latest_rows(records.split_keys, blocks, quota)
                                   : random_rows(records, blocks, quota, false, options.seed);
  if (held.empty() && kind == Kind::group && blocks.size() > 1)
    held = std::ranges::min(blocks, {}, &RowIds::size);
  if (held.empty()) {
    throw InputError(fmt::format("{}: it cannot be split by '{}': all rows are tied to one value, "
                                 "as their own or that of a copy.",
                                 records.origin, printable(column)),
                     "Name another column with --split.");
  }
  return split_with(held, count,
                    fmt::format("{} '{}'", kind == Kind::time ? "the latest by" : "whole groups of",
                                printable(column)));
}

}  // namespace ingot::tasks
