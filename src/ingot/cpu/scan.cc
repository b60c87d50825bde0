// A loop over a body's plan. Nothing is copied between steps: each worker keeps its own table of
// the body's buffers, and points it at the step's rows and at one of two places for each carry.

#include "ingot/graph/scan.h"

#include <cstring>

#include "ingot/base/memory.h"
#include "ingot/cpu/sequence.h"

namespace ingot::cpu {
namespace {

class Loop {
 public:
  Loop(const Step& step, const std::vector<Kernel>& kernels, const Sizes& sizes)
      : plan_(&step.bodies[0]),
        body_(*plan_, kernels, sizes),
        layout_(step.node->attributes),
        length_(layout_.length.evaluate(sizes)),
        workspace_bytes_(body_.arena_bytes()) {
    const auto port = [&](const View& view, int buffer) -> Port {
      const Type& type = plan_->buffers[buffer].type;
      return {Place(view, sizes), buffer,
              product(type.shape).evaluate(sizes) * size_of(type.dtype)};
    };
    for (std::size_t i = 0; i < step.operands.size(); ++i)
      in_.push_back(port(step.operands[i], plan_->parameters[i]));
    for (std::size_t i = 0; i < step.results.size(); ++i)
      out_.push_back(port(step.results[i], plan_->results[i]));
    for (int i = 0; i < layout_.carries; ++i) {
      spares_.push_back(workspace_bytes_);
      workspace_bytes_ += round_up(out_[i].bytes, kAlignment);
    }
  }

  Task task() && {
    Task task{{}, body_.shared(), workspace_bytes_, table_bytes() + body_.scratch_bytes()};
    task.run = [loop = std::move(*this)](const Context& context) { loop.run(context); };
    return task;
  }

 private:
  struct Port {
    Place place;
    int buffer;          // in the body
    std::int64_t bytes;  // for one step
  };

  std::int64_t table_bytes() const {
    return round_up(std::ssize(plan_->buffers) * std::int64_t{sizeof(std::byte*)}, kAlignment);
  }

  void run(const Context& context) const {
    auto** const buffers = reinterpret_cast<std::byte**>(context.scratch);
    body_.place_temporaries(buffers, context.workspace);
    for (const Port& port : in_) buffers[port.buffer] = context.at(port.place);
    for (int i = 0; i < layout_.carries && length_ == 0 && context.worker.index == 0; ++i) {
      std::memcpy(context.at(out_[i].place), context.at(in_[i].place), out_[i].bytes);
    }

    const Context inner{context.worker, buffers, context.workspace, context.scratch + table_bytes(),
                        context.status};
    for (std::int64_t step = 0; step < length_; ++step) {
      const std::int64_t row = layout_.reverse ? length_ - 1 - step : step;
      const auto point_at_row = [&](const Port& port) {
        buffers[port.buffer] = context.at(port.place) + row * port.bytes;
      };
      for (int i = layout_.carries; i < layout_.carries + layout_.sequences; ++i)
        point_at_row(in_[i]);
      for (std::size_t i = layout_.carries; i < out_.size(); ++i) point_at_row(out_[i]);
      // The places alternate so that the last step writes the result.
      const bool to_result = (length_ - step) % 2 == 1;
      for (int i = 0; i < layout_.carries; ++i) {
        buffers[out_[i].buffer] =
            to_result ? context.at(out_[i].place) : context.workspace + spares_[i];
      }
      if (step > 0) context.worker.meet();
      body_.run(inner);
      for (int i = 0; i < layout_.carries; ++i) buffers[in_[i].buffer] = buffers[out_[i].buffer];
    }
  }

  const Plan* plan_;
  Sequence body_;
  ScanLayout layout_;
  std::int64_t length_;
  std::int64_t workspace_bytes_;
  std::vector<Port> in_;
  std::vector<Port> out_;
  std::vector<std::int64_t> spares_;
};

}  // namespace

Kernel scan_kernel(const Step& step, const Machine& machine) {
  return [&step, kernels = load_kernels(step.bodies[0], machine)](const Sizes& sizes) {
    return Loop(step, kernels, sizes).task();
  };
}

}  // namespace ingot::cpu
