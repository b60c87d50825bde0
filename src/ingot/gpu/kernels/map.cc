#include "ingot/gpu/codegen/map.h"

namespace ingot::gpu {

Kernel map_kernel(const Step& step, const Loader& loader) {
  return [map = Map(step, loader)](const Sizes& sizes) {
    Task task;
    map.add_to(task, sizes);
    return task;
  };
}

}  // namespace ingot::gpu
