#include "ingot/base/os/plugin_loader.h"

#include <dlfcn.h>

#include "ingot/base/format.h"

namespace ingot {

std::string plugin_file(std::string_view kind) { return fmt::format("libingot_{}.so", kind); }

PluginEntry<void> find_in_plugin(std::string_view kind, const char* symbol) {
  void* const library = dlopen(plugin_file(kind).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = library ? dlsym(library, symbol) : nullptr;
  return {entry, entry ? "" : dlerror()};
}

}  // namespace ingot
