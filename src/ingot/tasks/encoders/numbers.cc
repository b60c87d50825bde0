// Arrays or sequences of numbers, standardized: an array as a whole, since its elements are alike,
// as pixels are; a sequence by feature.

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/activations.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/reduction.h"
#include "ingot/tasks/parts/parts.h"

namespace ingot::tasks {
namespace {

Config learn_numbers(const Config& settings, const Field& field, const RowIds& rows) {
  const Column column = field.columns[0].select(rows);
  const Tensor values = astype(column.values(), float64);
  const Over axes = column.is_ragged() ? Over(0) : Over();
  const Tensor average = eval(mean(values, axes));
  const Tensor stddev = sqrt(mean(square(values - average), axes));
  return settings.with("shape", column.step_shape())
      .with("sequence", column.is_ragged())
      .with("mean", where(average == average, average, 0).to_vector<double>())
      .with("stddev", where(stddev > 1e-30, stddev, 1).to_vector<double>());
}

class Numbers : public Encoder {
 public:
  explicit Numbers(const Config& settings)
      : shape_(settings.counts("shape")),
        is_sequence_(settings.flag("sequence")),
        mean_(settings.numbers("mean")),
        stddev_(settings.numbers("stddev")) {
    double size = 1;
    for (const std::int64_t extent : shape_) size *= static_cast<double>(extent);
    if (shape_.empty() || size > 0x1p40) settings.reject("shape", "the shape of an example");
    if (mean_.size() != 1 && std::ssize(mean_) != shape_.back())
      settings.reject("mean", "one number, or one for each feature");
    if (stddev_.size() != mean_.size() || std::ranges::min(stddev_) <= 0)
      settings.reject("stddev", "a number above 0 for each mean");
  }

  std::string summary() const override { return join(shape_, " x ") + " numbers"; }

  std::vector<Column> encode(const Field& field, const Records& records) const override {
    const Column& column = field.columns[0];
    if (column.step_shape() != shape_) {
      throw InputError(fmt::format("{}: each '{}' has {} numbers, but the model takes {}.",
                                   records.origin, printable(field.name),
                                   join(column.step_shape(), " x "), join(shape_, " x ")));
    }
    const Tensor& values = column.values();
    if (is_floating(values.dtype()) &&
        !std::isfinite(max(abs(astype(values, float32))).item<float>())) {
      throw InputError(
          fmt::format("{}: it holds NaN, or values too large for float32.", records.origin));
    }
    return {column};
  }

  std::vector<Column> encode_given(Field field, std::span<const Given> values,
                                   const Records& records) const override {
    const Shape step(shape_.begin(), shape_.end());
    Tensors sequences;
    for (const Given& value : values) {
      const auto* const array = std::get_if<Tensor>(&value);
      Tensor steps;
      if (array != nullptr) steps = array->shape() == step ? expand_dims(*array) : *array;
      if (array == nullptr || steps.rank() == 0 ||
          !std::ranges::equal(std::span(steps.shape()).subspan(1), step) ||
          (!is_sequence_ && steps.dim(0) != 1)) {
        records.reject(std::ssize(sequences),
                       fmt::format("'{}' should be an array of {}{}", printable(field.name),
                                   is_sequence_ ? "steps x " : "", summary()));
      }
      sequences.push_back(astype(steps, float32));
    }
    const Column joined = ragged(sequences);
    field.columns = {is_sequence_ ? joined : joined.values()};
    return encode(field, records);
  }

  Padded features(const nn::Scope&, std::span<const Padded> columns, std::int64_t) const override {
    const auto constant = [](const Tensor& x) { return astype(x, float32); };
    const auto& [values, lengths] = columns[0];
    return {(astype(values, float32) - constant(asarray(mean_))) * constant(1 / asarray(stddev_)),
            lengths};
  }

  std::vector<Feed> feeds() const override {
    return {{float32, {shape_.begin(), shape_.end()}, is_sequence_}};
  }

 private:
  std::vector<std::int64_t> shape_;
  bool is_sequence_;
  std::vector<double> mean_;
  std::vector<double> stddev_;
};

}  // namespace

const Encoder::Kind kNumbersEncoder = {"numbers", learn_numbers, make_part<Encoder, Numbers>};

}  // namespace ingot::tasks
