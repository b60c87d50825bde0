#include "ingot/tasks/network/layers.h"

#include <algorithm>
#include <map>
#include <set>

#include "ingot/base/format.h"
#include "ingot/tasks/network/kinds.h"
#include "ingot/tasks/network/network.h"

namespace ingot::tasks {
namespace {

constexpr int kDeepestLayer = 16;
constexpr std::int64_t kMostLayers = 10'000;

/// Has its line already, so the layers around it let it pass.
struct LayerError : InputError {
  using InputError::InputError;
};

struct Catalogue {
  Catalogue() {
    for (const auto table : {plain_layers(), spatial_layers(), sequence_layers(), block_layers()}) {
      for (const LayerKind& kind : table) kinds[types.emplace_back(kind.type)] = &kind;
    }
    for (const Activation& activation : activations())
      activation_types.push_back(types.emplace_back(activation.type));
  }

  std::map<std::string, const LayerKind*> kinds;
  Strings types;
  Strings activation_types;
};

Layer followed_by(Layer layer, std::string_view type) {
  layer.apply = [before = layer.apply,
                 activate = std::ranges::find(activations(), type, &Activation::type)->apply](
                    const nn::Scope& scope, const Padded& x, const Demands& demands) {
    const Padded y = before ? before(scope, x, demands) : x;
    return Padded{activate(y.values), y.lengths};
  };
  return layer;
}

std::pair<std::string, Layer> read_layer(Section& settings) {
  static const Catalogue kCatalogue;
  const std::optional<std::string> type = settings.choice("type", kCatalogue.types);
  if (!type)
    settings.reject({}, "a layer needs a 'type'", R"(Start it with type = "linear", say.)");
  const auto found = kCatalogue.kinds.find(*type);
  if (found == kCatalogue.kinds.end()) return {*type, followed_by({}, *type)};
  Layer layer = found->second->read(settings);
  layer.within += {0, found->second->axes, found->second->caches};
  const auto activation = settings.choice("activation", kCatalogue.activation_types);
  return {*type, activation ? followed_by(layer, *activation) : layer};
}

void check_name(const Section& settings, const std::string& name) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz_0123456789";
  if (name.empty() || name.find_first_not_of(kLetters) != name.npos) {
    settings.reject("name", fmt::format("'{}' should be of small letters, digits and underscores",
                                        printable(name)));
  }
  for (const std::string_view taken :
       {kInputScope, kTowerScope, kPretrainedScope, kHeadScope, kShortcutScope}) {
    if (name.starts_with(taken))
      settings.reject("name", fmt::format("names that start with '{}' are reserved", taken));
  }
}

}  // namespace

Outline& Outline::operator+=(const Outline& other) {
  return *this = {count + other.count, std::max(axes, other.axes), caches && other.caches};
}

Layers::Layers(std::vector<Section> sections) {
  std::map<std::string, int> of_type;
  std::set<std::string> names;
  for (Section& settings : sections) {
    if (settings.depth() > kDeepestLayer)
      settings.reject({}, fmt::format("layers may be nested {} deep", kDeepestLayer));
    auto [type, layer] = read_layer(settings);
    const std::string name = settings.text("name").value_or(type + std::to_string(++of_type[type]));
    settings.finish(fmt::format("a layer of type '{}'", type));
    check_name(settings, name);
    if (!names.insert(name).second)
      settings.reject("name", fmt::format("an earlier layer is named '{}' too", printable(name)));
    outline_ += layer.within;
    if (++outline_.count > kMostLayers) {
      settings.reject({},
                      fmt::format("there may be {} layers, with repeats written out", kMostLayers));
    }
    entries_.push_back({name, type, settings.place(), std::move(layer)});
  }
}

Padded Layers::operator()(const nn::Scope& scope, Padded x, const Demands& demands) const {
  Demands within = demands;
  ++within.depth;
  for (const Entry& entry : entries_) {
    const nn::Scope own = scope / entry.name;
    try {
      x = traced(own, entry.type, demands, [&] { return entry.layer.apply(own, x, within); });
    } catch (const LayerError&) {
      throw;
    } catch (const Error& error) {
      throw LayerError(fmt::format("{}: '{}' cannot take {}: {}", entry.place, entry.type,
                                   x.values.shape(), error.cause()));
    }
  }
  return x;
}

Padded traced(const nn::Scope& scope, std::string_view type, const Demands& demands,
              const std::function<Padded()>& make) {
  Trace* const trace = demands.hooks.trace;
  if (trace == nullptr) return make();
  const std::size_t row = trace->size();  // before the rows of any layers within
  trace->push_back({scope.path(), std::string(type), demands.depth});
  Padded y = make();
  (*trace)[row].output = y.values.shape();
  for (const auto& [name, weight] : scope.parameters())
    (*trace)[row].parameters += weight.size().value();
  return y;
}

}  // namespace ingot::tasks
