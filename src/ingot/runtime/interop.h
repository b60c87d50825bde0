#pragma once

// Sharing CUDA memory with other libraries, without copies. Streams are `CUstream`s as numbers, as
// in DLPack.

#include <cstdint>
#include <memory>
#include <optional>

#include "ingot/graph/tensor.h"

namespace ingot {

/// The stream on which Ingot does all its work on a card.
std::uintptr_t cuda_stream(int card);

/// N if the tensor is on "cuda:N".
std::optional<int> cuda_card(const Tensor& x);

/// The address of a value on CUDA, which is good while the tensor lives. Work that is put on
/// `stream` after this call finds it complete.
const void* cuda_pointer(const Tensor& value, std::optional<std::uintptr_t> stream);

/// A tensor over another library's row-major memory, which `owner` keeps alive. The caller must
/// make `cuda_stream(card)` wait for whatever fills the memory.
Tensor from_cuda(const void* pointer, int card, const Shape& shape, DType dtype,
                 std::shared_ptr<void> owner);

}  // namespace ingot
