#include "support/op_table.h"

namespace ingot::testing {
namespace {

Tensor itself(const Tensor& x) { return x; }

const Lambda kHuber = elementwise([](const Tensor& a, const Tensor& b) {
  return where(abs(a - b) < 1, 0.5 * square(a - b), abs(a - b) - 0.5);
});

const Reducer kNorm = reduce([](const Tensor& x) { return x * x; },
                             [](const Tensor& a, const Tensor& b) { return a + b; }, {0},
                             [](const Tensor& total) { return sqrt(total); });

/// Composes the maps t -> p t + q, which is associative but not commutative.
const Reducer kAffine =
    reduce([](const Tensors& x) { return x; },
           [](const Tensors& s) { return Tensors{s[0] * s[2], s[1] * s[2] + s[3]}; }, {1, 0});

const std::vector<OpCase> kUserOpsRows = {
    {"elementwise", OF_X(kHuber(x[0], x[1])), {{{4, 5}}, {{5}}}},
    {"in_the_core", OF_X(kNorm(x[0], {0, 2}, {.keepdims = true})), {{{3, 4, 5}}}},
    {"as_a_tree", OF_X(stack(kAffine.call(x, 1))), {{{2, 37}, 0.5, 1.2}, {{37}}}, 1},
    {"of_nothing", OF_X(stack(kAffine.call(x, 0))), {{{0, 2}}, {{2}}}},
};
INGOT_OP_TABLE(UserOps, kUserOpsRows);

TEST(UserOps, HaveTheValuesThatTheirLambdasSay) {
  EXPECT_TRUE(holds(kHuber(asarray({0.5, 3.0}), 0), {0.125, 2.5}));
  EXPECT_TRUE(holds(kNorm(asarray({3.0, 4.0, 5.0, 12.0}, {2, 2}), 1), {5, 13}));
}

TEST(UserOps, AReductionKeepsItsOrderAtEverySize) {
  const Tensors x = {input("p", {"n"}, float64), input("q", {"n"}, float64)};
  const Function f = compile(x, {kAffine.call(x)[1]});
  std::mt19937 random(6);
  for (const int n : {0, 1, 31, 32, 33, 1025, 40'000}) {
    const Tensors values = {noise(random, {n}, float64, 0.999, 1.001), noise(random, {n}, float64)};
    const Arrays pq(values.begin(), values.end());
    double expected = 0;
    for (int i = 0; i < n; ++i) expected = pq[0].values[i] * expected + pq[1].values[i];
    EXPECT_TRUE(holds(f.call(values)[0], {expected}, 1e-10)) << n;
  }
}

TEST(UserOps, ALongSumStaysAccurateAsATree) {
  const Reducer total =
      reduce(itself, [](const Tensor& a, const Tensor& b) { return a - -b; }, {0});
  EXPECT_TRUE(holds(total(eval(full({2'000'000}, 0.1))), {2e5}, 2e-6));
}

TEST(UserOps, ExplainMistakes) {
  const Tensor x = zeros({3});
  EXPECT_ERROR(kHuber(x), "A lambda of 2 tensors was given 1");
  EXPECT_ERROR(elementwise([&](const Tensor& v) { return sum(v * x); })(x),
               "which is not elementwise");
  EXPECT_ERROR(reduce(itself, [](const Tensor& a, const Tensor& b) { return a < b; }, {0})(x),
               "map gives (float32), but combine gives (bool)");
  EXPECT_ERROR(elementwise([](const Tensor& v) { return v + random::normal({}); })(x),
               "the same for every element");
  EXPECT_ERROR(kAffine(x), "map gives 1 values, but the identity has 2");
}

TEST(UserOps, TheIdentityBoundsAMaximumAtFixedAndNamedSizes) {
  const Reducer highest =
      reduce(itself, [](const Tensor& a, const Tensor& b) { return maximum(a, b); }, {0});
  for (const Tensor& x : {input("x", {2}), input("x", {"n"})}) {
    EXPECT_TRUE(holds(compile({x}, {highest(x)})(asarray({-1.0F, -2.0F}))[0], {0}));
  }
}

}  // namespace
}  // namespace ingot::testing
