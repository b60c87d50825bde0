#pragma once

// Generates the source of kernels, and compiles it. A template is a C file under templates/ or
// base/portable/, in which `$name` is a blank to fill. It is named by its file's stem.

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "ingot/gpu/runtime/task.h"

namespace ingot::gpu {

/// The text for each `$name` in a template.
using Blanks = std::map<std::string, std::string, std::less<>>;

/// The type that a dtype is computed in: "i64", "f32" or "f64".
std::string lane_of(DType dtype);

/// The kernels of one plan. Those that the device does not have yet are compiled together, since a
/// compiler costs far more to start than to run. A kernel's text holds no sizes, so most are
/// reused.
class Module {
 public:
  explicit Module(Gpu& gpu);

  Driver& driver() const { return gpu_.driver(); }
  const Capabilities& capabilities() const { return driver().capabilities(); }

  /// Adds a template of functions for later kernels to call, unless it is there already.
  void include(std::string_view file, const Blanks& blanks = {});
  /// Includes the elementwise functions for `dtype`. Returns `more`, with `$D` for the dtype and
  /// `$T` for its lane.
  Blanks use(DType dtype, Blanks more = {});

  /// The kernel from a template. It can be launched after `build`.
  const Entry& kernel(std::string_view file, Blanks blanks = {});
  /// A kernel from a user's source, which is built at once, unless `key` is known.
  const Entry& raw_kernel(const std::string& key, const std::string& source,
                          const std::string& name);

  void build();

 private:
  Gpu& gpu_;
  std::scoped_lock<std::mutex> lock_;
  std::string source_;
  std::set<std::string> included_;
  std::map<std::string, Entry*> pending_;
};

/// What a step is loaded with.
struct Loader {
  Module& module;
  const Plan& plan;
  bool tf32 = false;
  /// Whether the step commits, in a plan that can fail. It must then do nothing after a failure.
  bool guarded = false;
};

}  // namespace ingot::gpu
