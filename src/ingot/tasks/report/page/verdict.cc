#include <algorithm>
#include <cmath>

#include "ingot/tasks/report/page/numbers.h"
#include "ingot/tasks/report/page/page.h"

namespace ingot::tasks::report {
namespace {

/// The standard errors on each side of a 95% interval.
constexpr double kSureErrors = 1.96;

/// Wilson's interval, which stays sensible at a share of 0 or 1.
std::pair<double, double> likely_range(double share, double count) {
  const double pull = kSureErrors * kSureErrors / count;
  const double centre = (share + pull / 2) / (1 + pull);
  const double reach = std::sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull);
  return {share == 0 ? 0 : centre - reach, share == 1 ? 1 : centre + reach};
}

enum class Standing : std::uint8_t { behind, level, ahead };

/// The model is level with a baseline if the gap is within the sampling error of one such score.
Standing standing_against(const Findings& found, double baseline) {
  const double model = found.comparison.model;
  const double middle = (model + baseline) / 2;
  const bool is_accuracy = found.yardstick == Yardstick::accuracy;
  const double variance = is_accuracy ? middle * (1 - middle) : middle * middle / 2;
  if (std::abs(model - baseline) <= kSureErrors * std::sqrt(variance / found.comparison.examples))
    return Standing::level;
  return (model > baseline) == is_accuracy ? Standing::ahead : Standing::behind;
}

Standing standing_against(double model, const RivalLoss& rival) {
  if (std::abs(model - rival.mean) <= kSureErrors * rival.error) return Standing::level;
  return model < rival.mean ? Standing::ahead : Standing::behind;
}

Html target_of(const Findings& found) {
  return found.target.empty() ? html("the answer") : users_name(found.target);
}

Html headline(const Findings& found, double score) {
  const Html target = target_of(found);
  switch (found.yardstick) {
    case Yardstick::accuracy:
      return html("The model gets {} right <em>{}</em> of the time",
                  found.task == "tag" ? html("a tag") : target, percent_text(score));
    case Yardstick::rmse:
      return html("The model misses {} by <em>{}</em> on average", target,
                  number_text(score_named("mae", found.shares[0].scores).value_or(score)));
    case Yardstick::perplexity:
      return html("The model narrows the next character down to about <em>{}</em> choices",
                  number_text(score));
    case Yardstick::cer:
      return html("The model gets <em>{}</em> of the characters wrong", percent_text(score));
  }
  return {};
}

Html evidence(const Findings& found, double score) {
  const auto& [share, scores] = found.shares[0];
  const std::string examples = count_text(scores.examples, share + " example");
  if (share == "training") return html("That is on {}.", examples);
  Html text =
      html("That is on {}{}.", examples, found.overlap > 0 ? "" : ", which it was not trained on");
  if (found.task == "classify") {
    const auto [low, high] = likely_range(score, scores.examples);
    const int decimals = high - low < 0.03 ? 1 : 0;
    text += html(" On more like them, expect {} to {}.", percent_text(low, decimals),
                 percent_text(high, decimals));
  }
  if (share == "validation" && found.kept_step)
    text += html(" Since they also chose the epoch to keep, they flatter it a little.");
  return text;
}

bool is_of_one_class(const Confusion& confusion) {
  const auto occurs = [](const Confusion::Class& one) { return one.counts.actual > 0; };
  return std::ssize(confusion.shown) == confusion.classes &&
         std::ranges::count_if(confusion.shown, occurs) == 1;
}

Html against_baselines(const Findings& found) {
  if (is_of_one_class(found.confusion)) {
    return html(
        "<strong>They are all of one class, so they cannot show whether it tells classes "
        "apart.</strong>");
  }
  const Comparison& comparison = found.comparison;
  const std::optional<LogLosses>& losses = comparison.log_losses;
  // Either shows that it has learned something: a model can be right often, and yet too sure.
  const bool more_often = standing_against(found, comparison.constant) == Standing::ahead;
  if (!more_often &&
      !(losses && standing_against(losses->model, losses->constant) == Standing::ahead)) {
    return html(
        "<strong>It is not clearly better than ignoring the input.</strong> It may need "
        "more examples, more training, or inputs that say more about the answer.");
  }
  const Html beats = html("{} clearly beats a guess that ignores the input",
                          more_often ? "It" : "By log loss, which also sees rare classes, it");
  if (!comparison.linear) return html("{}.", beats);
  switch (losses && losses->linear ? standing_against(losses->model, *losses->linear)
                                   : standing_against(found, *comparison.linear)) {
    case Standing::ahead: return html("{}, and a simple linear model too.", beats);
    case Standing::level:
      return html("{}. Against a simple linear model, it is too close to call.", beats);
    case Standing::behind:
      return html("{}, but <strong>a simple linear model does better.</strong>", beats);
  }
  return {};
}

Html doubts(const Findings& found) {
  const Html target = target_of(found);
  Html notes;
  if (found.leak) {
    notes += html(
        R"(<aside class="warning"><strong>{} may be giving the answer away.</strong> That column )"
        "alone predicts {} almost perfectly ({} {}). If it is worked out from the answer, or will "
        "not be known when you need a prediction, then these scores mean little: train again "
        "with <code>--ignore</code> for that column.</aside>",
        users_name(found.leak->column), target,
        found.yardstick == Yardstick::rmse ? "RMSE" : "accuracy",
        score_text(name_of(found.yardstick), found.leak->score));
  } else if (found.near_perfect) {
    const auto& columns = found.importance.columns;
    notes += html(
        "<aside><strong>A score this high deserves a second look.</strong> {}</aside>",
        columns.empty()
            ? html("Check that the scored examples are not near copies of training examples.")
            : html("No single column was found to give the answer away. The model relies most on "
                   "{}: check that it will be known when you need a prediction.",
                   users_name(columns[0].name)));
  }
  if (found.overlap > 0) {
    notes +=
        html(R"(<aside class="warning"><strong>The test data overlaps the training data.)"
             "</strong> The inputs of {} are there too, which flatters the test scores.</aside>",
             count_text(found.overlap, "test example"));
  }
  if (found.shares[0].name == "training") {
    notes += html(R"(<aside class="warning"><strong>No examples were held out.</strong> These )"
                  "scores are on examples that the model has seen, and it will probably do worse "
                  "on new ones.</aside>");
  }
  return notes;
}

}  // namespace

Html verdict(const Findings& found) {
  const double score = score_by(found.yardstick, found.shares[0].scores);
  return html(R"(<h1>{}</h1><p class="lead">{} {}</p>{})", headline(found, score),
              evidence(found, score), against_baselines(found), doubts(found));
}

}  // namespace ingot::tasks::report
