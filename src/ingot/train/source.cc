#include "ingot/train/source.h"

#include <algorithm>

#include "ingot/base/philox.h"
#include "ingot/train/digest.h"

namespace ingot {
namespace {

/// Apart from the keys that order the epoch.
std::uint64_t batch_key(const BatchOptions& options, std::int64_t first) {
  return derive_key(derive_key(options.seed, "batch"), first);
}

}  // namespace

DataSource shuffled_source(const Dataset& examples) {
  DataSource source = shuffled_source(examples, [examples](const RowIds& rows, std::uint64_t key) {
    return examples.batch(rows, key);
  });
  // A few rows are copied faster than a thread wakes.
  if (std::ranges::none_of(examples.columns(), &Column::is_on_demand)) source.ahead = 0;
  source.checksum = [examples] { return crc_of(examples); };
  return source;
}

DataSource shuffled_source(Dataset examples,
                           std::function<Tensors(const RowIds& rows, std::uint64_t key)> load) {
  const std::int64_t size = examples.size();
  return {size,
          [examples = std::move(examples),
           load = std::move(load)](const BatchOptions& options) -> DataSource::Epoch {
            RowIds order;
            for (const RowIds& rows : shuffled_batches(examples, options))
              order.insert(order.end(), rows.begin(), rows.end());
            return [=, order = std::move(order)](std::int64_t first, std::int64_t count) {
              return load({order.begin() + first, order.begin() + first + count},
                          derive_key(options.seed, "examples"));
            };
          }};
}

DataSource sampled_source(std::int64_t size,
                          std::function<Tensors(std::int64_t count, std::uint64_t key)> draw) {
  return {size, [draw = std::move(draw)](const BatchOptions& options) -> DataSource::Epoch {
            return [=](std::int64_t first, std::int64_t count) {
              return draw(count, batch_key(options, first));
            };
          }};
}

DataSource keyed_source(std::int64_t size,
                        std::function<Tensors(std::span<const std::uint64_t> keys)> draw) {
  return {size, [size, draw = std::move(draw)](const BatchOptions& options) -> DataSource::Epoch {
            return [=](std::int64_t first, std::int64_t count) {
              // A last example that is left over belongs to the batch before.
              const std::int64_t start = std::clamp<std::int64_t>(size - kSmallestBatch, 0, first) /
                                         options.batch * options.batch;
              std::vector<std::uint64_t> keys;
              for (std::int64_t i = first; i < first + count; ++i)
                keys.push_back(derive_key(batch_key(options, start), i - start));
              return draw(keys);
            };
          }};
}

}  // namespace ingot
