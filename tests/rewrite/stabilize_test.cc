#include "support/testing.h"

namespace ingot::testing {
namespace {

struct Spelling {
  std::string name;
  std::function<Tensor(const Tensor&)> written;
  std::vector<float> x;
  std::vector<double> value;
  std::vector<double> slope;  // of the first element of the value
};

Tensor written_softmax(const Tensor& x) { return exp(x) / sum(exp(x), -1, {.keepdims = true}); }
Tensor written_sigmoid(const Tensor& x) { return 1 / (1 + exp(-x)); }

#define WRITTEN(...) [](const Tensor& x) { return __VA_ARGS__; }

const double kLog2 = std::log(2);
const std::vector<Spelling> kSpellings = {
    {"log_sum_exp", WRITTEN(log(sum(exp(x)))), {1000, 1000}, {1000 + kLog2}, {0.5, 0.5}},
    {"log_sum_exp_of_axes",
     WRITTEN(log(sum(reshape(exp(x), {2, 1, 2}), {0, 1}))),
     {-999, 5, -999, 5},
     {kLog2 - 999, kLog2 + 5},
     {0.5, 0, 0.5, 0}},
    {"log_mean_exp",
     WRITTEN(log(mean(exp(x)))),
     {200, 200, 200, 200},
     {200},
     {0.25, 0.25, 0.25, 0.25}},
    {"log_add_exp",
     WRITTEN(log(exp(x) + exp(sum(x) / 2))),
     {200, 200},
     {200 + kLog2, 200 + kLog2},
     {0.75, 0.25}},
    {"log_of_three_terms",
     WRITTEN(log(exp(x) + 2 * exp(x) + exp(-x))),
     {200},
     {200 + std::log(3)},
     {1}},
    {"log_of_terms_added_to_zero", WRITTEN(log(0 + exp(x) + exp(x))), {200}, {200 + kLog2}, {1}},
    {"softmax", written_softmax, {1000, 1000}, {0.5, 0.5}, {0.25, -0.25}},
    {"softmax_of_all", WRITTEN(exp(x) / sum(exp(x))), {-1000, -1000}, {0.5, 0.5}, {0.25, -0.25}},
    {"log_of_softmax", WRITTEN(log(softmax(x))), {-500, 500}, {-1000, 0}, {1, -1}},
    {"log_of_written_softmax", WRITTEN(log(written_softmax(x))), {-500, 500}, {-1000, 0}, {1, -1}},
    {"log_of_picked_softmax",
     WRITTEN(log(take(softmax(x), asarray({0})))),
     {-500, 500},
     {-1000},
     {1, -1}},
    {"sigmoid", written_sigmoid, {-200}, {0}, {0}},
    {"sigmoid_as_ratio", WRITTEN(exp(x) / (exp(x) + 1)), {200}, {1}, {0}},
    {"swish", WRITTEN(x / (1 + exp(-x))), {-200}, {0}, {0}},
    {"log_sigmoid", WRITTEN(log(sigmoid(x))), {-200}, {-200}, {1}},
    {"log_written_sigmoid", WRITTEN(log(written_sigmoid(x))), {-200}, {-200}, {1}},
    {"log_one_less_sigmoid", WRITTEN(log(1 - written_sigmoid(x))), {200}, {-200}, {-1}},
    {"log1p_less_sigmoid", WRITTEN(log1p(-sigmoid(x))), {200}, {-200}, {-1}},
    {"softplus", WRITTEN(log(1 + exp(x))), {200}, {200}, {1}},
    {"softplus_by_log1p", WRITTEN(log1p(exp(x))), {200}, {200}, {1}},
    {"log1p", WRITTEN(log(x + 1) * 1e10), {1e-10F}, {1}, {1e10}},
    {"log1p_of_negative", WRITTEN(log(1 - x) * 1e10), {1e-10F}, {-1}, {-1e10}},
    {"expm1", WRITTEN((exp(x) - 1) * 1e10), {1e-10F}, {1}, {1e10}},
    {"negated_expm1", WRITTEN((1 - exp(x)) * 1e10), {1e-10F}, {-1}, {-1e10}},
    {"erfc", WRITTEN((1 - erf(x)) * 1e12), {5}, {1.5374597944}, {-15.670866531}},
};

TEST(Stabilize, GivesTheValueAndTheGradientThatTheNaiveFormLoses) {
  for (const Spelling& row : kSpellings) {
    const Tensor x = input("x", {row.x.size()});
    const Tensor y = row.written(x);
    const Tensor first = slice(reshape(y, {-1}), 0, {0, 1});
    const Tensors results = compile({x}, {y, grad(first, {x})[0]})(asarray(row.x));
    EXPECT_TRUE(holds(results[0], row.value)) << row.name;
    EXPECT_TRUE(holds(results[1], row.slope)) << row.name;
    EXPECT_TRUE(holds(row.written(asarray(row.x)), row.value)) << row.name << ", read at once";
  }
}

TEST(Stabilize, LeavesAloneASumThatComesBackAlongAnotherAxis) {
  const Tensor x = log(asarray({1.0, 2.0, 3.0, 4.0}, {2, 2}));
  EXPECT_TRUE(holds(exp(x) / sum(exp(x), 1), {1.0 / 3, 2.0 / 7, 1, 4.0 / 7}));
}

TEST(Stabilize, ReachesIntoLoops) {
  const Tensor xs = asarray({500.0F, 500.0F});
  const auto step = [](const Tensor& c, const Tensor& x) {
    return std::pair(log(exp(c) + exp(x)), c);
  };
  const Tensor total = scan(step, full({}, -kInf), xs).first;
  EXPECT_TRUE(holds(total, {500 + kLog2}));
  EXPECT_TRUE(holds(grad(total, {xs})[0], {0.5, 0.5}));
}

TEST(Stabilize, TakesNoLogarithmOfASizeThatMayBeNegative) {
  const Tensor x = input("x", {"n"});
  EXPECT_TRUE(holds(compile({x}, {log(size_value(x.dim(0) - 5, float32) + 10)})(zeros({2}))[0],
                    {std::log(7)}));
}

TEST(Stabilize, SeesThroughAShapeAssertion) {
  const Tensor x = input("x", {"n"});
  const Function f = compile({x}, grad(log(sum(assert_shape(exp(x), {2}))), {x}));
  EXPECT_TRUE(holds(f(asarray({1000.0F, 1.0F}))[0], {1, 0}));
  EXPECT_ERROR(f(zeros({3})), "expected the shape [2]");
}

}  // namespace
}  // namespace ingot::testing
