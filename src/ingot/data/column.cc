#include "ingot/data/column.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/node.h"

namespace ingot {
namespace {

Shape inner_shape(const Tensor& values) {
  return {values.shape().begin() + 1, values.shape().end()};
}

std::int64_t step_bytes(const Tensor& values) {
  return product(inner_shape(values)).value() * size_of(values.dtype());
}

/// `memory` as a tensor like `values`, with `leading` in place of its first axis.
Tensor steps_like(const Tensor& values, Memory memory, Shape leading) {
  leading.insert(leading.end(), values.shape().begin() + 1, values.shape().end());
  return from_memory(std::move(memory), std::move(leading), values.dtype());
}

Tensor host_rows(std::string_view function, const Tensor& rows) {
  if (rows.rank() == 0) fail("{}: expected a tensor with a first axis, got a scalar.", function);
  return on_host(eval(rows));
}

}  // namespace

Column::Column(const Tensor& rows, const Site& site) {
  const SiteScope scope(site);
  values_ = host_rows("Column", rows);
}

std::int64_t Column::size() const {
  return is_ragged() ? std::ssize(starts_) - 1 : values_.dim(0).value();
}

std::vector<std::int64_t> Column::step_shape() const { return evaluate(inner_shape(values_), {}); }

Column Column::select(std::span<const std::int64_t> rows) const {
  std::vector<std::int64_t> starts = {0};
  for (const std::int64_t row : rows) {
    if (row < 0 || row >= size()) fail("select: there is no example {} among {}.", row, size());
    starts.push_back(starts.back() + length(row));
  }
  const std::int64_t bytes = step_bytes(values_);
  const std::byte* const from = values_.bytes().data();
  Memory memory = allocate(starts.back() * bytes);
  std::byte* to = memory.get();
  for (const std::int64_t row : rows)
    to = std::copy_n(from + start(row) * bytes, length(row) * bytes, to);
  Column result(steps_like(values_, std::move(memory), {starts.back()}));
  if (is_ragged()) result.starts_ = std::move(starts);
  return result;
}

Column Column::range(std::int64_t begin, std::int64_t end) const {
  if (begin < 0 || begin > end || end > size())
    fail("range: {} to {} is not within {} examples.", begin, end, size());
  const Memory& whole = host_memory(values_.node());
  Column result(steps_like(values_, Memory(whole, whole.get() + start(begin) * step_bytes(values_)),
                           {start(end) - start(begin)}));
  for (std::int64_t row = begin; is_ragged() && row <= end; ++row)
    result.starts_.push_back(start(row) - start(begin));
  return result;
}

Column Column::with_values(const Tensor& values) const {
  Column result(values);
  if (values.dim(0) != values_.dim(0))
    fail("with_values: expected {} rows, got {}.", values_.dim(0), values.shape());
  result.starts_ = starts_;
  return result;
}

Tensors Column::tensors() const {
  if (!is_ragged()) return {values_};
  std::vector<std::int64_t> lengths(size());
  std::int64_t time = 1;
  for (std::int64_t row = 0; row < size(); ++row) time = std::max(time, lengths[row] = length(row));
  const std::int64_t bytes = step_bytes(values_);
  const std::byte* const from = values_.bytes().data();
  Memory memory = allocate(size() * time * bytes);
  std::byte* to = memory.get();
  for (std::int64_t row = 0; row < size(); ++row) {
    to = std::copy_n(from + start(row) * bytes, lengths[row] * bytes, to);
    to = std::fill_n(to, (time - lengths[row]) * bytes, std::byte{0});
  }
  return {steps_like(values_, std::move(memory), {size(), time}), asarray(lengths)};
}

Column ragged(const Tensor& steps, std::span<const std::int64_t> lengths, const Site& site) {
  const SiteScope scope(site);
  Column result(host_rows("ragged", steps));
  const std::int64_t total = steps.dim(0).value();
  result.starts_ = {0};
  for (const std::int64_t length : lengths) {
    if (const std::int64_t left = total - result.starts_.back(); length < 0 || length > left)
      fail("ragged: expected a length from 0 to the {} steps that are left, got {}.", left, length);
    result.starts_.push_back(result.starts_.back() + length);
  }
  if (result.starts_.back() != total)
    fail("ragged: the lengths add up to {}, but there are {} steps.", result.starts_.back(), total);
  return result;
}

Column ragged(const Tensors& sequences, const Site& site) {
  const SiteScope scope(site);
  if (sequences.empty()) fail("ragged: expected at least one sequence.");
  const Tensor& first = sequences[0];
  Tensors values;
  std::vector<std::int64_t> lengths;
  std::int64_t total = 0;
  for (const Tensor& sequence : sequences) {
    values.push_back(host_rows("ragged", sequence));
    if (sequence.dtype() != first.dtype() || inner_shape(sequence) != inner_shape(first)) {
      fail("ragged: sequences may differ only in length, but two are {} and {}.",
           to_string(type_of(first)), to_string(type_of(sequence)));
    }
    total += lengths.emplace_back(sequence.dim(0).value());
  }
  // Not `concat`, which would compile a plan with an operand for each sequence.
  Memory memory = allocate(total * step_bytes(first));
  std::byte* to = memory.get();
  for (const Tensor& value : values) to = std::ranges::copy(value.bytes(), to).out;
  return ragged(steps_like(first, std::move(memory), {total}), lengths);
}

Column ragged(const std::vector<std::vector<std::int64_t>>& sequences) {
  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> lengths;
  for (const std::vector<std::int64_t>& sequence : sequences) {
    ids.insert(ids.end(), sequence.begin(), sequence.end());
    lengths.push_back(std::ssize(sequence));
  }
  return ragged(asarray(ids), lengths);
}

}  // namespace ingot
