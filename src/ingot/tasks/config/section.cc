// The only file that includes toml++, which is slow to compile.

#include "ingot/tasks/config/section.h"

#include <toml++/toml.h>

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/tasks/config/suggestion.h"

namespace ingot::tasks {
namespace {

constexpr std::size_t kMostTomlBytes = 1 << 20;
/// toml++ limits the nesting of brackets but not that of dotted keys, along which it recurses.
constexpr std::int64_t kMostDots = 2000;

std::string shown(const toml::node& node) {
  if (const auto* text = node.as_string()) return fmt::format("\"{}\"", printable(text->get()));
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{:#}", real->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  if (const auto* list = node.as_array()) return list->empty() ? "an empty list" : "a list";
  return node.is_table() ? "a table" : "a date or time";
}

}  // namespace

struct Section::State {
  std::string place(const toml::source_region& where) const {
    return fmt::format("{}, line {}", origin, std::max<std::int64_t>(where.begin.line, 1));
  }

  const toml::node* ask(std::string_view key) {
    if (std::ranges::count(asked, key) == 0) asked.emplace_back(key);
    return table->get(key);
  }

  [[noreturn]] void expected(std::string_view key, const toml::node& got,
                             std::string_view what) const {
    throw InputError(
        fmt::format("{}: '{}' should be {}, got {}.", place(got.source()), key, what, shown(got)));
  }

  std::int64_t whole(std::string_view key, const toml::node& node, std::int64_t least,
                     std::int64_t most) const {
    const auto* value = node.as_integer();
    if (value == nullptr || value->get() < least || value->get() > most)
      expected(key, node, fmt::format("a whole number from {} to {}", least, most));
    return value->get();
  }

  double real(std::string_view key, const toml::node& node, double least, double most) const {
    const std::optional<double> value = node.value<double>();
    if (value && *value >= least && *value <= most) return *value;
    expected(key, node, fmt::format("a number from {:g} to {:g}", least, most));
  }

  std::string word(std::string_view key, const toml::node& node) const {
    if (!node.is_string()) expected(key, node, "a word in quotes");
    return node.as_string()->get();
  }

  /// The items of a list, or else the one value.
  std::vector<const toml::node*> ask_items(std::string_view key) {
    const toml::node* const node = ask(key);
    if (node == nullptr) return {};
    if (!node->is_array()) return {node};
    std::vector<const toml::node*> items;
    for (const toml::node& item : *node->as_array()) items.push_back(&item);
    return items;
  }

  Section inner(const toml::table& part) const { return Section({root, &part, origin, depth + 1}); }

  std::vector<Section> inner_list(std::string_view key, const toml::node& node,
                                  std::string_view what) const {
    if (!node.is_array()) expected(key, node, what);
    std::vector<Section> sections;
    for (const toml::node& item : *node.as_array()) {
      if (!item.is_table()) expected(key, item, what);
      sections.push_back(inner(*item.as_table()));
    }
    return sections;
  }

  std::shared_ptr<const toml::table> root;
  const toml::table* table;
  std::string origin;
  int depth = 0;
  Strings asked;
  Strings required;
};

Section::Section(State state) : state_(std::make_shared<State>(std::move(state))) {}

Section Section::parse(std::string_view text, const std::string& origin) {
  if (text.size() > kMostTomlBytes || std::ranges::count(text, '.') > kMostDots) {
    throw InputError(fmt::format("{}: a model file may have {} bytes, with {} dots among them.",
                                 origin, kMostTomlBytes, kMostDots),
                     "Put layers that recur into a 'repeat'.");
  }
  try {
    const auto root = std::make_shared<const toml::table>(toml::parse(text));
    return Section({root, root.get(), origin});
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}, line {}: not valid TOML: {}.", origin,
                                 error.source().begin.line, printable(error.description())),
                     "A model file is in UTF-8, with words in straight quotes. "
                     "`ingot inspect mlp` prints one.");
  }
}

std::optional<bool> Section::flag(std::string_view key) {
  const toml::node* const node = state_->ask(key);
  if (node == nullptr) return std::nullopt;
  if (!node->is_boolean()) state_->expected(key, *node, "true or false");
  return node->as_boolean()->get();
}

std::optional<std::int64_t> Section::count(std::string_view key, std::int64_t least,
                                           std::int64_t most) {
  const toml::node* const node = state_->ask(key);
  if (node == nullptr) return std::nullopt;
  return state_->whole(key, *node, least, most);
}

std::optional<Section::Counts> Section::counts(std::string_view key, std::int64_t least) {
  const toml::node* const node = state_->ask(key);
  if (node == nullptr) return std::nullopt;
  const toml::array* const list = node->as_array();
  if (list == nullptr || list->empty())
    return Counts{state_->whole(key, *node, least, kLargestSize)};
  Counts values;
  for (const toml::node& item : *list)
    values.push_back(state_->whole(key, item, least, kLargestSize));
  return values;
}

std::optional<double> Section::number(std::string_view key, double least, double most) {
  const toml::node* const node = state_->ask(key);
  if (node == nullptr) return std::nullopt;
  return state_->real(key, *node, least, most);
}

std::vector<double> Section::numbers(std::string_view key, double least, double most) {
  std::vector<double> values;
  for (const toml::node* item : state_->ask_items(key))
    values.push_back(state_->real(key, *item, least, most));
  return values;
}

Strings Section::texts(std::string_view key) {
  Strings words;
  for (const toml::node* item : state_->ask_items(key)) words.push_back(state_->word(key, *item));
  return words;
}

std::optional<std::string> Section::text(std::string_view key) {
  const toml::node* const node = state_->ask(key);
  if (node == nullptr) return std::nullopt;
  return state_->word(key, *node);
}

std::optional<std::string> Section::choice(std::string_view key, const Strings& words) {
  std::optional<std::string> word = text(key);
  if (word && std::ranges::count(words, *word) == 0)
    reject(key, fmt::format("there is no {} '{}'", key, printable(*word)), suggest(*word, words));
  return word;
}

bool Section::has(std::string_view key) const { return state_->table->contains(key); }

bool Section::holds_text(std::string_view key) const { return (*state_->table)[key].is_string(); }

Section Section::table(std::string_view key) {
  static const toml::table kEmpty;
  const toml::node* const node = state_->ask(key);
  if (node == nullptr) return state_->inner(kEmpty);
  if (!node->is_table()) state_->expected(key, *node, fmt::format("a table under [{}]", key));
  return state_->inner(*node->as_table());
}

std::vector<Section> Section::tables(std::string_view key) {
  const toml::node* const node = state_->ask(key);
  if (node == nullptr) return {};
  return state_->inner_list(key, *node, R"(a list of tables, as in [{ type = "relu" }])");
}

std::vector<std::vector<Section>> Section::lists_of_tables(std::string_view key) {
  constexpr std::string_view kWhat =
      R"(a list of lists of tables, as in [[{ type = "relu" }], []])";
  const toml::node* const node = state_->ask(key);
  if (node == nullptr) return {};
  if (!node->is_array() || node->as_array()->empty()) state_->expected(key, *node, kWhat);
  std::vector<std::vector<Section>> lists;
  for (const toml::node& item : *node->as_array())
    lists.push_back(state_->inner_list(key, item, kWhat));
  return lists;
}

void Section::require(std::string_view key) {
  state_->ask(key);
  state_->required.emplace_back(key);
}

void Section::finish(std::string_view what) const {
  for (const auto& [key, value] : *state_->table) {
    if (std::ranges::count(state_->asked, key.str()) > 0) continue;
    reject(key.str(), fmt::format("{} has no setting '{}'", what, printable(key.str())),
           suggest(key.str(), state_->asked));
  }
  for (const std::string& key : state_->required) {
    if (state_->table->contains(key)) continue;
    reject(key, fmt::format("{} needs the setting '{}'", what, key),
           depth() == 0 ? "It must come before the first [table]." : "");
  }
}

std::string Section::place(std::string_view key) const {
  const auto found = state_->table->find(key);
  return state_->place(found == state_->table->end() ? state_->table->source()
                                                     : found->first.source());
}

void Section::reject(std::string_view key, std::string_view cause, std::string_view remedy) const {
  throw InputError(fmt::format("{}: {}.", place(key), cause), remedy);
}

int Section::depth() const { return state_->depth; }

}  // namespace ingot::tasks
