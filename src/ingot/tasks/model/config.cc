#include "ingot/tasks/model/config.h"

#include <nlohmann/json.hpp>
#include <unordered_set>

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"

namespace ingot::tasks {

using Json = nlohmann::ordered_json;

struct Description::Tree {
  /// It shares the ownership of the whole, so that a part with a vocabulary is never copied.
  std::shared_ptr<const Json> json = std::make_shared<Json>(Json::object());
  std::string file;
  /// The JSON pointer of this part.
  std::string place;

  [[noreturn]] void reject(std::string_view expected) const {
    throw InputError(fmt::format("{}: not a valid model description: {} should be {}.", file,
                                 place.empty() ? "it" : place, expected));
  }

  Tree operator[](const std::string& name) const {
    static const Json kMissing;
    const auto found = json->find(name);
    return {{json, found == json->end() ? &kMissing : &*found}, file, place + '/' + name};
  }

  double number() const {
    if (!json->is_number()) reject("a number");
    return *json;
  }

  std::int64_t count() const {
    if (!json->is_number_integer() || json->get<std::int64_t>() < 1)
      reject("a whole number from 1");
    return *json;
  }

  std::string text() const {
    if (!json->is_string()) reject("a string");
    return *json;
  }

  Description part() const {
    if (!json->is_object()) reject("a JSON object in UTF-8");
    return Description(*this);
  }

  template <class Item>
  std::vector<Item> list(Item (Tree::*read)() const) const {
    if (!json->is_array()) reject("a list");
    std::vector<Item> items;
    for (const Json& item : *json)
      items.push_back(
          (Tree{{json, &item}, file, fmt::format("{}/{}", place, items.size())}.*read)());
    return items;
  }
};

Description::Description() : Description(Tree()) {}

Description::Description(Tree tree) : tree_(std::make_shared<const Tree>(std::move(tree))) {}

Description Description::read(const std::filesystem::path& path) {
  return parse(read_file(path), path);
}

Description Description::parse(std::string_view text, const std::string& origin) {
  // Copying a value recurses, so whatever is nested absurdly is dropped.
  const auto shallow = [](int depth, Json::parse_event_t, Json&) { return depth < 32; };
  Json json = Json::parse(text, shallow, /*allow_exceptions=*/false);
  return Tree{std::make_shared<Json>(std::move(json)), origin}.part();
}

std::string Description::to_json() const {
  return tree_->json->dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

bool Description::has(const std::string& name) const { return tree_->json->contains(name); }

bool Description::flag(const std::string& name) const {
  const Json& value = *(*tree_)[name].json;
  if (!value.is_null() && !value.is_boolean()) reject(name, "true or false");
  return value == true;
}

double Description::number(const std::string& name) const { return (*tree_)[name].number(); }

std::int64_t Description::count(const std::string& name) const { return (*tree_)[name].count(); }

std::string Description::text(const std::string& name) const { return (*tree_)[name].text(); }

Description Description::part(const std::string& name) const { return (*tree_)[name].part(); }

std::vector<double> Description::numbers(const std::string& name) const {
  return (*tree_)[name].list(&Tree::number);
}

std::vector<std::int64_t> Description::counts(const std::string& name) const {
  return (*tree_)[name].list(&Tree::count);
}

Strings Description::texts(const std::string& name) const {
  Strings items = (*tree_)[name].list(&Tree::text);
  if (std::unordered_set<std::string_view>(items.begin(), items.end()).size() != items.size())
    reject(name, "free of repeats");
  return items;
}

std::vector<Description> Description::parts(const std::string& name) const {
  return (*tree_)[name].list(&Tree::part);
}

template <class Value>
Description Description::with(const std::string& name, const Value& value) const {
  Json json = *tree_->json;
  if constexpr (std::same_as<Value, Description>) {
    json[name] = *value.tree_->json;
  } else if constexpr (std::same_as<Value, std::vector<Description>>) {
    json[name] = Json::array();
    for (const Description& item : value) json[name].push_back(*item.tree_->json);
  } else {
    json[name] = value;
  }
  return Description({std::make_shared<Json>(std::move(json)), tree_->file, tree_->place});
}

template Description Description::with(const std::string&, const bool&) const;
template Description Description::with(const std::string&, const double&) const;
template Description Description::with(const std::string&, const std::int64_t&) const;
template Description Description::with(const std::string&, const std::string&) const;
template Description Description::with(const std::string&, const Description&) const;
template Description Description::with(const std::string&, const std::vector<double>&) const;
template Description Description::with(const std::string&, const std::vector<std::int64_t>&) const;
template Description Description::with(const std::string&, const Strings&) const;
template Description Description::with(const std::string&, const std::vector<Description>&) const;

void Description::reject(const std::string& name, std::string_view expected) const {
  (*tree_)[name].reject(expected);
}

}  // namespace ingot::tasks
