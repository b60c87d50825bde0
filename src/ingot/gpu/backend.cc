#include "ingot/gpu/backend.h"

#include "ingot/gpu/kernels/kernel_table.h"
#include "ingot/gpu/program.h"
#include "ingot/graph/layers/convolution.h"
#include "ingot/graph/primitives/collectives.h"

namespace ingot::gpu {
namespace {

class GpuBackend : public Backend {
 public:
  GpuBackend(Gpu& gpu, bool tf32) : gpu_(gpu), device_(gpu.driver().capabilities()), tf32_(tf32) {}

  bool absorbs_epilogue(Op op) const override {
    return op == Op::matmul || prim::is_convolution(op);
  }

  bool accepts_strides(Op op, int operand) const override {
    if (op == Op::attention || op == Op::attention_backward) return operand < 3;
    return op == Op::matmul;
  }

  // A view takes a buffer, an offset and its strides.
  bool holds_views(int count, int rank) const override {
    constexpr int kMostOfTemplate = 16;
    return count * (2 + rank) + 2 * rank + kMostOfTemplate <= device_.most_arguments;
  }

  bool composes(const Node& node) const override {
    // Where its parts would each visit the host, it is better that it does so whole.
    if (node.op == Op::cholesky_backward) return device_.solves;
    return !has_kernel(node.op) || normalizes_by_parts(node);
  }

  bool visits_host(const Step& step) const override {
    if (is_collective(step.node->op))
      return Collective::shares_failures(*step.node) || !device_.pointers;
    return !has_kernel(step, device_) ||
           (step.form == Step::Form::whole && step.node->op == Op::cond);
  }

  std::unique_ptr<Program> load(const Plan& plan) const override {
    return load_program(plan, gpu_, tf32_);
  }

 private:
  Gpu& gpu_;
  const Capabilities& device_;
  bool tf32_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(Gpu& gpu, bool tf32) {
  return std::make_unique<GpuBackend>(gpu, tf32);
}

}  // namespace ingot::gpu
