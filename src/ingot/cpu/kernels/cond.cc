// A choice between two plans. Every worker reads the condition, so all take the same branch.

#include <algorithm>

#include "ingot/cpu/kernels/kernel_table.h"
#include "ingot/cpu/runtime/body.h"

namespace ingot::cpu {
namespace {

class Branch {
 public:
  Branch(const Step& step, const Plan& plan, std::size_t first_capture,
         const std::vector<Kernel>& kernels, const Sizes& sizes)
      : body(plan, kernels, sizes) {
    for (std::size_t i = 0; i < plan.parameters.size(); ++i) {
      ports_.emplace_back(plan.parameters[i], Place(step.operands[first_capture + i], sizes));
    }
    for (std::size_t i = 0; i < plan.results.size(); ++i)
      ports_.emplace_back(plan.results[i], Place(step.results[i], sizes));
  }

  void run(const Context& context) const {
    std::byte** const buffers = body.enter(context);
    for (const auto& [buffer, place] : ports_) buffers[buffer] = context.at(place);
    body.run(context);
  }

  Body body;

 private:
  std::vector<std::pair<int, Place>> ports_;
};

}  // namespace

Kernel cond_kernel(const Step& step, const Loader& loader) {
  return [&step, if_true = load_kernels(step.bodies[0], loader.machine),
          if_false = load_kernels(step.bodies[1], loader.machine)](const Sizes& sizes) -> Task {
    const Place condition(step.operands[0], sizes);
    const Branch first(step, step.bodies[0], 1, if_true, sizes);
    const Branch second(step, step.bodies[1], 1 + step.bodies[0].parameters.size(), if_false,
                        sizes);
    return {[=](const Context& context) {
              (*context.at<bool>(condition) ? first : second).run(context);
            },
            first.body.shared() || second.body.shared(),
            std::max(first.body.arena_bytes(), second.body.arena_bytes()),
            std::max(first.body.scratch_bytes(), second.body.scratch_bytes())};
  };
}

}  // namespace ingot::cpu
