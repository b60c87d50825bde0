#include "ingot/tasks/report/analysis.h"
#include "ingot/tasks/report/log_loss.h"
#include "ingot/tasks/report/page/charts.h"
#include "ingot/tasks/report/page/numbers.h"
#include "ingot/tasks/report/page/page.h"
#include "ingot/tasks/run/command_line.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

namespace report = tasks::report;
using report::Yardstick;

double linear_fit_of(const report::Question& question, const report::Cases& cases) {
  return report::linear_score(question, report::fit_linear(question, cases, 0).value(), cases);
}

TEST(Baselines, ConstantsComeFromTheKnownCasesAlone) {
  const report::Cases known = {
      {.target = 0}, {.target = 2}, {.target = 2}, {.target = 0}, {.target = 2}};
  const report::Cases asked = {{.target = 0}, {.target = 0}, {.target = 1}, {.target = 2}};
  EXPECT_EQ(report::constant_score({Yardstick::accuracy, 3}, known, asked), 0.25);
  EXPECT_DOUBLE_EQ(report::constant_score({Yardstick::rmse, 1}, known, asked),
                   std::sqrt((1.44 + 1.44 + 0.04 + 0.64) / 4));
  EXPECT_DOUBLE_EQ(report::constant_score({Yardstick::perplexity, 3}, known, asked),
                   8 / std::pow(3 * 3 * 1 * 4, 0.25));
}

TEST(Baselines, TheLinearModelFindsTheLeastSquares) {
  // The product is uncorrelated with the features, so it is exactly what a plane leaves over.
  report::Cases cases;
  for (int i = 0; i < 400; ++i) {
    const float a = i % 2 == 0 ? -1 : 1;
    const float b = i % 4 < 2 ? -1 : 1;
    cases.push_back({{1e4F + 100 * a, 1e-3F * b, 7},
                     {i % 8 / 4},
                     50 + 3 * a - b + (i % 8 < 4 ? 0 : 2) + a * b});
  }
  EXPECT_NEAR(linear_fit_of({Yardstick::rmse, 1}, cases), 1, 0.01);
}

TEST(Baselines, TheLinearModelOfTokensIsABigramModel) {
  // Each token is followed by one of two, equally often.
  report::Cases cases;
  for (int i = 0; i < 400; ++i)
    cases.push_back({.tokens = {i % 4}, .target = (i + i / 4 % 2) % 4 * 1.0});
  EXPECT_NEAR(linear_fit_of({Yardstick::perplexity, 4}, cases), 2, 0.03);
  EXPECT_EQ(linear_fit_of({Yardstick::accuracy, 4}, cases), 0.5);
  EXPECT_FALSE(report::fit_linear({Yardstick::accuracy, 1'000'000}, cases, 0));
}

TEST(Baselines, LogLossesArePairedAndBentAsInTraining) {
  const report::Cases asked = {{.target = 0}, {.target = 1}};
  const auto constant = [&](const tasks::LossSettings& settings) {
    return report::compare_log_losses(settings, {30, 10}, {}, asked, asarray({0, 1}), {0.1, 0.5})
        .constant;
  };
  EXPECT_DOUBLE_EQ(constant({}).mean, -std::log(0.75 * 0.25) / 2);
  EXPECT_DOUBLE_EQ(constant({}).error, (std::log(3) - 0.4) / 2);
  EXPECT_DOUBLE_EQ(constant({.smoothing = 0.2}).mean, -std::log(0.7 * 0.3) / 2);
  EXPECT_DOUBLE_EQ(constant({.balance = true}).mean, (2.0 / 3 + 2) * std::log(2) / 2);
}

TEST(Baselines, EquallyNearNeighboursVote) {
  const report::Cases known = {
      {{0}, {}, 0}, {{0}, {}, 1}, {{0}, {}, 1}, {{5}, {}, 2}, {{5}, {9}, 0}};
  const report::Cases asked = {{{1}, {}, 1}, {{4}, {}, 2}, {{6}, {9}, 0}, {{6}, {}, 0}};
  EXPECT_EQ(report::neighbour_score({Yardstick::accuracy, 3}, known, asked), 0.75);
}

TEST(ReportConfusion, CountsTagsAndLabelsThatTheModelLacks) {
  const report::Confusion found =
      report::confusion_of({"b", "a", "unused"}, {"a a b", "new a"}, {"a b b", "b b"}, true);
  ASSERT_EQ(found.classes, 3);
  EXPECT_EQ(found.shown[1].name, "a");
  EXPECT_EQ(found.shown[1].taken_for, (Index{2, 1, 0, 0}));
  EXPECT_EQ(found.shown[2].name, "new");
  EXPECT_EQ(found.mix_ups[0].count, 2);
  EXPECT_EQ(found.mix_ups[0].of, 3);
}

TEST(ReportConfusion, ShowsTheMostConfusedOfManyClasses) {
  tasks::Strings classes;
  for (int i = 0; i < 5000; ++i) classes.push_back(std::to_string(i));
  tasks::Strings predictions = classes;
  std::fill_n(predictions.end() - 20, 20, "4000");
  const report::Confusion found = report::confusion_of(classes, classes, predictions, false);
  EXPECT_EQ(found.classes, 5000);
  ASSERT_EQ(found.shown.size(), 16);
  EXPECT_EQ(found.shown[0].name, "4000");
  EXPECT_EQ(found.shown[1].taken_for[0], 1);
  EXPECT_LT(report::confusion_table(found).source.size(), 20'000);
}

/// With `text` wherever the user has a say.
report::Findings findings_with(const std::string& text, Yardstick yardstick) {
  const tasks::Scores scores{100, 0.1, {{std::string(name_of(yardstick)), 0.9}}};
  return {.data = text,
          .task = "classify",
          .target = text,
          .yardstick = yardstick,
          .shares = {{"test", scores}, {"validation", scores}},
          .comparison = {100, 0.9, 0.5, 0.88, text},
          .confusion = report::confusion_of({text, "1", "2", "3", "4", "5", "6"},
                                            {text, "1", "2", "3", "4", "5", "6"},
                                            {"1", text, "2", "3", "4", "5", "6"}, false),
          .importance = {{{0, text, 0.3}}, "validation", 100},
          .leak = report::Leak{text, 1},
          .mistakes = {{text}, {{"validation", text, text, text, 0.9, 2, {text}}}},
          .notices = {{"input", text}},
          .layers = {{text, text}},
          .model_file = text,
          .command = tasks::shell_line({"ingot", text})};
}

TEST(ReportPage, UsersTextAddsNoMarkup) {
  const auto marks = [](const report::Findings& found) {
    std::string page = report::page(found).source;
    std::erase_if(
        page, [](char c) { return std::string_view("<>\"'\x1b").find(c) == std::string::npos; });
    return page;
  };
  for (const Yardstick yardstick :
       {Yardstick::accuracy, Yardstick::rmse, Yardstick::perplexity, Yardstick::cer}) {
    for (const char* picture : {"", "PNG"}) {
      report::Findings hostile =
          findings_with("\"'></title><script>alert({0})</script>\x1b[2J", yardstick);
      report::Findings plain = findings_with("a name", yardstick);
      hostile.mistakes.worst[0].picture = plain.mistakes.worst[0].picture = picture;
      EXPECT_EQ(marks(hostile), marks(plain));
    }
  }
  EXPECT_EQ(report::users_text("ü&lt;\x1b日本", 7).source, "<bdi>ü&#38;lt;&#9243;日…</bdi>");
}

TEST(ReportPage, QuotesTheCommandForAShell) {
  EXPECT_TRUE(has(report::page(findings_with("it's $x", Yardstick::accuracy)).source,
                  report::escaped(R"(ingot 'it'\''s $x')")));
}

TEST(ReportPage, ClaimsOnlyWhatTheExamplesShow) {
  report::Findings found = findings_with("x", Yardstick::accuracy);
  // Wilson's interval for 90 of 100 is 0.8256 to 0.9448.
  EXPECT_TRUE(has(report::verdict(found).source, "expect 83% to 94%"));
  EXPECT_TRUE(has(report::verdict(found).source, "too close to call"));
  found.comparison.examples = 10'000;
  EXPECT_TRUE(has(report::verdict(found).source, "and a simple linear model too"));
  found.comparison.constant = 0.899;
  EXPECT_TRUE(has(report::verdict(found).source, "not clearly better than ignoring the input"));
  found.comparison.log_losses = {.model = 0.2, .constant = {0.3, 0.02}, .linear = {{0.1, 0.02}}};
  EXPECT_TRUE(has(report::verdict(found).source, "it clearly beats a guess"));
  EXPECT_TRUE(has(report::verdict(found).source, "a simple linear model does better"));

  found = findings_with("x", Yardstick::rmse);
  found.comparison = {10'000, 0.9, 2, 0.8};
  EXPECT_TRUE(has(report::verdict(found).source, "a simple linear model does better"));
}

TEST(ReportPage, SpellsNumbers) {
  EXPECT_EQ(report::percent_text(0.99999), "99.9%");
  EXPECT_EQ(report::percent_text(1), "100%");
  EXPECT_EQ(report::number_text(-1234567.8), "-1,234,568");
  EXPECT_EQ(report::number_text(0.012345), "0.0123");
  // From RFC 4648.
  EXPECT_EQ(report::png_address("foob"), "data:image/png;base64,Zm9vYg==");
  EXPECT_EQ(report::png_address("fooba"), "data:image/png;base64,Zm9vYmE=");
}

TEST(ReportPage, PlotsAnyValues) {
  for (const double value : {0.0, 1.0, -3.0, 1e-30, 1e30}) {
    for (const std::string& chart :
         {report::curve_chart("accuracy", "Epoch", {{"validation", {{1, value}, {2, kNaN}}}}, 1)
              .source,
          report::scatter_chart({{value, value}, {kInf, 1}}).source}) {
      EXPECT_TRUE(has(chart, "<circle"));
      EXPECT_FALSE(has(chart, "nan") || has(chart, "inf")) << chart;
      EXPECT_LT(chart.size(), 4000);
    }
  }
}

}  // namespace
}  // namespace ingot::testing
