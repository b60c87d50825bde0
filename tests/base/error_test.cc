#include "ingot/base/error.h"

#include "ingot/graph/checks.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(Error, KeepsItsFieldsUnderMoreContext) {
  const Error first("it is odd.", "Halve it.", Site::here());
  const InputError error(first.within("a.csv").with_remedy("Or leave it out."));
  EXPECT_EQ(first.kind(), ErrorKind::general);
  EXPECT_EQ(error.kind(), ErrorKind::input);
  EXPECT_EQ(error.cause(), "a.csv: it is odd.");
  EXPECT_EQ(to_string(error.site()), to_string(first.site()));
  EXPECT_EQ(error.what(), "a.csv: " + std::string(first.what()) + "\n  Or leave it out.");
}

TEST(Error, TakesItsKindFromTheCheckAndNotFromTheMessage) {
  const Tensor x = input("x", {});
  const auto kind_from = [&](const Tensor& checked) {
    try {
      compile({x}, {checked})(-1);
    } catch (const Error& error) {
      return std::optional(error.kind());
    }
    return std::optional<ErrorKind>();
  };
  EXPECT_EQ(kind_from(assert_as(ErrorKind::loss_not_finite, x, x > 0, "no")),
            ErrorKind::loss_not_finite);
  EXPECT_EQ(kind_from(assert_that(x, x > 0, "the loss of a training step is not finite")),
            ErrorKind::general);
}

}  // namespace
}  // namespace ingot::testing
