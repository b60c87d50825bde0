#include "ingot/tasks/formats/image_layout.h"

#include <algorithm>
#include <optional>
#include <regex>
#include <set>
#include <utility>

#include "ingot/base/format.h"
#include "ingot/data/text/tokens.h"

namespace ingot::tasks {
namespace {

namespace fs = std::filesystem;

using FolderNames = std::set<std::string>;
/// For each subfolder with images, those of its own that have any.
using FolderTree = std::map<std::string, FolderNames>;
using PartsByName = std::map<std::string, DataPart>;

/// What a name would mean for a part of a split.
struct PartName {
  explicit PartName(const std::string& name) {
    static const std::regex kWord(
        "(?:^|[^a-z])(?:(train(?:ing)?)|(val(?:id(?:ation)?)?|dev)|"
        "(test(?:ing)?|eval(?:uation)?|h[eo]ld.?out)|pred(?:ict)?|unlabell?ed)");
    const std::string folded = fold_case(name);
    std::smatch word;
    if (!std::regex_search(folded, word, kWord)) return;
    part = word[1].matched   ? DataPart::train
           : word[2].matched ? DataPart::validation
           : word[3].matched ? DataPart::test
                             : DataPart::none;
    rest = word.prefix().str() + word.suffix().str();
    std::erase_if(rest, [](char c) { return c < 'a' || c > 'z'; });
  }

  std::optional<DataPart> part;
  /// The other letters: alike in "seg_train" and "seg_test", but not in "bullet train" and "test
  /// tube".
  std::string rest;
};

bool overlap(const FolderNames& some, const FolderNames& others) {
  return std::ranges::any_of(some, [&](const std::string& name) { return others.contains(name); });
}

/// The folders that are named as parts, and either in the manner of `train` or with its classes.
PartsByName parts_beside(const std::string& train, const FolderTree& tree) {
  const std::string manner = PartName(train).rest;
  PartsByName parts;
  for (const auto& [name, inner] : tree) {
    const PartName meaning(name);
    if (meaning.part && (meaning.rest == manner || overlap(inner, tree.at(train))))
      parts[name] = *meaning.part;
  }
  return parts;
}

/// The folder that is named for training and has the most subfolders.
std::optional<std::string> training_folder(const FolderTree& tree) {
  std::optional<std::string> best;
  for (const auto& [name, inner] : tree) {
    if (PartName(name).part == DataPart::train && (!best || inner.size() > tree.at(*best).size()))
      best = name;
  }
  return best;
}

/// The parts, if there are several and every folder is one.
PartsByName as_split(const FolderTree& tree) {
  const std::optional<std::string> train = training_folder(tree);
  const PartsByName parts = train ? parts_beside(*train, tree) : PartsByName();
  return parts.size() > 1 && parts.size() == tree.size() ? parts : PartsByName();
}

/// Whether most subfolders have the same two or more of their own, as parts have their classes.
bool is_grid(const FolderTree& tree) {
  std::map<std::string_view, std::size_t> counts;
  for (const auto& [name, inner] : tree) {
    for (const std::string& one : inner) ++counts[one];
  }
  return tree.size() > 1 && std::ranges::count_if(counts, [&](const auto& entry) {
                              return 2 * entry.second > tree.size();
                            }) > 1;
}

struct FolderReading {
  ImageLayout::Order order = ImageLayout::Order::classes;
  PartsByName parts;
  bool in_doubt = false;
};

/// For a tree with a folder that is named for training, and has subfolders. Nothing, if that looks
/// like a class among others.
std::optional<FolderReading> read_around(const std::string& train, const FolderTree& tree) {
  const FolderReading split = {ImageLayout::Order::parts_first, parts_beside(train, tree)};
  const bool is_plain_name = PartName(train).rest.empty();
  if (split.parts.size() == tree.size() && (tree.size() > 1 || is_plain_name)) return split;
  if (tree.at(train).size() < 2) return std::nullopt;
  bool has_twin = false;
  bool has_rival = false;
  for (const auto& [name, inner] : tree) {
    if (name == train) continue;
    const bool is_part = split.parts.contains(name);
    has_twin |= is_part && overlap(inner, tree.at(train));
    has_rival |= !is_part && !inner.empty();
  }
  if (has_twin && !has_rival) return split;
  if (has_twin || (is_plain_name && !has_rival)) return FolderReading{.in_doubt = true};
  return std::nullopt;
}

FolderReading read_tree(const FolderTree& tree) {
  if (const auto train = training_folder(tree); train && !tree.at(*train).empty()) {
    if (const std::optional<FolderReading> reading = read_around(*train, tree)) return *reading;
  }
  FolderTree second_level;
  for (const auto& [name, inner] : tree) {
    for (const std::string& one : inner) second_level[one];
  }
  const bool all_nested =
      std::ranges::none_of(tree, [](const auto& top) { return top.second.empty(); });
  if (const PartsByName parts = as_split(second_level); all_nested && !parts.empty())
    return {ImageLayout::Order::classes_first, parts};
  return {.in_doubt = is_grid(tree) || !as_split(tree).empty()};
}

}  // namespace

ImageLayout::ImageLayout(const fs::path& folder, const std::vector<fs::path>& files,
                         const ReadOptions& options)
    : prefix_length_((folder / "").native().size()) {
  FolderTree tree;
  for (const fs::path& file : files) {
    const auto [first, second] = folders_of(file);
    if (!first.empty()) tree[first];
    if (!second.empty()) tree[first].insert(second);
  }
  const FolderReading reading = read_tree(tree);
  if (options.old_rules && reading.order == Order::classes_first) return;
  order_ = reading.order;
  parts_ = reading.parts;
  if (!reading.in_doubt || !options.format.empty()) return;
  Strings names;
  for (const auto& [name, inner] : tree) names.push_back(name);
  throw InputError(
      fmt::format("{}: its folders {} may be classes, or parts of the data.", folder.string(),
                  quoted_list(names)),
      "If they are the classes, add --format images. Otherwise give the one to train on as DATA, "
      "with a subfolder for each class, and another with --test; or list the images in a CSV of "
      "`path,label`.");
}

std::pair<std::string, std::string> ImageLayout::folders_of(const fs::path& file) const {
  std::string_view rest = std::string_view(file.native()).substr(prefix_length_);
  const auto next = [&] {
    const std::size_t slash = rest.find('/');
    if (slash == rest.npos) return std::string();
    return std::string(std::exchange(rest, rest.substr(slash + 1)).substr(0, slash));
  };
  return {next(), next()};
}

ImageLayout::Place ImageLayout::place_of(const fs::path& file) const {
  const auto [first, second] = folders_of(file);
  if (order_ == Order::classes) return {DataPart::train, first, first};
  const bool parts_first = order_ == Order::parts_first;
  const auto part = parts_.find(parts_first ? first : second);
  return {part == parts_.end() ? DataPart::none : part->second, parts_first ? second : first,
          first};
}

}  // namespace ingot::tasks
