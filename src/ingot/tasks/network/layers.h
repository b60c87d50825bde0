#pragma once

// A model file's lists of layers.
//
// Between layers, a `Padded` is [batch, spatial..., channels], and any lengths count along the last
// spatial axis: time, or the width of a line of text.

#include <functional>

#include "ingot/tasks/parts/parts.h"

namespace ingot::nn {
class KeyValueCache;
}

namespace ingot::tasks {

class Section;

/// A row of `ingot inspect`: one layer's output shape and parameter count.
struct LayerTrace {
  /// The scope of its weights, such as "repeat1.0.linear1".
  std::string name;
  std::string type;
  /// How many layers it lies within.
  int depth = 0;
  Shape output;
  /// With those of the layers within it.
  std::int64_t parameters = 0;
};
using Trace = std::vector<LayerTrace>;

struct Hooks {
  /// Gets a row for each layer.
  Trace* trace = nullptr;
  /// For a network that `caches`: the steps that it has read before these.
  nn::KeyValueCache* cache = nullptr;
};

/// What the task and the caller ask of the layers.
struct Demands {
  std::int64_t outputs = 0;
  /// As in `Task::Kind`.
  bool per_step = false;
  bool causal = false;
  /// The model file's, if it has one.
  std::optional<std::int64_t> context;
  Hooks hooks;
  /// As in `LayerTrace`.
  int depth = 0;
  /// Gives the scope for a batch normalization: one for prediction, if that is frozen.
  std::function<nn::Scope(const nn::Scope&)> norm_scope = std::identity();
};

/// What is known of some layers before they have an input.
struct Outline {
  /// Adds layers that stand after or beside these.
  Outline& operator+=(const Outline& other);

  /// With those within others, and repeats written out.
  std::int64_t count = 0;
  /// The most spatial axes that any of them asks for: 1 for a sequence, 2 for an image.
  int axes = 0;
  /// Whether a step's output can be had from that step alone, and a cache of keys and values.
  bool caches = true;
};

struct Layer {
  std::function<Padded(const nn::Scope& scope, const Padded& x, const Demands& demands)> apply;
  /// Of the layers within it.
  Outline within;
};

/// A list of layers, each of which takes the output of the one before.
class Layers {
 public:
  Layers() = default;
  explicit Layers(std::vector<Section> sections);

  /// What a layer cannot take is an `InputError` with that layer's line.
  Padded operator()(const nn::Scope& scope, Padded x, const Demands& demands) const;

  bool empty() const { return entries_.empty(); }
  const Outline& outline() const { return outline_; }

 private:
  struct Entry {
    std::string name;
    std::string type;
    /// "model.toml, line 7".
    std::string place;
    Layer layer;
  };

  std::vector<Entry> entries_;
  Outline outline_;
};

/// Calls `make`, and gives what it made under `scope` a row in the trace, if there is one.
Padded traced(const nn::Scope& scope, std::string_view type, const Demands& demands,
              const std::function<Padded()>& make);

}  // namespace ingot::tasks
