#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(Function, OnePlanServesEverySize) {
  const Tensor x = input("x", {"rows", "columns"});
  const Function f = compile({x}, {mean(x, 1) * x.dim(0)});
  for (int round = 0; round < 2; ++round) {
    for (int rows = 0; rows < 100; ++rows) {
      EXPECT_TRUE(
          holds(f(full({rows, 1 + rows % 7}, 2))[0], std::vector<double>(rows, 2.0 * rows)));
    }
  }
}

TEST(Function, ResultsAndValuesAreSnapshotsAndFormulasAreNot) {
  const Variable w = variable(asarray({1.0F}));
  const Tensor formula = w * 10;
  const Tensor snapshot = w.value();
  const Function step = compile({}, {w, w + 1}, {.updates = {{w, w + 1}}});
  const Tensors first = step();
  step();
  EXPECT_TRUE(holds(concat({snapshot, first[0], first[1], formula}), {1, 1, 2, 30}));
}

TEST(Function, UpdatesAllReadTheOldValues) {
  const Variable a = variable(asarray({1, 2, 3, 4}, {2, 2}));
  const Variable b = variable(zeros({2, 2}, int32));
  const Variable c = variable(zeros({2, 2}, int32));
  compile({}, {}, {.updates = Updates{{a, matrix_transpose(a) + 10}} | Updates{{b, a}, {c, 7}}})();
  EXPECT_TRUE(holds(stack({a, b, c}), {11, 13, 12, 14, 1, 2, 3, 4, 7, 7, 7, 7}));
}

TEST(Function, AFailedCallChangesNoVariable) {
  const Tensor indices = input("indices", {"n"}, int64);
  const Variable w = variable(ones({100'000}));
  const Variable calls = variable(zeros({}));
  const Function step =
      compile({indices}, {},
              {.updates = {{w, w + sum(take(w, indices))}, {calls, calls + 1}}, .threads = 3});
  EXPECT_ERROR(step(asarray<std::int64_t>({0, 100'000, 200'000})),
               "take: index 100000 is out of range");
  EXPECT_TRUE(holds(stack({max(w), calls}), {1, 0}));
  step(asarray<std::int64_t>({0}));
  EXPECT_TRUE(holds(stack({min(w), calls}), {2, 1}));
}

TEST(Function, CopiesOrBorrowsAsAsked) {
  std::vector<float> values = {1};
  const Tensor copied = asarray(values);
  const Tensor borrowed = asarray(values, {1}, {.copy = false});
  values[0] = 2;
  EXPECT_TRUE(holds(concat({copied, borrowed}), {1, 2}));
}

TEST(Function, ExplainsMistakes) {
  const Tensor x = input("x", {"batch", 3});
  const Tensor y = input("y", {"batch"});
  const Function f = compile({x, y}, {sum(x, 1) + y});
  EXPECT_ERROR(f(zeros({2, 3})), "expected 2 arguments (x, y), got 1");
  EXPECT_ERROR(f(zeros({2, 4}), zeros({2})),
               "'x' is float32[batch, 3], but its argument is float32[2, 4]");
  EXPECT_ERROR(f(zeros({2, 3}, float64), zeros({2})), "astype");
  EXPECT_ERROR(f(zeros({2, 3}), zeros({5})), "has made 'batch' 2");
  EXPECT_ERROR(compile({x}, {y}), "the input 'y', which is not listed");
  EXPECT_ERROR(compile({x}, {zeros({"other"})}), "no input gives the size 'other'");
  EXPECT_INPUT_ERROR(compile({x}, {x}, {.device = "tpu"}), "a device is named");
  EXPECT_INPUT_ERROR(compile({x}, {x}, {.isa = "mmx"}), "Choose from:");
  const Variable w = variable(zeros({2}), "w");
  EXPECT_ERROR(w.assign(zeros({3})), "'w' is float32[2], but its new value is float32[3]");
  EXPECT_ERROR(Updates({{w, w}, {w, 0}}), "'w' is updated twice");
}

TEST(Function, NeverNarrowsANumberSilently) {
  const Tensor x = input("x", {}, uint8);
  EXPECT_ERROR(compile({x}, {x})(300), "call: the number 300 does not fit in uint8");
  EXPECT_ERROR(variable(zeros({}, int32)).assign(2.7),
               "assign: the number 2.7 does not fit in int32");
}

}  // namespace
}  // namespace ingot::testing
