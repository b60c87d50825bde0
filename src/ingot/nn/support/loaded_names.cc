#include "ingot/nn/support/loaded_names.h"

#include <algorithm>

#include "ingot/base/format.h"

namespace ingot::nn {
namespace {

/// Whether `name` is `inner`, a layer's weight, in further scopes.
bool wraps(const std::string& name, const std::string& inner) {
  return inner.find('.') != inner.npos && name.ends_with('.' + inner);
}

std::string_view last_part(std::string_view name) { return name.substr(name.rfind('.') + 1); }

}  // namespace

void LoadedNames::add(const std::string& name, const Type& type, bool used) {
  entries_.try_emplace(name, type, used);
}

void LoadedNames::note_use(std::string_view name) {
  if (const auto found = entries_.find(name); found != entries_.end()) found->second.used = true;
}

void LoadedNames::check_omitted(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end() || found->second.used) return;
  throw InputError(
      fmt::format("{}: it has '{}', which the layer's options leave out.", origin, printable(name)),
      "Build the layer as it was saved, or name that weight in `ignore` when loading.");
}

void LoadedNames::check_new(const std::string& name, const Type& type) const {
  for (const auto& [other, entry] : entries_) {
    if (!entry.used && entry.type == type && (wraps(other, name) || wraps(name, other)))
      reject(name, other);
  }
}

void LoadedNames::check_trained(const std::string& name, const Type& type) const {
  if (entries_.empty() || entries_.contains(name)) return;
  for (const auto& [other, entry] : entries_) {
    // Vectors of one size are too common to go by that alone.
    const bool alike = type.shape.size() > 1 || last_part(other) == last_part(name);
    if (!entry.used && entry.type == type && alike) reject(name, other);
  }
  if (std::ranges::none_of(entries_, [](const auto& pair) { return pair.second.used.load(); }))
    reject(name, entries_.begin()->first);
}

void LoadedNames::reject(const std::string& fresh, const std::string& unused) const {
  throw InputError(
      fmt::format("{}: no layer uses its '{}', while '{}' would start afresh.", origin,
                  printable(unused), printable(fresh)),
      "Give the layers the file's names. If they are meant to be new, name what they replace in "
      "`ignore` when loading.");
}

}  // namespace ingot::nn
