#include "ingot/gpu/kernels/kernel_table.h"

#include <algorithm>

#include "ingot/graph/primitives/collectives.h"

namespace ingot::gpu {
namespace {

using Load = Kernel (*)(const Step&, const Loader&);

Load loader_of(Op op) {
  switch (op) {
    case Op::reduce: return reduce_kernel;
    case Op::argmax: return argmax_kernel;
    case Op::softmax:
    case Op::log_softmax:
    case Op::logsumexp: return softmax_kernel;
    case Op::matmul: return matmul_kernel;
    case Op::convolution:
    case Op::convolution_input:
    case Op::convolution_filter: return convolution_kernel;
    case Op::picked_product:
    case Op::picked_backward: return picked_kernel;
    case Op::pool:
    case Op::pool_backward: return pool_kernel;
    case Op::normalize:
    case Op::normalize_backward: return normalize_kernel;
    case Op::attention:
    case Op::attention_backward: return attention_kernel;
    case Op::ctc: return ctc_kernel;
    case Op::iota: return iota_kernel;
    case Op::gather: return gather_kernel;
    case Op::scatter:
    case Op::scatter_add: return scatter_kernel;
    case Op::merge_rows: return merge_rows_kernel;
    case Op::update_rows: return update_rows_kernel;
    case Op::argsort: return argsort_kernel;
    case Op::searchsorted: return searchsorted_kernel;
    case Op::cumulate: return cumulate_kernel;
    case Op::cholesky:
    case Op::solve_triangular:
    case Op::solve:
    case Op::slogdet:
    case Op::qr:
    case Op::eigh:
    case Op::svd: return linalg_kernel;
    case Op::check:
    case Op::print: return check_kernel;
    case Op::random: return random_kernel;
    case Op::scan: return scan_kernel;
    case Op::cond: return cond_kernel;
    case Op::raw_kernel: return raw_kernel;
    case Op::collective_start:
    case Op::collective_wait: return collective_kernel;
    default: return nullptr;
  }
}

Load loader_of(const Step& step) {
  return step.form == Step::Form::map ? map_kernel : loader_of(step.node->op);
}

bool computes_in_float64(const Step& step) {
  if (!step.bodies.empty() || step.node->op == Op::raw_kernel || is_collective(step.node->op))
    return false;
  return std::ranges::count(step.operands, float64, &View::dtype) > 0 ||
         std::ranges::count(step.results, float64, &View::dtype) > 0 ||
         std::ranges::count(step.formula.code, float64, &Instruction::dtype) > 0;
}

}  // namespace

bool has_kernel(Op op) { return loader_of(op) != nullptr; }

bool has_kernel(const Step& step, const Capabilities& device) {
  const Load load = loader_of(step);
  return load != nullptr && (load != linalg_kernel || device.solves) &&
         (device.float64 || !computes_in_float64(step));
}

Kernel load_kernel(const Step& step, const Loader& loader) {
  const SiteScope scope(step.node->site);
  const bool own = has_kernel(step, loader.module.capabilities());
  return (own ? loader_of(step) : host_kernel)(step, loader);
}

}  // namespace ingot::gpu
