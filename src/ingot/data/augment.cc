#include "ingot/data/augment.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/base/philox.h"

namespace ingot {
namespace {

/// Each choice has its own number, so that one setting does not disturb what another draws.
enum class Choice : std::uint8_t {
  down,
  across,
  flip,
  brightness,
  contrast,
  saturation,
  hole_y,
  hole_x
};

struct Dice {
  /// From 0 up to `count`.
  std::int64_t below(Choice choice, std::int64_t count) const {
    return static_cast<std::int64_t>(derive_key(key, static_cast<std::uint64_t>(choice)) % count);
  }
  /// From -`most` to `most`.
  std::int64_t within(Choice choice, std::int64_t most) const {
    return below(choice, 2 * most + 1) - most;
  }
  /// From 1 - `change` to 1 + `change`.
  float factor(Choice choice, double change) const {
    return static_cast<float>(1 + change * static_cast<double>(within(choice, 1 << 20)) * 0x1p-20);
  }

  std::uint64_t key;
};

std::int64_t share_of(std::int64_t side, double share) {
  return std::llround(share * static_cast<double>(side));
}

std::array<float, 3> mean_colour(const Image& image) {
  const auto [height, width, channels] = image.shape;
  std::array<float, 3> mean = {};
  for (std::int64_t c = 0; c < 3; ++c) {
    std::int64_t total = 0;
    for (std::int64_t i = c % channels; i < image.shape.size(); i += channels)
      total += image.pixels[i];
    mean[c] = static_cast<float>(total) / static_cast<float>(height * width);
  }
  return mean;
}

Image reframed(const Image& image, std::int64_t down, std::int64_t across, bool flip) {
  const auto [height, width, channels] = image.shape;
  Image result(image.shape);
  std::uint8_t* to = result.pixels.data();
  for (std::int64_t y = 0; y < height; ++y) {
    const std::uint8_t* const row = image.at(std::clamp<std::int64_t>(y + down, 0, height - 1), 0);
    for (std::int64_t x = 0; x < width; ++x) {
      const auto from = std::clamp<std::int64_t>((flip ? width - 1 - x : x) + across, 0, width - 1);
      for (std::int64_t c = 0; c < channels; ++c) *to++ = row[from * channels + c];
    }
  }
  return result;
}

void recolour(Image& image, double change, Dice dice) {
  const float brightness = dice.factor(Choice::brightness, change);
  const float contrast = dice.factor(Choice::contrast, change);
  const float saturation = dice.factor(Choice::saturation, change);
  const auto [red, green, blue] = mean_colour(image);
  const float middle = luma(red, green, blue);
  const std::int64_t channels = image.shape.channels;
  for (std::int64_t i = 0; i < image.shape.size(); i += channels) {
    const std::span pixel = std::span(image.pixels).subspan(i, channels);
    const float grey = channels == 1 ? pixel[0] : luma(pixel[0], pixel[1], pixel[2]);
    for (std::uint8_t& level : pixel) {
      const float saturated = grey + saturation * (static_cast<float>(level) - grey);
      level = to_level(brightness * (middle + contrast * (saturated - middle)));
    }
  }
}

/// The square's centre is anywhere, so it may hang over an edge.
void cut_out(Image& image, double share, Dice dice) {
  const auto [height, width, channels] = image.shape;
  const std::int64_t side = share_of(std::min(height, width), share);
  const std::int64_t top = dice.below(Choice::hole_y, height) - side / 2;
  const std::int64_t left = dice.below(Choice::hole_x, width) - side / 2;
  const std::array<float, 3> mean = mean_colour(image);
  for (auto y = std::max<std::int64_t>(top, 0); y < std::min(top + side, height); ++y) {
    for (auto x = std::max<std::int64_t>(left, 0); x < std::min(left + side, width); ++x) {
      for (std::int64_t c = 0; c < channels; ++c) image.at(y, x)[c] = to_level(mean[c]);
    }
  }
}

Image vary(const Image& image, const Augmentation& options, bool is_line, Dice dice) {
  const std::int64_t down = dice.within(Choice::down, share_of(image.shape.height, options.crop));
  const std::int64_t across =
      is_line ? 0 : dice.within(Choice::across, share_of(image.shape.width, options.crop));
  const bool flip = options.flip && !is_line && dice.below(Choice::flip, 2) == 1;
  Image result = reframed(image, down, across, flip);
  if (options.colour > 0) recolour(result, options.colour, dice);
  if (options.cutout > 0) cut_out(result, options.cutout, dice);
  return result;
}

void check_shares(const Augmentation& options) {
  for (const auto& [name, share] :
       {std::pair("crop", options.crop), {"colour", options.colour}, {"cutout", options.cutout}}) {
    if (!(share >= 0 && share <= 1))
      fail("augmented: expected a {} from 0 to 1, got {}.", name, share);
  }
}

}  // namespace

Image augmented(const Image& image, const Augmentation& options, std::uint64_t key) {
  check_shares(options);
  return vary(image, options, /*is_line=*/false, {key});
}

Dataset augmented(const Dataset& examples, const Augmentation& options) {
  check_shares(options);
  if (options == Augmentation()) return examples;
  std::vector<Column> columns = examples.columns();
  for (Column& column : columns) {
    if (!holds_images(column)) continue;
    column = column.with_values(
        [images = column, options](std::int64_t row, std::uint64_t key, std::span<std::byte> out) {
          const Image image = image_at(images, row, derive_key(key, "source"));
          write_example(vary(image, options, images.is_ragged(), {key}), images.is_ragged(), out);
        });
  }
  return {columns};
}

}  // namespace ingot
