#include "cli/shell.h"

namespace ingot::testing {
namespace {

class ReportOfRun : public Shell {
 protected:
  /// `size` decides `kind`, but for every tenth row; `refund` follows from `kind` if it `leaks`.
  void write_table(const char* name, int rows, bool leaks, int first_size = 0) {
    std::mt19937 random(rows);
    std::string table = "noise,<b>size</b>,refund,kind\n";
    for (int row = 0; row < rows; ++row) {
      const auto size = random() % 100;
      const bool large = (size >= 50) != (row % 10 == 0);
      table += fmt::format("{0},{1},{2},{3}\n", random() % 1000, first_size + size,
                           (leaks ? large : random() % 2 == 0) ? "yes" : "no",
                           large ? "<i>large" : "small");
    }
    write_file(folder / name, table);
  }

  std::string report_of(const std::string& arguments, const std::string& run) {
    EXPECT_EQ(ingot(fmt::format("train {} --target kind --epochs 10 --out {}", arguments, run)), 0)
        << err;
    return read_file(folder / run / "report.html");
  }

  static std::string section_of(const std::string& page, std::string_view title) {
    const std::size_t start = page.find(title);
    return page.substr(start, page.find("</section>", start) - start);
  }
};

TEST_F(ReportOfRun, NamesTheColumnThatLeaks) {
  write_table("leaky.csv", 500, true);
  EXPECT_TRUE(
      has(report_of("leaky.csv", "run"), "<bdi>refund</bdi>” may be giving the answer away"));
  EXPECT_TRUE(has(err, "'refund' alone gives the answer away"));
}

TEST_F(ReportOfRun, RanksColumnsAndOnlyScoresTheTestData) {
  write_table("train.csv", 500, false);
  write_table("near.csv", 60, false);
  write_table("far.csv", 70, false, 777'000);
  const std::string page = report_of("train.csv --test near.csv --threads 1", "near");
  EXPECT_TRUE(has(page, "60 test examples"));
  EXPECT_FALSE(has(page, "giving the answer away") || has(page, "<b>size") ||
               has(page, "<i>large"));
  EXPECT_TRUE(has(section_of(page, "What it relies on"),
                  R"(<table class="bars"><tr><th><bdi>&#60;b&#62;size)"));
  EXPECT_TRUE(has(section_of(page, "The worst examples"), "line "));

  const std::string other = report_of("train.csv --test far.csv --threads 2", "far");
  for (const char* title : {"What it relies on", "How it learned", "The worst examples"})
    EXPECT_EQ(section_of(other, title), section_of(page, title));
}

TEST_F(ReportOfRun, ShowsImagesAndAdmitsThatNoneWereHeldOut) {
  // Equal images with two labels: some answer must be wrong.
  write_file(folder / "train-images-idx3-ubyte", idx_file({4, 2, 2}, "abcdabcdabcdabce"));
  write_file(folder / "train-labels-idx1-ubyte", idx_file({4}, {"\0\1\0\1", 4}));
  ASSERT_EQ(ingot("train . --model mlp --steps 1 --validation 0 --out run"), 0) << err;
  const std::string page = read_file(folder / "run/report.html");
  EXPECT_TRUE(has(page, "No examples were held out"));
  EXPECT_TRUE(has(page, R"(<img src="data:image/png;base64,iVBORw0KGgo)"));
}

}  // namespace
}  // namespace ingot::testing
