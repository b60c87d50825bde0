#include "ingot/base/text.h"
#include "ingot/tasks/report/page/numbers.h"
#include "ingot/tasks/report/page/page.h"

namespace ingot::tasks::report {
namespace {

constexpr std::size_t kLongestCell = 200;
constexpr std::size_t kLongestHead = 28;

Html place_of(const Mistake& mistake) {
  return html("{}{}", users_text(mistake.place),
              mistake.share == "training" ? html(" <small>training</small>") : Html());
}

/// With no more digits than its error leaves meaningful.
std::string rounded_prediction(const Mistake& mistake) {
  const double predicted = number_from<double>(mistake.predicted).value_or(0);
  return number_text(predicted, predicted - number_from<double>(mistake.actual).value_or(0));
}

Html prediction_of(const Mistake& mistake) {
  return html(R"(<span class="wrong">{}</span>{})", users_text(mistake.predicted, kLongestCell),
              mistake.confidence
                  ? html(" <small>({} sure)</small>", percent_text(*mistake.confidence, 0))
                  : Html());
}

Html picture_of(const Mistake& mistake) {
  return html(R"(<img src="{}" alt="{}">)", png_address(mistake.picture), mistake.actual);
}

Html gallery(const std::vector<Mistake>& worst) {
  Html figures;
  for (const Mistake& mistake : worst) {
    figures += html(
        "<figure>{}<figcaption><b>{}</b><br><small>taken for</small> {}<br><small>{}</small>"
        "</figcaption></figure>",
        picture_of(mistake), users_text(mistake.actual), prediction_of(mistake), place_of(mistake));
  }
  return html(R"(<div class="gallery">{}</div>)", figures);
}

/// A language model has no one answer: it is more or less surprised by a passage.
Html passages(const std::vector<Mistake>& worst) {
  Html rows;
  for (const Mistake& mistake : worst) {
    std::string line;
    for (const char c : mistake.actual) line += c == '\n' ? "¶" : std::string(1, c);
    rows += html(R"(<tr><th>{}</th><td class="passage">{}</td><td>{}</td></tr>)", place_of(mistake),
                 users_text(line, kLongestCell), number_text(mistake.loss));
  }
  return html("<thead><tr><th>Where</th><th>Passage</th><th>Loss</th></tr></thead>{}", rows);
}

Html examples_table(const Mistakes& mistakes, bool has_pictures) {
  Html heads = has_pictures ? html("<th>Image</th>") : Html();
  for (const std::string& name : mistakes.columns)
    heads += html("<th>{}</th>", users_text(name, kLongestHead));
  Html rows;
  for (const Mistake& mistake : mistakes.worst) {
    Html cells = has_pictures ? html("<td>{}</td>", picture_of(mistake)) : Html();
    for (const std::string& cell : mistake.cells)
      cells += html("<td>{}</td>", users_text(cell, kLongestCell));
    rows += html("<tr><th>{}</th>{}<td><b>{}</b></td><td>{}</td></tr>", place_of(mistake), cells,
                 users_text(mistake.actual, kLongestCell), prediction_of(mistake));
  }
  return html("<thead><tr><th>Where</th>{}<th>Actual</th><th>Predicted</th></tr></thead>{}", heads,
              rows);
}

}  // namespace

Html mistake_list(const Findings& found) {
  Mistakes mistakes = found.mistakes;
  std::vector<Mistake>& worst = mistakes.worst;
  if (worst.empty()) return {};
  if (found.yardstick == Yardstick::rmse) {
    for (Mistake& mistake : worst) mistake.predicted = rounded_prediction(mistake);
  }
  const bool has_pictures = !worst[0].picture.empty();
  if (has_pictures && found.yardstick != Yardstick::cer) return gallery(worst);
  return html(R"(<div class="scroll"><table class="list">{}</table></div>)",
              found.yardstick == Yardstick::perplexity ? passages(worst)
                                                       : examples_table(mistakes, has_pictures));
}

}  // namespace ingot::tasks::report
