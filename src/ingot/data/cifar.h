#pragma once

// The binary version of CIFAR-10 and CIFAR-100.

#include <filesystem>

#include "ingot/data/dataset.h"

namespace ingot {

/// CIFAR-10's labels, or one of the two that each example of CIFAR-100 has.
enum class CifarLabels : std::uint8_t { ten, fine, coarse };

/// 10, 100 or 20.
std::int64_t class_count(CifarLabels labels);

/// Two columns: the images as uint8 [32, 32, 3], and the labels as int64. A damaged file is an
/// `InputError`.
Dataset read_cifar(const std::vector<std::filesystem::path>& files, CifarLabels labels);

}  // namespace ingot
