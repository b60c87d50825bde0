#include "support/testing.h"

namespace ingot::testing {
namespace {

Tensor running_product(const Tensor& xs) {
  const auto step = [](const Tensor& carry, const Tensor& x) {
    return std::pair(carry * x, carry);
  };
  return scan(step, ones({}), xs).first;
}

TEST(Listing, ShowsEachNodeWithItsTypeAndLine) {
  const Tensor x = input("x", {"batch"});
  const auto [y, line] = std::pair(log(x), std::to_string(__LINE__));
  const std::string text = graph_text({y, grad(sum(y), {x})[0]});
  EXPECT_TRUE(has(text, "%0 = input 'x' : float32[batch]"));
  EXPECT_TRUE(has(text, "%1 = log (%0) : float32[batch]  # listing_test.cc:" + line + "\n"));
  EXPECT_TRUE(has(text, "listing_test.cc:" + line + " (gradient of log)"));
  EXPECT_TRUE(has(text, "\nreturn %1, "));
}

TEST(Listing, EntersBodies) {
  const Tensor y = running_product(input("xs", {"n"}));
  EXPECT_TRUE(has(graph_text({y}), "\n    %7 = multiply (%4, %5) : float32[]"));
  EXPECT_TRUE(has(graph_text({y}), "\nreturn %3.0\n"));
  EXPECT_TRUE(has(graphviz({y}), "subgraph cluster_4 {\n  label=\"body of scan\";"));
  EXPECT_TRUE(has(graphviz({y}), "n4 -> n7;\n  n5 -> n7;"));
}

TEST(Listing, EscapesTheUsersText) {
  const Tensor x = input("a\"b\\\n&lt;", {});
  EXPECT_TRUE(has(graph_text({x}), R"('a"b\\x0a&lt;')"));
  EXPECT_TRUE(has(graphviz({x}), R"([label="input 'a\"b\\\\x0a&amp;lt;'\nfloat32[]\n)"));
}

}  // namespace
}  // namespace ingot::testing
