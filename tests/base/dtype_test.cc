#include "ingot/base/dtype.h"

#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(DType, PromotesToTheSmallestTypeThatHoldsBoth) {
  for (const DType dtype : kDTypes) {
    EXPECT_EQ(promote(dtype, bool_), dtype);
    EXPECT_EQ(promote(dtype, float64), float64);
    for (const DType other : kDTypes) EXPECT_EQ(promote(dtype, other), promote(other, dtype));
  }
  EXPECT_EQ(promote(uint8, int8), int16);
  EXPECT_EQ(promote(uint8, float16), float16);
  EXPECT_EQ(promote(uint8, bfloat16), bfloat16);
  EXPECT_EQ(promote(int16, bfloat16), float32);
  EXPECT_EQ(promote(float16, bfloat16), float32);
  EXPECT_EQ(promote(int32, float32), float64);
  EXPECT_EQ(promote(int64, float16), float64);
}

}  // namespace
}  // namespace ingot::testing
