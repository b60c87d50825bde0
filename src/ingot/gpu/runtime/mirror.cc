#include "ingot/gpu/runtime/mirror.h"

#include "ingot/cpu/backend.h"

namespace ingot::gpu {

std::int64_t Mirror::bytes(int buffer) const {
  return bytes_of(plan_.buffers[buffer].type).evaluate(sizes_);
}

std::byte* Mirror::operator[](int buffer) {
  Memory& memory = fetched_[buffer];
  if (!memory) {
    memory = allocate(bytes(buffer));
    context_.gpu.read(context_.buffers[buffer], memory.get(), bytes(buffer));
  }
  return memory.get();
}

void Mirror::write_back(int buffer) {
  context_.gpu.write((*this)[buffer], context_.buffers[buffer], bytes(buffer));
}

std::optional<Failure> Mirror::run(const Step& step) {
  std::vector<std::byte*> buffers(plan_.buffers.size());
  for (const View& view : step.operands) buffers[view.buffer] = (*this)[view.buffer];
  for (const View& view : step.results) buffers[view.buffer] = (*this)[view.buffer];
  return cpu::run_alone(step, sizes_, buffers.data());
}

}  // namespace ingot::gpu
