#include "support/op_table.h"

namespace ingot::testing {
namespace {

Tensor recurrent(const Tensors& x, bool reverse) {
  const auto step = [&](const Tensor& h, const Tensor& row) {
    const Tensor next = tanh(matmul(h, matrix_transpose(x[2] * 0.5)) + row);
    return std::pair(next, next * row);
  };
  const auto [last, outputs] = scan(step, x[0], x[1], {.reverse = reverse});
  return last + outputs;
}

Tensor nested(const Tensors& x) {
  const auto outer = [&](const Tensor& total, const Tensor& row) {
    const auto inner = [&](const Tensor& c, const Tensor& v) {
      return std::pair(sin(c * x[1] + v + total), c);
    };
    const Tensor last = scan(inner, total, row).first;
    return std::pair(last, last);
  };
  return scan(outer, x[1], x[0]).second;
}

Tensor swapping(const Tensors& x) {
  const auto step = [&](const Tensors& c, const Tensors&) {
    return std::pair(Tensors{c[1], c[0] * c[1] + x[0], c[2] + 1},
                     Tensors{c[0] * astype(c[2], c[0].dtype()), x[1]});
  };
  const auto [last, outputs] = scan(step, {x[0], x[1], zeros({}, int32)}, {}, {.length = 3});
  return last[0] + outputs[0] * outputs[1];
}

const std::vector<OpCase> kRows = {
    {"forward", OF_X(recurrent(x, false)), {{{2, 3}}, {{4, 2, 3}}, {{3, 3}}}},
    {"reverse", OF_X(recurrent(x, true)), {{{2, 3}}, {{3, 2, 3}}, {{3, 3}}}},
    {"no_steps", OF_X(recurrent(x, false)), {{{2, 3}}, {{0, 2, 3}}, {{3, 3}}}},
    {"nested", nested, {{{3, 2}}, {{}}}},
    {"swapping_carries", swapping, {{{2}, -1, 1}, {{2}, -1, 1}}},
};
INGOT_OP_TABLE(Scan, kRows);

std::pair<Tensor, Tensor> running_sum(const Tensor& total, const Tensor& x) {
  return {total + x, total + x};
}

TEST(Scan, RunsAtAnyLength) {
  const Tensor xs = input("xs", {"time"});
  const auto [last, sums] = scan(running_sum, full({}, 10), xs, {.reverse = true});
  const Function f = compile({xs}, {expand_dims(last), sums});
  EXPECT_TRUE(holds(concat(f(asarray({1.0F, 2.0F, 3.0F}))), {16, 16, 15, 13}));
  EXPECT_TRUE(holds(concat(f(zeros({0}))), {10}));
}

TEST(Scan, ExplainsACarryThatChangesType) {
  EXPECT_ERROR(scan(running_sum, zeros({}), zeros({4, 2})),
               "carry 0 starts as float32[], but the step returns float32[2]");
}

TEST(Scan, DrawsAnewInEachStepAndRepeatsTheDrawsInItsGradient) {
  const Tensor xs = eval(ones({50}));
  const auto step = [](const Tensor& c, const Tensor& x) {
    return std::pair(c, x * random::uniform({}));
  };
  const Tensor draws = scan(step, zeros({}), xs).second;
  EXPECT_GT((max(draws) - min(draws)).item<double>(), 0.5);
  EXPECT_TRUE(same_bits(grad(sum(draws), {xs})[0], draws));
}

TEST(Scan, GivesTheSameBitsWithThreadsInside) {
  std::mt19937 random(3);
  const Tensors values = {noise(random, {64, 96}), noise(random, {5, 64, 96}),
                          noise(random, {96, 96}, float32, -0.1, 0.1)};
  Tensors x;
  for (const Tensor& value : values) x.push_back(input("x", value.shape()));
  const Tensor slope = grad(sum(recurrent(x, false)), {x[2]})[0];
  EXPECT_TRUE(same_bits(compile(x, {slope}, {.threads = 1}).call(values)[0],
                        compile(x, {slope}, {.threads = 3}).call(values)[0]));
}

TEST(Scan, DifferentiatesAgainstAViewOrAConstantThatItUses) {
  for (const Tensor& w : {ones({2}), reshape(asarray({1.0F, 1.0F}, {2, 1}), {2})}) {
    const auto step = [&](const Tensor& c, const Tensor& x) { return std::pair(c + x * w, c); };
    const Tensor last = scan(step, zeros({2}), asarray({1.0F, 2.0F, 3.0F})).first;
    EXPECT_TRUE(holds(grad(sum(last), {w})[0], {6, 6}));
  }
}

TEST(Scan, ALayerMayMakeItsWeightsInsideTheStep) {
  const nn::Scope net = nn::Weights().training();
  const auto step = [&](const Tensor& c, const Tensor& x) {
    return std::pair(nn::linear(net, c + x, 2), c);
  };
  const Tensor last = scan(step, zeros({2}), ones({1, 2})).first;
  EXPECT_TRUE(same_bits(last, nn::linear(net, ones({2}), 2)));
}

}  // namespace
}  // namespace ingot::testing
