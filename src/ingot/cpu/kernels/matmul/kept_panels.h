#pragma once

// Weights that a function only reads are packed once, and again only when something changes them.

#include <map>
#include <memory>
#include <optional>

#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {

/// One step's weights, in the form that its kernel reads.
class KeptPanels {
 public:
  /// `source` is null for data, which never changes.
  KeptPanels(const Storage* source, std::int64_t bytes);

  /// Every worker calls this. If the panels are out of date, each first packs its share.
  const std::byte* get(const Worker& worker, const std::function<void(std::byte* panels)>& pack);

 private:
  const Storage* source_;
  Memory panels_;
  std::optional<std::uint64_t> version_;
};

/// Lets the bindings of one step share their panels.
class PanelKeeper {
 public:
  /// Whatever tells one layout of the panels from another, where that depends on the sizes.
  using Form = std::vector<std::int64_t>;

  /// Null unless the weights are data or a variable, of fixed sizes, that the plan only reads.
  static std::shared_ptr<PanelKeeper> of(const View& weights, const Loader& loader);
  explicit PanelKeeper(const Storage* source) : source_(source) {}

  std::shared_ptr<KeptPanels> panels(std::int64_t bytes, Form form = {});

 private:
  const Storage* source_;
  std::map<std::pair<std::int64_t, Form>, std::weak_ptr<KeptPanels>> kept_;
};

}  // namespace ingot::cpu
