#include "ingot/data/table/table.h"

#include <algorithm>

#include "ingot/base/os/system.h"
#include "ingot/data/npz.h"
#include "ingot/data/table/column_types.h"
#include "ingot/io/npy.h"
#include "support/log_capture.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

using TableCells = std::vector<std::string>;

Table table_from(std::string_view bytes, const HeaderOptions& header = {}) {
  return read_table(TextFile("t.csv", bytes, "UTF-8"), header);
}

TEST(Cells, NumbersAreReadAsPeopleWriteThem) {
  using enum DecimalMark;
  const std::tuple<const char*, DecimalMark, double> cases[] = {{"-1.5e3", point, -1500},
                                                                {".5", unknown, 0.5},
                                                                {"1,234.5", unknown, 1234.5},
                                                                {"1.234,5", unknown, 1234.5},
                                                                {"1,234", point, 1234},
                                                                {"1,234", comma, 1.234},
                                                                {"0,234", unknown, 0.234},
                                                                {"1\u00a0234,5", comma, 1234.5},
                                                                {"1'000'000", point, 1e6},
                                                                {"12,34,567", point, 1234567},
                                                                {"(12)", point, -12},
                                                                {"12-", point, -12},
                                                                {"−１２", point, -12},
                                                                {"-$3.50", point, -3.5},
                                                                {"$-", point, 0},
                                                                {"3,5 €", comma, 3.5},
                                                                {"7 kg", point, 7},
                                                                {"+5%", point, 5}};
  for (const auto& [cell, mark, value] : cases)
    EXPECT_EQ(parse_number(cell, mark).value_or(Quantity{kNaN}).value, value) << cell;
  for (const char* cell : {"", "-", ".", "1,234", "1.2.3", "1,2,3", "1 2", "--1", "-1-", "1-2",
                           "inf", "nan", "1e999", "0x10", "about 5", "5 to 6", "()", "10²"})
    EXPECT_FALSE(parse_number(cell, unknown)) << cell;
  EXPECT_FALSE(parse_number("1,5", point));
  EXPECT_FALSE(parse_number("1.5", comma));
  EXPECT_FALSE((Spelling{point, "kg"}.number("500 g")));
  EXPECT_FALSE((Spelling{point, "%"}.number("0.5")));
  EXPECT_FALSE((Spelling{point, "k"}.number("800")));
}

TEST(Cells, AMarkForNoValueMatchesAsCategoriesDo) {
  const Spelling spelling{.missing = {"-999", "unknown"}};
  for (const char* cell : {"-999", "-999.0", "-999,00", "Unknown"})
    EXPECT_TRUE(spelling.lacks_value(cell)) << cell;
  EXPECT_FALSE(spelling.lacks_value("-999.5"));
}

TEST(Cells, DatesAreReadAsPeopleWriteThem) {
  using enum DateOrder;
  constexpr double kLeapDay = 1'709'164'800;  // date -ud 2024-02-29 +%s
  for (const char* cell :
       {"2024-02-29", "2024/2/29", "29/02/2024", "2/29/24", "29.02.2024", "29-Feb-24",
        "Thursday, February 29th, 2024", "2024-02-29 12:00 AM", "2024-02-29T05:30:00.0+05:30",
        "2024-02-29T00:00Z", "20240229", "20240229.0", "29022024", "20240229000000",
        "20240229T0000Z", "2024年2月29日", "2024년 2월 29일 00:00"})
    EXPECT_EQ(parse_date(cell, unknown), kLeapDay) << cell;
  EXPECT_EQ(parse_date("01/03/2024", day_first), kLeapDay + 86'400);
  EXPECT_EQ(parse_date("03/01/2024", month_first), kLeapDay + 86'400);
  EXPECT_EQ(parse_date("2024-03", unknown), kLeapDay + 86'400);
  EXPECT_EQ(parse_date("202403", unknown), kLeapDay + 86'400);
  EXPECT_EQ(parse_date("1:30 pm", unknown), 13.5 * 3600);
  for (const char* cell : {"", "01/03/2024", "2023-02-29", "2024-13-01", "1.2.10", "May", "2024",
                           "2024-02-29 24:00", "2024-02-29 noon", "10 11 12", "9999-12-31",
                           "20230229", "01032024", "12345678", "2024年13月1日"})
    EXPECT_FALSE(parse_date(cell, unknown)) << cell;
  EXPECT_FALSE(parse_date("2/29/24", day_first));
  EXPECT_EQ(Spelling().date("45351.5"), kLeapDay + 43'200);
}

TEST(Cells, DurationsAreReadAsPandasAndPythonWriteThem) {
  for (const char* cell : {"36:00:30.5", "1 days 12:00:30.500000", "1 day, 12:00:30.5"})
    EXPECT_EQ(parse_date(cell, DateOrder::unknown), 36 * 3600 + 30.5) << cell;
  EXPECT_EQ(parse_duration("-1 days +23:00:00"), -3600);
  EXPECT_EQ(parse_duration("-01:00:00"), -3600);
  for (const char* cell : {"3 days", "25:30", "1:60:00", "1:00:60", "1:00:00 pm"})
    EXPECT_FALSE(parse_duration(cell)) << cell;
}

TEST(Tables, WhatStandsAroundTheRowsIsCounted) {
  const LogCapture log;
  const Table table = table_from(
      "Sales, \"all\" of them;;\nExported;today;\n\nitem;price;\nnail;1,5;\n;;\nitem;price;\n"
      "\"a;\nb\";;\nTotal;1,5;",
      {.expected = {"Price"}});
  ASSERT_EQ(table.columns.size(), 2);
  EXPECT_EQ(table.columns[0].cells, (TableCells{"nail", "a;\nb"}));
  EXPECT_EQ(table.columns[1].cells, (TableCells{"1,5", ""}));
  EXPECT_EQ(table.lines, (std::vector<std::int64_t>{5, 8}));
  EXPECT_EQ(
      log.messages,
      TableCells{"t.csv: left out lines above the table: 3; left out repeats of the header: 1; "
                 "left out the totals on line 10; left out empty rows: 1."});
}

TEST(Tables, EmptyRowsAreKeptOnRequest) {
  const auto lines_kept = [](std::string_view bytes) {
    return read_table(TextFile("t.csv", bytes, "UTF-8"), {}, OddRows::keep).lines;
  };
  using Lines = std::vector<std::int64_t>;
  EXPECT_EQ(lines_kept("a,b\n,\n1,2\n\n\"\"\n3,4\n,,\n\n"), (Lines{2, 3, 5, 6, 7}));
  EXPECT_EQ(lines_kept("a\tb\n\t\n"), Lines{2});
  EXPECT_EQ(lines_kept("text\none\n\ntwo\n\n"), (Lines{2, 3, 4}));
  EXPECT_EQ(lines_kept("text\none\ntext"), (Lines{2, 3}));
  EXPECT_EQ(lines_kept("name,a,b\nx,1,1\ny,2,2\nTotal,3,"), (Lines{2, 3, 4}));
  EXPECT_EQ(lines_kept("5,,,\n1,2,3,4\n5,6,7,8"), (Lines{1, 2, 3}));
}

TEST(Tables, TotalsAreToldByTheirNumbersAndNotByAWordAlone) {
  const LogCapture log;
  const std::string rows = "a,x,1\nb,x,2\nc,y,3\nd,y,4\ne,x,5\n";
  const std::pair<std::string, int> cases[] = {
      {rows + ",,15", 5},
      {rows + "Gesamtergebnis,,15", 5},
      {"Total:,,15\n" + rows, 5},
      {rows + "TOTAL,,15\nAverage,,3", 5},
      {rows + "Subtotal,,15\n" + rows + "Subtotal,,15", 10},
      {rows + "Subtotal,,15\n" + rows, 10},
      {rows + "Total,,16\nSource: a survey,,", 6},
      {rows + "Total,,4\n" + rows, 11},
      {rows + ",,14", 6},
      {rows + "Average,,3", 6},
      {rows + "Total,x,15", 6},
      {"Total,x,1\n" + rows + "Total,,2", 7}};
  for (const auto& [text, kept] : cases)
    EXPECT_EQ(table_from("name,kind,n\n" + text).lines.size(), kept) << text;
}

TEST(Tables, HeadersAndQuotesMayBeLacking) {
  const LogCapture log;
  EXPECT_EQ(table_from("1,a\n2,b").columns.at(1).name, "column2");
  EXPECT_EQ(table_from("x,a\ny,b", {.line = 0}).lines.size(), 2);
  EXPECT_EQ(table_from(",a\n0,b").columns.at(0).name, "column1");
  EXPECT_EQ(table_from("k\ttext\n1\t\"Hi\" she said\n2\t5\" disk").columns.at(1).cells,
            (TableCells{"\"Hi\" she said", "5\" disk"}));
  EXPECT_EQ(table_from("text\nwell, yes\nno, never", {.expected = {"text"}}).columns.at(0).cells,
            (TableCells{"well, yes", "no, never"}));
  EXPECT_INPUT_ERROR(table_from("a,b\n1,2\n3,4,5"), "line 3: expected 2 cells, got 3");
  EXPECT_INPUT_ERROR(table_from("a,b\n" + std::string(100'001, ',')),
                     "line 2: a row may have 100000");
  EXPECT_INPUT_ERROR(table_from(std::string((16 << 20) + 1, 'a')),
                     "line 1: a line may take 16 MiB");
  EXPECT_INPUT_ERROR(read_table(TextFile("t.csv", "a,b\n1,2\n3", "UTF-8", {1, 100})), "line 103");
}

TEST(Tables, RowNamesNeedNoCellInTheHeader) {
  for (const char separator : {' ', '\t', ',', ';'}) {
    std::string text = "\"x\"|\"kind\"\n\"7\"|0.5|\"a b\"\n\"3\"|NA|\"c\"\n";
    std::ranges::replace(text, '|', separator);
    const Table table = table_from(text);
    ASSERT_EQ(table.columns.size(), 3) << text;
    EXPECT_EQ(infer_type(table.columns[0], {}), ColumnType::identifier);
    EXPECT_EQ(table.columns[1].name, "x");
    EXPECT_EQ(table.columns[1].cells, (TableCells{"0.5", "NA"}));
    EXPECT_EQ(table.columns[2].cells, (TableCells{"a b", "c"}));
  }
  EXPECT_INPUT_ERROR(table_from("x,y\n1,5,a\n2,5,b", {.expected = {"y"}}),
                     "expected 2 cells, got 3");
}

TEST(Tables, JsonLinesAreRows) {
  const Table table = table_from(
      "{\"a\": 9007199254740993, \"b\": \"\\u00e9\"}\n\n{\"c\": true, \"a\": 0.1, \"b\": null}");
  ASSERT_EQ(table.columns.size(), 3);
  EXPECT_EQ(table.columns[0].cells, (TableCells{"9007199254740993", "0.1"}));
  EXPECT_EQ(table.columns[1].cells, (TableCells{"é", ""}));
  EXPECT_EQ(table.columns[2].cells, (TableCells{"", "true"}));
  EXPECT_EQ(table.lines, (std::vector<std::int64_t>{1, 3}));
  EXPECT_INPUT_ERROR(table_from("{\"a\": 1}\n{\"a\": [1]}"), "line 2: this JSON is nested");
  EXPECT_INPUT_ERROR(table_from("[\n{\"a\": 1}\n]"), "line 1: expected one whole JSON object");
  std::string unshared;
  for (int i = 0; i < 1100; ++i) unshared += "{\"" + std::to_string(i) + "\": 1}\n";
  EXPECT_INPUT_ERROR(table_from(unshared), "absent keys may make 1048576 cells");
}

TEST(Tables, TypesAreInferred) {
  const auto type_of = [](const char* name, const std::function<std::string(int)>& cell) {
    Table table{.columns = {{name}}, .separator = ','};
    for (int i = 0; i < 50; ++i) table.columns[0].cells.push_back(cell(i));
    return to_string(infer_type(table.columns[0], infer_spellings(table)[0]));
  };
  const auto scattered = [](int i) { return std::to_string(i * 37 % 101); };
  EXPECT_EQ(type_of("acid", scattered), "number");
  EXPECT_EQ(type_of("Due date", [](int i) { return std::to_string(45'000 + i); }), "date");
  for (const char* name : {"sales_to_date", "days since date", "votes_candidate"})
    EXPECT_EQ(type_of(name, [](int i) { return std::to_string(45'000 + i * 37 % 101); }), "number");
  const auto compact = [](int i) { return std::to_string(20'110'501 + i % 7); };
  EXPECT_EQ(type_of("shipped", compact), "date");
  EXPECT_EQ(type_of("part_number", compact), "number");
  EXPECT_EQ(type_of("item", [](int i) { return std::to_string(10'110'501 + i % 7); }), "number");
  const auto versions = [](int i) { return i % 2 == 0 ? "3.1" : "3.10"; };
  EXPECT_EQ(type_of("icd_code", versions), "category");
  EXPECT_EQ(type_of("price", versions), "number");
  EXPECT_EQ(type_of("userId", scattered), "identifier");
  EXPECT_EQ(type_of("", [](int i) { return std::to_string(i + i / 4); }), "identifier");
  EXPECT_EQ(type_of("", [&](int i) { return "A-" + scattered(i); }), "identifier");
  EXPECT_EQ(type_of("shop_id", [](int i) { return std::to_string(i % 5); }), "category");
  EXPECT_EQ(type_of("", [](int i) { return i % 2 == 0 ? "01234" : "81234"; }), "category");
  EXPECT_EQ(type_of("", [](int i) { return i % 2 == 0 ? "1st" : "2nd"; }), "category");
  EXPECT_EQ(type_of("", [&](int i) { return i % 3 == 0 ? "unknown" : scattered(i); }), "number");
  EXPECT_EQ(type_of("", [](int i) { return i % 2 == 0 ? "1/2/2024" : "NA"; }), "date");
  EXPECT_EQ(type_of("", [&](int i) { return "one of " + scattered(i); }), "text");
  EXPECT_EQ(type_of("", [&](int i) { return "我喜欢北京" + scattered(i); }), "text");
  EXPECT_EQ(type_of("", [](int i) { return i % 2 == 0 ? "?" : ""; }), "constant");
  EXPECT_EQ(type_of("Unnamed: 0", [](int i) { return std::to_string(i * 7 % 25); }), "identifier");
  EXPECT_EQ(type_of("Row No.", scattered), "identifier");
  EXPECT_EQ(type_of("rank", scattered), "number");
  EXPECT_EQ(type_of("day", [](int i) { return std::to_string(20'240'101 + i % 28); }), "date");
  EXPECT_EQ(type_of("size", [](int i) { return std::to_string(20'240'101 + i * 37 % 101); }),
            "number");
  EXPECT_EQ(type_of("", [&](int i) { return (i % 3 == 0 ? "<" : "") + scattered(i); }), "number");
  EXPECT_EQ(type_of("", [](int i) { return i % 3 == 0 ? ">2" : std::to_string(i % 3); }),
            "category");
  EXPECT_EQ(type_of("", [](int i) { return i % 2 == 0 ? "004.2" : "250.1"; }), "category");
  EXPECT_EQ(type_of("", [&](int i) { return "0" + scattered(i) + ".5"; }), "number");
}

TEST(Tables, AColumnThatCannotTellItsSpellingAsksTheOthers) {
  const auto spellings = infer_spellings(table_from("a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024"));
  EXPECT_EQ(spellings.at(0).number("1.234"), 1234);
  EXPECT_EQ(spellings.at(2).order, DateOrder::day_first);
  EXPECT_EQ(infer_spellings(table_from("a;b\n1.234;x")).at(0).decimal, DecimalMark::unknown);
}

std::string npy_file(const std::string& header, std::string_view data) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(data);
}

TEST(Npy, BigEndianFortranOrderLoads) {
  const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }";
  const std::string data("\0\1\0\4\0\2\0\5\0\3\1\0", 12);
  const Tensor array = from_npy(npy_file(header, data));
  EXPECT_TRUE(same_bits(array, asarray<std::int16_t>({1, 2, 3, 4, 5, 256}, {2, 3})));
  EXPECT_TRUE(same_bits(from_npy(to_npy(array)), array));
  EXPECT_INPUT_ERROR(from_npy(npy_file(header, "ab")), "takes 12 bytes, but 2 follow");
  EXPECT_INPUT_ERROR(from_npy(npy_file(header, "").substr(0, 20)), "cut short");
  EXPECT_INPUT_ERROR(
      from_npy(npy_file(
          "{'descr': '<f8', 'fortran_order': False, 'shape': (4000000000, 4000000000)}", "")),
      "impossibly large");
}

TEST(Npy, ADamagedArchiveIsRefused) {
  const TemporaryFolder folder;
  save_npz(folder / "a.npz", {{"x", asarray({1.0F, 2.0F})}});
  EXPECT_TRUE(holds(load_npz(folder / "a.npz").at("x"), {1, 2}));
  std::string bytes = read_file(folder / "a.npz");
  bytes[bytes.find("NUMPY") + 128] ^= 1;
  write_file(folder / "a.npz", bytes);
  EXPECT_INPUT_ERROR(load_npz(folder / "a.npz"), "'x': not a readable npz file: CRC error");
  write_file(folder / "a.npz", bytes.substr(0, 100));
  EXPECT_INPUT_ERROR(load_npz(folder / "a.npz"), "a.npz: not a readable npz file");
}

}  // namespace
}  // namespace ingot::testing
