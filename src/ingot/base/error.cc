#include "ingot/base/error.h"

#include <fmt/core.h>

namespace ingot {
namespace {

std::string compose(std::string_view cause, std::string_view remedy, const Site& site) {
  std::string text(cause);
  std::string_view lead = "made at";
  for (const Frame& frame : site.frames()) {
    text += fmt::format("\n  {} {}:{}", lead, frame.file, frame.line);
    if (!frame.function.empty()) text += fmt::format(", in {}()", frame.function);
    lead = "called from";
  }
  if (!remedy.empty()) text += fmt::format("\n  {}", remedy);
  return text;
}

}  // namespace

Error::Error(std::string_view cause, std::string_view remedy, const Site& site)
    : std::runtime_error(compose(cause, remedy, site)) {}

}  // namespace ingot
