#pragma once

// Finding the one function that a plugin exports.

#include <string>
#include <string_view>

namespace ingot {

template <class Function>
struct PluginEntry {
  /// Null if the plugin cannot be loaded.
  Function* function;
  /// The loader's message, in that case.
  std::string obstacle;
};

/// "libingot_cuda.so" for "cuda".
std::string plugin_file(std::string_view kind);

/// Loads the plugin of this kind, for the life of the process, and looks `symbol` up in it.
PluginEntry<void> find_in_plugin(std::string_view kind, const char* symbol);

/// The same, for a symbol of the type `Function`.
template <class Function>
PluginEntry<Function> load_plugin(std::string_view kind, const char* symbol) {
  const PluginEntry<void> found = find_in_plugin(kind, symbol);
  return {reinterpret_cast<Function*>(found.function), found.obstacle};
}

}  // namespace ingot

/// `load_plugin` for a function that is declared here too. `entry` may be a macro for its name.
#define INGOT_LOAD_PLUGIN(kind, entry) \
  ::ingot::load_plugin<decltype(entry)>(kind, INGOT_QUOTED(entry))
#define INGOT_QUOTED(text) #text
