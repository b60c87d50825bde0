// argsort and searchsorted. Both compare unsigned keys, which give every dtype one total order.

#include <algorithm>
#include <bit>
#include <span>

#include "ingot/base/element.h"
#include "ingot/compiler/lines.h"
#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {
namespace {

using Key = std::uint64_t;

template <class T>
Key key_of(T value) {
  constexpr Key kSign = Key{1} << 63;
  if constexpr (std::integral<T>) {
    return static_cast<Key>(convert<std::int64_t>(value)) ^ kSign;
  } else {
    const auto real = convert<double>(value);
    if (std::isnan(real)) return ~Key{0};
    const Key size = std::bit_cast<Key>(real) & ~kSign;
    return real < 0 ? kSign - size : kSign + size;
  }
}

/// No two are equal, so any way of sorting them is stable.
struct Entry {
  Key key;
  std::int64_t position;

  bool operator<(const Entry& other) const {
    return key != other.key ? key < other.key : position < other.position;
  }
};

/// Sorts by one byte of the keys after another, each pass keeping the order of the last. A byte
/// that all keys share needs no pass, so narrow dtypes take few. Returns whichever span has the
/// result.
std::span<Entry> radix_sort(std::span<Entry> entries, std::span<Entry> spare) {
  Key varying = 0;
  for (const Entry& entry : entries) varying |= entry.key ^ entries[0].key;
  for (int shift = 0; shift < 64; shift += 8) {
    const auto digit = [shift](Key key) { return static_cast<std::uint8_t>(key >> shift); };
    if (digit(varying) == 0) continue;
    std::size_t next[257] = {};
    for (const Entry& entry : entries) ++next[digit(entry.key) + 1];
    for (int i = 1; i < 256; ++i) next[i] += next[i - 1];
    for (const Entry& entry : entries) spare[next[digit(entry.key)]++] = entry;
    std::swap(entries, spare);
  }
  return entries;
}

/// The `count` least of `entries`, which come in order of position.
std::span<Entry> least(std::span<Entry> entries, std::span<Entry> spare, std::int64_t count) {
  constexpr std::int64_t kFewestForRadix = 128;  // below that, its tables cost more than it saves
  if (count >= kFewestForRadix && 8 * count > std::ssize(entries)) {
    return radix_sort(entries, spare).first(count);
  }
  std::nth_element(entries.begin(), entries.begin() + count, entries.end());
  std::sort(entries.begin(), entries.begin() + count);
  return entries.first(count);
}

}  // namespace

Task argsort_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  const auto order = step.node->attributes.as<prim::Argsort>();
  const Lines lines(step.operands[0], order.axis, sizes);
  const Key flip = order.descending ? ~Key{0} : 0;
  const std::int64_t count = order.count.evaluate(sizes);
  const Place x(step.operands[0], sizes);
  const Place y(step.results[0], sizes);
  const DType dtype = step.operands[0].dtype;
  const auto run = [=](const Context& context) {
    const std::span entries(reinterpret_cast<Entry*>(context.scratch), lines.length);
    const std::span spare(entries.data() + lines.length, lines.length);
    const Range share = context.worker.share(lines.outer * lines.inner);
    for (std::int64_t line = share.begin; line < share.end; ++line) {
      const auto start = [&](std::int64_t length) {
        return line / lines.inner * length * lines.inner + line % lines.inner;
      };
      visit_dtype(dtype, [&]<class T>(T) {
        const T* const in = context.at<T>(x) + start(lines.length);
        for (std::int64_t i = 0; i < lines.length; ++i) {
          entries[i] = {key_of(in[i * lines.inner]) ^ flip, i};
        }
      });
      const std::span sorted = least(entries, spare, count);
      std::int64_t* const out = context.at<std::int64_t>(y) + start(count);
      for (std::int64_t i = 0; i < count; ++i) out[i * lines.inner] = sorted[i].position;
    }
  };
  return {.run = run,
          .shared = lines.outer * lines.inner > 1 && worth_sharing(30 * lines.elements()),
          .scratch_bytes = 2 * lines.length * std::int64_t{sizeof(Entry)}};
}

Task searchsorted_task(const Step& step, const Machine& /*machine*/, const Sizes& sizes) {
  const Place sorted(step.operands[0], sizes);
  const Place values(step.operands[1], sizes);
  const Place y(step.results[0], sizes);
  const std::int64_t length = step.operands[0].shape[0].evaluate(sizes);
  const std::int64_t count = product(step.results[0].shape).evaluate(sizes);
  const bool right = step.node->attributes.as<prim::Searchsorted>().right;
  return visit_dtype(step.operands[0].dtype, [&]<class T>(T) -> Task {
    const auto run = [=](const Context& context) {
      const T* const first = context.at<T>(sorted);
      const Range share = context.worker.share(count);
      for (std::int64_t i = share.begin; i < share.end; ++i) {
        const Key key = key_of(context.at<T>(values)[i]);
        const auto before = [&](T x) { return right ? key_of(x) <= key : key_of(x) < key; };
        context.at<std::int64_t>(y)[i] =
            std::partition_point(first, first + length, before) - first;
      }
    };
    return {run, worth_sharing(50 * static_cast<double>(count))};
  });
}

}  // namespace ingot::cpu
