#include "ingot/train/fit.h"

#include "support/testing.h"

namespace ingot::testing {
namespace {

class Fit : public ::testing::Test {
 protected:
  Dataset examples{{asarray({1.0, 2.0, 4.0, 8.0, 16.0})}};
  Tensor x = input("x", {"batch"}, float64);
  Variable total = variable(zeros({}, float64));
  Function step = compile({x}, {mean(x)}, {.updates = {{total, total + sum(x)}}});
};

TEST_F(Fit, SeesEachExampleOnceAnEpoch) {
  const Progress end = fit(step, examples, {.epochs = 3, .batch = 2});
  EXPECT_EQ(end.step, 9);
  EXPECT_DOUBLE_EQ(end.loss, 31.0 / 5);
  EXPECT_EQ(total.item<double>(), 93);
  EXPECT_DOUBLE_EQ(score(compile({x}, {mean(x)}), examples, 2)[0], 31.0 / 5);
}

TEST_F(Fit, StopsAtAStepCountOrWhenTold) {
  EXPECT_EQ(fit(step, examples, {.steps = 4, .batch = 2}).epoch, 2);
  EXPECT_EQ(fit(step, examples,
                {.epochs = 9, .after_epoch = [](const Progress& p) { return p.epoch < 3; }})
                .step,
            3);
}

TEST_F(Fit, StopsAtALossThatIsNotFinite) {
  EXPECT_ERROR(fit(step, {{asarray({kInf})}}), "the loss is inf at step 1");
}

}  // namespace
}  // namespace ingot::testing
