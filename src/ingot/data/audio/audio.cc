#include "ingot/data/audio/audio.h"

#include <kiss_fftr.h>
#include <samplerate.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "ingot/base/format.h"
#include "ingot/base/memory.h"
#include "ingot/data/audio/decoder.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/layers/convolution.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitives/prim.h"
#include "ingot/nn/lengths.h"
#include "ingot/ops/manipulation.h"
#include "ingot/ops/math.h"

namespace ingot {
namespace {

void check_rate(std::string_view function, std::int64_t rate) {
  if (rate < kLowestSampleRate || rate > kHighestSampleRate)
    fail("{}: expected a rate from {} to {}, got {}.", function, kLowestSampleRate,
         kHighestSampleRate, rate);
}

std::int64_t samples_in(double seconds, std::string_view option, std::int64_t rate) {
  const double samples = std::round(seconds * static_cast<double>(rate));
  if (!(samples >= 1 && seconds <= 10))
    fail("log_mel: expected a {} from one sample to 10 seconds, got {}.", option, seconds);
  return static_cast<std::int64_t>(samples);
}

/// The weights of a run of a spectrum's bins.
struct Band {
  std::int64_t first = 0;
  std::vector<double> weights;
};

std::vector<Band> mel_bands(std::int64_t count, std::int64_t transform_size, std::int64_t rate) {
  const double top = std::log1p(static_cast<double>(rate) / 2 / 700);
  const auto corner = [&](std::int64_t i) {  // in bins
    const double hertz =
        700 * std::expm1(top * static_cast<double>(i) / static_cast<double>(count + 1));
    return hertz * static_cast<double>(transform_size) / static_cast<double>(rate);
  };
  std::vector<Band> bands(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const double low = corner(i);
    const double peak = corner(i + 1);
    const double high = corner(i + 2);
    bands[i].first = static_cast<std::int64_t>(low) + 1;
    for (std::int64_t bin = bands[i].first; static_cast<double>(bin) < high; ++bin) {
      const auto at = static_cast<double>(bin);
      bands[i].weights.push_back(std::min((at - low) / (peak - low), (high - at) / (high - peak)));
    }
  }
  return bands;
}

/// Added to each band's power, so that silence has a logarithm.
constexpr double kLeastPower = 1e-10;

struct MelAnalysis {
  std::int64_t hop;
  /// Of the Fourier transform.
  std::int64_t size;
  std::vector<float> window;
  std::vector<Band> bands;
};

MelAnalysis mel_analysis(std::int64_t rate, const MelOptions& options) {
  check_rate("log_mel", rate);
  const std::int64_t width = samples_in(options.window, "window", rate);
  const std::int64_t hop = samples_in(options.hop, "hop", rate);
  const auto size =
      static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(width, 4)));
  if (options.bands < 1 || options.bands > 1024)
    fail("log_mel: expected from 1 to 1024 bands, got {}.", options.bands);
  std::vector<float> window(width);
  for (std::int64_t i = 0; i < width; ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(width);
    window[i] = static_cast<float>((1 - std::cos(angle)) / 2);
  }
  return {hop, size, window, mel_bands(options.bands, size, rate)};
}

/// The windowed transform as filters [2 * bins, 1, width]: all cosines, and then all sines.
Tensor fourier_filters(const std::vector<float>& window, std::int64_t size) {
  const Dim bins = size / 2 + 1;
  const Tensor turns =
      remainder(expand_dims(prim::iota(bins), 1) * prim::iota(window.size()), size);
  const Tensor angles = astype(turns, float64) * (2 * std::numbers::pi / static_cast<double>(size));
  return eval(
      expand_dims(astype(concat({cos(angles), sin(angles)}), float32) * asarray(window), 1));
}

}  // namespace

Audio resample(const Audio& audio, std::int64_t rate) {
  check_rate("resample", audio.rate);
  check_rate("resample", rate);
  if (rate == audio.rate || audio.samples.empty()) return {audio.samples, rate};
  Audio result{std::vector<float>(ceil_div(std::ssize(audio.samples) * rate, audio.rate)), rate};
  SRC_DATA job{.data_in = audio.samples.data(),
               .data_out = result.samples.data(),
               .input_frames = std::ssize(audio.samples),
               .output_frames = std::ssize(result.samples),
               .src_ratio = static_cast<double>(rate) / static_cast<double>(audio.rate)};
  if (const int error = src_simple(&job, SRC_SINC_MEDIUM_QUALITY, 1); error != 0)
    fail("resample: {}", src_strerror(error));
  return result;
}

Tensor log_mel(const Audio& audio, const MelOptions& options) {
  const auto [hop, size, window, bands] = mel_analysis(audio.rate, options);
  const std::int64_t width = std::ssize(window);
  const std::unique_ptr<kiss_fftr_state, void (*)(void*)> transform(
      kiss_fftr_alloc(static_cast<int>(size), 0, nullptr, nullptr), kiss_fftr_free);
  if (!transform) throw std::bad_alloc();

  const std::int64_t length = std::ssize(audio.samples);
  const std::int64_t frames = 1 + length / hop;
  std::vector<float> features;
  std::vector<float> frame(size);
  std::vector<kiss_fft_cpx> spectrum(size / 2 + 1);
  for (std::int64_t t = 0; t < frames; ++t) {
    for (std::int64_t i = 0, at = t * hop - width / 2; i < width; ++i, ++at)
      frame[i] = at >= 0 && at < length ? window[i] * audio.samples[at] : 0;
    kiss_fftr(transform.get(), frame.data(), spectrum.data());
    for (const Band& band : bands) {
      double power = kLeastPower;
      const kiss_fft_cpx* bin = &spectrum[band.first];
      for (const double weight : band.weights) {
        power += weight * (double{bin->r} * bin->r + double{bin->i} * bin->i);
        ++bin;
      }
      features.push_back(static_cast<float>(std::log(power)));
    }
  }
  return asarray(features, {frames, options.bands});
}

std::pair<Tensor, Tensor> log_mel(const Tensor& samples, const Tensor& lengths, std::int64_t rate,
                                  const MelOptions& options) {
  const auto [hop, size, window, bands] = mel_analysis(rate, options);
  const std::int64_t width = std::ssize(window);
  const std::int64_t bins = size / 2 + 1;
  std::vector<float> weights(bands.size() * bins);
  for (std::size_t i = 0; i < bands.size(); ++i) {
    std::ranges::transform(bands[i].weights, &weights[i * bins + bands[i].first],
                           [](double weight) { return static_cast<float>(weight); });
  }
  const Dim& time = samples.dim(1);
  const Tensor parts = prim::convolution(
      expand_dims(where(nn::within_lengths(samples, lengths), samples, 0), 2),
      fourier_filters(window, size),
      {samples.dim(0), {{time, time / hop + 1, {width, hop}, width / 2}}, 1, 1, 2 * bins});
  const Tensor squares = parts * parts;
  const Tensor power = prim::slice(squares, 2, 0, bins) + prim::slice(squares, 2, bins, bins);
  const Tensor by_band =
      prim::matmul(power, matrix_transpose(asarray(weights, {bands.size(), bins})));
  return {log(by_band + kLeastPower), floor_divide(lengths, hop) + 1};
}

}  // namespace ingot
