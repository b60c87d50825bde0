#include "ingot/train/metrics.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"

namespace ingot::metrics {
namespace {

using Labels = std::vector<std::int64_t>;
using Values = std::vector<double>;

/// A confusion matrix of this many classes takes 2 GiB.
constexpr std::int64_t kMostConfusedClasses = 1 << 14;

double share(double part, double whole) { return whole == 0 ? 0 : part / whole; }

void check_examples(std::string_view metric, const Tensor& targets) {
  if (targets.size() == 0) fail("{}: expected at least one target, got none.", metric);
}

void check_alike(std::string_view metric, const Tensor& targets, const Tensor& predictions) {
  if (targets.shape() != predictions.shape()) {
    fail("{}: expected predictions in the targets' shape {}, got {}.", metric, targets.shape(),
         predictions.shape());
  }
  check_examples(metric, targets);
}

Labels labels_of(std::string_view metric, const Tensor& x) {
  if (is_floating(x.dtype())) {
    for (const double value : x.to_vector<double>()) {
      if (value == std::trunc(value) && std::abs(value) < 0x1p63) continue;
      throw Error(
          fmt::format("{}: expected labels, which are whole numbers, got {}.", metric, value),
          "Make scores into labels with argmax, or by comparing them with a threshold.");
    }
  }
  return x.to_vector<std::int64_t>();
}

std::pair<Labels, Labels> label_pairs(std::string_view metric, const Tensor& targets,
                                      const Tensor& predictions) {
  check_alike(metric, targets, predictions);
  return {labels_of(metric, targets), labels_of(metric, predictions)};
}

/// Labels, each with a score for every class.
struct Scored {
  Scored(std::string_view metric, const Tensor& targets, const Tensor& all) {
    if (all.rank() == 0 || targets.shape() != Shape(all.shape().begin(), all.shape().end() - 1)) {
      fail(
          "{}: expected scores in the targets' shape {} with one more axis for the classes, got "
          "{}.",
          metric, targets.shape(), all.shape());
    }
    check_examples(metric, targets);
    labels = labels_of(metric, targets);
    scores = all.to_vector<double>();
    classes = all.dim(-1).value();
  }

  std::span<const double> row(std::size_t i) const {
    return std::span(scores).subspan(i * classes, classes);
  }

  Labels labels;
  Values scores;
  std::int64_t classes;
};

void check_labels(std::string_view metric, const Labels& labels, std::int64_t classes) {
  for (const std::int64_t label : labels) {
    if (label < 0 || label >= classes)
      fail("{}: expected labels from 0 to {}, got {}.", metric, classes - 1, label);
  }
}

std::vector<ClassCounts> count_classes(std::string_view metric, const Tensor& targets,
                                       const Tensor& predictions) {
  const auto [actual, predicted] = label_pairs(metric, targets, predictions);
  std::map<std::int64_t, ClassCounts> counts;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ++counts[actual[i]].actual;
    ++counts[predicted[i]].predicted;
    if (actual[i] == predicted[i]) ++counts[actual[i]].right;
  }
  std::vector<ClassCounts> result;
  for (const auto& [label, count] : counts) result.emplace_back(count).label = label;
  return result;
}

double over_classes(std::string_view metric, double (ClassCounts::*score)() const,
                    const Tensor& targets, const Tensor& predictions, ClassOptions options) {
  double total = 0;
  double weights = 0;
  for (const ClassCounts& counts : count_classes(metric, targets, predictions)) {
    if (options.positive.value_or(counts.label) != counts.label) continue;
    const double weight = options.weighted ? counts.actual : 1;
    total += weight * (counts.*score)();
    weights += weight;
  }
  return share(total, weights);
}

/// The area under the curve of `label` against the rest, given each example's score for it.
double area(const Labels& labels, std::int64_t label, const Values& scores) {
  std::vector<std::pair<double, bool>> ranked;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (std::isnan(scores[i])) return NAN;
    ranked.emplace_back(scores[i], labels[i] == label);
  }
  std::ranges::sort(ranked);
  double wins = 0;
  double negatives = 0;
  for (auto tie = ranked.begin(); tie != ranked.end();) {
    const double score = tie->first;
    double tied[2] = {};
    for (; tie != ranked.end() && tie->first == score; ++tie) ++tied[tie->second ? 1 : 0];
    wins += tied[1] * (negatives + tied[0] / 2);
    negatives += tied[0];
  }
  return wins / (negatives * (static_cast<double>(ranked.size()) - negatives));
}

Values errors_of(std::string_view metric, const Tensor& targets, const Tensor& predictions) {
  check_alike(metric, targets, predictions);
  Values errors = predictions.to_vector<double>();
  std::ranges::transform(errors, targets.to_vector<double>(), errors.begin(), std::minus());
  return errors;
}

double mean_of(const Values& values, double (*term)(double)) {
  double total = 0;
  for (const double value : values) total += term(value);
  return total / static_cast<double>(values.size());
}

/// The squares are of shares of the largest value, so they stay in range.
double root_mean_square(Values values) {
  const double largest =
      std::abs(std::ranges::max(values, {}, [](double x) { return std::abs(x); }));
  const double scale = std::isnormal(largest) ? largest : 1;
  for (double& value : values) value /= scale;
  return scale * std::sqrt(mean_of(values, [](double x) { return x * x; }));
}

/// R² of one column, from its RMSE.
double explained_share(Values targets, double error) {
  // The mean of equal numbers can be off by a rounding, which would pass for a variance.
  if (std::ranges::min(targets) == std::ranges::max(targets)) return error == 0 ? 1 : 0;
  const double mean = mean_of(targets, [](double x) { return x; });
  for (double& target : targets) target -= mean;
  return 1 - std::pow(error / root_mean_square(std::move(targets)), 2);
}

}  // namespace

double accuracy(const Operand& targets, const Operand& predictions) {
  const auto [actual, predicted] = label_pairs("accuracy", targets, predictions);
  return share(std::inner_product(actual.begin(), actual.end(), predicted.begin(), 0.0, std::plus(),
                                  std::equal_to()),
               actual.size());
}

double top_k_accuracy(const Operand& targets, const Operand& scores, std::int64_t k) {
  if (k < 1) fail("top_k_accuracy: expected a k from 1, got {}.", k);
  const Scored all("top_k_accuracy", targets, scores);
  double hits = 0;
  for (std::size_t i = 0; i < all.labels.size(); ++i) {
    const std::int64_t label = all.labels[i];
    const auto row = all.row(i);
    if (label < 0 || label >= all.classes || std::isnan(row[label])) continue;
    std::int64_t ahead = 0;
    for (std::int64_t c = 0; c < all.classes; ++c)
      ahead += row[c] < row[label] || (row[c] == row[label] && c >= label) ? 0 : 1;
    hits += ahead < k ? 1 : 0;
  }
  return share(hits, all.labels.size());
}

Tensor confusion_matrix(const Operand& targets, const Operand& predictions,
                        std::optional<std::int64_t> classes) {
  const auto [actual, predicted] = label_pairs("confusion_matrix", targets, predictions);
  const std::int64_t largest = std::max(std::ranges::max(actual), std::ranges::max(predicted));
  const std::int64_t size =
      classes.value_or(std::clamp<std::int64_t>(largest, 0, INT64_MAX - 1) + 1);
  if (size < 1 || size > kMostConfusedClasses) {
    throw Error(fmt::format("confusion_matrix: expected from 1 to {} classes, got {}.",
                            kMostConfusedClasses, size),
                "class_counts takes any number.");
  }
  check_labels("confusion_matrix", actual, size);
  check_labels("confusion_matrix", predicted, size);
  Labels counts(size * size);
  for (std::size_t i = 0; i < actual.size(); ++i) ++counts[actual[i] * size + predicted[i]];
  return asarray(counts, {size, size});
}

double ClassCounts::precision() const { return share(right, predicted); }
double ClassCounts::recall() const { return share(right, actual); }
double ClassCounts::f1() const { return share(2 * right, actual + predicted); }

std::vector<ClassCounts> class_counts(const Operand& targets, const Operand& predictions) {
  return count_classes("class_counts", targets, predictions);
}

double precision(const Operand& targets, const Operand& predictions, ClassOptions options) {
  return over_classes("precision", &ClassCounts::precision, targets, predictions, options);
}

double recall(const Operand& targets, const Operand& predictions, ClassOptions options) {
  return over_classes("recall", &ClassCounts::recall, targets, predictions, options);
}

double f1(const Operand& targets, const Operand& predictions, ClassOptions options) {
  return over_classes("f1", &ClassCounts::f1, targets, predictions, options);
}

double roc_auc(const Operand& targets, const Operand& scores) {
  if (targets.shape() == scores.shape()) {
    check_examples("roc_auc", targets);
    const Labels labels = labels_of("roc_auc", targets);
    check_labels("roc_auc", labels, 2);
    return area(labels, 1, scores.to_vector<double>());
  }
  const Scored all("roc_auc", targets, scores);
  Values areas;
  Values column(all.labels.size());
  for (std::int64_t c = 0; c < all.classes; ++c) {
    if (std::ranges::find(all.labels, c) == all.labels.end()) continue;
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = all.row(i)[c];
    areas.push_back(area(all.labels, c, column));
  }
  return mean_of(areas, [](double x) { return x; });
}

double rmse(const Operand& targets, const Operand& predictions) {
  return root_mean_square(errors_of("rmse", targets, predictions));
}

double mae(const Operand& targets, const Operand& predictions) {
  return mean_of(errors_of("mae", targets, predictions), [](double x) { return std::abs(x); });
}

double r_squared(const Operand& targets, const Operand& predictions) {
  const Values errors = errors_of("r_squared", targets, predictions);
  const Values actual = targets.to_vector<double>();
  const std::size_t columns = targets.rank() > 1 ? targets.dim(-1).value() : 1;
  Values scores;
  for (std::size_t c = 0; c < columns; ++c) {
    const auto column = [&](const Values& all) {
      Values values;
      for (std::size_t i = c; i < all.size(); i += columns) values.push_back(all[i]);
      return values;
    };
    scores.push_back(explained_share(column(actual), root_mean_square(column(errors))));
  }
  return mean_of(scores, [](double x) { return x; });
}

double perplexity(const Operand& targets, const Operand& logits) {
  const Scored all("perplexity", targets, logits);
  check_labels("perplexity", all.labels, all.classes);
  double loss = 0;
  for (std::size_t i = 0; i < all.labels.size(); ++i) {
    const auto row = all.row(i);
    const double largest = std::ranges::max(row);
    double total = 0;
    for (const double logit : row) total += std::exp(logit - largest);
    loss += std::log(total) + (largest - row[all.labels[i]]);
  }
  return std::exp(share(loss, all.labels.size()));
}

}  // namespace ingot::metrics
