#include <hwy/highway.h>

#include "ingot/base/format.h"
#include "ingot/runtime/devices.h"

namespace ingot {

std::string version() { return INGOT_VERSION; }

std::string build_options() {
  return fmt::format("build: {}\ncompiler: {}\nlibraries: Highway {}.{}.{}, fmt {}.{}.{}",
                     INGOT_BUILD, INGOT_COMPILER, HWY_MAJOR, HWY_MINOR, HWY_PATCH,
                     FMT_VERSION / 10000, FMT_VERSION / 100 % 100, FMT_VERSION % 100);
}

}  // namespace ingot
