#include "ingot/runtime/interop.h"

#include "ingot/base/format.h"
#include "ingot/gpu/runtime/plugins.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"

namespace ingot {
namespace {

constexpr std::string_view kPrefix = "cuda:";

gpu::Gpu& open_card(int card) { return gpu::open_device(fmt::format("{}{}", kPrefix, card)); }

}  // namespace

std::uintptr_t cuda_stream(int card) { return open_card(card).driver().stream(); }

std::optional<int> cuda_card(const Tensor& x) {
  const std::string device = x.device();
  if (!device.starts_with(kPrefix)) return {};
  return std::stoi(device.substr(kPrefix.size()));
}

const void* cuda_pointer(const Tensor& value, std::optional<std::uintptr_t> stream) {
  const std::optional<int> card = cuda_card(value);
  if (!card || value.node().op != Op::data) {
    fail("cuda_pointer: expected a value on CUDA, got a {} on {}.",
         value.node().op == Op::data ? "value" : "formula", value.device());
  }
  gpu::Gpu& gpu = open_card(*card);
  const std::shared_ptr<Block> block = storage_of(value.node())->on(gpu);
  block->shared = true;
  if (stream) gpu.driver().hold_back(*stream);
  return block->handle;
}

Tensor from_cuda(const void* pointer, int card, const Shape& shape, DType dtype,
                 std::shared_ptr<void> owner) {
  gpu::Gpu& gpu = open_card(card);
  auto block = gpu.adopt(const_cast<void*>(pointer), std::move(owner));
  const std::int64_t bytes = bytes_of({dtype, shape}).value();
  return from_storage(std::make_shared<Storage>(std::move(block), bytes, gpu), shape, dtype);
}

}  // namespace ingot
