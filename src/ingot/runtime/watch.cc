#include "ingot/runtime/watch.h"

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/runtime/blame.h"
#include "ingot/runtime/nan_guard.h"

namespace ingot {

Watch::Watch(const Plan& plan, bool nan_guard) : plan_(plan), nan_guard_(nan_guard) {
  if (profiling()) timing_.emplace();
}

void Watch::ran(const StepRun& run) {
  if (timing_) timing_->add(run);
  if (run.step.form == Step::Form::whole && run.step.node->op == Op::print) print(run);
  if (nan_guard_) guard(run);
}

void Watch::print(const StepRun& run) {
  if (!log_enabled(LogLevel::info)) return;
  const Node& node = *run.step.node;
  const View& view = run.step.results[0];
  const std::vector<std::int64_t> shape = evaluate(view.shape, run.sizes);
  const Tensor value =
      from_memory(borrow(run.buffer(view.buffer)), {shape.begin(), shape.end()}, view.dtype);
  const std::string& label = node.attributes.text;
  messages_.emplace_back(LogLevel::info,
                         fmt::format("{}:{}{}", label.empty() ? to_string(node.site) : label,
                                     shape.size() > 1 ? '\n' : ' ', to_string(value)));
}

// No op is to blame for a NaN that came from outside, but the user is surely looking for it.
void Watch::inspect_leaves(const StepRun& run) {
  if (next_ == plan_.steps.size() || &run.step != &plan_.steps[next_]) return;  // it is in a body
  ++next_;
  for (const View& view : run.step.operands) {
    const Buffer& buffer = plan_.buffers[view.buffer];
    if (!buffer.source.defined() || !inspected_.insert(view.buffer).second) continue;
    if (!holds_nan(run, View::whole(view.buffer, buffer.type))) continue;
    const Node& leaf = buffer.source.node();
    const std::string& name = leaf.attributes.text;
    messages_.emplace_back(
        LogLevel::warning,
        fmt::format("NaN guard: the {} {} holds NaN already.", to_string(leaf.op),
                    name.empty() ? to_string(buffer.type) : fmt::format("'{}'", printable(name))));
  }
}

void Watch::guard(const StepRun& run) {
  inspect_leaves(run);
  if (const std::optional<std::string> cause = find_new_non_finite(run)) {
    throw blame({run.step.node.get(), *cause}, plan_, run.sizes);
  }
}

void Watch::publish() {
  if (timing_) record(*timing_);
  for (const auto& [level, text] : messages_) log_message(level, text);
}

}  // namespace ingot
