#include "support/testing.h"

namespace ingot::testing {
namespace {

/// A random graph of views, broadcasts, reductions and products, with shared subexpressions.
class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed) : random_(seed) {
    const auto size = [&] {
      return std::vector<std::int64_t>{0, 1, 1, 2, 3, 3, 5, 5, 8, 17, 64}[pick(11)];
    };
    const Index sizes = {size(), size(), 1 + pick(3)};
    const Shape dims = {"n", sizes[1], sizes[2]};
    for (const Index& axes : std::vector<Index>{{0, 1}, {1}, {2, 0, 1}, {1, 1}, {}}) {
      Index shape;
      Shape declared;
      for (const std::int64_t axis : axes) {
        shape.push_back(sizes[axis]);
        declared.push_back(dims[axis]);
      }
      values.push_back(noise(random_, shape, float64, -1, 1));
      inputs.push_back(input("x", declared, float64));
    }
    pool_ = inputs;
    for (int i = 0; i < 2; ++i)
      pool_.push_back(variables.emplace_back(variable(noise(random_, {sizes[1]}, float64))));
    while (pool_.size() < 30) grow();
  }

  Tensor any() {
    return pool_[pool_.size() - 1 - std::min(pick(std::ssize(pool_)), pick(std::ssize(pool_)))];
  }

  Tensors inputs;
  Tensors values;
  std::vector<Variable> variables;

 private:
  std::int64_t pick(std::int64_t count) { return static_cast<std::int64_t>(random_() % count); }

  static bool broadcastable(const Tensor& a, const Tensor& b) {
    for (int i = 1; i <= std::min(a.rank(), b.rank()); ++i) {
      if (a.dim(-i) != b.dim(-i) && a.dim(-i) != 1 && b.dim(-i) != 1) return false;
    }
    return true;
  }

  Tensor binary(const Tensor& a, const Tensor& b) {
    switch (pick(9)) {
      case 7: return atan2(a, 2 + cos(b));
      case 8: return cond(sum(a) > 0.1, [&] { return a * b; }, [&] { return asinh(a) - b; });
      case 0: return a + b;
      case 1: return a - 0.5 * b;
      case 2: return tanh(a * b);
      case 3: return a / (2 + sin(b));
      case 4: return where(a > 0.123, b, -a);
      case 5: return log(exp(tanh(a)) + exp(tanh(b)));
      default: return a * 1 + (-b);
    }
  }

  Tensor along(const Tensor& a, int axis) {
    switch (pick(10)) {
      case 8: return tanh(cumulative_sum(a, axis));
      case 9: return flip(a, axis);
      case 0: return sum(a, axis, {.keepdims = pick(2) == 0});
      case 1: return softmax(a, axis);
      case 2: return moveaxis(a, axis, 0);
      case 3: return slice(a, axis, {.start = pick(3), .step = 1 + pick(2)});
      case 4: return slice(a, axis, {.step = -1});
      case 5: return concat({a, sigmoid(a)}, axis);
      case 6: return reshape(a, {a.size()});
      default: return expand_dims(sum(a * a), 0);
    }
  }

  void grow() {
    const Tensor a = any();
    const Tensor b = any();
    const std::int64_t kind = pick(10);
    Tensor made;
    if (kind < 5 && broadcastable(a, b)) made = binary(a, b);
    if (kind >= 5 && kind < 8 && a.rank() > 0) made = along(a, static_cast<int>(pick(a.rank())));
    if (kind >= 8 && a.rank() > 0 && b.rank() == 2 && a.dim(-1) == b.dim(1))
      made = tanh(matmul(a, matrix_transpose(b)));
    if (made.defined() && made.size().evaluate({{"n", values[0].dim(0).value()}}) <= 1500)
      pool_.push_back(made);
  }

  std::mt19937 random_;
  Tensors pool_;
};

class RandomGraphs : public ::testing::TestWithParam<unsigned> {};

void check(unsigned seed, const std::vector<CompileOptions>& ways) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  RandomGraph graph(seed);
  Tensors outputs = {graph.any(), graph.any(), graph.any()};
  const Tensor cost = sum(sin(outputs[0])) + sum(outputs[1]);
  for (const Tensor& slope : grad(cost, graph.inputs, {.allow_unused = true}))
    outputs.push_back(slope);
  // The variables swap, so each must be read before the other is written.
  const Variable p = graph.variables[0];
  const Variable q = graph.variables[1];
  const Tensors next = {seed % 2 == 0 ? Tensor(q) : q - grad(cost, {p}, {.allow_unused = true})[0],
                        p * tanh(cost)};

  const Tensors before = {p.value(), q.value()};
  const Arrays arguments(graph.values.begin(), graph.values.end());
  const Arrays expected = reference(graph.inputs, outputs, arguments);
  const Arrays expected_next = reference(graph.inputs, next, arguments);
  for (CompileOptions options : ways) {
    options.updates = {{p, next[0]}, {q, next[1]}};
    const Function f = compile(graph.inputs, outputs, options);
    Tensors actual;
    for (int call = 0; call < 2; ++call) {  // on CUDA, the second is a replay
      p.assign(before[0]);
      q.assign(before[1]);
      actual = f.call(graph.values);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i)
      ASSERT_TRUE(close(Array(actual[i]), expected[i], 1e-8)) << i << f.plan();
    ASSERT_TRUE(close(Array(p), expected_next[0], 1e-8)) << f.plan();
    ASSERT_TRUE(close(Array(q), expected_next[1], 1e-8)) << f.plan();
  }
}

TEST_P(RandomGraphs, AgreeWithTheReference) {
  const std::vector<CompileOptions> isas = every_isa();
  for (unsigned seed = GetParam() * 50; seed < (GetParam() + 1) * 50; ++seed) {
    check(seed, {isas[seed % isas.size()], {.optimize = false}});
  }
}

TEST_P(RandomGraphs, OnCuda) {
  if (const auto reason = why_unavailable("cuda")) GTEST_SKIP() << *reason;
  for (unsigned i = 0; i < 50; ++i) check(GetParam() * 50 + i, {{.device = "cuda"}});
}

// Fewer, because each takes seconds to compile there.
TEST_P(RandomGraphs, OnOpencl) {
  if (const auto reason = why_unavailable("opencl")) GTEST_SKIP() << *reason;
  for (unsigned i = 0; i < 4; ++i) check(GetParam() * 50 + i, {{.device = "opencl"}});
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraphs, ::testing::Range(0U, 4U));

}  // namespace
}  // namespace ingot::testing
