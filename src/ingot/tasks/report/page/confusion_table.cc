#include <algorithm>
#include <cmath>

#include "ingot/tasks/report/page/charts.h"
#include "ingot/tasks/report/page/numbers.h"
#include "ingot/tasks/report/page/page.h"

namespace ingot::tasks::report {
namespace {

constexpr std::size_t kLongestClassName = 22;
/// About as many characters as fit side by side above the matrix. Longer names stand upright.
constexpr std::size_t kMostLevelCharacters = 36;

Html class_name(const std::string& name) {
  return html(R"(<span title="{}">{}</span>)", name, users_text(name, kLongestClassName));
}

/// Shaded by its share of the row, so that a rare class shows as clearly as a common one.
Html matrix_cell(std::int64_t count, std::int64_t of, bool right) {
  if (count == 0) return html(R"(<td class="none">·</td>)");
  const double shade = 0.08 + 0.92 * std::sqrt(static_cast<double>(count) / of);
  return html(R"(<td class="{}{}" style="--shade:{:.2f}">{}</td>)", right ? "right" : "wrong",
              shade > 0.65 ? " deep" : "", shade, count_text(count));
}

Html margin_cell(double share, std::int64_t of) {
  return html(R"(<td class="margin">{}</td>)", of == 0 ? "–" : percent_text(share, 0));
}

}  // namespace

Html confusion_table(const Confusion& confusion) {
  const std::vector<Confusion::Class>& shown = confusion.shown;
  const bool has_others = confusion.classes > std::ssize(shown);
  const std::size_t columns = shown.size() + (has_others ? 1 : 0);
  Html heads;
  Html rows;
  Html precisions;
  std::size_t longest = has_others ? 6 : 0;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const auto& [name, counts, taken_for] = shown[i];
    longest = std::max(longest, name.size());
    heads += html("<th>{}</th>", class_name(name));
    precisions += margin_cell(counts.precision(), counts.predicted);
    Html cells;
    for (std::size_t j = 0; j < columns; ++j)
      cells += matrix_cell(taken_for[j], counts.actual, i == j);
    rows += html("<tr><th>{}</th>{}{}</tr>", class_name(name), cells,
                 margin_cell(counts.recall(), counts.actual));
  }
  if (has_others) heads += html("<th><span>others</span></th>");
  const bool upright = longest > 3 && longest * columns > kMostLevelCharacters;
  return html(R"(<div class="scroll"><table class="matrix{}"><thead><tr><td></td>)"
              R"(<td class="margin" colspan="{}">Predicted</td></tr>)"
              R"(<tr><td class="margin">Actual</td>{}<td class="margin">Recall</td></tr></thead>)"
              R"(<tbody>{}<tr><th class="margin">Precision</th>{}</tr></tbody></table></div>)",
              upright ? " upright" : "", columns, heads, rows, precisions);
}

Html mix_up_chart(const Confusion& confusion) {
  std::vector<Bar> bars;
  for (const auto& [actual, predicted, count, of] : confusion.mix_ups) {
    bars.push_back({html("{} <small>as</small> {}", class_name(actual), class_name(predicted)),
                    static_cast<double>(count),
                    fmt::format("{} of {}", count_text(count), count_text(of))});
  }
  return bars.empty() ? Html() : html(R"(<div class="wrong">{}</div>)", bar_chart(bars));
}

}  // namespace ingot::tasks::report
