// The fallback for a step that the device cannot run: its buffers go to the host and back.

#include "ingot/gpu/codegen/module.h"
#include "ingot/gpu/runtime/mirror.h"

namespace ingot::gpu {

Kernel host_kernel(const Step& step, const Loader& loader) {
  return [&step, &plan = loader.plan, guarded = loader.guarded](const Sizes& sizes) {
    Task task{{.recordable = false}};
    task.add([&, sizes, guarded](const Context& context) {
      if (guarded && context.failed()) return;
      Mirror mirror(plan, sizes, context);
      if (mirror.run(step)) context.raise_status();
      for (const View& view : step.results) mirror.write_back(view.buffer);
    });
    return task;
  };
}

}  // namespace ingot::gpu
