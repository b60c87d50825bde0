// attention and its backward op. The queries, keys and values may have any strides.

#include "ingot/graph/layers/attention.h"

#include "ingot/base/format.h"
#include "ingot/gpu/codegen/module.h"

namespace ingot::gpu {
namespace {

void add_with_strides(Arguments& arguments, const View& view, const Sizes& sizes) {
  arguments.emplace_back(Place(view, sizes));
  for (const std::int64_t stride : evaluate(view.strides, sizes)) arguments.emplace_back(stride);
}

/// How the work is cut up; see the template attention_tiles.c.
struct AttentionTiles {
  explicit AttentionTiles(const Step& step)
      : reach(16 / size_of(step.results[0].dtype)), side(16 * reach) {
    constexpr std::int64_t kMostColumns = 8;  // more sums would not fit in registers
    const Dim& value_width = step.operands[2].shape[3];
    const Dim widest =
        step.node->op == Op::attention ? value_width : max(value_width, step.operands[0].shape[3]);
    parts = ceil_div(widest.value(), 16 * kMostColumns);
    columns = ceil_div(widest.value(), 16 * parts);
  }

  /// The rows of a tile that each thread holds. With more, a group would need over 32 KB.
  std::int64_t reach;
  std::int64_t side;
  std::int64_t parts = 0;
  std::int64_t columns = 0;
};

/// The arguments with which both templates start.
Arguments attention_arguments(const Step& step, const AttentionTiles& tiles, const Sizes& sizes) {
  const std::vector<View>& in = step.operands;
  const WeightDropout dropout(step.node->attributes);
  Arguments arguments;
  for (int i = 0; i < 3; ++i) add_with_strides(arguments, in[i], sizes);
  const Place limits(in[3], sizes);
  // Without dropout, the limits stand in for a state and an iteration that nothing reads.
  arguments.insert(arguments.end(),
                   {limits, dropout.active() ? Place(in.end()[-2], sizes) : limits,
                    dropout.active() ? Place(in.back(), sizes) : limits, dropout.stream});
  for (const Dim& size :
       {in[0].shape[1], in[1].shape[1], in[0].shape[2], in[0].shape[3], in[2].shape[3]})
    arguments.emplace_back(size.evaluate(sizes));
  arguments.emplace_back(tiles.parts);
  return arguments;
}

}  // namespace

Kernel attention_kernel(const Step& step, const Loader& loader) {
  const DType dtype = step.results[0].dtype;
  const AttentionTiles tiles(step);
  const WeightDropout dropout(step.node->attributes);
  const auto literal = [&](double x) { return fmt::format("LITERAL_{}({:a})", lane_of(dtype), x); };
  Module& module = loader.module;
  Blanks blanks = module.use(
      dtype, {{"reach", std::to_string(tiles.reach)}, {"side", std::to_string(tiles.side)}});
  module.use(int64);
  module.include("philox");
  module.include("attention_tiles", blanks);
  blanks.insert({{"columns", std::to_string(tiles.columns)},
                 {"scale", literal(step.node->attributes.value.real())},
                 {"threshold", std::to_string(dropout.threshold)},
                 {"boost", literal(dropout.boost())}});
  // One for each tile of the first result that they write.
  const auto groups = [tiles](const View& y, const Sizes& sizes) {
    return (y.shape[0] * y.shape[2]).evaluate(sizes) * tiles.parts *
           ceil_div(y.shape[1].evaluate(sizes), tiles.side);
  };

  if (step.node->op == Op::attention) {
    return
        [&step, tiles, groups, &kernel = module.kernel("attention", blanks)](const Sizes& sizes) {
          Arguments arguments = attention_arguments(step, tiles, sizes);
          for (const View& y : step.results) arguments.emplace_back(Place(y, sizes));
          Task task;
          task.launch_groups(kernel, groups(step.results[0], sizes), arguments);
          return task;
        };
  }
  std::vector<const Entry*> kernels;
  for (const char* keyed : {"0", "1"}) {
    blanks["keyed"] = keyed;
    kernels.push_back(&module.kernel("attention_backward", blanks));
  }
  return [&step, tiles, groups, kernels](const Sizes& sizes) {
    Task task;
    for (int owner = 0; owner < 2; ++owner) {
      Arguments arguments = attention_arguments(step, tiles, sizes);
      add_with_strides(arguments, step.operands[4], sizes);
      for (const View& view :
           {step.operands[5], step.operands[6], step.results[owner], step.results[2]})
        arguments.emplace_back(Place(view, sizes));
      task.launch_groups(*kernels[owner], groups(step.results[owner], sizes), arguments);
    }
    return task;
  };
}

}  // namespace ingot::gpu
