#include "ingot/gpu/runtime/plugins.h"

#include <algorithm>
#include <map>

#include "ingot/base/format.h"
#include "ingot/base/immortal.h"
#include "ingot/base/lock.h"
#include "ingot/base/os/launch.h"
#include "ingot/base/os/plugin_loader.h"
#include "ingot/base/os/process.h"
#include "ingot/base/text.h"
#include "ingot/gpu/runtime/binary_cache.h"

namespace ingot::gpu {
namespace {

constexpr Services kServices = {[](const std::string& cause) { throw Error(cause); }, find_binary,
                                keep_binary};

/// A plugin, and those of its devices that have been opened.
struct Family {
  explicit Family(std::string_view kind) {
    const auto [entry, obstacle] = INGOT_LOAD_PLUGIN(kind, INGOT_PLUGIN_ENTRY);
    if (entry == nullptr) {
      listing.obstacle = fmt::format("{} ({})", why_not_loaded(kind), obstacle);
      return;
    }
    plugin = entry(kServices);
    try {
      listing.descriptions = plugin->list();
    } catch (const Error& error) {
      listing.obstacle = error.cause();
      if (listing.obstacle.ends_with('.')) listing.obstacle.pop_back();
    }
  }

  static std::string_view why_not_loaded(std::string_view kind) {
    if (!library_exists(plugin_file(kind))) return "this build has no plugin for it";
    if (kind == "cuda" && !library_exists("libcuda.so.1"))
      return "NVIDIA's driver is not installed";
    return "its plugin cannot be loaded";
  }

  ForkGuard fork_guard;
  Plugin* plugin = nullptr;
  Listing listing;
  std::map<int, Gpu> opened;
};

std::mutex mutex;  // for all families

Family& family_of(std::string_view kind) {
  static auto& families = immortal<std::map<std::string, Family>>();
  return families.try_emplace(std::string(kind), kind).first->second;
}

}  // namespace

const Listing& list_devices(std::string_view kind) {
  const Lock lock(mutex);
  return family_of(kind).listing;
}

Gpu& open_device(std::string_view name) {
  const auto refuse = [&](std::string_view reason) {
    throw InputError(fmt::format("Cannot run on '{}': {}.", printable(name), reason),
                     "`ingot devices` lists what can be used.");
  };
  const std::string_view kind = name.substr(0, name.find(':'));
  const std::string_view number = kind == name ? "0" : name.substr(kind.size() + 1);
  int index = number_from<int>(number).value_or(-1);
  if (std::ranges::count(kKinds, kind) == 0 || index < 0) {
    refuse("a device is named cpu, cuda, cuda:N, opencl or opencl:N");
  }

  const Lock lock(mutex);
  Family& family = family_of(kind);
  const auto count = std::ssize(family.listing.descriptions);
  if (count == 0) refuse(family.listing.obstacle);
  if (kind == name) index = static_cast<int>(launched_local_rank() % count);
  if (index >= count) refuse(fmt::format("the last such device is {}:{}", kind, count - 1));
  family.fork_guard.check(kind);
  if (!family.opened.contains(index)) {
    family.opened.try_emplace(index, fmt::format("{}:{}", kind, index), family.plugin->open(index));
  }
  return family.opened.at(index);
}

}  // namespace ingot::gpu
