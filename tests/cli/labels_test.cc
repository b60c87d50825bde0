// Which labels are one class, and what a file of text is taken for.

#include "cli/shell.h"
#include "ingot/data/npz.h"

namespace ingot::testing {
namespace {

using Labels = std::vector<std::string>;

class LabelRuns : public Shell {
 protected:
  /// A file in which the labels take turns. `row` has a place for the label, and then for a number.
  void write_rows(const std::string& name, const std::string& header, const std::string& row,
                  const Labels& labels, std::size_t rows = 48) {
    std::string text = header;
    for (std::size_t i = 0; i < rows; ++i)
      text += fmt::format(fmt::runtime(row), labels[i % labels.size()], i * 37 % 101) + '\n';
    write_file(folder / name, text);
  }

  void write_table(const Labels& labels, const std::string& target = "label", int rows = 48) {
    write_rows("t.csv", target + ",x\n", "{},{}.5", labels, rows);
  }

  /// What model.json says of a new run.
  nlohmann::json model_of(const std::string& arguments) {
    std::filesystem::remove_all(folder / "run");
    EXPECT_EQ(ingot("train --steps 1 --validation 0 --out run " + arguments), 0) << err;
    return nlohmann::json::parse(read_file(folder / "run/model.json"))["model"];
  }

  Labels classes_of(const std::string& arguments) { return model_of(arguments)["task"]["classes"]; }

  static Labels numbers(int first, int count, int step = 1) {
    Labels labels;
    for (int i = 0; i < count; ++i) labels.push_back(std::to_string(first + i * step));
    return labels;
  }
};

TEST_F(LabelRuns, EveryFormatTellsTheSameClassesApart) {
  const std::pair<Labels, Labels> cases[] = {{{"AA", "Aa", "aa"}, {"AA", "Aa", "aa"}},
                                             {{"+1", "-1", "1", "1.000"}, {"1", "-1"}},
                                             {{"False", "0", "TRUE", "1.0", "1"}, {"0", "1"}},
                                             {{"x²", "x₂", "x2", "x２"}, {"x2", "x²", "x₂"}},
                                             {{"Na", "K", "Ca"}, {"Ca", "K", "Na"}}};
  for (const auto& [labels, classes] : cases) {
    write_table(labels);
    write_rows("tabs.txt", "", "{}\tit is {}", labels);
    write_rows("marks.txt", "", "__label__{} it is {}", labels);
    for (const char* file : {"t.csv", "tabs.txt", "marks.txt"})
      EXPECT_EQ(classes_of(file), classes) << file;
  }
  constexpr std::int64_t kLarge = (std::int64_t{1} << 53) + 1;
  save_npz(folder / "a.npz", {{"x", asarray({1.0F, 2.0F, 3.0F, 4.0F})},
                              {"y", asarray({kLarge, kLarge - 1, kLarge, kLarge - 1})}});
  EXPECT_EQ(classes_of("a.npz"), (Labels{"9007199254740992", "9007199254740993"}));
}

TEST_F(LabelRuns, WordsThatDifferInCaseAreTheUsersToJudgeUnlessOneIsASlip) {
  write_table({"Polish", "polish", "wax"});
  expect_refusal("train t.csv --out run", "line 3: the labels 'polish' and 'Polish' may be one");
  EXPECT_EQ(classes_of("t.csv --spellings distinct"), (Labels{"Polish", "polish", "wax"}));
  EXPECT_EQ(classes_of("t.csv --spellings same"), (Labels{"Polish", "wax"}));

  write_table({"1.1", "1.10", "1.2"});
  expect_refusal("train t.csv --task classify --out refused", "may be one class or two");

  write_table({"spam", "ham"});
  write_file(folder / "t.csv", read_file(folder / "t.csv") + "Spam,3\n");
  EXPECT_EQ(classes_of("t.csv"), (Labels{"ham", "spam"}));
  EXPECT_TRUE(has(err, "another spelling of a class, and counts as that: line 50"));
}

TEST_F(LabelRuns, AWordForNoValueIsAClassAmongItsLike) {
  write_table({"EU", "NA", "AS", ""});
  EXPECT_EQ(classes_of("t.csv"), (Labels{"AS", "EU", "NA"}));
  EXPECT_EQ(result_of("eval run t.csv")["examples"], 36);
  EXPECT_EQ(classes_of("t.csv --missing NA"), (Labels{"AS", "EU"}));
  write_table({"EU", "Na", "AS", "Na"});
  EXPECT_EQ(result_of("eval run t.csv")["examples"], 24);
  EXPECT_EQ(classes_of("t.csv"), (Labels{"AS", "EU", "Na"}));
  EXPECT_EQ(result_of("eval run t.csv")["examples"], 48);
  write_table({"weak", "null", "strong"});
  EXPECT_EQ(classes_of("t.csv"), (Labels{"strong", "weak"}));
  EXPECT_TRUE(has(err, "If 'null' is a class, add --category 'label'"));
  EXPECT_EQ(classes_of("t.csv --category label"), (Labels{"null", "strong", "weak"}));
}

TEST_F(LabelRuns, BytesThatDoNotDecodeAreRefusedWhereTheyWouldMergeThings) {
  const Labels names = {"M\xfcller", "M\xf6ller"};
  for (const char* row : {"{},a", "{1},{0}"}) {
    write_rows("t.csv", "name,y\n", row, names);
    EXPECT_EQ(ingot("train t.csv --out refused"), 2) << row;
    EXPECT_TRUE(has(err, "line 2: 'M\uFFFDller' has bytes that are not UTF-8"));
  }
  write_rows("t.txt", "", "{1}\tdear {0}", names);
  EXPECT_EQ(ingot("train t.txt --out refused"), 2);
  EXPECT_TRUE(has(err, "all such bytes read alike"));
  write_table(names);
  EXPECT_EQ(classes_of("t.csv --encoding windows-1252"), (Labels{"Möller", "Müller"}));

  write_rows("t.txt", "a\tone stray \xf0 byte\n", "{}\tit is {}", {"a", "b"});
  EXPECT_EQ(classes_of("t.txt"), (Labels{"a", "b"}));
}

TEST_F(LabelRuns, ManyWholeNumbersAreClassesOrAmountsByTheirNameOrAreRefused) {
  const auto task_of = [&](const Labels& labels, const std::string& target) {
    write_table(labels, target, 120);
    return model_of("t.csv --target " + target)["task"]["name"];
  };
  EXPECT_EQ(task_of(numbers(100, 26, 5), "class_id"), "classify");
  EXPECT_EQ(task_of(numbers(100, 120, 7), "label"), "regress");
  EXPECT_EQ(task_of(numbers(0, 26), "age"), "regress");
  EXPECT_EQ(task_of(numbers(18, 26), "y"), "regress");
  EXPECT_TRUE(has(err, "If they are classes, add --task classify"));
  write_table(numbers(0, 26), "y", 120);
  expect_refusal("train t.csv --out refused",
                 "26 whole numbers in 'y' could be classes or amounts");
}

TEST_F(LabelRuns, FractionsWhoseZerosTellAreNotTakenForAmounts) {
  write_table({"3.9", "3.10", "3.11"});
  EXPECT_EQ(classes_of("t.csv"), (Labels{"3.10", "3.11", "3.9"}));
  write_table({"3.1", "3.10", "3.9"}, "y");
  expect_refusal("train t.csv --out refused", "Say which with --task classify or --task regress");
  write_table({"3.10", "3.25", "3.90"});
  EXPECT_EQ(model_of("t.csv")["task"]["name"], "regress");
}

TEST_F(LabelRuns, ACodeThatLooksLikeAGapIsACategory) {
  write_rows("t.csv", "country,y\n", "{},{}.5", {"US", "NA", "DE"});
  EXPECT_EQ(model_of("t.csv")["inputs"][0]["values"], nlohmann::json({"DE", "NA", "US"}));
}

TEST_F(LabelRuns, AFileOfTabsIsATableIfItHasAHeaderOrMoreColumns) {
  write_rows("t.txt", "text\tlabel\n", "it is number {1}\t{0}", {"a", "b"});
  EXPECT_EQ(classes_of("t.txt"), (Labels{"a", "b"}));
  write_rows("t.txt", "", "{}\tit is {}", {"y", "n"});
  EXPECT_EQ(model_of("t.txt")["format"], "labelled");
  for (const auto& [header, row] :
       {std::pair("mood\treview\n", "{}\tit is {}"), {"mood\tx\tz\n", "{0}\t{1}\t{1}"}}) {
    write_rows("t.txt", header, row, {"good", "bad"});
    expect_refusal("train t.txt --out refused", "Name one with --target");
    EXPECT_TRUE(has(err, "add --format labelled"));
  }
}

TEST_F(LabelRuns, AModelOfOneColumnAnswersFromNoOther) {
  const auto expect_refused = [&](const char* bytes, const char* cause) {
    write_file(folder / "new.csv", bytes);
    EXPECT_EQ(ingot("predict run new.csv"), 2) << bytes;
    EXPECT_TRUE(has(err, cause));
  };
  write_rows("t.csv", "", "{1}.5,{0}", {"a", "b"});
  model_of("t.csv --target column2");
  expect_refused("weight\n1\n2", "line 1: it looks like a header");
  expect_refused(",weight\n0,7\n1,8", "line 1: it looks like a header");

  write_rows("t.csv", "note,label\n", "it is day {1},{0}", {"a", "b"});
  model_of("t.csv");
  expect_refused("id,kind\n1,memo\n2,note\n3,memo", "line 3: it has the name of a column");

  write_rows("t.txt", "", "{}\tit is day {}", {"a", "b"});
  model_of("t.txt");
  expect_refused("id,title\n1,it is day", "it has no column 'text'");
  write_file(folder / "lines.txt", "it is day 3\n");
  ASSERT_EQ(ingot("predict run lines.txt"), 0);
  const std::string expected = out;
  for (const auto& [name, bytes] : {std::pair("new.csv", "id,text\n1,it is day 3"),
                                    {"new.tsv", "id\ttext\n1\tit is day 3"},
                                    {"new.jsonl", R"({"id": 1, "text": "it is day 3"})"}}) {
    write_file(folder / name, bytes);
    ASSERT_EQ(ingot(std::string("predict run ") + name), 0) << err;
    EXPECT_EQ(out, expected) << name;
  }
}

TEST_F(LabelRuns, AHeaderPastTheLimitIsSaidToBe) {
  write_rows("t.csv", "", "note {}", {"a", "b"}, 100);
  write_file(folder / "t.csv", read_file(folder / "t.csv") + "x,y\n1,p\n2,q\n3,p\n4,q\n");
  expect_refusal("train t.csv --target y --out run", "after line 100, give --header LINE");
  EXPECT_EQ(classes_of("t.csv --header 101"), (Labels{"p", "q"}));
}

TEST_F(LabelRuns, PaddingPastTheLimitIsSaidToBe) {
  write_rows("t.ctf", "|x " + join(numbers(0, 5000), ":1 ") + ":1 |y 0\n", "|y {} |x {}:1",
             {"0", "1"}, 5000);
  expect_refusal("train t.ctf --out run", "may take 16777216 values");
}

TEST_F(LabelRuns, TwoClassesAreScoredByTheRarerAndMoreByAMean) {
  write_file(folder / "t.csv", "x,label\n" + join(std::vector<int>(20), "", [](int) {
                                 return "0,usual\n0,usual\n0,usual\n1,rare\n";
                               }));
  ASSERT_EQ(ingot("train t.csv --steps 100 --validation 0 --out two"), 0) << err;
  // Of the three rare rows one is found, and one of the two alarms is right.
  write_file(folder / "new.csv",
             "x,label\n1,rare\n0,rare\n0,rare\n1,usual\n0,usual\n0,usual\n0,usual");
  const auto scores = result_of("eval two new.csv");
  EXPECT_EQ(scores["scored_class"], "rare");
  EXPECT_NEAR(scores["precision"], 1.0 / 2, 1e-9);
  EXPECT_NEAR(scores["recall"], 1.0 / 3, 1e-9);
  EXPECT_NEAR(scores["f1"], 2.0 / 5, 1e-9);
  ASSERT_EQ(ingot("eval two new.csv"), 0);
  EXPECT_TRUE(has(out, "precision 50.00% for 'rare', recall 33.33% for 'rare'"));

  write_table({"a", "b", "c"});
  model_of("t.csv");
  ASSERT_EQ(ingot("eval run t.csv"), 0);
  EXPECT_TRUE(has(out, "mean recall"));
}

TEST_F(LabelRuns, AStreamOfJsonLinesMayLackAKeyForLong) {
  std::string text;
  for (int i = 0; i < 200; ++i) {
    text += fmt::format(R"({{"x": {}.5, {}"y": "{}"}})", i % 13,
                        i < 20 ? fmt::format(R"("early": {}, )", i % 3) : "", "ab"[i % 2]);
    text += '\n';
  }
  write_file(folder / "t.jsonl", text);
  const nlohmann::json early = model_of("t.jsonl --window 0.002")["inputs"][0];
  EXPECT_EQ(early["name"], "early");
  EXPECT_EQ(early["scales"][0]["gaps"], true);
  write_file(folder / "new.jsonl", R"({"x": 1, "erly": 2})");
  expect_refusal("predict run new.jsonl", "it has no column 'early'");
}

TEST_F(LabelRuns, AFlagThatWouldBePassedOverIsRefused) {
  write_rows("tabs.txt", "", "{}\tit is {}", {"a", "b"});
  for (const std::string flag : {"--missing a", "--header 1", "--date-order dmy"}) {
    expect_refusal("train tabs.txt --out run " + flag,
                   "has no effect on data in the format 'labelled'");
  }
  write_rows("t.csv", "label,id,x\n", "{0},{1},{1}.5", {"a", "b"});
  expect_refusal("train t.csv --out run --input id,x", "--input names 'id'");
  EXPECT_EQ(model_of("t.csv --input id,x --number id")["inputs"].size(), 2);
}

}  // namespace
}  // namespace ingot::testing
