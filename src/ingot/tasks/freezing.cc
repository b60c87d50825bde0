#include "ingot/tasks/freezing.h"

#include <fnmatch.h>

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/tasks/suggestion.h"

namespace ingot::tasks {
namespace {

/// As `ingot inspect` shows it for an ONNX file.
std::string own_name(const std::string& name) {
  const std::string prefix = std::string(kPretrainedScope) + '.';
  return name.starts_with(prefix) ? name.substr(prefix.size()) : name;
}

/// Whether it names the parameter, or a layer that holds it.
bool names_parameter(const std::string& pattern, const std::string& name) {
  if (pattern == "all") return !name.starts_with(std::string(kHeadScope) + '.');
  return std::ranges::any_of(Strings{name, own_name(name)}, [&](const std::string& spelling) {
    return spelling == pattern || fnmatch(pattern.c_str(), spelling.c_str(), 0) == 0 ||
           fnmatch((pattern + ".*").c_str(), spelling.c_str(), 0) == 0;
  });
}

[[noreturn]] void reject_pattern(const std::string& pattern, const Strings& names) {
  Strings layers = {"all", "none"};
  for (const std::string& name : names) {
    const std::string own = own_name(name);
    const std::string outermost = own.substr(0, own.find('.'));
    if (std::ranges::count(layers, outermost) == 0) layers.push_back(printable(outermost));
  }
  throw InputError(
      fmt::format("There is no layer or parameter '{}' to freeze.", printable(pattern)),
      suggest(pattern, layers));
}

}  // namespace

Model with_frozen(const Model& model, const Strings& patterns) {
  const nn::Scope net = model.weights().training();
  model.graph(net, model.blank());
  Strings names;
  for (const auto& [name, weight] : net.parameters()) names.push_back(name);

  std::vector<bool> is_frozen(names.size());
  for (const std::string& given : patterns) {
    if (given == "none") continue;
    const bool with_earlier = given.starts_with("..");
    const std::string pattern = given.substr(with_earlier ? 2 : 0);
    bool found = false;
    for (std::size_t i = names.size(); i-- > 0;) {
      if ((found && with_earlier) || names_parameter(pattern, names[i]))
        is_frozen[i] = found = true;
    }
    if (!found) reject_pattern(pattern, names);
  }
  Strings frozen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (is_frozen[i]) frozen.push_back(names[i]);
  }
  if (frozen.size() == names.size())
    throw InputError("Every parameter would be frozen.", "'all' leaves the head to be trained.");
  return {model.description().with("frozen", frozen), model.weights(), model.pretrained()};
}

}  // namespace ingot::tasks
