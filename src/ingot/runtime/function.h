#pragma once

#include <memory>
#include <span>
#include <string>

#include "ingot/base/error.h"
#include "ingot/graph/variable.h"
#include "ingot/rewrite/rules.h"
#include "ingot/runtime/devices.h"

namespace ingot {

struct CompileOptions {
  /// New values for variables. A call commits all of them, or, if it fails, none.
  Updates updates;
  /// "cpu", "cuda" or "opencl"; the last two may name one device of several, as in "cuda:1".
  /// Without a number, the ranks on a host take its devices in turn.
  std::string device = "cpu";
  /// On the CPU. 0 means `INGOT_THREADS`, or else every core that is this process's to use.
  int threads = 0;
  /// On the CPU. Empty means `INGOT_ISA`, or else the best instruction set.
  std::string isa;
  /// On CUDA. Lets large float32 matrix products round their operands to 11 bits, for speed.
  bool tf32 = false;
  /// If false, the graph runs as written: no rewrites and no fusion.
  bool optimize = true;
  RewriteOptions rewrites;
  /// Fail a call at the first op that makes NaN or infinity. Ops run one at a time, and slowly.
  bool nan_guard = false;
  /// Run the graph as written beside the optimized plan, and fail a call where the two disagree.
  bool check_optimized = false;
};

Device device_of(const CompileOptions& options);
/// The options that compile for `device`, with these updates.
CompileOptions compile_options(const Device& device, Updates updates = {});

/// A compiled graph. Copies share one plan. Any thread may call it; calls take turns.
class Function {
 public:
  /// One argument for each input: a tensor that can be read, or a number for a scalar.
  /// The results are snapshots, which no later call changes.
  template <class... Rest>
  Tensors operator()(const Operand& first, const Rest&... rest) const {
    std::size_t index = 0;
    const Tensor arguments[] = {argument(index++, first),
                                argument(index++, Operand(rest, Site()))...};
    return call(arguments, Site());
  }
  Tensors operator()(const Site& site = Site::here()) const { return call({}, site); }
  Tensors call(std::span<const Tensor> arguments, const Site& site = Site::here()) const;

  /// Call this instead of the function if this rank failed to make the arguments. If the function
  /// has collectives, the other ranks' calls then throw rather than hang. Otherwise it does
  /// nothing.
  void refuse(const Error& error) const;

  /// What it was compiled from. It keeps that graph alive.
  const Tensors& inputs() const;
  const Tensors& outputs() const;
  const CompileOptions& options() const;
  /// The compiled steps as text, with their formulas and source lines.
  std::string plan() const;

 private:
  friend Function compile(const Tensors&, const Tensors&, const CompileOptions&, const Site&);

  struct State;
  State& state() const;
  Tensor argument(std::size_t index, const Operand& value) const;

  std::shared_ptr<State> state_;
};

/// Compiles `outputs`, and the updates, as a function of `inputs`. This happens once: calls with
/// new sizes for the named dimensions compile nothing.
Function compile(const Tensors& inputs, const Tensors& outputs, const CompileOptions& options = {},
                 const Site& site = Site::here());

}  // namespace ingot
