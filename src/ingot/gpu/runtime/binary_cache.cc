#include "ingot/gpu/runtime/binary_cache.h"

#include "ingot/base/format.h"
#include "ingot/base/log.h"
#include "ingot/base/os/system.h"

namespace ingot::gpu {
namespace {

namespace fs = std::filesystem;

std::string digest(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(text));
}

fs::path file_for(const std::string& key) {
  const auto folder = []() -> fs::path {
    if (const auto chosen = environment("INGOT_CACHE")) return *chosen;
    if (const auto caches = environment("XDG_CACHE_HOME")) return fs::path(*caches) / "ingot";
    if (const auto home = environment("HOME")) return fs::path(*home) / ".cache/ingot";
    throw InputError("There is no HOME to keep a cache in.");
  };
  return folder() / (digest(key) + ".kernels");
}

/// A file holds the whole key, so that two with one digest cannot be confused.
std::string header(const std::string& key, std::string_view binary) {
  return fmt::format("ingot kernels 1\n{}\n{}\n", key, digest(binary));
}

}  // namespace

std::optional<std::string> find_binary(const std::string& key) {
  try {
    const std::string content = read_file(file_for(key));
    std::string binary = content.substr(std::min(content.size(), header(key, {}).size()));
    if (content.starts_with(header(key, binary))) return binary;
  } catch (const InputError& error) {
    log_message(LogLevel::debug, error.what());
  }
  return {};
}

void keep_binary(const std::string& key, const std::string& binary) {
  try {
    const fs::path path = file_for(key);
    fs::create_directories(path.parent_path());
    write_file(path, header(key, binary) + binary);
  } catch (const std::runtime_error& error) {
    log_message(LogLevel::debug, error.what());
  }
}

}  // namespace ingot::gpu
