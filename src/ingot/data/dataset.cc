#include "ingot/data/dataset.h"

#include <cstring>
#include <numeric>

#include "ingot/base/format.h"
#include "ingot/base/philox.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"

namespace ingot {
namespace {

std::int64_t row_bytes(const Tensor& column) {
  return product({column.shape().begin() + 1, column.shape().end()}).value() *
         size_of(column.dtype());
}

Tensor rows_like(const Tensor& column, Memory memory, std::int64_t rows) {
  Shape shape = column.shape();
  shape[0] = rows;
  return from_memory(std::move(memory), std::move(shape), column.dtype());
}

}  // namespace

Dataset::Dataset(const Tensors& columns, const Site& site) {
  const SiteScope scope(site);
  for (const Tensor& column : columns) {
    if (column.rank() == 0 || column.dim(0) != columns[0].dim(0)) {
      fail("Dataset: every column needs one row for each example, but two are {} and {}.",
           columns[0].shape(), column.shape());
    }
  }
  columns_ = evaluate(columns);
}

Dataset Dataset::select(std::span<const std::int64_t> rows) const {
  for (const std::int64_t row : rows) {
    if (row < 0 || row >= size()) fail("select: there is no example {} among {}.", row, size());
  }
  Dataset result;
  for (const Tensor& column : columns_) {
    const std::int64_t bytes = row_bytes(column);
    const std::byte* const from = column.bytes().data();
    Memory memory = allocate(bytes * std::ssize(rows));
    for (std::int64_t i = 0; i < std::ssize(rows); ++i)
      std::memcpy(memory.get() + i * bytes, from + rows[i] * bytes, bytes);
    result.columns_.push_back(rows_like(column, std::move(memory), std::ssize(rows)));
  }
  return result;
}

Dataset Dataset::range(std::int64_t begin, std::int64_t end) const {
  if (begin < 0 || begin > end || end > size())
    fail("range: {} to {} is not within {} examples.", begin, end, size());
  Dataset result;
  for (const Tensor& column : columns_) {
    const Memory& whole = host_memory(column.node());
    result.columns_.push_back(
        rows_like(column, Memory(whole, whole.get() + begin * row_bytes(column)), end - begin));
  }
  return result;
}

std::vector<std::int64_t> shuffled_rows(std::int64_t count, std::uint64_t key) {
  std::vector<std::int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  // Not std::shuffle, whose order differs from one standard library to another.
  for (std::int64_t i = count - 1; i > 0; --i)
    std::swap(rows[i], rows[derive_key(key, i) % (i + 1)]);
  return rows;
}

}  // namespace ingot
