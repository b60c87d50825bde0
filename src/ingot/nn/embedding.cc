#include "ingot/nn/embedding.h"

#include "ingot/base/format.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/custom.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/layers/rows.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/ops/indexing.h"

namespace ingot::nn {
namespace {

void check_padding(const std::optional<std::int64_t>& padding, const Dim& rows) {
  if (padding && (*padding < 0 || (*padding - rows).never_negative())) {
    fail("embedding: expected a padding row from 0 to {}, got {}.", rows - 1, *padding);
  }
}

/// The lookup checks its ids too, but a function of the gradient alone does not hold the lookup.
Tensor checked_ids(const Tensor& ids, const Dim& rows) {
  if (!is_integer(ids.dtype())) fail("embedding: expected integer ids, got {}.", ids.dtype());
  const Tensor wide = astype(ids, int64);
  return assert_that(wide, logical_and(wide >= 0, wide < rows),
                     fmt::format("an index is out of range for an embedding of {} rows", rows));
}

Tensor table_gradient(const Dim& rows, const Tensor& ids, const Tensor& gradient,
                      const std::optional<std::int64_t>& padding) {
  const Tensor listed = padding ? where(ids == *padding, rows, ids) : ids;
  const Tensor values = astype(gradient, working_type(gradient.dtype()));
  const Dim entries = ids.size();
  return Rows{reshape(listed, {entries}), reshape(values, {entries, values.dim(-1)}), rows}.dense();
}

}  // namespace

Tensor lookup(const Operand& table, const Operand& ids, std::optional<std::int64_t> padding) {
  if (table.rank() != 2 || !is_floating(table.dtype())) {
    fail("embedding: expected floats of [rows, width], got {}.", to_string(type_of(table)));
  }
  const Dim rows = table.dim(0);
  check_padding(padding, rows);
  const auto forward = [](const Tensors& x) {
    return prim::take(x[0], x[1], 0, {.function = "embedding"});
  };
  const auto backward = [&](const Tensors& x, const Tensors& /*y*/, const Tensors& g) {
    return Tensors{table_gradient(rows, x[1], g[0], padding), Tensor()};
  };
  return custom_gradient(forward, backward)(table, checked_ids(ids, rows));
}

Tensor embedding(const Scope& scope, const Operand& ids, const EmbeddingOptions& options) {
  const Shape shape = {options.rows, options.width};
  if (options.rows < 1 || options.width < 1) {
    fail("embedding: expected at least one row and a width of at least 1, got {}.", shape);
  }
  check_padding(options.padding, options.rows);
  const auto first = [&](const Shape& wanted, const random::DrawOptions& draw) {
    const Tensor table = (options.init ? options.init : init::normal(0, 1))(wanted, draw);
    if (!options.padding || table.shape() != wanted) return table;  // the scope reports the shape
    return where(reshape(prim::iota(options.rows), {options.rows, 1}) == *options.padding, 0,
                 table);
  };
  const Tensor weight = options.frozen ? scope.state("weight", shape, first, options.dtype)
                                       : scope.parameter("weight", shape, first, options.dtype);
  return lookup(weight, ids, options.padding);
}

}  // namespace ingot::nn
