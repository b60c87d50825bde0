#include "ingot/data/table/categories.h"

#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(Categories, AWholeNumberHasOneKeyHoweverItIsSpelled) {
  for (const char* cell : {"12", "+12", "12.0", "12.000", "12.", "1.200000e+01", "１２"})
    EXPECT_EQ(value_key(cell), "12") << cell;
  EXPECT_EQ(value_key("-0.0"), "0");
  EXPECT_EQ(value_key("12,00", DecimalMark::comma), "12");
  EXPECT_EQ(value_key("9007199254740993.0"), "9007199254740993");
  EXPECT_EQ(value_key("TRUE"), value_key("True"));
}

TEST(Categories, WhatOnlyLooksLikeANumberKeepsItsSpelling) {
  for (const char* cell : {"012", "1,000", "1,0", "1.10", "2E1", "1-", "(1)", "$1", "Aa"})
    EXPECT_EQ(value_key(cell), cell);
  EXPECT_EQ(value_key("1.000", DecimalMark::comma), "1.000");
}

TEST(Categories, ACellFindsItsOwnNameFirstAndOneThatIsLikeItOnlyIfNoOtherIs) {
  const std::vector<std::string> names = {"AA",  "Aa", "020",        "0.50",
                                          "Yes", "+7", "2024-01-31", "9007199254740993"};
  const Categories known(names);
  EXPECT_EQ(known.find("Aa"), 1);
  EXPECT_EQ(known.find("7.0"), 5);
  EXPECT_FALSE(known.find("20"));
  EXPECT_EQ(known.find_like("20"), 2);
  EXPECT_EQ(known.find_like("0.5"), 3);
  EXPECT_EQ(known.find_like("True"), 4);
  EXPECT_EQ(known.find_like("2024-01-31T00:00:00"), 6);
  EXPECT_FALSE(known.find_like("aa"));
  EXPECT_FALSE(known.find_like("9007199254740992"));
}

}  // namespace
}  // namespace ingot::testing
