#pragma once

// Reduces 16-bit or transparent pixels to an `Image`, which is opaque with 8 bits a channel.

#include <array>
#include <cstdint>
#include <vector>

#include "ingot/data/image.h"

namespace ingot {

/// What a file has that an `Image` lacks.
struct ImageDepth {
  bool sixteen_bits = false;
  bool alpha = false;
};

/// Pixels with 16 bits a channel, each followed by its opacity if they have one.
struct Samples {
  Samples(const ImageShape& shape, bool has_alpha);
  explicit Samples(const Image& image);

  std::int64_t stride() const { return shape.channels + (has_alpha ? 1 : 0); }

  ImageShape shape;
  bool has_alpha;
  std::vector<std::uint16_t> values;
};

/// A tone curve, and what shows through transparent pixels.
class Tones {
 public:
  static constexpr std::uint8_t kWhite = 255;

  /// `thresholds` rise, and a sample's level is the number of them that it reaches. Without any,
  /// the levels are evenly spaced.
  explicit Tones(const std::vector<double>& thresholds = {}, std::uint8_t background = kWhite);

  bool has_curve() const { return !curve_.empty(); }
  /// Whether the levels are evenly spaced, on white.
  bool is_plain() const { return curve_.empty() && background_ == kWhite; }
  std::uint8_t level(std::uint16_t sample) const {
    return curve_.empty() ? (sample + 128) / 257 : curve_[sample];
  }
  Image render(const Samples& samples) const;

 private:
  std::vector<std::uint8_t> curve_;
  std::uint8_t background_;
};

/// Finds the curve that spends the 256 levels where some images' samples are. Scanners, microscopes
/// and thermal cameras fill only a sliver of their 16 bits.
class ToneSurvey {
 public:
  void add(const Samples& samples);
  /// 255 of them, for `Tones`.
  std::vector<double> thresholds() const;

 private:
  std::vector<std::int64_t> counts_ = std::vector<std::int64_t>(1 << 16);
};

/// Finds a background into which no shape of some transparent images fades: white, if it will do.
class BackgroundSurvey {
 public:
  void add(const Samples& samples, const Tones& tones);
  std::uint8_t background() const;

 private:
  static constexpr std::array<std::uint8_t, 5> kGreys = {Tones::kWhite, 0, 128, 192, 64};
  /// For each grey, the largest share of an image that it would hide.
  std::array<double, kGreys.size()> hidden_ = {};
};

}  // namespace ingot
