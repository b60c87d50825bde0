#include <algorithm>

#include "arrays.h"
#include "bind.h"
#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/ops/creation.h"
#include "ingot/ops/indexing.h"
#include "ingot/ops/manipulation.h"
#include "ingot/runtime/interop.h"

namespace ingot::python {
namespace {

using CudaArray = nb::ndarray<nb::ro, nb::device::cuda>;

/// Picks the elements out of the stretch of memory that they span, on the device.
Tensor dense_copy(const std::shared_ptr<CudaArray>& array, DType dtype) {
  Tensor offsets = zeros({}, int64);
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (std::size_t axis = 0; axis < array->ndim(); ++axis) {
    const std::int64_t size = array->shape_ptr()[axis];
    // CuPy 14 divides a negative stride in bytes as if it were unsigned. Wrapping undoes that.
    const std::int64_t stride =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(array->stride(axis)) *
                                  size_of(dtype)) /
        size_of(dtype);
    offsets = expand_dims(offsets, -1) + arange(Dim(size)) * stride;
    (stride < 0 ? lowest : highest) += (size - 1) * stride;
  }
  const std::byte* const first =
      static_cast<const std::byte*>(array->data()) + lowest * size_of(dtype);
  const Tensor span = from_cuda(first, array->device_id(), {highest - lowest + 1}, dtype, array);
  return read(take(span, offsets - lowest));
}

}  // namespace

std::optional<Tensor> import_cuda_array(nb::handle object, Copy copy) {
  if (!nb::hasattr(object, "__dlpack_device__")) return {};
  const nb::object device = object.attr("__dlpack_device__")();
  if (nb::cast<int>(nb::int_(device[0])) != nb::device::cuda::value) return {};
  const int card = nb::cast<int>(device[1]);
  // Naming our stream asks the array's library to make it wait for whatever fills the array.
  const auto array = std::make_shared<CudaArray>(
      nb::cast<CudaArray>(object.attr("__dlpack__")("stream"_a = cuda_stream(card)), false));

  const auto* const dtype = std::ranges::find(kDTypes, array->dtype(), dlpack_dtype);
  if (dtype == std::end(kDTypes)) {
    fail("asarray: Ingot has no dtype for {}.", nb::str(object.attr("dtype")).c_str());
  }
  const Shape shape(array->shape_ptr(), array->shape_ptr() + array->ndim());
  if (array->size() > 0 && first_dense_axis(nb::ndarray<nb::ro>(*array)) != 0) {
    if (copy == Copy::never) refuse_copy("the array is not dense");
    return dense_copy(array, *dtype);
  }
  const Tensor shared = from_cuda(array->data(), card, shape, *dtype, array);
  return copy == Copy::always ? fresh_copy(shared) : shared;
}

nb::object export_cuda_array(const Tensor& value, int card, nb::handle stream) {
  constexpr std::intptr_t kLegacyStream = 1;
  constexpr std::intptr_t kNoOrder = -1;
  const auto number = stream.is_none() ? kLegacyStream : nb::cast<std::intptr_t>(stream);
  const void* const pointer = cuda_pointer(
      value, number == kNoOrder ? std::nullopt : std::optional<std::uintptr_t>(number));
  std::vector<std::size_t> shape;
  for (const Dim& dim : value.shape()) shape.push_back(dim.value());
  // Not marked read-only, since a consumer on the older protocol would be refused.
  return nb::cast(nb::ndarray<nb::array_api>(
      const_cast<void*>(pointer), shape.size(), shape.data(), nb::cast(Tensor(value)), nullptr,
      dlpack_dtype(value.dtype()), nb::device::cuda::value, card));
}

}  // namespace ingot::python
