#pragma once

// Counter-based random numbers: the same on every run and with any number of threads.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "ingot/graph/variable.h"

namespace ingot::random {

/// A source of draws. Each draw made from it has a stream of its own, and each call of a compiled
/// function that holds a draw advances the generator's step, and so gets new values.
/// Reading a draw always gives the same values. Compiling a draw that has been read is an error.
/// Copies share their state.
class Generator {
 public:
  explicit Generator(std::uint64_t seed = 0);

  /// A generator with the same state and its own streams for `name`. Adding draws under other names
  /// does not change its values.
  Generator operator/(std::string_view name) const;

  /// int64 [seed, step, index of the first example]. Saving and restoring it resumes the draws.
  const Variable& state() const;

  /// A new draw, uniform on [0, 1).
  Tensor draw(Shape shape, DType dtype) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::uint64_t branch_ = 0;
};

/// Replaces the generator that draws use by default, which starts with seed 0.
void seed(std::uint64_t seed);

struct DrawOptions {
  DType dtype = float32;
  std::optional<Generator> generator;
};

/// Uniform on [low, high).
Tensor uniform(const Shape& shape, const Operand& low = 0, const Operand& high = 1,
               const DrawOptions& options = {}, const Site& site = Site::here());
Tensor normal(const Shape& shape, const Operand& mean = 0, const Operand& stddev = 1,
              const DrawOptions& options = {}, const Site& site = Site::here());
/// True with probability `p`.
Tensor bernoulli(const Shape& shape, const Operand& p = 0.5,
                 const std::optional<Generator>& generator = {}, const Site& site = Site::here());

struct IntegerOptions {
  DType dtype = int64;
  std::optional<Generator> generator;
};

/// Integers from `low` up to but without `high`, which must be greater by less than 2^63. Their
/// probabilities are equal to within one part in 2^32.
Tensor integers(const Shape& shape, const Operand& low, const Operand& high,
                const IntegerOptions& options = {}, const Site& site = Site::here());

struct CategoricalOptions {
  /// The shape of the result, to which the other axes of the logits broadcast.
  std::optional<Shape> shape;
  std::optional<Generator> generator;
};

/// int64 positions along the last axis, with the probabilities softmax(logits). Logits of
/// infinity share all draws. NaN is an error, and so is a row that is all -infinity.
Tensor categorical(const Operand& logits, const CategoricalOptions& options = {});

/// The rows of `x` in random order; for a number or a size, `arange(x)` in random order.
Tensor permutation(const Operand& x, const std::optional<Generator>& generator = {});

}  // namespace ingot::random
