// Uniform draws. Philox's key comes from the seed, the stream, the step and the iteration. Its
// counter is the example and the position within it; one counter serves four float32 or two
// float64.

#include <algorithm>

#include "ingot/base/memory.h"
#include "ingot/base/philox.h"
#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {
namespace {

constexpr std::int64_t kCounters = 256;

template <class T>
struct Draw {
  static constexpr std::int64_t kPerCounter = 16 / sizeof(T);

  /// Value `which` of counter `i`, of `n`: as many leading bits as the type holds exactly.
  static T uniform(const std::uint32_t* words, std::int64_t n, std::int64_t i, std::int64_t which) {
    if constexpr (std::same_as<T, float>) {
      return static_cast<float>(words[which * n + i] >> 8) * 0x1p-24F;
    } else {
      const std::uint64_t bits =
          std::uint64_t{words[2 * which * n + i]} << 32 | words[(2 * which + 1) * n + i];
      return static_cast<double>(bits >> 11) * 0x1p-53;
    }
  }

  void operator()(const Context& context) const {
    const std::int64_t* seed_step_first = context.at<std::int64_t>(state);
    std::uint64_t key = derive_key(seed_step_first[0], stream);
    key = derive_key(derive_key(key, seed_step_first[1]), *context.at<std::int64_t>(iteration));

    const std::int64_t per_example = ceil_div(width, kPerCounter);
    const Range share = context.worker.share(examples * per_example);
    std::uint32_t words[4 * kCounters];
    for (std::int64_t first = share.begin; first < share.end; first += kCounters) {
      const std::int64_t n = std::min(kCounters, share.end - first);
      const auto for_each_counter = [&](const auto& visit) {
        std::int64_t example = first / per_example;
        std::int64_t counter = first % per_example;
        for (std::int64_t i = 0; i < n; ++i) {
          visit(i, example, counter);
          if (++counter < per_example) continue;
          counter = 0;
          ++example;
        }
      };
      for_each_counter([&](std::int64_t i, std::int64_t example, std::int64_t counter) {
        const std::int64_t global = example + seed_step_first[2];
        words[i] = static_cast<std::uint32_t>(counter);
        words[n + i] = static_cast<std::uint32_t>(counter >> 32);
        words[2 * n + i] = static_cast<std::uint32_t>(global);
        words[3 * n + i] = static_cast<std::uint32_t>(global >> 32);
      });
      simd->philox(words, n, key);
      for_each_counter([&](std::int64_t i, std::int64_t example, std::int64_t counter) {
        const std::int64_t position = counter * kPerCounter;
        T* const out = context.at<T>(result) + example * width + position;
        for (std::int64_t j = 0; j < kPerCounter && position + j < width; ++j)
          out[j] = uniform(words, n, i, j);
      });
    }
  }

  const Simd* simd;
  Place state;
  Place iteration;
  Place result;
  std::int64_t stream;
  std::int64_t examples;
  std::int64_t width;
};

}  // namespace

Task random_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  const View& result = step.results[0];
  const std::int64_t count = product(result.shape).evaluate(sizes);
  if (count == 0) return {};
  const std::int64_t examples = result.shape.empty() ? 1 : result.shape[0].evaluate(sizes);
  const auto task = [&]<class T>(T) -> Task {
    return {Draw<T>{machine.simd,
                    {step.operands[0], sizes},
                    {step.operands[1], sizes},
                    {result, sizes},
                    step.node->attributes.as<prim::Draw>().stream,
                    examples,
                    count / examples},
            worth_sharing(5 * static_cast<double>(count))};
  };
  return result.dtype == float32 ? task(float{}) : task(double{});
}

}  // namespace ingot::cpu
