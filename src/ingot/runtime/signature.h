#pragma once

#include <span>
#include <string>
#include <vector>

#include "ingot/graph/node.h"

namespace ingot {

/// Throws, naming `function`, unless `inputs` are distinct placeholders and all that `results`
/// need.
void check_inputs(std::string_view function, const Tensors& inputs, const Tensors& results);

/// Throws if it is a draw that has been read as data.
void check_unread(std::string_view function, const Node& draw);

/// A function's inputs. It checks a call's arguments, and reads the named sizes from them.
class Signature {
 public:
  explicit Signature(Tensors inputs);

  const Tensors& inputs() const { return inputs_; }
  /// The names that are a whole axis of some input, so that a call gives their sizes.
  const std::vector<std::string>& names() const { return names_; }

  /// Sets `values` to the size of each of `names()`. Throws if the arguments do not fit.
  void match(std::span<const Tensor> arguments, std::vector<std::int64_t>& values) const;
  Sizes sizes(const std::vector<std::int64_t>& values) const;

 private:
  [[noreturn]] void reject(std::size_t index, const Tensor& argument,
                           const std::string& remedy = {}) const;

  Tensors inputs_;
  std::vector<std::string> names_;
  /// For each axis of each input, its place in `names_`; or -1.
  std::vector<std::vector<int>> name_of_;
  bool has_expressions_ = false;
};

}  // namespace ingot
