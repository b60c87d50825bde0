#include "support/log_capture.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

using Lines = std::vector<std::string>;

TEST(AssertShape, DecidesWhatItCanAtOnce) {
  const Tensor x = input("x", {"batch", 3});
  EXPECT_TRUE(assert_shape(x, {"batch", 3}).is(x));
  EXPECT_TRUE(assert_shape(x, {-1, 3}).is(x));
  EXPECT_ERROR(assert_shape(x, {-1, 4}), "expected the shape [batch, 4], got [batch, 3]");
  EXPECT_ERROR(assert_shape(x, {3}), "expected the shape [3], got [batch, 3]");
}

TEST(AssertShape, ChecksNamedSizesInEachCallWithNoKernel) {
  const Tensor x = input("x", {"n"});
  const auto [y, line] = std::pair(assert_shape(x * 2, {2}), this_line());
  for (const bool optimize : {true, false}) {
    for (const Tensor& result : {y, grad(sum(y), {x})[0]}) {
      const Function f = compile({x}, {result}, {.optimize = optimize});
      EXPECT_TRUE(holds(f(ones({2}))[0], {2, 2}));
      EXPECT_ERROR(f(ones({3})), "In this call, n = 3");
      EXPECT_ERROR(f(ones({3})), line);
      EXPECT_EQ(!has(f.plan(), "assertion"), optimize);
    }
  }
}

TEST(AssertThat, FailsTheCallAndChangesNoVariable) {
  const Tensor x = input("x", {"n", 2});
  const Variable w = variable(zeros({100'000}));
  const auto [y, line] = std::pair(assert_that(x, x > 0, "x must be positive"), this_line());
  const Function f = compile({x}, {y}, {.updates = {{w, w + 1}}, .threads = 3});
  const std::string error = error_from([&] { f(asarray<float>({1, 2, -3, 0}, {2, 2})); });
  EXPECT_TRUE(has(error, "assertion: x must be positive. It fails for 2 of 4 elements"));
  EXPECT_TRUE(has(error, "first at [1, 0]. The value is -3"));
  EXPECT_TRUE(has(error, line));
  EXPECT_TRUE(holds(max(w), {0}));
  EXPECT_TRUE(holds(f(asarray<float>({1, 2}, {1, 2}))[0], {1, 2}));
  EXPECT_TRUE(holds(f(zeros({0, 2}))[0], {}));
  EXPECT_TRUE(holds(min(w), {2}));
  EXPECT_ERROR(assert_that(x, x), "expected a condition of bool, got float32");
}

TEST(AssertThat, PassesGradientsAndFiresWhereOnlyTheyAreComputed) {
  const Tensor x = input("x", {2});
  const Function f = compile({x}, grad(sum(3 * assert_finite(x)), {x}));
  EXPECT_TRUE(holds(f(ones({2}))[0], {3, 3}));
  EXPECT_ERROR(f(asarray<float>({1, INFINITY})), "first at [1]. The value is inf");
  EXPECT_ERROR(f(asarray<float>({NAN, 1})), "a value is not finite");
}

TEST(AssertThat, ReportsTheFirstStepOfALoopAndTheFusedNodesBehindIt) {
  const Tensor xs = input("xs", {"steps", "n"});
  Lines lines;
  const auto step = [&](const Tensor& total, const Tensor& x) {
    const auto [a, first] = std::pair(tanh(x), this_line());
    const auto [b, second] = std::pair(a < 0.5, this_line());
    lines = {"tanh at " + first, "less at " + second};
    return std::pair(total + assert_that(x, b), total);
  };
  const Function f = compile({xs}, {scan(step, zeros({"n"}), xs).first});
  const std::string error = error_from([&] { f(asarray<float>({0, 0, 0, 7, 8, 0}, {3, 2})); });
  EXPECT_TRUE(has(error, "first at [1]. The value is 7"));
  EXPECT_TRUE(has(error, "inside scan at"));
  EXPECT_TRUE(has(error, "operand 1 is bool[2]"));
  for (const std::string& line : lines) EXPECT_TRUE(has(error, line));
}

TEST(RunTimeErrors, NameTheOperandsWithTheirShapesInThisCall) {
  const Tensor ids = input("ids", {"n"}, int64);
  const Function f = compile({ids}, {take(variable(zeros({5}), "table"), ids)});
  const std::string error = error_from([&] { f(asarray<std::int64_t>({1, 2, 9})); });
  EXPECT_TRUE(has(error, "float32[1, 5, 1], from the variable 'table'"));
  EXPECT_TRUE(has(error, "int64[1, 3], from the input 'ids'"));
}

TEST(UnsafeRewrites, DropAssertionsOnlyWhenAskedTo) {
  const Tensor xs = input("xs", {2, "n"});
  const auto step = [](const Tensor& total, const Tensor& x) {
    return std::pair(total + assert_shape(assert_that(x, x > 0), {2}), total);
  };
  const Tensor y = scan(step, zeros({"n"}), xs).first;
  const auto with = [&](Lines enable) {
    return compile({xs}, {y}, {.rewrites = {.enable = std::move(enable)}});
  };
  EXPECT_ERROR(with({})(zeros({2, 2})), "the condition is false");
  EXPECT_ERROR(with({"drop_assertions"})(zeros({2, 1})), "expected the shape [2]");
  EXPECT_ERROR(with({"drop_shape_checks"})(zeros({2, 1})), "the condition is false");
  EXPECT_TRUE(holds(with({"unsafe"})(full({2, 1}, -1))[0], {-2}));
}

TEST(UnsafeRewrites, KeepTheChecksThatKernelsRelyOn) {
  const Tensor a = input("a", {"n"});
  const Tensor b = input("b", {"m"});
  const Function f = compile({a, b}, {a + b}, {.rewrites = {.enable = {"unsafe"}}});
  EXPECT_ERROR(f(zeros({2}), zeros({3})), "m = 3, n = 2");
}

TEST(DebugPrint, LogsInEachCallAndInEachStepOfALoop) {
  LogCapture log;
  const auto step = [](const Tensor& total, const Tensor& x) {
    return std::pair(debug_print(total + x, "total"), total);
  };
  const Tensor xs = debug_print(asarray({1, 2}), "xs");
  const Function f = compile({}, {scan(step, zeros({}, int32), xs).first});
  EXPECT_EQ(log.messages, Lines());
  EXPECT_TRUE(holds(f()[0], {3}));
  EXPECT_EQ(log.messages, Lines({"xs: [1, 2]", "total: 1", "total: 3"}));
  f();
  EXPECT_EQ(log.messages.size(), 6U);
}

TEST(DebugPrint, LogsOnceBeforeAFailure) {
  LogCapture log;
  const auto read = [](int value) {
    const Tensor x = debug_print(asarray({value}), "x");
    eval(assert_that(x, x > 0));
  };
  read(1);
  EXPECT_ERROR(read(-1), "the condition is false");
  EXPECT_EQ(log.messages, Lines({"x: [1]", "x: [-1]"}));
}

TEST(DebugPrint, PassesGradientsAndLetsTheSinkUseTheVariables) {
  const Variable w = variable(asarray({3.0F}));
  const Tensor cost = sum(square(debug_print(w)));
  const Function f = compile({}, {}, {.updates = {{w, grad(cost, {w})[0]}}});
  float seen = 0;
  const LogSink previous =
      set_log_sink([&](LogLevel, std::string_view) { seen = w.value().item<float>(); });
  f();
  set_log_sink(previous);
  EXPECT_EQ(seen, 6);
}

}  // namespace
}  // namespace ingot::testing
