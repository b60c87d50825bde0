// A map over some rows of its tables. A few rows at a time are copied into scratch memory, mapped
// there as one run, and copied back while their places are still in cache.

#include <algorithm>
#include <cstring>

#include "ingot/base/memory.h"
#include "ingot/cpu/formula/evaluator.h"
#include "ingot/cpu/runtime/kernel.h"

namespace ingot::cpu {
namespace {

constexpr std::int64_t kBlockElements = 2 * kTile;

/// The step as a plain map in which each view has a buffer of its own: operands, then results.
Step with_own_buffers(Step step) {
  step.operands.pop_back();
  int next = 0;
  for (View& view : step.operands) view.buffer = next++;
  for (View& view : step.results) view.buffer = next++;
  return step;
}

class RowMap {
 public:
  RowMap(const Step& step, BoundFormula formula, const Sizes& sizes)
      : formula_(std::move(formula)),
        ids_(step.operands.back(), sizes),
        table_rows_(step.node->results[0].shape[0].evaluate(sizes)),
        block_(std::max<std::int64_t>(kBlockElements / formula_.columns(), 1)),
        scratch_bytes_(round_up(formula_.scratch_bytes(), kAlignment)) {
    const auto add = [&](const View& view, Role role) {
      const std::int64_t row =
          role == Role::entries ? view.strides[0].evaluate(sizes) : formula_.columns();
      ports_.push_back({role, view.buffer, row * size_of(view.dtype), scratch_bytes_});
      if (role != Role::entries)
        scratch_bytes_ += round_up(block_ * ports_.back().row_bytes, kAlignment);
    };
    for (const View& view : std::span(step.operands).first(step.operands.size() - 1)) {
      add(view, std::ranges::count(step.results, view) > 0 ? Role::old_rows : Role::entries);
    }
    for (const View& view : step.results) add(view, Role::new_rows);
  }

  Task task() const {
    return {[*this](const Context& context) { run(context); }, worth_sharing(formula_.cycles()), 0,
            scratch_bytes_ + std::ssize(ports_) * std::int64_t{sizeof(std::byte*)}};
  }

 private:
  enum class Role : std::uint8_t { entries, old_rows, new_rows };

  struct Port {
    Role role;
    int buffer;
    std::int64_t row_bytes;
    std::int64_t room;  // in scratch memory, unless it has entries
  };

  void run(const Context& context) const {
    // Merged entries have their blanks at the end. In a batch of text, that is most of them.
    const std::int64_t* const ids = context.at<std::int64_t>(ids_);
    const Range own =
        context.worker.share(std::lower_bound(ids, ids + formula_.rows(), table_rows_) - ids);

    auto** const buffers = reinterpret_cast<std::byte**>(context.scratch + scratch_bytes_);
    const auto aim_at = [&](std::int64_t entry) {
      std::ranges::transform(ports_, buffers, [&](const Port& port) {
        return port.role == Role::entries ? context.buffers[port.buffer] + entry * port.row_bytes
                                          : context.scratch + port.room;
      });
    };
    aim_at(0);
    const Context local{Worker(), buffers, nullptr, nullptr, context.status};
    Evaluator evaluator(formula_, local, context.scratch);
    for (std::int64_t first = own.begin; first < own.end; first += block_) {
      const std::span rows(ids + first, std::min(block_, own.end - first));
      aim_at(first);
      copy(context, rows, Role::old_rows);
      evaluator.sweep({0, std::ssize(rows), 0, formula_.columns()});
      copy(context, rows, Role::new_rows);
    }
  }

  /// Brings old rows from their tables, or takes new rows there.
  void copy(const Context& context, std::span<const std::int64_t> rows, Role role) const {
    for (const Port& port : ports_) {
      if (port.role != role) continue;
      std::byte* near = context.scratch + port.room;
      for (const std::int64_t id : rows) {
        std::byte* const far = context.buffers[port.buffer] + id * port.row_bytes;
        role == Role::old_rows ? std::memcpy(near, far, port.row_bytes)
                               : std::memcpy(far, near, port.row_bytes);
        near += port.row_bytes;
      }
    }
  }

  BoundFormula formula_;
  Place ids_;
  std::int64_t table_rows_;
  std::int64_t block_;
  std::int64_t scratch_bytes_;
  std::vector<Port> ports_;
};

}  // namespace

Kernel map_rows_kernel(const Step& step, const Loader& loader) {
  const auto map = std::make_shared<const Step>(with_own_buffers(step));
  const auto bytecode = std::make_shared<const Bytecode>(make_bytecode(*map, *loader.machine.simd));
  return [&step, machine = loader.machine, map, bytecode](const Sizes& sizes) -> Task {
    BoundFormula formula(bytecode, *map, *machine.simd, sizes, {{0}, {1}});
    if (formula.rows() * formula.columns() == 0) return {};
    return RowMap(step, std::move(formula), sizes).task();
  };
}

}  // namespace ingot::cpu
