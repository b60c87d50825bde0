// Sequences of sparse vectors, in two columns: values and indices. A step becomes the weighted sum
// of its indices' embeddings. Only indices that training rows share get a row, so they may be of
// any size.

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/manipulation.h"
#include "ingot/tasks/encoders/tokens.h"

namespace ingot::tasks {
namespace {

Strings spell(const Column& indices) {
  Strings tokens;
  for (const std::int64_t index : indices.values().to_vector<std::int64_t>())
    tokens.push_back(std::to_string(index));
  return tokens;
}

Config learn_sparse(const Config& settings, const Field& field, const RowIds& rows) {
  const Column indices = field.columns[1].select(rows);
  const Strings all = spell(indices);
  const std::int64_t entries = indices.step_shape().at(0);
  std::vector<Strings> seen;
  for (auto next = all.begin(); std::ssize(seen) < indices.size(); next += std::ssize(seen.back()))
    seen.emplace_back(next, next + indices.length(std::ssize(seen)) * entries);
  double largest = 0;
  for (const float value : field.columns[0].select(rows).values().to_vector<float>())
    largest = std::max<double>(largest, std::abs(value));
  return settings.with("scale", largest > 1e-30 ? 1 / largest : 1)
      .with("indices", learn_tokens(seen));
}

class Sparse : public Encoder {
 public:
  explicit Sparse(const Config& settings)
      : scale_(settings.number("scale")), indices_(settings.texts("indices")) {}

  std::string summary() const override {
    return fmt::format("sparse, with {} indices", indices_.size() - Vocabulary::kFirst);
  }

  std::vector<Column> encode(const Field& field, const Records&) const override {
    const Column& indices = field.columns[1];
    return {field.columns[0], indices.with_values(asarray(indices_.encode(spell(indices)),
                                                          indices.values().shape()))};
  }

  /// From a sequence of indices, each with the value 1: [time], or [time, indices at a step].
  std::vector<Column> encode_given(Field field, std::span<const Given> values,
                                   const Records& records) const override {
    Tensors sequences;
    for (const Given& value : values) {
      const auto* const ids = std::get_if<Tensor>(&value);
      if (ids == nullptr || !is_integer(ids->dtype()) || ids->rank() < 1 || ids->rank() > 2) {
        records.reject(std::ssize(sequences),
                       fmt::format("'{}' should be a sequence of indices", printable(field.name)));
      }
      sequences.push_back(astype(ids->rank() == 1 ? expand_dims(*ids, 1) : *ids, int64));
    }
    const Column indices = ragged(sequences);
    field.columns = {indices.with_values(ones(indices.values().shape())), indices};
    return encode(field, records);
  }

  Padded features(const nn::Scope& scope, std::span<const Padded> columns,
                  std::int64_t width) const override {
    const Tensor rows = embed_tokens(scope, columns[1].values, indices_, width);
    return {sum(rows * expand_dims(columns[0].values * scale_, -1), 2), columns[0].lengths};
  }

  std::vector<Feed> feeds() const override {
    const Shape entries = {"entries"};
    return {{float32, entries, true, "values"}, {int64, entries, true, "indices"}};
  }

 private:
  double scale_;
  Vocabulary indices_;
};

}  // namespace

const Encoder::Kind kSparseEncoder = {"sparse", learn_sparse, make_part<Encoder, Sparse>};

}  // namespace ingot::tasks
