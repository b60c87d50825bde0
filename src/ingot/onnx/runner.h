#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "ingot/base/lru.h"
#include "ingot/onnx/model.h"
#include "ingot/onnx/prepare.h"
#include "ingot/runtime/function.h"

namespace ingot::onnx {

/// The compiled functions behind `Model::run`. It tries one for all sizes first. Where that cannot
/// be built, or rejects a call (say, as an axis of 1 must broadcast), it builds one for the call's
/// exact sizes, and for the values of those arguments that decide shapes.
class ModelRunner {
 public:
  ModelRunner(const Prepared& model, nn::Weights weights);

  Tensors run(const Tensors& arguments, const RunOptions& options);

 private:
  std::optional<Function> general(const RunOptions& options);
  Function exact(const Tensors& arguments, const RunOptions& options);
  /// Nothing if the values are too large to keep.
  std::optional<std::string> exact_key(const Tensors& arguments, const RunOptions& options) const;
  Function* find_exact(const Tensors& arguments, const RunOptions& options);

  const Prepared& model_;
  nn::Weights weights_;

  std::recursive_mutex mutex_;  // a signal's handler may run the model too
  LruCache<std::string, Function> functions_;
  bool may_be_general_ = true;
  /// For each input, whether its elements have been seen to decide a shape.
  std::vector<bool> decides_;
};

}  // namespace ingot::onnx
