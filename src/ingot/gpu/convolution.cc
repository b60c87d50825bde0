// Large convolutions go to the driver's library, if it has one that takes them. The rest have
// generated kernels, which read each patch where it lies.

#include "ingot/graph/convolution.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/gpu/epilogue.h"
#include "ingot/gpu/kernel.h"

namespace ingot::gpu {
namespace {

using prim::Convolution;

/// The side of a thread's block of sums, along an axis of this size.
std::int64_t block_along(const Dim& size) {
  return size.is_constant() ? std::clamp<std::int64_t>(size.value(), 1, 4) : 4;
}

Dim pixels_of(const Shape& shape) { return product({shape.begin(), shape.end() - 1}); }

/// `$T`, `$taps`, and `$meet`, which advances the variable `meeting` along every axis.
Blanks meeting_blanks(const Step& step, const Convolution& geometry, Parameters& parameters,
                      Module& module) {
  module.include("meeting");
  const bool backward = step.node->op == Op::convolution_input;
  std::string meet;
  for (auto axis = geometry.axes.rbegin(); axis != geometry.axes.rend(); ++axis) {
    const auto& [size, stride, dilation] = axis->window;
    const std::string before = parameters.number(axis->before);
    const std::string own = parameters.number(max(backward ? axis->input : axis->output, 1));
    meet += fmt::format("meet_along(&meeting, {}, {}, {}, {}, {}, {}, {});\n", backward, size,
                        stride, dilation, before, own,
                        parameters.number(backward ? axis->output : axis->input));
  }
  return {{"T", lane_of(step.operands[0].dtype)},
          {"taps", std::to_string(geometry.taps())},
          {"meet", meet}};
}

Kernel generated_convolution(const Step& step, const Convolution& geometry, const Loader& loader) {
  const bool backward = step.node->op == Op::convolution_input;
  const Dim depth = backward ? geometry.filters : geometry.channels;
  const Dim width = backward ? geometry.channels : geometry.filters;
  const Dim w_channel = geometry.taps();
  const Dim w_filter = geometry.channels * w_channel;
  const Shape numbers = {pixels_of(step.node->results[0].shape),
                         geometry.groups,
                         depth,
                         width,
                         backward ? w_filter : w_channel,
                         backward ? w_channel : w_filter};
  const std::int64_t columns = block_along(width);
  const Dim threads = (numbers[0] + 3) / 4 * geometry.groups * ((width + (columns - 1)) / columns);

  Parameters parameters;
  Blanks blanks = meeting_blanks(step, geometry, parameters, loader.module);
  blanks["columns"] = std::to_string(columns);
  blanks["formula"] = compute_and_store(with_epilogue(step), parameters, loader);
  return [=, &step,
          &kernel = loader.module.kernel("convolve", parameters.fill(blanks))](const Sizes& sizes) {
    Arguments arguments = {Place(step.operands[0], sizes), Place(step.operands[1], sizes)};
    for (const Dim& number : numbers) arguments.emplace_back(number.evaluate(sizes));
    Task task;
    task.launch(kernel, threads.evaluate(sizes), parameters.bind(arguments, sizes));
    return task;
  };
}

/// There are few weights and many pixels, so the pixels are cut into chunks, by the shapes alone.
Kernel generated_filter_gradient(const Step& step, const Convolution& geometry,
                                 const Loader& loader) {
  constexpr std::int64_t kEnoughThreads = 1 << 17;
  constexpr std::int64_t kLeastChunk = 64;
  const std::int64_t rows = block_along(geometry.channels);
  const std::int64_t columns = block_along(geometry.filters);

  Parameters meeting;
  Blanks blanks = meeting_blanks(step, geometry, meeting, loader.module);
  blanks.insert({{"rows", std::to_string(rows)}, {"columns", std::to_string(columns)}});
  const Entry& first = loader.module.kernel("filter_parts", meeting.fill(blanks));
  Parameters epilogue;
  blanks["formula"] = compute_and_store(with_epilogue(step), epilogue, loader);
  const Entry& second = loader.module.kernel("add_parts", epilogue.fill(blanks));

  return [=, &step, &first, &second](const Sizes& sizes) {
    const std::int64_t pixels = pixels_of(geometry.y_shape()).evaluate(sizes);
    const std::int64_t weights = product(geometry.w_shape()).evaluate(sizes);
    const std::int64_t channels = geometry.channels.evaluate(sizes);
    const std::int64_t filters = geometry.filters.evaluate(sizes);
    const std::int64_t threads =
        geometry.groups * geometry.taps() * ceil_div(channels, rows) * ceil_div(filters, columns);
    Task task;
    if (threads == 0) return task;
    const std::int64_t chunk =
        std::max(kLeastChunk, ceil_div(pixels, ceil_div(kEnoughThreads, threads)));
    const std::int64_t chunks = ceil_div(pixels, chunk);
    const Place parts = task.reserve((chunks + 1) * weights * size_of(step.operands[0].dtype));
    task.launch(first, chunks * threads,
                meeting.bind({Place(step.operands[0], sizes), Place(step.operands[1], sizes), parts,
                              pixels, chunk, chunks, geometry.groups, channels, filters},
                             sizes));
    task.launch(second, weights, epilogue.bind({parts, chunks, weights}, sizes));
    return task;
  };
}

/// A call to the library, which wants the filters' channels last, with a map after it for the
/// epilogue.
class LibraryConvolution {
 public:
  LibraryConvolution(const Step& step, const Convolution& geometry, const Loader& loader)
      : geometry_(geometry),
        driver_(loader.module.driver()),
        problem_{step.node->op, step.operands[0].dtype, loader.tf32, geometry.groups},
        staging_(problem_.dtype),
        views_{step.operands[0], step.operands[1], step.results[0]} {
    if (problem_.op == Op::convolution_filter) {
      views_[2] = stage_filters();
    } else {
      views_[1] = stage_filters();
      before_.emplace(copy_step(step.operands[1], views_[1], step.node), loader);
      if (step.form == Step::Form::whole) return;
      views_[2] = staging_.add(step.formula.shape);
    }
    after_.emplace(epilogue_after(step, views_[2], loader));
  }

  /// Nothing, if the generated kernel is quicker or the library declines.
  std::optional<Task> bind(const Sizes& sizes) const {
    const Dim depth = geometry_.channels * geometry_.taps();
    if (static_cast<double>(product(geometry_.y_shape()).evaluate(sizes)) *
            static_cast<double>(depth.evaluate(sizes)) <=
        driver_.capabilities().largest_small_product)
      return {};
    const std::optional<Convolver> convolver = driver_.plan(problem_for(sizes));
    if (!convolver) return {};

    Task task{{.uses_library = true}};
    staging_.reserve(task, sizes);
    const Place room = task.reserve(convolver->workspace_bytes);
    if (before_) before_->add_to(task, sizes);
    task.add([enqueue = convolver->enqueue, a = Place(views_[0], sizes),
              b = Place(views_[1], sizes), result = Place(views_[2], sizes),
              room](const Context& context) {
      enqueue(context.at(a), context.at(b), context.at(result), context.at(room));
    });
    if (after_) after_->add_to(task, sizes);
    return task;
  }

 private:
  /// Room for the filters with their channels last, as a view in their own order of axes.
  View stage_filters() {
    Shape shape = geometry_.w_shape();
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    View view = staging_.add(shape);
    view.shape = geometry_.w_shape();
    std::rotate(view.strides.begin() + 1, view.strides.end() - 1, view.strides.end());
    return view;
  }

  Convolving problem_for(const Sizes& sizes) const {
    Convolving problem = problem_;
    problem.batch = geometry_.batch.evaluate(sizes);
    problem.channels = geometry_.channels.evaluate(sizes);
    problem.filters = geometry_.filters.evaluate(sizes);
    for (const auto& [input, output, window, before] : geometry_.axes) {
      problem.axes.push_back({input.evaluate(sizes), output.evaluate(sizes), window.size,
                              window.step, window.dilation, before.evaluate(sizes)});
    }
    return problem;
  }

  Convolution geometry_;
  Driver& driver_;
  Convolving problem_;
  Staging staging_;
  View views_[3];  // the operands and the result
  std::optional<Map> before_;
  std::optional<Map> after_;
};

}  // namespace

Kernel convolution_kernel(const Step& step, const Loader& loader) {
  const Convolution geometry = prim::convolution_of(*step.node);
  Kernel generated = step.node->op == Op::convolution_filter
                         ? generated_filter_gradient(step, geometry, loader)
                         : generated_convolution(step, geometry, loader);
  // A depthwise convolution is bound by memory, where a library has nothing to add.
  const bool depthwise = geometry.groups > 1 && geometry.channels == 1;
  if (!loader.module.capabilities().convolves || depthwise) return generated;
  return [generated, library = LibraryConvolution(step, geometry, loader)](const Sizes& sizes) {
    std::optional<Task> task = library.bind(sizes);
    return task ? *std::move(task) : generated(sizes);
  };
}

}  // namespace ingot::gpu
