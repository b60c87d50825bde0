#include <map>

#include "support/testing.h"

namespace ingot::testing {
namespace {

using nn::Direction;
using Layer = decltype(&nn::rnn);

/// PyTorch's equations for one step of one example, with no scan and no batch.
Tensors plain_step(Layer layer, const nn::Weights& weights, const std::string& suffix,
                   const Tensor& x, const Tensors& state) {
  const auto gate = [&](const std::string& of, int index) {
    const Tensor all = matmul(weights["weight_" + of + suffix], of == "ih" ? x : state[0]) +
                       weights["bias_" + of + suffix];
    return slice(all, 0, {index * state[0].dim(0), (index + 1) * state[0].dim(0)});
  };
  const auto both = [&](int index) { return gate("ih", index) + gate("hh", index); };
  if (layer == nn::rnn) return {tanh(both(0))};
  if (layer == nn::lstm) {
    const Tensor c = sigmoid(both(1)) * state[1] + sigmoid(both(0)) * tanh(both(2));
    return {sigmoid(both(3)) * tanh(c), c};
  }
  const Tensor z = sigmoid(both(1));
  return {(1 - z) * tanh(gate("ih", 2) + sigmoid(both(0)) * gate("hh", 2)) + z * state[0]};
}

/// The sum of the sines of all that two bidirectional layers give for one example.
Tensor plain_cost(Layer layer, const nn::Weights& weights, Tensors steps, const Tensors& initial) {
  Tensor cost = zeros({}, float64);
  for (int depth = 0; depth < 2; ++depth) {
    std::vector<Tensors> sides(steps.size());
    for (int side = 0; side < 2; ++side) {
      const std::string suffix = "_l" + std::to_string(depth) + (side == 1 ? "_reverse" : "");
      Tensors state;
      for (const Tensor& all : initial) state.push_back(unstack(all)[2 * depth + side]);
      for (std::size_t i = 0; i < steps.size(); ++i) {
        const std::size_t t = side == 1 ? steps.size() - 1 - i : i;
        state = plain_step(layer, weights, suffix, steps[t], state);
        sides[t].push_back(state[0]);
      }
      cost = cost + sum(sin(concat(state)));
    }
    for (std::size_t t = 0; t < steps.size(); ++t) steps[t] = concat(sides[t]);
  }
  for (const Tensor& y : steps) cost = cost + sum(sin(y));
  return cost;
}

void expect_the_plain_equations(Layer layer, const CompileOptions& options) {
  std::mt19937 random(1);
  const std::vector<std::int64_t> lengths = {3, 0, 2};
  const Tensor x = input("x", {"batch", "time", 2}, float64);
  const Tensor given = input("lengths", {"batch"}, int64);
  const Tensor values = noise(random, {3, 3, 2}, float64);
  Tensors initial(layer == nn::lstm ? 2 : 1);
  for (Tensor& state : initial) state = noise(random, {4, 3, 3}, float64);

  const nn::Weights weights;
  const nn::Recurrent y =
      layer(weights.training(), x, 3,
            {.lengths = given, .direction = Direction::both, .layers = 2, .initial = initial});
  const Tensor cost = sum(sin(y.outputs)) + sum(sin(concat(y.state)));
  Tensor expected = zeros({}, float64);
  for (int i = 0; i < 3; ++i) {
    Tensors steps = unstack(unstack(values)[i]);
    steps.resize(lengths[i]);
    Tensors start;
    for (const Tensor& state : initial) start.push_back(unstack(state, 1)[i]);
    expected = expected + plain_cost(layer, weights, steps, start);
  }

  const auto with_gradients = [&](const Tensor& total, const Tensor& inputs) {
    Tensors wrt = initial;
    wrt.push_back(inputs);
    for (const auto& [name, weight] : weights) wrt.push_back(weight);
    Tensors all = grad(total, wrt);
    all.push_back(total);
    return all;
  };
  const Tensor present = expand_dims(arange(3) < expand_dims(asarray(lengths), 1), 2);
  const Tensors actual = compile({x, given}, with_gradients(cost, x), options)(
      where(present, values, kNaN), asarray(lengths));
  const Arrays plain = reference({}, with_gradients(expected, values), {});
  for (std::size_t i = 0; i < actual.size(); ++i)
    EXPECT_TRUE(close(Array(actual[i]), plain[i], 1e-10)) << "result " << i;
}

void expect_the_hard_cases(const CompileOptions& options) {
  const nn::Initializer one = nn::init::constant(1);
  const Tensor x = input("x", {"batch", "time", 1});
  const Tensor lengths = input("lengths", {"batch"}, int32);
  nn::RecurrentOptions unit{.lengths = lengths,
                            .direction = Direction::both,
                            .nonlinearity = nn::Nonlinearity::relu,
                            .hidden_bias = false,
                            .weight_init = one,
                            .hidden_init = one,
                            .bias_init = one};
  const nn::Recurrent both = nn::rnn(nn::Weights().training(), x, 1, unit);
  const Function f = compile({x, lengths}, {both.outputs, both.last}, options);
  const Tensors padded = f(asarray<float>({1, 2, 9}, {1, 3, 1}), asarray({2}));
  EXPECT_TRUE(holds(padded[0], {2, 5, 5, 3, 0, 0}));
  EXPECT_TRUE(holds(padded[1], {5, 5}));
  EXPECT_ERROR(f(ones({1, 3, 1}), asarray({4})), "lengths from 0 to the number of steps");

  unit.direction = Direction::forward;
  unit.initial = {full({1, "batch", 1}, 0.5)};
  const nn::Weights weights;
  const nn::Recurrent y = nn::rnn(weights.training(), x, 1, unit);
  const Tensors slopes = grad(sum(y.outputs) + sum(y.last), {x, weights["weight_hh_l0"]});
  const Tensors empty = compile({x, lengths}, {y.outputs, y.last, slopes[0], slopes[1]}, options)(
      asarray<float>({1, 2, 7, 7}, {2, 2, 1}), asarray({2, 0}));
  EXPECT_TRUE(holds(empty[0], {2.5, 5.5, 0, 0}));
  EXPECT_TRUE(holds(empty[1], {5.5, 0.5}));
  EXPECT_TRUE(holds(empty[2], {3, 2, 0, 0}));
  EXPECT_TRUE(holds(empty[3], {3 * 0.5 + 2 * 2.5}));
}

TEST(Recurrent, FollowsThePlainEquationsWhateverThePadding) {
  for (const Layer layer : {nn::rnn, nn::lstm, nn::gru}) expect_the_plain_equations(layer, {});
}

// The numbers are from PyTorch 2.16 in float64, on a packed sequence of lengths 3 and 2.
TEST(Recurrent, MatchesPyTorch) {
  struct Golden {
    Layer layer;
    /// Summed over time.
    std::vector<double> outputs;
    /// Of the squared outputs, against x and the weights by name; each times wave(1), and summed.
    std::vector<double> gradients;
  };
  const Golden goldens[] = {
      {nn::rnn,
       {0.792105, 1.257710, -0.203204, -1.274593, 1.748781, 0.240217, 0.248932, -1.639005},
       {2.444483, 3.363134, -2.242493, 3.363134, -2.242493, 0.750794, -0.858932, 2.383408,
        2.194244}},
      {nn::lstm,
       {-0.404953, 0.034679, 0.612959, 0.554379, -0.276706, -0.105112, 0.091420, 0.066965},
       {0.204306, 0.850061, -0.232700, 0.850061, -0.232700, -0.107331, -0.000114, 0.569554,
        0.128999}},
      {nn::gru,
       {0.189724, 0.922920, 2.200452, 1.494776, 0.078765, 0.232995, 0.291308, 0.317784},
       {-1.403186, -0.999680, -1.192625, -1.365865, -2.061906, -0.358630, 0.288687, 0.515410,
        0.386353}},
  };
  const auto wave = [](const Shape& shape, int phase) {
    const Tensor all = ones(shape, float64);
    return eval(reshape(sin(astype(arange(all.size().value()), float64) + phase), shape));
  };
  for (const auto& [layer, outputs, gradients] : goldens) {
    const nn::Weights weights;
    const Tensor x = wave({2, 3, 2}, 0);
    const Tensor y =
        layer(weights.training(), x, 2, {.lengths = asarray({3, 2}), .direction = Direction::both})
            .outputs;
    Tensors wrt = {x};
    for (const auto& [name, weight] :
         std::map<std::string, Variable>(weights.begin(), weights.end())) {
      weight.assign(wave(weight.shape(), static_cast<int>(wrt.size())));
      wrt.push_back(weight);
    }
    Tensors projected;
    for (const Tensor& slope : grad(sum(y * y), wrt))
      projected.push_back(sum(slope * wave(slope.shape(), 1)));
    EXPECT_TRUE(holds(sum(y, 1), outputs));
    EXPECT_TRUE(holds(stack(projected), gradients));
  }
}

TEST(Recurrent, TakesAnEmptyTensorForNoLengths) {
  const nn::Scope net = nn::Weights().training();
  const Tensor x = ones({1, 3, 2});
  EXPECT_TRUE(same_bits(nn::gru(net, x, 2, {.lengths = Tensor()}).last,
                        nn::gru(net, x, 2, {.lengths = asarray({3})}).last));
}

TEST(Recurrent, HandlesPaddedAndEmptyExamples) { expect_the_hard_cases({}); }

INGOT_DEVICE_SUITE(RecurrentOnDevice);

TEST_P(RecurrentOnDevice, FollowsThePlainEquationsWhateverThePadding) {
  for (const Layer layer : {nn::lstm, nn::gru}) expect_the_plain_equations(layer, on_device());
}

TEST_P(RecurrentOnDevice, HandlesPaddedAndEmptyExamples) { expect_the_hard_cases(on_device()); }

TEST(Recurrent, CarriesItsStateFromOnePieceToTheNext) {
  std::mt19937 random(2);
  const nn::Scope net = nn::Weights().training();
  const Tensor x = noise(random, {2, 5, 3});
  const nn::Recurrent first = nn::lstm(net, slice(x, 1, {0, 2}), 4, {.layers = 2});
  const nn::Recurrent rest =
      nn::lstm(net, slice(x, 1, {2}), 4, {.layers = 2, .initial = evaluate(first.state)});
  EXPECT_TRUE(same_bits(concat({first.outputs, rest.outputs}, 1),
                        nn::lstm(net, x, 4, {.layers = 2}).outputs));
}

TEST(Recurrent, RunsBackwardAsForwardOnTheMirrorImage) {
  std::mt19937 random(3);
  const nn::Scope net = nn::Weights().training();
  const Tensor x = noise(random, {2, 5, 3});
  EXPECT_TRUE(same_bits(nn::gru(net, x, 4, {.direction = Direction::backward}).outputs,
                        flip(nn::gru(net, flip(x, 1), 4).outputs, 1)));
}

TEST(Recurrent, DropsOutBetweenLayersInTrainingAlone) {
  const nn::Weights weights;
  const auto run = [](const nn::Scope& net, double rate) {
    return unstack(nn::rnn(net, ones({2, 3, 1}), 8, {.layers = 2, .dropout = rate}).state[0]);
  };
  const Tensors plain = run(weights.training(), 0);
  const Tensors dropped = run(weights.training(), 0.5);
  EXPECT_TRUE(same_bits(dropped[0], plain[0]));
  EXPECT_FALSE(same_bits(dropped[1], plain[1]));
  EXPECT_TRUE(same_bits(run(weights.inference(), 0.5)[1], plain[1]));
}

TEST(Recurrent, ExplainsWhatDoesNotFit) {
  const nn::Scope net = nn::Weights().training();
  const Tensor x = ones({2, 3, 4});
  EXPECT_ERROR(nn::gru(net, ones({2, 3}), 5), "gru: expected floats of [batch, time, features]");
  EXPECT_ERROR(nn::rnn(net, x, 0), "rnn: expected at least one hidden unit, got 0");
  EXPECT_ERROR(nn::rnn(net, x, 5, {.layers = 0}), "rnn: expected at least one layer, got 0");
  EXPECT_ERROR(nn::lstm(net, x, 5, {.initial = {x}}), "lstm: expected h and c");
  EXPECT_ERROR(nn::rnn(net, x, 5, {.initial = {x}}), "here float32[1, 2, 5], got float32[2, 3, 4]");
  EXPECT_ERROR(nn::gru(net, x, 5, {.nonlinearity = nn::Nonlinearity::relu}), "Only rnn takes");
  EXPECT_ERROR(nn::rnn(net, x, 5, {.lengths = ones({2})}), "expected lengths as integers");
  EXPECT_ERROR(nn::rnn(net, x, 5, {.lengths = ones({3}, int64)}), "there are 3 lengths");
}

}  // namespace
}  // namespace ingot::testing
