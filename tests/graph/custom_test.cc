#include "support/op_table.h"

namespace ingot::testing {
namespace {

Tensor branching(const Tensors& x, bool first) {
  const Tensor outside = x[0] * x[1];
  return cond(
      sum(square(x[0])) > (first ? -1 : 1e9), [&] { return sin(outside) + x[0]; },
      [&] {
        return cond(sum(x[1]) < 1e9, [&] { return exp(x[1]) * outside; }, [&] { return outside; });
      });
}

Tensor branching_in_a_loop(const Tensors& x) {
  const auto step = [&](const Tensor& c, const Tensor& row) {
    return std::pair(cond(row > 0, [&] { return tanh(c * x[1] + row); }, [&] { return c; }), c);
  };
  return scan(step, x[1], x[0]).second;
}

const Lambda kSine = custom_gradient(
    [](const Tensor& x) { return sin(x); },
    [](const Tensors& x, const Tensors&, const Tensors& g) { return Tensors{g[0] * cos(x[0])}; });

const std::vector<OpCase> kCustomRows = {
    {"cond_true", OF_X(branching(x, true)), {{{2, 3}}, {{3}}}},
    {"cond_false", OF_X(branching(x, false)), {{{2, 3}}, {{3}}}},
    {"cond_in_scan", branching_in_a_loop, {{{6}}, {{}}}},
    {"custom_gradient", OF_X(square(kSine(x[0]))), {{{5}}}},
};
INGOT_OP_TABLE(Custom, kCustomRows);

TEST(Cond, RunsOnlyTheBranchTaken) {
  const Tensor i = input("i", {}, int64);
  const Tensor table = asarray({1.0, 2.0});
  const Tensor y =
      cond(i < 2, [&] { return take(table, i); }, [&] { return full({}, -1, float64); });
  const Function f = compile({i}, {expand_dims(y), grad(y, {table})[0]});
  EXPECT_TRUE(holds(concat(f(1)), {2, 0, 1}));
  EXPECT_TRUE(holds(concat(f(7)), {-1, 0, 0}));
  EXPECT_ERROR(f(-7), "out of range");
}

TEST(Cond, SharesALargeBranchAmongThreads) {
  const Tensor x = input("x", {100'000});
  const Tensor y = cond(max(x) > 0, [&] { return sum(exp(x)); }, [&] { return min(x); });
  const Function f = compile({x}, {y}, {.threads = 3});
  EXPECT_TRUE(holds(f(ones({100'000}))[0], {1e5 * std::exp(1)}));
  EXPECT_TRUE(holds(f(full({100'000}, -2))[0], {-2}));
}

TEST(Cond, ExplainsMistakes) {
  const auto two = [] { return zeros({2}); };
  EXPECT_ERROR(cond(zeros({2}), two, two), "use where()");
  EXPECT_ERROR(cond(true, two, [] { return zeros({3}); }),
               "float32[2] in one branch and float32[3] in the other");
}

TEST(CustomGradient, ReplacesTheGradientOfTheArgumentsAlone) {
  const Tensor scale = asarray({3.0});
  const Lambda straight_through =
      custom_gradient([&](const Tensor& x) { return scale * round(x); },
                      [](const Tensors&, const Tensors&, const Tensors& g) { return g; });
  const Tensor x = asarray({1.8});
  const Tensor y = straight_through(x);
  EXPECT_TRUE(holds(y, {6}));
  EXPECT_TRUE(holds(concat(grad(y, {x, scale})), {1, 2}));
}

TEST(CustomGradient, NoRewriteCrossesIt) {
  const Lambda doubled = custom_gradient(
      [](const Tensor& x) { return exp(x); },
      [](const Tensors&, const Tensors& y, const Tensors& g) { return Tensors{2 * g[0] * y[0]}; });
  const Tensor x = asarray({0.5});
  EXPECT_TRUE(holds(grad(log(doubled(x)), {x})[0], {2}));
}

TEST(CustomGradient, ExplainsAGradientOfTheWrongShape) {
  const Lambda total =
      custom_gradient([](const Tensor& x) { return sum(x); },
                      [](const Tensors&, const Tensors&, const Tensors& g) { return g; });
  EXPECT_ERROR(total(zeros({2})), "argument 0 is [2], but its gradient is []");
}

}  // namespace
}  // namespace ingot::testing
