// input, variable, data, parameter: `dtype` and `dims` are the type, `text` the name.
// constant: `value` in every place of that type.

#include "ingot/graph/leaves.h"

#include <algorithm>

#include "ingot/graph/primitive.h"

namespace ingot {
namespace {

void infer_declared(Inference& in) {
  in.require_sizes(in.attributes.dims);
  in.result(in.attributes.dtype, in.attributes.dims);
}

void infer_size(Inference& in) { in.result(in.attributes.dtype, {}); }

}  // namespace

constexpr Primitives kLeafPrimitives = {
    {Op::input, "input", Kind::leaf, infer_declared},
    {Op::variable, "variable", Kind::leaf, infer_declared},
    {Op::data, "data", Kind::leaf, infer_declared},
    {Op::parameter, "parameter", Kind::leaf, infer_declared},
    {Op::constant, "full", Kind::splat, infer_declared},
    {Op::size, "size", Kind::splat, infer_size},
};

Tensor input(std::string name, Shape shape, DType dtype, const Site& site) {
  const SiteScope scope(site);
  return make(Op::input, {}, {.dtype = dtype, .dims = std::move(shape), .text = std::move(name)});
}

Tensor full(Shape shape, Scalar value, DType dtype, const Site& site) {
  const SiteScope scope(site);
  return make(Op::constant, {},
              {.dtype = dtype, .dims = std::move(shape), .value = value.astype(dtype)});
}

Tensor zeros(Shape shape, DType dtype, const Site& site) {
  return full(std::move(shape), 0, dtype, site);
}

Tensor ones(Shape shape, DType dtype, const Site& site) {
  return full(std::move(shape), 1, dtype, site);
}

Tensor full_like(const Operand& x, Scalar value) { return full(x.shape(), value, x.dtype()); }
Tensor zeros_like(const Operand& x) { return full_like(x, 0); }
Tensor ones_like(const Operand& x) { return full_like(x, 1); }

Tensor size_value(const Dim& size, DType dtype) {
  if (size.is_constant()) return full({}, size.value(), dtype);
  return make(Op::size, {}, attributes_of(SizeValue{size}, {.dtype = dtype}));
}

Tensor from_memory(Memory memory, Shape shape, DType dtype) {
  return make(Op::data, {}, {.dtype = dtype, .dims = std::move(shape), .data = std::move(memory)});
}

Tensor from_storage(std::shared_ptr<Storage> storage, Shape shape, DType dtype) {
  return make(Op::data, {},
              {.dtype = dtype, .dims = std::move(shape), .storage = std::move(storage)});
}

Tensor on_host(const Tensor& value) {
  if (storage_of(value.node()) == nullptr) return value;
  return from_memory(host_memory(value.node()), value.shape(), value.dtype());
}

Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype,
                  ArrayOptions options, const Site& site) {
  const SiteScope scope(site);
  if (product(shape) * size_of(dtype) != bytes.size()) {
    fail("asarray: the shape {} needs {} values, but there are {}.", shape, product(shape),
         std::ssize(bytes) / size_of(dtype));
  }
  if (!options.copy) return from_memory(borrow(bytes.data()), shape, dtype);
  const Memory memory = allocate(std::ssize(bytes));
  std::copy_n(bytes.data(), bytes.size(), memory.get());
  return from_memory(memory, shape, dtype);
}

}  // namespace ingot
