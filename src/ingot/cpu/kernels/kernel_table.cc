#include "ingot/base/format.h"
#include "ingot/cpu/kernels/collective.h"
#include "ingot/cpu/kernels/conv/convolution.h"
#include "ingot/cpu/kernels/layers/picked.h"
#include "ingot/cpu/kernels/linalg/linalg.h"
#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {

void Status::fail(const Node& node, std::int64_t position,
                  const std::function<std::string()>& cause) {
  const std::scoped_lock lock(mutex_);
  if (node_ != nullptr && std::pair(node_->id, position_) <= std::pair(node.id, position)) return;
  node_ = &node;
  position_ = position;
  cause_ = cause();
  failed_ = true;
}

void Status::report(const StepRun& run) {
  const std::scoped_lock lock(mutex_);
  if (failed()) return;
  try {
    observer_->ran(run);
  } catch (...) {
    // The other workers are waiting for this one, so it cannot unwind yet.
    observer_error_ = std::current_exception();
    failed_ = true;
  }
}

std::optional<Failure> Status::outcome() const {
  if (!failed()) return {};
  if (observer_error_) std::rethrow_exception(observer_error_);
  return Failure{node_, cause_};
}

Kernel load_kernel(const Step& step, const Machine& machine) {
  // Most kernels have nothing to prepare before they know their sizes.
  const auto binding = [&](Task (*bind)(const Step&, const Machine&, const Sizes&)) -> Kernel {
    return [&step, machine, bind](const Sizes& sizes) { return bind(step, machine, sizes); };
  };
  if (step.form == Step::Form::map) {
    return (step.node->op == Op::update_rows ? map_rows_kernel : map_kernel)(step, machine);
  }
  if (is_linalg(step.node->op)) return binding(linalg_task);
  switch (step.node->op) {
    case Op::reduce: return reduce_kernel(step, machine);
    case Op::matmul: return matmul_kernel(step, machine);
    case Op::convolution:
    case Op::convolution_input: return convolution_kernel(step, machine);
    case Op::convolution_filter: return binding(convolution_filter_task);
    case Op::scan: return scan_kernel(step, machine);
    case Op::cond: return cond_kernel(step, machine);
    case Op::softmax:
    case Op::log_softmax:
    case Op::logsumexp: return binding(softmax_task);
    case Op::argmax: return binding(argmax_task);
    case Op::attention:
    case Op::attention_backward: return binding(attention_task);
    case Op::pool:
    case Op::pool_backward: return binding(pool_task);
    case Op::normalize:
    case Op::normalize_backward: return binding(normalize_task);
    case Op::ctc: return binding(ctc_task);
    case Op::picked_product:
    case Op::picked_backward: return binding(picked_task);
    case Op::iota: return binding(iota_task);
    case Op::gather: return binding(gather_task);
    case Op::scatter:
    case Op::scatter_add: return binding(scatter_task);
    case Op::rows: return binding(rows_task);
    case Op::merge_rows: return binding(merge_rows_task);
    case Op::update_rows: return binding(update_rows_task);
    case Op::check:
    case Op::print: return binding(check_task);
    case Op::argsort: return binding(argsort_task);
    case Op::searchsorted: return binding(searchsorted_task);
    case Op::cumulate: return binding(cumulate_task);
    case Op::random: return binding(random_task);
    case Op::collective_start:
    case Op::collective_wait: return binding(collective_task);
    case Op::raw_kernel:
      throw Error("raw_kernel: it cannot run on the CPU.",
                  "Compile for the device that it is written for, or pass it tensors from there.",
                  step.node->site);
    default: fail("{}: the CPU has no kernel for it.", to_string(step.node->op));
  }
}

}  // namespace ingot::cpu
