#include "ingot/tasks/run/windows.h"

#include <cstring>

#include "ingot/base/memory.h"
#include "ingot/graph/leaves.h"

namespace ingot::tasks {

DataSource random_windows(const Dataset& examples) {
  Tensors texts;
  for (const Column& column : examples.columns()) texts.push_back(column.values());
  const std::int64_t length = examples.columns()[0].length(0);
  const std::uint64_t starts = texts[0].size().value() - length + 1;
  return keyed_source(examples.size(), [=](std::span<const std::uint64_t> keys) {
    const std::int64_t count = std::ssize(keys);
    Tensors batch;
    for (const Tensor& text : texts) {
      const std::int64_t step = size_of(text.dtype());
      Memory windows = allocate(count * length * step);
      for (std::int64_t i = 0; i < count; ++i) {
        const std::uint64_t start = keys[i] % starts;
        std::memcpy(windows.get() + i * length * step, &text.bytes()[start * step], length * step);
      }
      batch.push_back(from_memory(std::move(windows), {count, length}, text.dtype()));
      batch.push_back(asarray(std::vector<std::int64_t>(count, length)));
    }
    return batch;
  });
}

}  // namespace ingot::tasks
