#include "ingot/gpu/codegen/module.h"

#include <algorithm>
#include <cctype>

#include "ingot/base/format.h"
#include "ingot/base/log.h"

namespace ingot::gpu {
namespace {

struct Template {
  std::string_view file;
  std::string_view text;
};

constexpr Template kTemplates[] = {
#include "kernel_templates.inc"
};

/// A blank's name is letters alone, so that `$T_max` has the blank `$T`.
std::string fill(std::string_view file, const Blanks& blanks) {
  const auto* const found = std::ranges::find(kTemplates, file, &Template::file);
  if (found == std::end(kTemplates)) fail("There is no kernel template '{}'.", file);
  std::string text;
  std::string_view rest = found->text;
  for (std::size_t at = rest.find('$'); at != std::string_view::npos; at = rest.find('$')) {
    text += rest.substr(0, at);
    rest.remove_prefix(at + 1);
    const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, ::isalpha));
    const auto blank = blanks.find(name);
    if (blank == blanks.end()) fail("The kernel template '{}' needs ${}.", file, name);
    text += blank->second;
    rest.remove_prefix(name.size());
  }
  return text.append(rest);
}

}  // namespace

std::string lane_of(DType dtype) {
  return dtype == float64 ? "f64" : is_floating(dtype) ? "f32" : "i64";
}

Module::Module(Gpu& gpu) : gpu_(gpu), lock_(gpu.entries_mutex_) {
  include("dialect", {{"group", std::to_string(kGroup)}});
  include("elements");
}

void Module::include(std::string_view file, const Blanks& blanks) {
  std::string key(file);
  for (const auto& [name, text] : blanks) key += ' ' + text;
  if (included_.insert(key).second) source_ += fill(file, blanks);
}

Blanks Module::use(DType dtype, Blanks more) {
  const Blanks lane = {{"T", lane_of(dtype)}};
  include("lane", lane);
  include("generic", lane);
  if (is_floating(dtype)) include("special", lane);
  include(is_floating(dtype) ? "real" : "integer", lane);
  more.insert({{"T", lane_of(dtype)}, {"D", std::string(to_string(dtype))}});
  return more;
}

const Entry& Module::kernel(std::string_view file, Blanks blanks) {
  blanks["name"] = file;
  const std::string text = fill(file, blanks);
  Entry& entry = gpu_.entries_[text];
  const std::string name = fmt::format("{}_{:016x}", file, std::hash<std::string>()(text));
  if (entry.handle == nullptr && pending_.emplace(name, &entry).second) {
    blanks["name"] = name;
    source_ += fill(file, blanks);
  }
  return entry;
}

const Entry& Module::raw_kernel(const std::string& key, const std::string& source,
                                const std::string& name) {
  Entry& entry = gpu_.entries_[key];
  if (entry.handle == nullptr) entry.handle = gpu_.driver().build(source, {&name, 1}, false)[0];
  return entry;
}

void Module::build() {
  if (pending_.empty()) return;
  if (log_enabled(LogLevel::debug)) {
    log_message(LogLevel::debug,
                fmt::format("{}: building {} kernels:\n{}", gpu_.name(), pending_.size(), source_));
  }
  std::vector<std::string> names;
  for (const auto& [name, entry] : pending_) names.push_back(name);
  const std::vector<void*> handles = gpu_.driver().build(source_, names, true);
  for (std::size_t i = 0; i < names.size(); ++i) pending_[names[i]]->handle = handles[i];
}

}  // namespace ingot::gpu
