// A table's column of categories. A few become one feature each, less its mean; many get an
// embedding. Either way, a value that training never saw is an average one. No value is a value.

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/prim.h"
#include "ingot/ops/manipulation.h"
#include "ingot/tasks/cell_values.h"
#include "ingot/tasks/encoders/tokens.h"

namespace ingot::tasks {
namespace {

constexpr std::int64_t kMostOneHot = 64;
constexpr std::int64_t kWidestCategory = 16;

std::string key_of_cell(const Field& field, std::int64_t row) {
  return field.spelling.lacks_value(field.texts[row]) ? "" : category_key(field.texts[row]);
}

Description learn_category(const Description& settings, const Field& field, const RowIds& rows) {
  Strings seen[1];
  for (const std::int64_t row : rows) seen[0].push_back(key_of_cell(field, row));
  const Vocabulary values = Vocabulary::learn(seen, {.limit = kMostTokens});
  const std::int64_t count = values.size() - Vocabulary::kFirst;
  std::vector<double> shares(count <= kMostOneHot ? count : 0);
  for (std::size_t i = 0; i < rows.size() && !shares.empty(); ++i)
    ++shares[values.id(seen[0][i]) - Vocabulary::kFirst];
  for (double& share : shares) share /= static_cast<double>(rows.size());
  return with_spelling(settings, {.missing = field.spelling.missing})
      .with("values", Strings(values.tokens().end() - count, values.tokens().end()))
      .with("shares", shares);
}

/// A cell may be spelled like a reserved token, so those are not stored with the values.
Vocabulary with_reserved(const Strings& values) {
  Strings tokens = Vocabulary().tokens();
  tokens.insert(tokens.end(), values.begin(), values.end());
  return Vocabulary(std::move(tokens));
}

class Category : public CellEncoder {
 public:
  explicit Category(const Description& settings)
      : CellEncoder(settings),
        values_(with_reserved(settings.texts("values"))),
        shares_(settings.numbers("shares")) {
    if (!shares_.empty() && std::ssize(shares_) != values_.size() - Vocabulary::kFirst)
      settings.reject("shares", "empty, or a number for each value");
  }

  std::string summary() const override {
    Strings names(values_.tokens().begin() + Vocabulary::kFirst, values_.tokens().end());
    const bool gaps = std::erase(names, "") > 0;
    return fmt::format("category of {}: {}{}", names.size(), quoted_list(names),
                       gaps ? ", some missing" : "");
  }

  std::vector<Column> encode(const Field& field, const Records& records) const override {
    RowIds ids;
    RowIds unseen;
    for (std::int64_t row = 0; row < field.size(); ++row) {
      const std::string key = key_of_cell(field, row);
      if (ids.emplace_back(values_.id(key)) == Vocabulary::kUnknown && !key.empty())
        unseen.push_back(row);
    }
    records.warn(
        unseen,
        fmt::format("'{}' has a value that no training row has, which counts as an average one",
                    printable(field.name)),
        &field.texts);
    if (shares_.empty()) return {asarray(ids)};
    std::vector<float> features;
    for (const std::int64_t id : ids) {
      for (std::int64_t i = 0; i < std::ssize(shares_); ++i) {
        const double centred = (id == Vocabulary::kFirst + i ? 1 : 0) - shares_[i];
        features.push_back(id == Vocabulary::kUnknown ? 0 : static_cast<float>(centred));
      }
    }
    return {asarray(features, {ids.size(), shares_.size()})};
  }

  Padded features(const nn::Scope& scope, std::span<const Padded> columns,
                  std::int64_t width) const override {
    if (!shares_.empty()) return columns[0];
    return {embed_tokens(scope, columns[0].values, values_, std::min(width, kWidestCategory))};
  }

  /// The position among the values, or -1 for any other.
  std::vector<Feed> feeds() const override { return {{int64}}; }

  std::vector<Padded> columns_from(std::vector<Padded> fed) const override {
    const Tensor& positions = fed[0].values;
    if (shares_.empty())
      return {{where(positions < 0, Vocabulary::kUnknown, positions + Vocabulary::kFirst)}};
    const Tensor each = expand_dims(positions, 1);
    const Tensor centred = astype(each == prim::iota(shares_.size()), float64) - asarray(shares_);
    return {{where(each < 0, 0, astype(centred, float32))}};
  }

 private:
  Vocabulary values_;
  /// Of each value among the training rows; none if they get an embedding.
  std::vector<double> shares_;
};

}  // namespace

const Encoder::Kind kCategoryEncoder = {"category", learn_category, make_part<Encoder, Category>};

}  // namespace ingot::tasks
