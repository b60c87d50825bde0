// The order of the page, and the words around its charts.

#include "ingot/tasks/report/page/page.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/tasks/report/page/charts.h"
#include "ingot/tasks/report/page/numbers.h"
#include "ingot/train/metric_names.h"

namespace ingot::tasks::report {
namespace {

constexpr std::size_t kMostBars = 8;
/// The loss means little to most readers, so it gets a tile only among fewer scores than this.
constexpr std::size_t kLeastTiles = 3;
/// A matrix of more classes needs the whole width of the page.
constexpr std::int64_t kMostNarrowClasses = 6;

enum class Width : std::uint8_t { half, whole };

Html section(std::string_view title, const Html& caption, const Html& content,
             Width width = Width::half) {
  if (content.source.empty()) return {};
  return html(R"(<section class="{}"><h2>{}</h2><p>{}</p>{}</section>)"
              "\n",
              width == Width::half ? "half" : "whole", title, caption, content);
}

/// The examples of the comparison, the matrix and the scatter plot.
std::string compared_examples(const Findings& found) {
  const auto& [share, scores] = found.shares[0];
  const std::string all = count_text(scores.examples, share + " example");
  if (found.comparison.examples == scores.examples) return "the " + all;
  return fmt::format("{} of the {}", count_text(found.comparison.examples), all);
}

/// Says whether a score is that of one class, or a mean over them all.
Html tile_title(std::string_view metric, const std::string& scored_class) {
  const std::string_view title = metrics::traits_of(metric).title;
  const bool is_of_class = metric == "precision" || metric == "recall" || metric == "f1";
  if (scored_class.empty() && (is_of_class || metric == "auc"))
    return html("{}, mean of classes", title);
  return is_of_class ? html("{} for {}", title, users_name(scored_class)) : html("{}", title);
}

Html score_tiles(const Findings& found) {
  const Scores& fairest = found.shares[0].scores;
  std::vector<Measure> shown = fairest.metrics;
  if (shown.size() < kLeastTiles) shown.push_back({"loss", fairest.loss});
  Html tiles;
  for (const Measure& metric : shown) {
    Html others;
    for (const auto& [share, scores] : std::span(found.shares).subspan(1)) {
      if (const auto value = score_named(metric.name, scores))
        others += html(" <small>{}&nbsp;{}</small>", share, score_text(metric.name, *value));
    }
    const metrics::Traits traits = metrics::traits_of(metric.name);
    tiles += html("<div><dt>{}</dt><dd><b>{}</b>{}</dd><dd><small>{}</small></dd></div>",
                  tile_title(metric.name, fairest.scored_class),
                  score_text(metric.name, metric.value), others, traits.meaning);
  }
  return html(R"(<dl class="tiles">{}</dl>)", tiles);
}

Html constant_label(const Findings& found) {
  switch (found.yardstick) {
    case Yardstick::accuracy: return html("Always {}", users_name(found.comparison.constant_class));
    case Yardstick::rmse:
      return html("Always {}",
                  number_text(found.comparison.constant_number, 10 * found.comparison.constant));
    case Yardstick::perplexity: return html("Frequencies alone");
    case Yardstick::cer: return html("Saying nothing");
  }
  return {};
}

Html log_loss_chart(const std::optional<LogLosses>& losses) {
  if (!losses) return {};
  std::vector<Bar> bars = {{html("This model"), losses->model}};
  if (losses->linear)
    bars.push_back({.label = html("Linear model"), .length = losses->linear->mean, .muted = true});
  bars.push_back(
      {.label = html("Frequencies alone"), .length = losses->constant.mean, .muted = true});
  for (Bar& bar : bars) bar.value = number_text(bar.length);
  return html("<p>Log loss{}, which also counts how sure each answer is; lower is better.</p>{}",
              losses->adjusted ? " as in training" : "", bar_chart(bars));
}

Html comparison_section(const Findings& found) {
  const Comparison& comparison = found.comparison;
  const std::string_view metric = name_of(found.yardstick);
  const metrics::Traits traits = metrics::traits_of(metric);
  std::vector<Bar> bars = {{html("This model"), comparison.model}};
  Html caption = html("{} on {}; {} is better.", traits.title, compared_examples(found),
                      traits.higher_is_better ? "higher" : "lower");
  if (comparison.linear) {
    bars.push_back({.label = html("Linear model"), .length = *comparison.linear, .muted = true});
    caption += html(" The linear model {}, and was fitted to {}.",
                    found.yardstick == Yardstick::perplexity
                        ? "sees only the last character"
                        : "only adds up its inputs, each with a weight",
                    count_text(comparison.fitted, "training example"));
  }
  bars.push_back({.label = constant_label(found), .length = comparison.constant, .muted = true});
  for (Bar& bar : bars) bar.value = score_text(metric, bar.length);
  return section("Beside simpler models", caption,
                 html("{}{}", bar_chart(bars, traits.is_percentage ? 1 : 0),
                      log_loss_chart(comparison.log_losses)));
}

Html importance_section(const Findings& found) {
  const auto& [columns, share, examples] = found.importance;
  if (columns.empty()) return {};
  std::vector<Bar> bars;
  for (const auto& column : std::span(columns).first(std::min(columns.size(), kMostBars))) {
    const double harm = std::max(column.harm, 0.0);
    bars.push_back({users_text(column.name, 28), harm, number_text(harm, columns[0].harm)});
  }
  Html caption = html("The rise in {} when one column is shuffled among {}.",
                      found.yardstick == Yardstick::accuracy ? "log loss" : "RMSE",
                      count_text(examples, share + " example"));
  if (columns.size() > bars.size())
    caption += html(" These are the first {} of {}.", bars.size(), columns.size());
  return section("What it relies on", caption, bar_chart(bars));
}

Html confusion_section(const Findings& found) {
  const Confusion& confusion = found.confusion;
  if (confusion.shown.empty()) return {};
  Html caption = html("Each row shows what one class was taken for, in {}. Blue cells are correct.",
                      compared_examples(found));
  if (confusion.classes > std::ssize(confusion.shown)) {
    caption += html(" Of {} classes, these {} have a part in the most mistakes.",
                    count_text(confusion.classes), confusion.shown.size());
  }
  return section("Right and wrong, by class", caption, confusion_table(confusion),
                 confusion.classes > kMostNarrowClasses ? Width::whole : Width::half);
}

Html mix_up_section(const Findings& found) {
  return section("Commonest mix-ups", html("How often one class was taken for another."),
                 mix_up_chart(found.confusion));
}

/// The short ones, which stand beside a small matrix or the scatter plot, or else beside each
/// other.
Html narrow_sections(const Findings& found) {
  const Html comparison = comparison_section(found);
  const Html importance = importance_section(found);
  if (found.confusion.classes > kMostNarrowClasses)
    return html(R"(<div class="stack">{}{}</div>{})", comparison, importance,
                mix_up_section(found));
  return html(R"(<div class="stack">{}{}</div>)", comparison,
              importance.source.empty() ? mix_up_section(found) : importance);
}

Html scatter_section(const Findings& found) {
  const bool all = std::ssize(found.predictions) == found.comparison.examples;
  return section("Predicted against actual",
                 html("A dot for {} of {}. The nearer to the line, the better.",
                      all ? "each" : "some", compared_examples(found)),
                 scatter_chart(found.predictions));
}

Html learning_section(const Findings& found) {
  if (found.history.empty()) return {};
  // The last epoch may be cut short. If that is the first, it does not tell how long one is.
  const EpochRecord& first = found.history[0];
  const bool in_epochs = found.history.size() > 1;
  const char* const unit = in_epochs ? "Epoch" : "Step";
  const auto time_at = [&](double step) {
    return in_epochs ? step * first.epoch / first.step : step;
  };
  const auto validation = [&](std::string_view metric) {
    Curve curve{"validation"};
    for (const EpochRecord& record : found.history) {
      const auto measure = std::ranges::find(record.validation, metric, &Measure::name);
      if (measure != record.validation.end())
        curve.points.push_back({time_at(record.step), measure->value});
    }
    return curve;
  };
  Curve training{"training"};
  for (const EpochRecord& record : found.history)
    training.points.push_back({time_at(record.step), record.loss});

  Html caption = html(
      "An epoch is one pass over the training examples, and loss is the penalty for "
      "wrong answers.");
  if (!first.validation.empty()) {
    caption += html(
        " If it rises on validation examples while it falls in training, the model has "
        "begun to memorize.");
  }
  std::optional<double> kept;
  if (found.kept_step) {
    kept = time_at(*found.kept_step);
    caption += html(" The dashed line marks the weights that were kept.");
  }
  const std::string_view metric = name_of(found.yardstick);
  return section("How it learned", caption,
                 html(R"(<div class="pair">{}{}</div>)",
                      curve_chart("loss", unit, {training, validation("loss")}, kept),
                      curve_chart(metric, unit, {validation(metric)}, kept)),
                 Width::whole);
}

Html mistakes_section(const Findings& found) {
  const Html list = mistake_list(found);
  if (list.source.empty()) return {};
  return section("The worst examples",
                 html("{} Test examples are never shown, so that they stay a fair test.",
                      found.yardstick == Yardstick::perplexity
                          ? "The passages that surprise it most."
                          : "Where it is furthest off. Faults in the data often turn up here."),
                 list, Width::whole);
}

Html model_section(const Findings& found) {
  Html notices;
  for (const auto& [topic, text] : found.notices)
    notices += html("<tr><th>{}</th><td>{}</td></tr>", topic, users_text(text, 1000));
  Html layers;
  for (const LayerTrace& layer : found.layers) {
    layers += html(R"(<tr><td style="padding-left:{}em">{}</td><td>{}</td><td>{}</td>)"
                   R"(<td class="number">{}</td></tr>)",
                   layer.depth, layer.type, layer.name, to_string(layer.output),
                   layer.parameters > 0 ? count_text(layer.parameters) : "");
  }
  return section(
      "The model", html("What was found in the data, and what was chosen for it."),
      html(R"(<table class="list">{}</table><details><summary>Layers</summary>)"
           R"(<div class="scroll"><table class="list"><thead><tr><th>Layer</th><th>Name</th>)"
           R"(<th>Output</th><th class="number">Parameters</th></tr></thead>{}</table></div>)"
           "</details><details><summary>Model file</summary><pre>{}</pre></details>",
           notices, layers, found.model_file),
      Width::whole);
}

Html command_section(const Findings& found) {
  if (found.command.empty()) return {};
  return section("To repeat this run",
                 html("On the same data and kind of machine, this gives the same weights. It needs "
                      "a new folder for <code>--out</code>."),
                 html("<pre>{}</pre>", found.command), Width::whole);
}

}  // namespace

Html page(const Findings& found) {
  Html sections = narrow_sections(found);
  for (const auto part : {confusion_section, scatter_section, learning_section, mistakes_section,
                          model_section, command_section})
    sections += part(found);
  // The policy is a second guard: whatever the page held, it could run and fetch nothing.
  return html(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} · Ingot report</title>
<style>{}</style>
</head>
<body>
<header><p class="origin"><b>Ingot report</b> · {} · {}</p>
{}
{}</header>
<main>
{}</main>
</body>
</html>
)",
              found.data, Html{std::string(kStyleSheet)}, users_text(found.data), found.task,
              verdict(found), score_tiles(found), sections);
}

}  // namespace ingot::tasks::report
