#include "ingot/cpu/runtime/isa.h"

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"
#include "ingot/cpu/simd/simd.h"

namespace ingot::cpu {

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const Simd& simd : runnable_simd()) names.emplace_back(simd.name);
  return names;
}

const Simd& simd_for(std::string_view name) {
  const std::string wanted =
      name.empty() ? environment("INGOT_ISA").value_or("") : std::string(name);
  for (const Simd& simd : runnable_simd()) {
    if (wanted.empty() || simd.name == wanted) return simd;
  }
  throw InputError(
      fmt::format("{} is '{}', which is not one that this machine runs.",
                  name.empty() ? "INGOT_ISA" : "The instruction set", printable(wanted)),
      fmt::format("Choose from: {}.", join(instruction_sets())));
}

}  // namespace ingot::cpu
