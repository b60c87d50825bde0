#pragma once

#include <functional>
#include <optional>

#include "ingot/nn/key_value_cache.h"
#include "ingot/ops/random.h"
#include "ingot/runtime/function.h"

namespace ingot::nn {

struct SampleOptions {
  /// The logits are divided by it. 0 always gives the likeliest class.
  double temperature = 1;
  /// Only this many of the likeliest classes can be drawn. 0 means all.
  std::int64_t top_k = 0;
  std::optional<random::Generator> generator;
};

/// int64 positions along the last axis of `logits`, drawn with the probabilities of their softmax.
Tensor sample(const Operand& logits, const SampleOptions& options = {});

/// Maps ids [batch, time] to the logits [batch, time, classes] of the next id at each step. To use
/// `cache`, which may be null, pass it to each attention layer and start the positions at
/// `cache->length()`. A model with recurrent or convolutional layers cannot use it.
using LanguageModel = std::function<Tensor(const Tensor& ids, KeyValueCache* cache)>;

struct GenerateOptions {
  /// The most steps that the model reads at once. 0 means the prompt and all that follows it.
  std::int64_t context = 0;
  double temperature = 1;
  std::int64_t top_k = 0;
  std::uint64_t seed = 0;
  /// With a cache, the model runs on the newest id alone until the context is full. Without one, it
  /// runs on the whole context for each id. The ids are the same.
  bool cache = true;
  CompileOptions compile;
};

/// The `length` ids that follow the integers `prompt` [batch, time], as int64 [batch, length].
/// `model` is called once, to build its graph.
Tensor generate(const LanguageModel& model, const Operand& prompt, std::int64_t length,
                const GenerateOptions& options = {});

}  // namespace ingot::nn
