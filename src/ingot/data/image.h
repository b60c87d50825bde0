#pragma once

// Pixels in memory.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "ingot/data/column.h"

namespace ingot {

struct ImageShape {
  std::int64_t height = 0;
  std::int64_t width = 0;
  /// 1 for grey, or 3 for red, green and blue.
  std::int64_t channels = 0;

  std::int64_t size() const { return height * width * channels; }
  bool operator==(const ImageShape&) const = default;
};

struct Image {
  /// All black.
  explicit Image(const ImageShape& shape);
  /// From uint8 [height, width], or [height, width, channels].
  explicit Image(const Tensor& values, const Site& site = Site::here());

  /// uint8 [height, width, channels].
  Tensor tensor() const;
  /// The first channel of a pixel.
  std::uint8_t* at(std::int64_t y, std::int64_t x) { return &pixels[offset(y, x)]; }
  const std::uint8_t* at(std::int64_t y, std::int64_t x) const { return &pixels[offset(y, x)]; }

  ImageShape shape;
  std::vector<std::uint8_t> pixels;

 private:
  std::int64_t offset(std::int64_t y, std::int64_t x) const {
    return (y * shape.width + x) * shape.channels;
  }
};

/// Whether an `Image` can be made from such a tensor.
bool can_be_image(DType dtype, std::span<const Dim> shape);

/// The brightness of a colour, as JPEG and ITU-R BT.601 weigh it.
constexpr float luma(float red, float green, float blue) {
  return 0.299F * red + 0.587F * green + 0.114F * blue;
}

/// The nearest of a channel's 256 levels.
constexpr std::uint8_t to_level(float value) {
  return static_cast<std::uint8_t>(std::clamp(value + 0.5F, 0.0F, 255.0F));
}

/// Stretched to `shape`, bilinearly, with a filter that widens as the image shrinks so that every
/// pixel counts. Colour becomes grey by its luma.
Image resized(const Image& image, const ImageShape& shape);

/// Upright, given EXIF's orientation, from 1 to 8. The last four exchange height and width.
Image oriented(const Image& image, int orientation);

/// Whether the examples are images: uint8 rows of [height, width, channels]; or lines, which are
/// sequences of [height, channels] from left to right.
bool holds_images(const Column& column);
/// One example of such a column. A line is upright here.
Image image_at(const Column& images, std::int64_t row, std::uint64_t key = 0);
/// For a `MakeExample`: writes `image` as a row, or as a line.
void write_example(const Image& image, bool as_line, std::span<std::byte> out);

}  // namespace ingot
