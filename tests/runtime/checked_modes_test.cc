#include "support/log_capture.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(NanGuard, NamesTheFirstOpAndChangesNoVariable) {
  const Tensor x = input("x", {"n"});
  const Variable w = variable(zeros({100'000}));
  const auto [y, line] = std::pair(log(x - 1), this_line());
  const Function f =
      compile({x}, {}, {.updates = {{w, w + sum(exp(y))}}, .threads = 3, .nan_guard = true});
  const std::string error = error_from([&] { f(asarray<float>({2, 0.5})); });
  EXPECT_TRUE(has(error, "NaN guard: log(-0.5) made NaN at [1] in the forward pass."));
  EXPECT_TRUE(has(error, line));
  EXPECT_TRUE(has(error, "operand 0 is float32[2]"));
  EXPECT_TRUE(holds(max(w), {0}));
  f(asarray<float>({2}));
  EXPECT_TRUE(holds(min(w), {1}));
}

TEST(NanGuard, GuardsTheUpdateItself) {
  const Variable w = variable(asarray({2e38F}));
  const Variable calls = variable(zeros({}));
  const Function f =
      compile({}, {}, {.updates = {{calls, calls + 1}, {w, w + w}}, .nan_guard = true});
  EXPECT_ERROR(f(), "add(2e+38, 2e+38) made inf");
  EXPECT_TRUE(holds(w, {2e38}));
  EXPECT_TRUE(holds(calls, {0}));
}

TEST(NanGuard, TellsTheBackwardPassInLoopsToo) {
  const Tensor xs = input("xs", {3});
  std::string line;
  const auto step = [&](const Tensor& total, const Tensor& x) {
    const auto [root, here] = std::pair(sqrt(x), this_line());
    line = here;
    return std::pair(total + root, total);
  };
  const Tensor cost = scan(step, zeros({}), xs).first;
  const Function f = compile({xs}, {cost, grad(cost, {xs})[0]}, {.nan_guard = true});
  const std::string backward = error_from([&] { f(asarray<float>({1, 0, 4})); });
  EXPECT_TRUE(has(backward, "made inf in the backward pass, in the gradient of sqrt."));
  EXPECT_TRUE(has(backward, line));
  EXPECT_TRUE(has(backward, "inside scan"));
  EXPECT_ERROR(f(asarray<float>({1, -2.5, -4})), "sqrt(-2.5) made NaN in the forward pass");
}

TEST(NanGuard, SeesKernelsThatAreNotElementwise) {
  const Tensor x = input("x", {1, 2});
  const Function f = compile({x}, {matmul(x, matrix_transpose(x))}, {.nan_guard = true});
  EXPECT_ERROR(f(full({1, 2}, 1e30)), "matmul made inf at [0, 0]");
}

TEST(NanGuard, AllowsMasksAndStabilizedFormsButNotWhatGoesWrongWithThem) {
  const Tensor x = input("x", {2});
  const Tensor masked = where(x > 0, x, -kInf);
  const Tensor argument = asarray<float>({1000, -1});
  const CompileOptions guarded{.nan_guard = true};
  EXPECT_TRUE(holds(compile({x}, {log(sum(exp(masked)))}, guarded)(argument)[0], {1000}));
  EXPECT_ERROR(compile({x}, {masked - masked}, guarded)(argument), "subtract(-inf, -inf) made NaN");
}

TEST(NanGuard, WarnsOfANanThatWasThereAlready) {
  LogCapture log;
  const Tensor x = input("x", {1});
  EXPECT_TRUE(holds(compile({x}, {x * exp(x)}, {.nan_guard = true})(full({1}, kNaN))[0], {kNaN}));
  EXPECT_EQ(log.messages, std::vector<std::string>{"NaN guard: the input 'x' holds NaN already."});
}

TEST(CheckOptimized, DrawsTheSameAndCommitsOnce) {
  const auto train = [](bool check) {
    const Variable w = variable(ones({50}));
    const Tensor noise = random::normal({50}, 0, 1, {.generator = random::Generator(7)});
    const Tensor cost = log(sum(exp(w * noise)));
    const Function step =
        compile({}, {cost}, {.updates = {{w, w - grad(cost, {w})[0]}}, .check_optimized = check});
    for (int i = 0; i < 3; ++i) step();
    return w.value();
  };
  EXPECT_TRUE(same_bits(train(true), train(false)));
}

TEST(CheckOptimized, ReportsADifferenceAndChangesNoVariable) {
  const Tensor x = input("x", {2});
  const Variable w = variable(zeros({2}), "w");
  const Tensor y = log(1 + x) / x;  // as written, it is 0 for a tiny x
  const Tensor tiny = asarray({1.0F, 1e-10F});
  const Function step = compile({x}, {}, {.updates = {{w, w + y}}, .check_optimized = true});
  EXPECT_ERROR(step(tiny), "update 0 ('w') is 1");
  EXPECT_TRUE(holds(w, {0, 0}));
  EXPECT_ERROR(compile({x}, {x, y}, {.check_optimized = true})(tiny), "result 1 is 1");
  EXPECT_ERROR(compile({x}, {y}, {.check_optimized = true})(tiny), "at [1], but 0");
}

TEST(CheckOptimized, AcceptsWhatStabilizingRescuesAndPrintsOnce) {
  LogCapture log;
  const Tensor x = input("x", {});
  const Function f = compile({x}, {ingot::log(1 + exp(debug_print(x)))}, {.check_optimized = true});
  EXPECT_TRUE(holds(f(1000)[0], {1000}));
  EXPECT_EQ(log.messages.size(), 1U);
}

}  // namespace
}  // namespace ingot::testing
