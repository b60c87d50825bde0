#include "cli/shell.h"
#include "ingot/data/npz.h"
#include "ingot/data/table/csv.h"

namespace ingot::testing {
namespace {

class TableRuns : public Shell {
 protected:
  /// The price is 1000 a metre, 500 more in the north, and 700 more on the 1st of January 2024 and
  /// every seventh day from it.
  static std::string sales(int rows, bool german) {
    std::string text = german ? "\uFEFFSales;;\r\n\r\n PRICE ;Day;Region;Length (m);ID\r\n"
                              : "id,length_m,region,day,price\n";
    std::mt19937 random(1);
    for (int i = 0; i < rows; ++i) {
      const auto day = 1 + random() % 28;
      const auto tenths = 10 + random() % 20;
      const bool north = random() % 2 == 0;
      const auto price = 100 * tenths + (north ? 500 : 0) + (day % 7 == 1 ? 700 : 0);
      const std::string length =
          fmt::format("{}{}{}", tenths / 10, german ? ',' : '.', tenths % 10);
      text += german ? fmt::format("{}.{:03};{:02}/01/2024;{};{};{}\r\n;;\r\n", price / 1000,
                                   price % 1000, day, north ? "North" : "SOUTH",
                                   i == 7 ? "?" : length, i)
                     : fmt::format("{},{},{},2024-01-{:02},{}\n", i, i == 7 ? "" : length,
                                   north ? "north" : "south", day, price);
    }
    return text;
  }

  /// The rows that `predict` prints for a file, its header too.
  std::vector<CsvRow> predicted(const std::string& run_and_flags, std::string_view bytes) {
    write_file(folder / "new.csv", bytes);
    EXPECT_EQ(ingot("predict " + run_and_flags + " new.csv"), 0) << err;
    return read_csv(TextFile("out", out, "UTF-8"));
  }

  double amount(const std::string& run_and_flags, std::string_view bytes) {
    return std::stod(predicted(run_and_flags, bytes).at(1).cells[0]);
  }
};

TEST_F(TableRuns, ATableAsPeopleSaveItGivesTheSameModelAndIsReadSoAgain) {
  write_file(folder / "clean.csv", sales(300, false));
  write_file(folder / "saved.csv", sales(300, true));
  const std::string flags = " --target price --steps 300 --threads 1 --out ";
  EXPECT_GT(result_of("train clean.csv" + flags + "clean")["validation"]["r2"], 0.9);
  EXPECT_TRUE(has(err, "as identifiers, 'id'"));
  ASSERT_EQ(ingot("train saved.csv" + flags + "saved"), 0) << err;
  EXPECT_TRUE(has(err, "left out lines above the table: 2; left out empty rows: 300"));
  EXPECT_TRUE(has(err, "date, day first: trend, time of week"));
  EXPECT_TRUE(read_file(folder / "clean/weights.safetensors") ==
              read_file(folder / "saved/weights.safetensors"));

  // Alone, this row could be the 1st of August and 2,000 metres.
  const double price = amount("saved", "day,note,region,length m\n08/01/2024,x,north,\"2,000\"");
  EXPECT_NEAR(price, 3200, 300);
  EXPECT_EQ(amount("clean", "length_m,region,day\n2,north,2024-01-08"), price);
  EXPECT_EQ(
      amount("saved --decimal point --date-order mdy", "length_m,region,day\n2.0,north,01/08/2024"),
      price);
  EXPECT_NEAR(amount("clean", "length_m,region,day\nNA,west,2024-01-09"), 2200, 400);
  EXPECT_TRUE(has(err, "'region' has a value that no training row has"));
  EXPECT_EQ(amount("clean", "length_m,region,day\n,,\n2,north,2024-01-08"),
            amount("clean", "length_m,region,day\nNA,NA,NA"));
  amount("clean", "length_m,region,day\n2000,north,2024-01-09");
  EXPECT_TRUE(has(err, "'length_m' is very far from its usual values"));

  const std::pair<const char*, const char*> faults[] = {
      {"length_m,region,day\n20 cm,north,08/01/2024", "whose numbers have no unit"},
      {"2,north,08/01/2024", "it has no column 'Day'"},
      {"length_m,region,day\n2.5,north,08/01/2024", "give --decimal point"},
      {"length_m,region,day\n2,north,01/28/2024", "is read with the day first"},
      {"length_m,region,day\nlong,north,8/1/24\nshort,north,8/1/24",
       "line 2: expected a number in 'length_m'"},
      {"length_m,day\n2,08/01/2024", "it has no column 'Region'"}};
  for (const auto& [bytes, cause] : faults) {
    write_file(folder / "new.csv", bytes);
    expect_refusal("predict saved new.csv", cause);
  }
}

TEST_F(TableRuns, WhatCannotBeReadForSureIsNamed) {
  const std::tuple<const char*, const char*, const char*> faults[] = {
      {"a,b\n1,x\n2,y", "", "any of its columns 'a', 'b' could be the one to predict"},
      {"a,a,y\n1,2,x\n2,1,y", "", "2 of its columns are called 'a'"},
      {"a;y\n1,234;1\n2,345;2", "--task regress", "line 2: '1,234' in 'a' can be read in two ways"},
      {"a,y\n1/2/2024,1\n3/2/2024,2", "--task regress", "--date-order dmy or --date-order mdy"},
      {"a,y\n1,2\n2,lots", "--task regress", "line 3: expected a number in 'y', got 'lots'"},
      {"a,y\n1,2\n2,1e200", "--task regress", "expected a number up to 1e+100 and 100 bytes"},
      {"a,size\n1,x\n2,y", "--target sise", "only 'a', 'size'.\n  Did you mean 'size'?"},
      {"a,y\n1,x\n2,y", "--ignore a", "no column to predict 'y' from"},
      {"a,y\n1,x\n2,y", "--text a --date a", "is given two types"},
      {"a,y\n1,x\n,y", "--split time:a",
       "line 3: 'a' is missing, so the row has no place in time"}};
  for (const auto& [bytes, flags, cause] : faults) {
    write_file(folder / "t.csv", bytes);
    expect_refusal(fmt::format("train t.csv --out run {}", flags), cause);
  }
}

TEST_F(TableRuns, OnlyTheTrainingRowsAreLearnedFrom) {
  std::string text = "t,kind,y\n";
  for (int t = 0; t < 20; ++t) text += fmt::format("{},{},{}.5\n", t, t < 18 ? t % 2 : 7, t);
  write_file(folder / "t.csv", text + "20,1,NA\n");
  ASSERT_EQ(ingot("train t.csv --split time:t --number t --category kind --steps 1 --out run"), 0)
      << err;
  EXPECT_TRUE(has(err, "in 1 of 21 examples, 'y' is missing, so the row is left out: line 22"));
  const auto model = nlohmann::json::parse(read_file(folder / "run/model.json"))["model"];
  EXPECT_EQ(model["inputs"][0]["values"].dump(), R"(["0","1"])");
  EXPECT_NEAR(model["inputs"][1]["scales"][0]["mean"], 8.5, 1e-9);
  EXPECT_NEAR(model["task"]["mean"], 9, 1e-9);
}

TEST_F(TableRuns, BalanceEvensTheOddsOfARareClass) {
  std::string text = "x,label\n";
  for (int i = 0; i < 400; ++i)
    text += fmt::format("{},{}\n", i % 2, i % 20 < 2 ? "rare" : "usual");
  write_file(folder / "t.csv", text);
  for (const auto& [flag, chance] : {std::pair("", 0.1), {"--balance", 0.5}}) {
    const std::string run = fmt::format("run{}", flag);
    ASSERT_EQ(ingot(fmt::format("train t.csv --validation 0 --threads 1 --steps 200 {} --out {}",
                                flag, run)),
              0)
        << err;
    const std::vector<CsvRow> rows = predicted(run, "x\n1");
    ASSERT_EQ(rows.at(1).cells.size(), 4) << out;
    const auto number = [&](int cell) { return std::stod(rows[1].cells[cell]); };
    EXPECT_NEAR(number(2), chance, 0.08) << flag;
    EXPECT_NEAR(number(2) + number(3), 1, 1e-3);
    EXPECT_EQ(number(1), std::max(number(2), number(3)));
  }
}

TEST_F(TableRuns, ATextColumnTrainsAsLabelledTextDoesAndMixesWithOthers) {
  std::string labelled;
  std::string mixed = "label,text,shop,size,views\n";
  for (int i = 0; i < 200; ++i) {
    const std::string words = fmt::format("it was {} on day {}", i % 2 == 0 ? "fine" : "poor", i);
    labelled += fmt::format("{}\t{}\n", i % 2, words);
    mixed += fmt::format("{},{},s{},{},{}{}\n", i % 4, words, i % 83, i % 4 / 2, i,
                         i % 3 == 0 ? "K" : "");
  }
  write_file(folder / "a.txt", labelled);
  write_file(folder / "b.tsv", "kind\tmessage\n" + labelled);
  write_file(folder / "c.csv", mixed);
  ASSERT_EQ(ingot("train a.txt --steps 5 --out a"), 0) << err;
  ASSERT_EQ(ingot("train b.tsv --steps 5 --target kind --out b"), 0) << err;
  EXPECT_TRUE(read_file(folder / "a/weights.safetensors") ==
              read_file(folder / "b/weights.safetensors"));
  EXPECT_GT(result_of("train c.csv --steps 100 --threads 1 --out c")["validation"]["accuracy"],
            0.9);
  EXPECT_TRUE(has(err, "'views' is not read as numbers, since it has several units: '', 'K'"));
}

TEST_F(TableRuns, AnNpzBringsItsTestArrays) {
  std::mt19937 random(2);
  NamedTensors arrays;
  for (const auto& [part, rows] : {std::pair("train", 300), {"test", 50}}) {
    const Tensor x = noise(random, {rows, 2});
    arrays[fmt::format("x_{}", part)] = x * asarray({1000.0F, 0.001F});
    arrays[fmt::format("y_{}", part)] = astype(sum(x, 1) > 0, int32);
  }
  save_npz(folder / "a.npz", arrays);
  const auto test = result_of("train a.npz --steps 200 --threads 1 --out run")["test"];
  EXPECT_EQ(test["examples"], 50);
  EXPECT_EQ(result_of("inspect a.npz")["elements"], 3 * 350);
  EXPECT_GT(test["accuracy"], 0.85);
  save_npz(folder / "b.npz", {{"x", zeros({4, 3})}});
  expect_refusal("predict run b.npz", "each 'x' has 3 numbers, but the model takes 2");
  save_npz(folder / "b.npz", {{"x", zeros({4, 2})}, {"y", zeros({3})}});
  expect_refusal("eval run b.npz", "'x' has 4 rows, but 'y' has 3");
}

TEST_F(TableRuns, FineTuningReadsANewTargetAfreshAndNeverAnInput) {
  write_file(folder / "t.csv",
             "x,cost,Net Weight,sort\n1,$2.5,3 kg,a\n4,$3.5,5.5 kg,b\n2,$1.5,3.5 kg,a\n");
  ASSERT_EQ(ingot("train t.csv --target cost --input x --steps 1 --out first"), 0) << err;
  const std::string tune = "train t.csv --init first --steps 1 --out run --target ";
  ASSERT_EQ(ingot("train t.csv --init first --steps 1 --out other --target sort"), 0) << err;
  EXPECT_TRUE(has(err, "classify: 2 classes"));
  expect_refusal(tune + "x", "the inputs must be other columns");
  expect_refusal(tune + "net_weight --ignore x", "--ignore x would change them");
  ASSERT_EQ(ingot(tune + "net_weight --input x --ignore sort"), 0) << err;
  EXPECT_TRUE(has(err, "a number, 4 ±"));
  EXPECT_EQ(predicted("run --keep 'net_weight, x'", "x,Net Weight\n1,7").at(1).cells.at(1), "7");
  expect_refusal("predict run t.csv --keep net_wieght", "Did you mean 'Net Weight'?");
}

TEST_F(TableRuns, ARunThatDivergesSaysSo) {
  write_file(folder / "t.csv", sales(60, false));
  ASSERT_EQ(ingot("train t.csv --target price --steps 3 --lr 50 --out run"), 0) << err;
  EXPECT_TRUE(has(err, "far worse than a constant answer"));
}

}  // namespace
}  // namespace ingot::testing
