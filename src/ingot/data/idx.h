#pragma once

// The IDX files of MNIST and its relatives, plain or gzipped.

#include <filesystem>
#include <optional>

#include "ingot/data/dataset.h"

namespace ingot {

/// One file. A damaged one is an `InputError`. Memory grows only as data arrives, whatever the
/// header claims.
Tensor read_idx(const std::filesystem::path& path);

/// Whether the name ends as those of IDX files do: `-idx3-ubyte`, `.idx1-ubyte.gz`.
bool names_idx(const std::filesystem::path& path);

struct IdxPair {
  std::filesystem::path images;
  /// Empty if the images have none.
  std::filesystem::path labels;

  Tensor read_images() const;
  /// Two columns: the images as they are stored, and the labels as int64.
  Dataset read() const;
};

/// The pairs of files in a folder, found by their names: `train-images-idx3-ubyte` with
/// `train-labels-idx1-ubyte`, and the same with `t10k` or `test`. At least one pair is there.
struct IdxFolder {
  explicit IdxFolder(const std::filesystem::path& folder);

  std::optional<IdxPair> train;
  std::optional<IdxPair> test;
};

}  // namespace ingot
