#include "support/op_table.h"

namespace ingot::testing {
namespace {

const std::vector<OpCase> kSpecialRows = {
    {"lgamma", OF_X(lgamma(x[0])), {{{9}, 0.2, 30}}},
    {"digamma_of_negative", OF_X(digamma(x[0])), {{{5}, -3.8, -3.2}}},
    {"log_ndtr", OF_X(log_ndtr(x[0])), {{{40}, -30, 8}}},
    {"xlogy", OF_X(xlogy(x[0], x[1])), {{{2, 5}}, {{5}, 0.3, 3}}},
};
INGOT_OP_TABLE(Special, kSpecialRows);

/// A function and its first two derivatives at `x`, from arithmetic with 60 digits.
struct Point {
  double x;
  std::vector<double> derivatives;
};

void expect_relative_accuracy(Tensor (*function)(const Operand&), const Point& point) {
  for (const DType dtype : {float32, float64}) {
    const Tensor x = eval(full({}, point.x, dtype));
    Tensor y = function(x);
    for (const double expected : point.derivatives) {
      EXPECT_NEAR(y.item<double>() / expected, 1, dtype == float32 ? 1e-6 : 1e-11) << point.x;
      y = grad(y, {x})[0];
    }
  }
}

TEST(Special, LogNdtrIsRightInBothTails) {
  const std::vector<Point> points = {
      {-1e5, {-5000000012.431864, 100000.00001, -0.9999999999}},
      {-40, {-804.60844201375379, 40.024968847207264, -0.99937733162140861}},
      {-10.5, {-58.404187061073243, 10.593583926132378, -0.9913891756203221}},
      {-9.5, {-48.30601929896523, 9.6030500903842821, -0.98959517977888859}},
      {0, {-0.69314718055994531, 0.79788456080286536, -0.63661977236758134}},
      {8, {-6.2209605742717861e-16, 5.0522710835368954e-15, -4.0418168668295189e-14}},
  };
  for (const Point& point : points) expect_relative_accuracy(log_ndtr, point);
  EXPECT_TRUE(holds(log_ndtr(asarray({-kInf, kInf, kNaN})), {-kInf, 0, kNaN}));
}

TEST(Special, LgammaIsRightFarOutAndNearPoles) {
  const std::vector<Point> points = {
      {1e-8, {18.420680738180209, -100000000.57721565, 1e16}},
      {0.5, {0.57236494292470009, -1.9635100260214235, 4.9348022005446793}},
      {1e8, {1742068066.1038347, 18.420680738952365, 1.000000005e-8}},
      {-2.5, {-0.056243716497674051, 1.1031566406452432, 9.5392466449891238}},
      {-1000000.25, {-12815520.347232489, 16.957103961553828, 19.739207802179467}},
  };
  for (const Point& point : points) expect_relative_accuracy(lgamma, point);
  EXPECT_TRUE(holds(digamma(asarray({0.0, -3.0, kInf, kNaN})), {-kInf, kNaN, kInf, kNaN}));
}

TEST(Special, XlogyIsZeroWhereXIs) {
  const Tensor y = asarray({0.0, kInf, kNaN});
  EXPECT_TRUE(holds(xlogy(0, y), {0, 0, kNaN}));
  EXPECT_TRUE(holds(slice(grad(sum(xlogy(eval(zeros_like(y)), y)), {y})[0], 0, {0, 2}), {0, 0}));
}

}  // namespace
}  // namespace ingot::testing
