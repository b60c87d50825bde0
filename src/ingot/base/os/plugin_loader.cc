#include "ingot/base/os/plugin_loader.h"

#include "ingot/base/format.h"
#include "ingot/base/os/process.h"

namespace ingot {

std::string plugin_file(std::string_view kind) { return fmt::format("libingot_{}.so", kind); }

PluginEntry<void> find_in_plugin(std::string_view kind, const char* symbol) {
  void* const library = load_library(plugin_file(kind));
  void* const entry = library ? find_symbol(library, symbol) : nullptr;
  return {entry, entry ? "" : dlerror()};
}

}  // namespace ingot
