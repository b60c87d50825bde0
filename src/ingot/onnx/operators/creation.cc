// Constants, ranges and random draws.

#include "ingot/ops/creation.h"

#include <bit>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/onnx/operators/table.h"
#include "ingot/ops/manipulation.h"

namespace ingot::onnx {
namespace {

Tensor given_constant(const Call& call) {
  if (call.has("value_int")) return full({}, call.integer("value_int"), int64);
  if (call.has("value_float")) return full({}, call.real("value_float"));
  if (call.has("value_ints")) return asarray(call.integers("value_ints"));
  if (call.has("value_floats")) return astype(asarray(call.reals("value_floats")), float32);
  if (call.has("value_string") || call.has("value_strings")) Call::refuse("the type string");
  return call.tensor("value");
}

Tensor constant_of_shape(const Call& call) {
  const Tensor value = call.has("value") ? call.tensor("value") : zeros({});
  return full(call.sizes_in(0), value.scalar(), value.dtype());
}

Tensor range_of(const Call& call) {
  call.ignore("stash_type");  // none is wider than the float64 that arange works in
  const DType dtype = call[0].dtype();
  const bool whole = call.known(call[0]) && call.known(call[1]) && call.known(call[2]);
  if (is_floating(dtype) && !whole)
    return arange(call.scalar_in(0), call.scalar_in(1), call.scalar_in(2), dtype);
  return arange(call.size_in(0), call.size_in(1), call.size_in(2), dtype);
}

Tensor eye_like(const Call& call) {
  const Tensor& x = call[0];
  if (x.rank() != 2) fail("expected a matrix, got {}.", x.shape());
  return eye(x.dim(0), {x.dim(1), call.integer("k", 0), call.dtype("dtype", x.dtype())});
}

Tensor triangle(const Call& call) {
  const Tensor& x = call[0];
  const Tensor k = call.has(1) ? reshape(call[1], {}) : zeros({}, int64);
  const Tensor diagonal = prim::iota(x.dim(-1)) - expand_dims(prim::iota(x.dim(-2)), 1);
  return where(call.flag("upper", true) ? diagonal >= k : diagonal <= k, x, false);
}

Tensor one_hot_rows(const Call& call) {
  const Dim depth = call.size_in(1);
  const Tensor indices = expand_dims(astype(call[0], int64), -1);
  const Tensor hot = where(indices < 0, indices + depth, indices) == prim::iota(depth);
  const Tensors off_and_on = unstack(reshape(call[2], {2}));
  return moveaxis(where(hot, off_and_on[1], off_and_on[0]), -1, call.axis("axis", hot.rank(), -1));
}

random::Generator generator_for(const Call& call) {
  if (!call.has("seed")) return call.scope().generator();
  return random::Generator(std::bit_cast<std::uint64_t>(call.real("seed")));
}

Tensor uniform_draw(const Call& call, const Shape& shape, DType dtype) {
  return random::uniform(shape, call.real("low", 0), call.real("high", 1),
                         {call.dtype("dtype", dtype), generator_for(call)});
}

Tensor normal_draw(const Call& call, const Shape& shape, DType dtype) {
  return random::normal(shape, call.real("mean", 0), call.real("scale", 1),
                        {call.dtype("dtype", dtype), generator_for(call)});
}

Shape shape_attribute(const Call& call) {
  const Integers sizes = call.integers("shape");
  return {sizes.begin(), sizes.end()};
}

Tensor bernoulli_draw(const Call& call) {
  return astype(random::bernoulli(call[0].shape(), call[0], generator_for(call)),
                call.dtype("dtype", call[0].dtype()));
}

Tensor multinomial_draw(const Call& call) {
  const Shape shape = {call[0].dim(0), call.integer("sample_size", 1)};
  return astype(random::categorical(expand_dims(call[0], 1), {shape, generator_for(call)}),
                call.dtype("dtype", int32));
}

}  // namespace

Operators creation_operators() {
  using C = const Call&;
  return {
      {"Constant", given_constant},
      {"ConstantOfShape", constant_of_shape},
      {"Range", range_of, {0, 1, 2}},
      {"EyeLike", eye_like},
      {"Trilu", triangle},
      {"OneHot", one_hot_rows, {1, 2}},
      {"RandomUniform", [](C call) { return uniform_draw(call, shape_attribute(call), float32); }},
      {"RandomNormal", [](C call) { return normal_draw(call, shape_attribute(call), float32); }},
      {"RandomUniformLike",
       [](C call) { return uniform_draw(call, call[0].shape(), call[0].dtype()); }},
      {"RandomNormalLike",
       [](C call) { return normal_draw(call, call[0].shape(), call[0].dtype()); }},
      {"Bernoulli", bernoulli_draw},
      {"Multinomial", multinomial_draw},
  };
}

}  // namespace ingot::onnx
