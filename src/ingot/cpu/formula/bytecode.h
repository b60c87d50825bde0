#pragma once

// A fused formula in the form that the CPU runs, one tile of elements at a time.
//
// Every value lives in a slot, in a lane type: float32, float64 or int64. (A "lane type" is the
// type in which a dtype is computed.) A boolean is 0 or 1, in the lane type of whatever reads it.
// Runs of short float operations are interpreted with their values in registers; anything else is a
// call that sweeps the tile.

#include <vector>

#include "ingot/compiler/plan.h"
#include "ingot/cpu/simd/simd.h"

namespace ingot::cpu {

/// The most elements in a tile. A few slots of this size fit the first-level cache.
inline constexpr std::int64_t kTile = 2048;

struct Slot {
  enum class Source : std::uint8_t {
    operand,   // the step's operand `index`
    uniform,   // the same, broadcast from a single element
    constant,  // `node`, a constant or a size
    product,   // the result of the step's own op
    computed,
  };
  Source source;
  DType lane;
  int index = -1;
  NodePtr node;
  /// The step's result that takes this value, or -1.
  int result = -1;
  /// Whether it needs room for one block only, and not for a tile.
  bool one_block = false;
  /// Its offset in scratch memory, for when it is not read or written in place.
  std::int64_t offset = 0;
};

struct Stage {
  DType lane;
  /// Codes to interpret; or, if there are none, a call.
  std::vector<Code> codes;
  Map call = nullptr;
  std::vector<int> in;
  int out = -1;
};

struct Bytecode {
  std::vector<Slot> slots;
  std::vector<Stage> stages;
  /// For a reduction, the slot that it combines.
  int reduced = -1;
  std::int64_t scratch_bytes = 0;
  /// A rough cost, to decide whether threads pay.
  double cycles_per_element = 0;
};

Bytecode make_bytecode(const Step& step, const Simd& simd);

}  // namespace ingot::cpu
