#pragma once

// Whether the weights from a file find their layers. Layers ask for weights one by one, and nobody
// says when the last has. Nor is every weight that stays behind a mistake: an old head does. So
// what is refused is a new weight beside an unused one that could have been meant for it.

#include <atomic>
#include <map>
#include <string>

#include "ingot/graph/node.h"

namespace ingot::nn {

class LoadedNames {
 public:
  void add(const std::string& name, const Type& type, bool used);
  /// Any thread may call it.
  void note_use(std::string_view name);

  /// Throws if `name` was loaded and is unused.
  void check_omitted(const std::string& name) const;
  /// For a weight that is being made, while later layers may still ask for any of the others:
  /// throws if an unused one has its type, and its name with more or fewer scopes in front.
  void check_new(const std::string& name, const Type& type) const;
  /// For a weight of a finished model. If it was not loaded, this throws if an unused one could
  /// take its place, or if none is used.
  void check_trained(const std::string& name, const Type& type) const;

  /// Where weights were last loaded from, if they were.
  std::string origin;

 private:
  struct Entry {
    Entry(Type type, bool used) : type(std::move(type)), used(used) {}

    Type type;
    std::atomic<bool> used;
  };

  [[noreturn]] void reject(const std::string& fresh, const std::string& unused) const;

  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace ingot::nn
