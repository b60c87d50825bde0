#include "ingot/cpu/formula/bytecode.h"

#include <algorithm>
#include <map>

#include "ingot/base/memory.h"
#include "ingot/cpu/formula/scalar.h"
#include "ingot/graph/leaves.h"

namespace ingot::cpu {
namespace {

/// An operation on slots. Without a `call`, it is interpreted.
struct Operation {
  Op op;
  std::vector<int> in;
  int out;
  Map call = nullptr;
};

/// The opcode of `op` for each operand that the accumulator may hold.
std::vector<Opcode> opcodes_of(Op op) {
  using enum Opcode;
  switch (op) {
    case Op::copy: return {load};
    case Op::negative: return {negative};
    case Op::abs: return {abs};
    case Op::sign: return {sign};
    case Op::relu: return {relu};
    case Op::sqrt: return {sqrt};
    case Op::add: return {add, add};
    case Op::subtract: return {subtract, subtract_from};
    case Op::multiply: return {multiply, multiply};
    case Op::divide: return {divide, divide_into};
    case Op::multiply_no_nan: return {multiply_no_nan, multiply_no_nan_into};
    case Op::maximum: return {maximum, maximum};
    case Op::minimum: return {minimum, minimum};
    case Op::equal: return {equal, equal};
    case Op::not_equal: return {not_equal, not_equal};
    case Op::less: return {less, greater};
    case Op::less_equal: return {less_equal, greater_equal};
    case Op::where: return {select, keep_if, keep_unless};
    default: return {};
  }
}

/// First half: gives every value a lane type, and spells out the conversions between them.
class Typing {
 public:
  Typing(const Step& step, const Simd& simd, Bytecode& out) : step_(step), simd_(simd), out_(out) {}

  std::vector<Operation> run() {
    const Formula& formula = step_.formula;
    for (int line = 0; line < std::ssize(formula.code); ++line) {
      home_.push_back(compute(formula.code[line]));
      const auto output = std::ranges::find(formula.outputs, line);
      if (output != formula.outputs.end())
        deliver(line, static_cast<int>(output - formula.outputs.begin()));
    }
    return std::move(operations_);
  }

 private:
  int add_slot(Slot slot) {
    out_.slots.push_back(std::move(slot));
    return static_cast<int>(out_.slots.size()) - 1;
  }

  int call(Map map, std::vector<int> in, DType lane, double cycles, Op op = Op::cast) {
    out_.cycles_per_element += cycles;
    operations_.push_back({op, std::move(in), add_slot({Slot::Source::computed, lane}), map});
    return operations_.back().out;
  }

  int apply(Op op, std::vector<int> in, DType lane) {
    if (lane == int64) return call(scalar_map(op, lane), std::move(in), lane, 1);
    if (!opcodes_of(op).empty()) return call(nullptr, std::move(in), lane, 0.15, op);
    if (const Map map = simd_.real(lane).map(op)) return call(map, std::move(in), lane, 1.5);
    return call(scalar_map(op, lane), std::move(in), lane, 20);
  }

  /// The lane in which a line's value is at hand.
  DType lane_of_line(int line) const {
    const DType dtype = step_.formula.code[line].dtype;
    return dtype == bool_ && home_[line] >= 0 ? out_.slots[home_[line]].lane : lane_of(dtype);
  }

  /// The value of a line in the given lane. Loads and constants go there directly.
  int slot_of(int line, DType lane) {
    const int home = home_[line];
    if (home >= 0 && out_.slots[home].lane == lane) return home;
    const auto [entry, fresh] = converted_.try_emplace({line, lane});
    if (!fresh) return entry->second;
    if (home >= 0)
      return entry->second = call(conversion(out_.slots[home].lane, lane), {home}, lane, 1);

    const Instruction& instruction = step_.formula.code[line];
    if (instruction.op != Op::input)
      return entry->second = add_slot({Slot::Source::constant, lane, -1, instruction.node});
    const View& view = step_.operands[instruction.arguments[0]];
    bool uniform = true;
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
      uniform &= view.strides[axis] == 0 || view.shape[axis] == 1;
    }
    if (!uniform) out_.cycles_per_element += view.dtype == lane ? 0.15 : 1;
    return entry->second = add_slot({uniform ? Slot::Source::uniform : Slot::Source::operand, lane,
                                     instruction.arguments[0]});
  }

  int narrowed(int slot, DType dtype) {
    const DType lane = lane_of(dtype);
    return dtype == lane || dtype == bool_ ? slot : call(narrowing(dtype), {slot}, lane, 2);
  }

  int cast(int line, DType dtype) {
    if (dtype == float16 && lane_of_line(line) == float64)
      return call(float64_to_float16(), {slot_of(line, float64)}, float32, 3);
    if (dtype != bool_) return narrowed(slot_of(line, lane_of(dtype)), dtype);
    const DType lane = lane_of_line(line);
    const int zero = add_slot({Slot::Source::constant, lane, -1, zeros({}).shared_node()});
    return apply(Op::not_equal, {slot_of(line, lane), zero}, lane);
  }

  /// The slot that a line fills; -1 for one that fills none until it is read.
  int compute(const Instruction& instruction) {
    if (instruction.op == Op::parameter)
      return add_slot({Slot::Source::product, instruction.dtype});
    if (instruction.op == Op::input || instruction.arguments.empty()) return -1;
    if (instruction.op == Op::cast) return cast(instruction.arguments[0], instruction.dtype);

    const DType lane = lane_of_line(instruction.arguments[instruction.op == Op::where ? 1 : 0]);
    std::vector<int> in;
    for (const int argument : instruction.arguments) in.push_back(slot_of(argument, lane));
    const Op op = instruction.op == Op::stop_gradient ? Op::copy : instruction.op;
    const int slot = apply(op, std::move(in), lane);
    return op == Op::copy || op == Op::where ? slot : narrowed(slot, instruction.dtype);
  }

  void deliver(int line, int result) {
    const bool reducing = step_.form == Step::Form::reduce;
    const DType lane = reducing ? lane_of(step_.formula.code[line].dtype) : lane_of_line(line);
    int slot = slot_of(line, lane);
    const Slot::Source source = out_.slots[slot].source;
    // A slot can be written in place only by the operation that has just filled it.
    const bool fresh =
        !operations_.empty() && operations_.back().out == slot && out_.slots[slot].result < 0;
    if (!fresh && !(reducing && source == Slot::Source::operand))
      slot = apply(Op::copy, {slot}, lane);
    (reducing ? out_.reduced : out_.slots[slot].result) = reducing ? slot : result;
    out_.cycles_per_element += 0.15;
  }

  const Step& step_;
  const Simd& simd_;
  Bytecode& out_;
  std::vector<Operation> operations_;
  std::vector<int> home_;
  std::map<std::pair<int, DType>, int> converted_;
};

/// Second half: turns runs of operations into accumulator code, storing only what is read again.
class Coding {
 public:
  Coding(const std::vector<Operation>& operations, Bytecode& out)
      : operations_(operations), out_(out), reads_(out.slots.size()) {
    for (const Operation& operation : operations) {
      for (const int slot : operation.in) ++reads_[slot];
    }
    for (std::size_t slot = 0; slot < reads_.size(); ++slot) {
      if (out.slots[slot].result >= 0 || out.reduced == static_cast<int>(slot)) ++reads_[slot];
    }
  }

  void run() {
    for (std::size_t i = 0; i < operations_.size(); ++i) {
      const Operation& operation = operations_[i];
      const DType lane = out_.slots[operation.out].lane;
      if (operation.call != nullptr) {
        release();
        out_.stages.push_back({lane, {}, operation.call, operation.in, operation.out});
        continue;
      }
      if (held_ < 0 || out_.stages.back().lane != lane) {
        release();
        out_.stages.push_back({lane});
      }
      if (i + 1 < operations_.size() && add_product(operation, operations_[i + 1])) {
        ++i;
      } else {
        interpret(operation);
      }
      held_ = operations_[i].out;
    }
    release();
  }

 private:
  void emit(Opcode opcode, int a, int b = 0) {
    out_.stages.back().codes.push_back(
        {opcode, static_cast<std::uint16_t>(a), static_cast<std::uint16_t>(b)});
  }

  /// Frees the accumulator, storing its value if that has more readers than `reads_by_next`.
  void release(int reads_by_next = 0) {
    if (held_ >= 0 && reads_[held_] > reads_by_next) emit(Opcode::store, held_);
    held_ = -1;
  }

  /// Emits held + a * b, or held - a * b, as one code, if that is what the two operations are.
  bool add_product(const Operation& product, const Operation& sum) {
    if (product.op != Op::multiply || reads_[product.out] != 1 ||
        std::ranges::count(product.in, held_) != 0) {
      return false;
    }
    const bool adds =
        sum.op == Op::add && std::ranges::is_permutation(sum.in, std::vector{held_, product.out});
    if (!adds && !(sum.op == Op::subtract && sum.in == std::vector{held_, product.out}))
      return false;
    release(1);
    emit(adds ? Opcode::add_product : Opcode::subtract_product, product.in[0], product.in[1]);
    return true;
  }

  void interpret(const Operation& operation) {
    std::vector<int> others = operation.in;
    const bool at_hand = std::ranges::count(others, held_) > 0;
    const auto position = at_hand ? std::ranges::find(others, held_) - others.begin() : 0;
    release(at_hand ? 1 : 0);
    if (!at_hand) emit(Opcode::load, others[0]);
    if (operation.op == Op::copy) return;
    // A code that reads no slot still names one that exists.
    others.erase(others.begin() + position);
    others.resize(2, operation.out);
    emit(opcodes_of(operation.op)[position], others[0], others[1]);
  }

  const std::vector<Operation>& operations_;
  Bytecode& out_;
  std::vector<int> reads_;
  int held_ = -1;  // the slot whose value the accumulator has, and memory does not
};

/// Gives slots their room. A value that stays within one interpreted stage needs only a block, and
/// the tile of one that is no longer needed goes to the next.
void assign_scratch(Bytecode& bytecode) {
  std::vector<int> first(bytecode.slots.size(), -1);
  std::vector<int> last(bytecode.slots.size(), -1);
  const int stages = static_cast<int>(bytecode.stages.size());
  for (int s = 0; s < stages; ++s) {
    const Stage& stage = bytecode.stages[s];
    for (const Code& code : stage.codes) {
      if (code.opcode == Opcode::store) first[code.a] = s;
      last[code.a] = last[code.b] = s;
    }
    for (const int slot : stage.in) last[slot] = s;
    if (stage.call != nullptr) first[stage.out] = s;
  }

  const auto reserve = [&](std::int64_t bytes) {
    return (bytecode.scratch_bytes += bytes) - bytes;
  };
  std::multimap<int, std::int64_t> tiles;  // by the stage that reads them last
  for (int i = 0; i < std::ssize(bytecode.slots); ++i) {
    Slot& slot = bytecode.slots[i];
    if (slot.result >= 0 || bytecode.reduced == i) last[i] = stages;
    const bool computed = slot.source == Slot::Source::computed;
    slot.one_block = slot.source == Slot::Source::uniform ||
                     slot.source == Slot::Source::constant ||
                     (computed && last[i] < stages && (first[i] < 0 || first[i] == last[i]));
    if (slot.one_block) {
      slot.offset = reserve(kBlock * size_of(slot.lane));
    } else if (!tiles.empty() && tiles.begin()->first < first[i]) {
      slot.offset = tiles.extract(tiles.begin()).mapped();
    } else {
      slot.offset =
          reserve(kTile * 8 + 5 * kAlignment);  // skewed, so that tiles use other cache sets
    }
    if (!slot.one_block) tiles.emplace(last[i], slot.offset);
  }
}

}  // namespace

Bytecode make_bytecode(const Step& step, const Simd& simd) {
  Bytecode bytecode;
  Coding(Typing(step, simd, bytecode).run(), bytecode).run();
  assign_scratch(bytecode);
  return bytecode;
}

}  // namespace ingot::cpu
