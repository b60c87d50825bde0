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

Error::Error(std::string_view cause, std::string_view remedy, const Site& site, ErrorKind kind)
    : std::runtime_error(compose(cause, remedy, site)),
      fields_(
          std::make_shared<Fields>(Fields{kind, std::string(cause), site, std::string(remedy)})) {}

Error Error::within(std::string_view context) const {
  return Error(fmt::format("{}: {}", context, cause()), remedy(), site(), kind());
}

Error Error::with_remedy(std::string_view line) const {
  const std::string before = remedy().empty() ? "" : remedy() + "\n  ";
  return Error(cause(), before + std::string(line), site(), kind());
}

}  // namespace ingot
