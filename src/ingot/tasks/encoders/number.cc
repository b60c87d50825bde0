// A table's column of numbers, or a matrix of several. A number becomes its standardized value and
// its place in each of a few bins of equal counts, with which a network learns thresholds as easily
// as a tree does (Gorishniy, Rubachev and Babenko, 2022). A missing one is the mean, with a flag.
// Arrays of more axes, and sequences, go to numbers.cc.

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/movement.h"
#include "ingot/ops/indexing.h"
#include "ingot/tasks/encoders/tokens.h"
#include "ingot/tasks/parts/cell_values.h"
#include "ingot/tasks/parts/scale.h"

namespace ingot::tasks {
namespace {

constexpr std::size_t kBins = 8;
/// More columns than this get no bins: so many are alike, as pixels are, and would cost too much.
constexpr std::size_t kMostBinnedColumns = 256;

using NumberColumns = std::vector<std::vector<double>>;

NumberColumns columns_of(const Column& matrix) {
  const std::vector<double> values = matrix.values().to_vector<double>();
  NumberColumns columns(matrix.step_shape().empty() ? 1 : matrix.step_shape()[0]);
  for (std::size_t i = 0; i < values.size(); ++i)
    columns[i % columns.size()].push_back(std::abs(values[i]) <= kLargestNumber ? values[i] : NAN);
  return columns;
}

/// Quantiles of the sorted values. One that a single row has is `blurred`, since a run is passed
/// on.
std::vector<double> bin_edges(const std::vector<double>& values) {
  std::vector<double> exact;
  for (std::size_t i = 0; !values.empty() && i <= kBins; ++i)
    exact.push_back(values[i * (values.size() - 1) / kBins]);
  exact.erase(std::unique(exact.begin(), exact.end()), exact.end());
  if (exact.size() < 3) return {};  // one bin would repeat the value
  return blurred_edges(exact, [&](double edge) {
    return std::ssize(std::ranges::equal_range(values, edge)) < kLeastRowsOfToken;
  });
}

Config learn_column(std::span<const double> column, const RowIds& rows, bool binned) {
  std::vector<double> values = present_values(column, rows);
  Scale scale = Scale::of(values);
  // The mean and the deviation of one or two numbers would tell them.
  if (values.size() == 1) scale.mean = blurred(scale.mean, scale.mean);
  if (values.size() == 2 && values[0] != values[1])
    scale = {blurred(scale.mean, scale.stddev), blurred(scale.stddev, scale.stddev)};
  std::ranges::sort(values);
  const std::vector<double> edges = binned ? bin_edges(values) : std::vector<double>();
  return scale.add_to({}).with("edges", edges).with("gaps", values.size() < rows.size());
}

Config learn_number(const Config& settings, const Field& field, const RowIds& rows) {
  const NumberColumns columns = field.columns.empty()
                                    ? NumberColumns{cell_values(field, ColumnType::number)}
                                    : columns_of(field.columns[0]);
  std::vector<Config> learned;
  for (const std::vector<double>& column : columns)
    learned.push_back(learn_column(column, rows, columns.size() <= kMostBinnedColumns));
  Spelling spelling = field.spelling;
  spelling.order = DateOrder::unknown;
  return with_spelling(settings, spelling).with("scales", learned);
}

struct NumberFeatures {
  explicit NumberFeatures(const Config& settings)
      : scale(Scale::from(settings)),
        edges(settings.numbers("edges")),
        gaps(settings.flag("gaps")) {
    if (std::ranges::adjacent_find(edges, std::greater_equal()) != edges.end())
      settings.reject("edges", "a list of rising numbers");
  }

  void append(double value, std::vector<float>& features) const {
    if (gaps) features.push_back(std::isnan(value) ? 1 : 0);
    if (std::isnan(value)) value = scale.mean;
    features.push_back(scale.feature(value));
    for (std::size_t i = 1; i < edges.size(); ++i) {
      const double place = (value - edges[i - 1]) / (edges[i] - edges[i - 1]);
      features.push_back(static_cast<float>(std::clamp(place, 0.0, 1.0) - 0.5));
    }
  }

  /// Whether it lies outside the inner bins by many times their span.
  bool is_wild(double value) const {
    constexpr double kSpans = 100;
    if (edges.size() < 5) return false;
    const double low = edges[1];
    const double high = edges[edges.size() - 2];
    return std::max(low - value, value - high) > kSpans * (high - low);
  }

  Scale scale;
  std::vector<double> edges;
  /// Whether any training row lacked the number.
  bool gaps;
};

/// `NumberFeatures::append` in a graph, for all columns of [batch, columns] at once.
Tensor number_features(const std::vector<NumberFeatures>& columns, const Tensor& given) {
  std::vector<double> means;
  std::vector<double> deviations;
  std::vector<double> lows;
  std::vector<double> spans;
  RowIds binned;
  RowIds order;  // among all flags, then all values, then all bins
  const std::int64_t count = std::ssize(columns);
  for (std::int64_t i = 0; i < count; ++i) {
    const auto& [scale, edges, gaps] = columns[i];
    means.push_back(scale.mean);
    deviations.push_back(scale.stddev);
    if (gaps) order.push_back(i);
    order.push_back(count + i);
    for (std::size_t bin = 1; bin < edges.size(); ++bin) {
      order.push_back(2 * count + std::ssize(binned));
      binned.push_back(i);
      lows.push_back(edges[bin - 1]);
      spans.push_back(edges[bin] - edges[bin - 1]);
    }
  }
  const Tensor mean = asarray(means);
  const Tensor present = abs(given) <= kLargestNumber;
  const Tensor values = where(present, given, mean);
  Tensors parts = {logical_not(present), Scale::features((values - mean) / asarray(deviations))};
  if (!binned.empty()) {
    const Tensor places = (take(values, asarray(binned), 1) - asarray(lows)) / asarray(spans);
    parts.push_back(minimum(maximum(places, 0), 1) - 0.5);
  }
  return take(astype(concat(parts, 1), float32), asarray(order), 1);
}

class Number : public CellEncoder {
 public:
  explicit Number(const Config& settings) : CellEncoder(settings) {
    for (const Config& column : settings.parts("scales")) columns_.emplace_back(column);
    if (columns_.empty()) settings.reject("scales", "a list of at least one");
  }

  std::string summary() const override {
    if (columns_.size() > 1) return fmt::format("{} numbers", columns_.size());
    const auto& [scale, edges, gaps] = columns_[0];
    return fmt::format("number, {:.5g} ± {:.5g}{}{}{}{}", scale.mean, scale.stddev,
                       spelling().unit.empty() ? "" : ' ' + printable(spelling().unit),
                       spelling().decimal == DecimalMark::comma ? ", with a decimal comma" : "",
                       spelling().limits ? ", with a limit such as <5 read as 5" : "",
                       gaps ? ", some missing" : "");
  }

  std::vector<Column> encode(const Field& field, const Records& records) const override {
    const NumberColumns columns =
        field.columns.empty() ? NumberColumns{checked_values(field, ColumnType::number, records)}
                              : columns_of(field.columns[0]);
    if (columns.size() != columns_.size()) {
      throw InputError(fmt::format("{}: each '{}' has {} numbers, but the model takes {}.",
                                   records.origin, printable(field.name), columns.size(),
                                   columns_.size()));
    }
    if (field.columns.empty()) warn_of_wild(columns[0], field, records);
    std::vector<float> features;
    for (std::int64_t row = 0; row < field.size(); ++row) {
      for (std::size_t i = 0; i < columns.size(); ++i)
        columns_[i].append(columns[i][row], features);
    }
    return {asarray(features, {field.size(), width()})};
  }

  std::vector<Column> encode_given(Field field, std::span<const Given> values,
                                   const Records& records) const override {
    if (columns_.size() == 1) return CellEncoder::encode_given(std::move(field), values, records);
    std::vector<double> matrix;
    for (const Given& value : values) {
      const auto* const row = std::get_if<Tensor>(&value);
      if (row == nullptr || row->size() != std::ssize(columns_)) {
        records.reject(&value - values.data(),
                       fmt::format("'{}' should be {}", printable(field.name), summary()));
      }
      std::ranges::copy(row->to_vector<double>(), std::back_inserter(matrix));
    }
    field.columns = {asarray(matrix, {values.size(), columns_.size()})};
    return encode(field, records);
  }

  std::vector<Feed> feeds() const override {
    return {{float64, columns_.size() == 1 ? Shape() : Shape{columns_.size()}}};
  }

  std::vector<Padded> columns_from(std::vector<Padded> fed) const override {
    const Tensor& values = fed[0].values;
    return {{number_features(columns_, reshape(values, {values.dim(0), columns_.size()}))}};
  }

 private:
  void warn_of_wild(std::span<const double> values, const Field& field,
                    const Records& records) const {
    RowIds wild;
    for (std::int64_t row = 0; row < std::ssize(values); ++row) {
      if (columns_[0].is_wild(values[row])) wild.push_back(row);
    }
    records.warn(
        wild,
        fmt::format("'{}' is very far from its usual values, as a slip or another unit would be",
                    printable(field.name)),
        &field.texts);
  }

  std::int64_t width() const {
    std::vector<float> features;
    for (const NumberFeatures& column : columns_) column.append(0, features);
    return std::ssize(features);
  }

  std::vector<NumberFeatures> columns_;
};

}  // namespace

const Encoder::Kind kNumberEncoder = {"number", learn_number, make_part<Encoder, Number>};

}  // namespace ingot::tasks
