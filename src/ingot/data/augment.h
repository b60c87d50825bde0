#pragma once

// Random changes to training images.

#include "ingot/data/dataset.h"
#include "ingot/data/image.h"

namespace ingot {

/// The numbers are from 0, which changes nothing, to 1.
struct Augmentation {
  /// The frame moves by up to this share of each side. Edge pixels fill the gap.
  double crop = 0;
  /// Half of the images are mirrored from left to right.
  bool flip = false;
  /// Brightness, contrast and saturation each change by up to this share.
  double colour = 0;
  /// A square, with this share of the shorter side, takes the image's mean colour.
  double cutout = 0;

  bool operator==(const Augmentation&) const = default;
};

/// A pure function of its arguments.
Image augmented(const Image& image, const Augmentation& options, std::uint64_t key);

/// The same examples, whose images (see `holds_images`) vary with the key of `Dataset::batch`.
/// Lines are never flipped, and move only up and down, since their ends hold characters.
Dataset augmented(const Dataset& examples, const Augmentation& options);

}  // namespace ingot
