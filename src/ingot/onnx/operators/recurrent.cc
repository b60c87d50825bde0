// RNN, GRU and LSTM. As in nn/recurrent.cc, a cell is the formula for one step, and the compiler
// makes the scan over it fast. ONNX orders the gates differently, and has more options.

#include <deque>

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/scan.h"
#include "ingot/onnx/operators/layers.h"
#include "ingot/ops/activations.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/math.h"
#include "ingot/ops/products.h"

namespace ingot::onnx {
namespace {

using GateFunction = std::function<Tensor(const Tensor&)>;

/// The functions that a node names. Those with an alpha or a beta take the next from its list.
class GateFunctions {
 public:
  explicit GateFunctions(const Call& call) {
    std::ranges::copy(call.reals("activation_alpha"), std::back_inserter(alphas_));
    std::ranges::copy(call.reals("activation_beta"), std::back_inserter(betas_));
  }

  GateFunction next(const std::string& name) {
    using X = const Tensor&;
    const auto alpha = [&](double otherwise) { return first_of(alphas_, otherwise); };
    const auto beta = [&](double otherwise) { return first_of(betas_, otherwise); };
    if (name == "Sigmoid") return [](X x) { return sigmoid(x); };
    if (name == "Tanh") return [](X x) { return tanh(x); };
    if (name == "Relu") return [](X x) { return relu(x); };
    if (name == "Softsign") return [](X x) { return x / (1 + abs(x)); };
    if (name == "Softplus") return [](X x) { return softplus(x); };
    if (name == "Elu") return [a = alpha(1)](X x) { return elu(x, a); };
    if (name == "LeakyRelu") return [a = alpha(0.01)](X x) { return leaky_relu(x, a); };
    if (name == "ThresholdedRelu") return [a = alpha(1)](X x) { return where(x > a, x, 0); };
    if (name == "Affine") return [a = alpha(1), b = beta(0)](X x) { return a * x + b; };
    if (name == "ScaledTanh") return [a = alpha(1), b = beta(1)](X x) { return a * tanh(b * x); };
    if (name == "HardSigmoid")
      return [a = alpha(0.2), b = beta(0.5)](X x) { return clip(a * x + b, 0, 1); };
    Call::refuse(fmt::format("the activation '{}'", printable(name)));
  }

 private:
  static double first_of(std::deque<double>& numbers, double otherwise) {
    if (numbers.empty()) return otherwise;
    const double first = numbers.front();
    numbers.pop_front();
    return first;
  }

  std::deque<double> alphas_;
  std::deque<double> betas_;
};

/// The weights and the functions of one direction.
struct RecurrentSide {
  /// The part of `all` along `axis` for `count` gates.
  Tensor gates(const Tensor& all, int first, int count = 1, int axis = 1) const {
    return prim::slice(all, axis, first * r.dim(1), count * r.dim(1));
  }
  Tensor activate(int function, const Tensor& x) const {
    return functions[function](limit ? clip(x, -*limit, *limit) : x);
  }
  /// All gates, before their activations.
  Tensor sums(const Tensor& x, const Tensor& h) const {
    return matmul(x, matrix_transpose(w)) + (w_bias + r_bias) + matmul(h, matrix_transpose(r));
  }

  Tensor w;
  Tensor r;
  Tensor w_bias;
  Tensor r_bias;
  /// Empty if there are none.
  Tensor peepholes;
  std::vector<GateFunction> functions;
  std::optional<double> limit;
};

struct RecurrentCell {
  int gates;
  int states;
  std::vector<std::string> default_functions;
  /// The next state, h first.
  std::function<Tensors(const RecurrentSide&, const Tensor& x, const Tensors& state)> step;
};

class Recurrence {
 public:
  Recurrence(const Call& call, RecurrentCell cell)
      : call_(call),
        cell_(std::move(cell)),
        batch_first_(call.flag("layout")),
        direction_(call.choice("direction", {"forward", "reverse", "bidirectional"})),
        sides_(direction_ == kBoth ? 2 : 1),
        x_(swapped(widened_input(call, 0, 3))),
        hidden_(widened_input(call, 2, 3).dim(2)) {
    call.ignore("hidden_size");
  }

  Tensors outputs() const {
    // The outputs at all steps, and then each state; and for each of those, both sides.
    std::vector<Tensors> parts(1 + cell_.states);
    GateFunctions functions(call_);
    for (int index = 0; index < sides_; ++index) {
      const RecurrentSide side = side_of(index, functions);
      const auto step = [&](const Tensors& state, const Tensors& x) {
        const Tensors next = cell_.step(side, x[0], state);
        return std::pair(next, Tensors{next[0]});
      };
      const auto [state, steps] =
          scan(step, start(index), {x_},
               {.reverse = index == 1 || direction_ == kReverse, .lengths = call_.optional(4)});
      parts[0].push_back(steps[0]);
      for (int i = 0; i < cell_.states; ++i) parts[1 + i].push_back(state[i]);
    }
    // Most models go on to join the sides of each example, which this order makes free.
    const Tensor steps = sides_ == 1 ? expand_dims(parts[0][0], 2) : stack(parts[0], 2);
    Tensors all = {permute_dims(steps, batch_first_ ? Axes{1, 0, 2, 3} : Axes{0, 2, 1, 3})};
    for (int i = 0; i < cell_.states; ++i) all.push_back(swapped(stack(parts[1 + i])));
    for (Tensor& y : all) y = astype(y, call_[0].dtype());
    return all;
  }

 private:
  static constexpr int kReverse = 1;
  static constexpr int kBoth = 2;

  Tensor swapped(const Tensor& x) const { return batch_first_ ? permute_dims(x, {1, 0, 2}) : x; }

  /// One side's part of a tensor, which must have this shape.
  Tensor part(const Tensor& both, int side, Shape shape) const {
    shape.insert(shape.begin(), sides_);
    return squeeze(prim::slice(assert_shape(widened(both), shape), 0, side, 1), 0);
  }

  Tensors start(int side) const {
    const Shape shape = {x_.dim(1), hidden_};
    Tensors state;
    for (int input = 5; input < 5 + cell_.states; ++input) {
      state.push_back(call_.has(input)
                          ? broadcast_to(part(swapped(call_[input]), side, shape), shape)
                          : zeros(shape, x_.dtype()));
    }
    return state;
  }

  RecurrentSide side_of(int index, GateFunctions& functions) const {
    const Dim rows = cell_.gates * hidden_;
    const Tensor bias =
        call_.has(3) ? part(call_[3], index, {2 * rows}) : zeros({2 * rows}, x_.dtype());
    RecurrentSide side{part(call_[1], index, {rows, x_.dim(2)}),
                       part(call_[2], index, {rows, hidden_}), prim::slice(bias, 0, 0, rows),
                       prim::slice(bias, 0, rows, rows)};
    if (call_.has(7)) side.peepholes = part(call_[7], index, {3 * hidden_});
    if (call_.has("clip")) side.limit = call_.real("clip");

    const std::vector<std::string> names = call_.texts("activations");
    const std::size_t count = cell_.default_functions.size();
    if (!names.empty() && names.size() < sides_ * count)
      fail("expected {} activations, got {}.", sides_ * count, names.size());
    for (std::size_t i = 0; i < count; ++i) {
      side.functions.push_back(
          functions.next(names.empty() ? cell_.default_functions[i] : names[index * count + i]));
    }
    return side;
  }

  const Call& call_;
  RecurrentCell cell_;
  bool batch_first_;
  int direction_;
  int sides_;
  Tensor x_;  // [time, batch, features]
  Dim hidden_;
};

Outputs rnn(const Call& call) {
  const auto step = [](const RecurrentSide& side, const Tensor& x, const Tensors& state) {
    return Tensors{side.activate(0, side.sums(x, state[0]))};
  };
  return Recurrence(call, {1, 1, {"Tanh"}, step}).outputs();
}

/// The gates are update, reset and new.
Outputs gru(const Call& call) {
  const bool resets_last = call.flag("linear_before_reset");
  const auto step = [&](const RecurrentSide& side, const Tensor& x, const Tensors& state) {
    const Tensor& h = state[0];
    const auto project = [&](const Tensor& from, int first, int count) {
      return matmul(from, matrix_transpose(side.gates(side.r, first, count, 0))) +
             side.gates(side.r_bias, first, count, 0);
    };
    const Tensor of_x = matmul(x, matrix_transpose(side.w)) + side.w_bias;
    const Tensor of_h = project(h, 0, resets_last ? 3 : 2);
    const Tensor update = side.activate(0, side.gates(of_x, 0) + side.gates(of_h, 0));
    const Tensor reset = side.activate(0, side.gates(of_x, 1) + side.gates(of_h, 1));
    const Tensor recalled = resets_last ? reset * side.gates(of_h, 2) : project(reset * h, 2, 1);
    const Tensor fresh = side.activate(1, side.gates(of_x, 2) + recalled);
    return Tensors{fresh + update * (h - fresh)};
  };
  return Recurrence(call, {3, 1, {"Sigmoid", "Tanh"}, step}).outputs();
}

/// The gates are input, output, forget and cell.
Outputs lstm(const Call& call) {
  const bool coupled = call.flag("input_forget");
  const auto step = [&](const RecurrentSide& side, const Tensor& x, const Tensors& state) {
    const Tensor sums = side.sums(x, state[0]);
    const auto gate = [&](int which, const Tensor& c) {
      const Tensor sum = side.gates(sums, which);
      return side.activate(
          0, side.peepholes.defined() ? sum + side.gates(side.peepholes, which, 1, 0) * c : sum);
    };
    const Tensor input = gate(0, state[1]);
    const Tensor forget = coupled ? 1 - input : gate(2, state[1]);
    const Tensor c = forget * state[1] + input * side.activate(1, side.gates(sums, 3));
    return Tensors{gate(1, c) * side.functions[2](c), c};
  };
  return Recurrence(call, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, step}).outputs();
}

}  // namespace

Operators recurrent_operators() { return {{"RNN", rnn}, {"GRU", gru}, {"LSTM", lstm}}; }

}  // namespace ingot::onnx
