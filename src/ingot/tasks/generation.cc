#include "ingot/tasks/generation.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/base/log.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/nn/generation.h"
#include "ingot/tasks/parts/alphabet.h"

namespace ingot::tasks {
namespace {

void check_generation(const Pipeline& model, const GenerateOptions& options) {
  if (model.task_kind().name != "language") {
    throw InputError(
        fmt::format("This model's task is {}, so it cannot write text.", model.task_kind().name),
        "Train one with --task language.");
  }
  if (options.length < 0 || options.length > GenerateOptions::kLongest) {
    throw InputError(fmt::format("The length should be from 0 to {}, not {}.",
                                 GenerateOptions::kLongest, options.length));
  }
  if (!(options.temperature >= 0 && options.temperature <= GenerateOptions::kHottest))
    throw InputError(fmt::format("The temperature should be from 0 to {}, not {}.",
                                 GenerateOptions::kHottest, options.temperature));
  if (options.top_k < 0)
    throw InputError(fmt::format("The top k should be 0 or more, not {}.", options.top_k));
}

/// Without the characters that the model lacks: it has never learned to read the unknown id.
std::vector<std::int64_t> prompt_ids(const Alphabet& alphabet, std::string_view prompt) {
  std::vector<std::int64_t> ids;
  Strings strange;
  for (const std::string_view point : code_points(prompt)) {
    if (const std::int64_t id = alphabet.encode(point)[0]; id != Vocabulary::kUnknown) {
      ids.push_back(id);
    } else if (std::ranges::count(strange, point) == 0) {
      strange.emplace_back(point);
    }
  }
  if (!strange.empty()) {
    log_message(LogLevel::warning,
                fmt::format("The model skips characters that its training text lacked: {}.",
                            quoted_list(strange)));
  }
  return ids.empty() ? alphabet.encode("\n") : ids;
}

}  // namespace

std::string generate_text(const Pipeline& model, const std::string& prompt,
                          const GenerateOptions& options, const Device& device) {
  check_generation(model, options);
  const Config input = model.config().parts("inputs")[0];
  const Alphabet alphabet(input);
  const std::vector<std::int64_t> start = prompt_ids(alphabet, precomposed(prompt));
  const auto logits = [&](const Tensor& ids, nn::KeyValueCache* cache) {
    const Padded text = {ids, broadcast_to(ids.dim(1), {1})};
    const Tensor all = model.apply(model.weights().inference(), {{text}}, {.cache = cache}).values;
    return where(prim::iota(alphabet.size()) < Vocabulary::kFirst, -HUGE_VAL, all);
  };
  const Tensor ids = nn::generate(logits, asarray(start, {1, start.size()}), options.length,
                                  {.context = input.count("context"),
                                   .temperature = options.temperature,
                                   .top_k = options.top_k,
                                   .seed = options.seed,
                                   .cache = model.file().network.caches(),
                                   .compile = compile_options(device)});
  return join(ids.to_vector<std::int64_t>(), "",
              [&](std::int64_t id) { return alphabet.spelling(id); });
}

}  // namespace ingot::tasks
