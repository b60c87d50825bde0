#include "ingot/data/image_tones.h"

#include <cmath>
#include <numeric>

namespace ingot {
namespace {

constexpr int kFullSample = 0xffff;

/// Calls `visit` with each pixel's channels and its opacity, from 0 to 1.
void for_each_pixel(const Samples& samples, const auto& visit) {
  const std::int64_t channels = samples.shape.channels;
  for (std::size_t i = 0; i < samples.values.size(); i += samples.stride()) {
    visit(std::span(samples.values).subspan(i, channels),
          samples.has_alpha ? samples.values[i + channels] / float{kFullSample} : 1.0F);
  }
}

}  // namespace

Samples::Samples(const ImageShape& shape, bool has_alpha)
    : shape(shape), has_alpha(has_alpha), values(shape.height * shape.width * stride()) {}

Samples::Samples(const Image& image) : Samples(image.shape, /*has_alpha=*/false) {
  std::ranges::transform(image.pixels, values.begin(), [](int level) { return level * 257; });
}

Tones::Tones(const std::vector<double>& thresholds, std::uint8_t background)
    : curve_(thresholds.empty() ? 0 : kFullSample + 1), background_(background) {
  for (int sample = 0; sample < std::ssize(curve_); ++sample)
    curve_[sample] = std::ranges::upper_bound(thresholds, sample) - thresholds.begin();
}

Image Tones::render(const Samples& samples) const {
  Image image(samples.shape);
  auto to = image.pixels.begin();
  for_each_pixel(samples, [&](auto pixel, float opacity) {
    for (const std::uint16_t sample : pixel)
      *to++ = to_level(std::lerp(background_ * 1.0F, level(sample) * 1.0F, opacity));
  });
  return image;
}

void ToneSurvey::add(const Samples& samples) {
  for_each_pixel(samples, [&](auto pixel, float opacity) {
    for (const std::uint16_t sample : pixel) counts_[sample] += opacity > 0 ? 1 : 0;
  });
}

std::vector<double> ToneSurvey::thresholds() const {
  // Three curves are blended. Histogram equalization is not fooled by a few hot pixels. A stretch
  // from the least sample to the greatest keeps small, bright things apart. And a little of the
  // plain curve leaves levels for samples beyond those.
  constexpr double kEqualized = 0.45;
  constexpr double kStretched = 0.45;
  constexpr double kPlain = 0.1;
  const auto occurs = [](std::int64_t count) { return count > 0; };
  const double least = std::ranges::find_if(counts_, occurs) - counts_.begin();
  const double greatest =
      kFullSample - (std::find_if(counts_.rbegin(), counts_.rend(), occurs) - counts_.rbegin());
  const double total = std::max<double>(std::reduce(counts_.begin(), counts_.end()), 1);
  std::vector<double> thresholds;
  double below = 0;
  for (int sample = 0; sample <= kFullSample; below += counts_[sample++]) {
    const double tone =
        kEqualized * (below + counts_[sample] / 2.0) / total +
        kStretched * std::clamp((sample - least) / std::max(greatest - least, 1.0), 0.0, 1.0) +
        kPlain * sample / kFullSample;
    thresholds.resize(std::lround(255 * tone), sample);
  }
  thresholds.resize(255, kFullSample + 1);
  return thresholds;
}

void BackgroundSurvey::add(const Samples& samples, const Tones& tones) {
  constexpr int kLeastContrast = 32;
  bool shows_through = false;
  for_each_pixel(samples, [&](auto, float opacity) { shows_through |= opacity < 1; });
  if (!shows_through) return;
  double visible = 0;
  std::array<double, kGreys.size()> hidden = {};
  for_each_pixel(samples, [&](auto pixel, float opacity) {
    if (opacity == 0) return;
    visible += opacity;
    const auto [darkest, brightest] = std::ranges::minmax(pixel);
    for (std::size_t i = 0; i < kGreys.size(); ++i) {
      if (kGreys[i] - tones.level(darkest) < kLeastContrast &&
          tones.level(brightest) - kGreys[i] < kLeastContrast)
        hidden[i] += opacity;
    }
  });
  for (std::size_t i = 0; i < kGreys.size() && visible > 0; ++i)
    hidden_[i] = std::max(hidden_[i], hidden[i] / visible);
}

std::uint8_t BackgroundSurvey::background() const {
  constexpr double kHighlights = 0.1;  // which any photograph has
  if (hidden_[0] < kHighlights) return Tones::kWhite;
  return kGreys[std::ranges::min_element(hidden_) - hidden_.begin()];
}

}  // namespace ingot
