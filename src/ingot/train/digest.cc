#include "ingot/train/digest.h"

#include <zlib.h>

#include <algorithm>

#include "ingot/graph/leaves.h"

namespace ingot {
namespace {

constexpr std::int64_t kMostMadeExamples = 64;

}  // namespace

std::uint32_t crc_of(const Tensors& tensors, std::uint32_t before) {
  for (const Tensor& tensor : tensors) {
    const Tensor value = on_host(eval(tensor));
    const std::span<const std::byte> bytes = value.bytes();
    if (!bytes.empty())  // zlib starts anew on a null pointer
      before = crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  return before;
}

std::uint32_t crc_of(const Dataset& examples) {
  const std::int64_t count = std::min(examples.size(), kMostMadeExamples);
  RowIds few;
  for (std::int64_t i = 0; i < count; ++i) few.push_back(i * (examples.size() / count));
  std::uint32_t crc = 0;
  for (const Column& column : examples.columns()) {
    RowIds lengths = {column.size()};
    for (std::int64_t row = 0; column.is_ragged() && row < column.size(); ++row)
      lengths.push_back(column.length(row));
    crc = crc_of({asarray(lengths), (column.is_on_demand() ? column.select(few) : column).values()},
                 crc);
  }
  return crc;
}

std::optional<std::uint32_t> crc_of(const DataSource& source, const BatchOptions& options) {
  if (source.checksum) return source.checksum();
  const auto probe = [&] {
    const std::int64_t last = (source.size / options.batch - 1) * options.batch;
    std::uint32_t crc = 0;
    for (const std::int64_t first : {std::int64_t{0}, last})
      crc = crc_of(source.epoch(options)(first, options.batch), crc);
    return crc;
  };
  const std::uint32_t crc = probe();
  return probe() == crc ? std::optional(crc) : std::nullopt;
}

}  // namespace ingot
