#include "ingot/gpu/backend.h"

#include "ingot/gpu/kernels/kernel_table.h"
#include "ingot/gpu/program.h"

namespace ingot::gpu {
namespace {

class GpuBackend : public Backend {
 public:
  GpuBackend(Gpu& gpu, bool tf32) : gpu_(gpu), device_(gpu.driver().capabilities()), tf32_(tf32) {}

  KernelTraits traits(Op op) const override { return kernel_row(op).traits; }

  // A view takes a buffer, an offset and its strides.
  bool holds_views(int count, int rank) const override {
    constexpr int kMostOfTemplate = 16;
    return count * (2 + rank) + 2 * rank + kMostOfTemplate <= device_.most_arguments;
  }

  bool decomposes(const Node& node) const override {
    const KernelRow row = kernel_row(node.op);
    return row.decomposes != nullptr ? row.decomposes(node, device_) : row.load == nullptr;
  }

  bool visits_host(const Step& step) const override { return gpu::visits_host(step, device_); }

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
