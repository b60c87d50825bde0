// The paths of recordings. Each becomes log-mel frames at one rate, relative to its loudest point,
// so that the microphone's gain does not matter.

#include "ingot/data/audio.h"

#include <algorithm>

#include "ingot/base/format.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/nn/lengths.h"
#include "ingot/ops/math.h"
#include "ingot/ops/reduction.h"
#include "ingot/tasks/parts.h"

namespace ingot::tasks {
namespace {

/// Speech has little above 8 kHz.
constexpr std::int64_t kHighestRate = 16'000;
constexpr std::int64_t kBands = 40;
/// Frames of 10 ms in a step. Fifty steps a second halve the work, and still fit fast speech.
constexpr std::int64_t kStack = 2;
/// In natural logarithms of power: 70 dB. Anything quieter counts as silence.
constexpr float kRange = 16;
/// The level of digital silence, which must not pass for a peak.
constexpr float kSilence = -23;

Description learn_audio(const Description& settings, const Field& field, const RowIds& rows) {
  std::vector<std::int64_t> rates;
  for (std::size_t i = 0; i < rows.size(); i += rows.size() / 64 + 1)
    rates.push_back(read_audio(field.texts[rows[i]]).rate);
  std::ranges::sort(rates);
  return settings.with("rate", std::min(rates[rates.size() / 2], kHighestRate));
}

class Recordings : public Encoder {
 public:
  explicit Recordings(const Description& settings) : rate_(settings.count("rate")) {
    if (rate_ < 1000 || rate_ > kHighestRate) settings.reject("rate", "from 1000 to 16000");
  }

  std::string summary() const override {
    return fmt::format("audio at {} Hz, as {} log-mel bands", rate_, kBands);
  }

  std::vector<Column> encode(const Field& field, const Records& records) const override {
    Tensors sequences;
    for (const std::string& path : field.texts) {
      try {
        sequences.push_back(steps_of(read_audio(path)));
      } catch (const InputError& error) {
        if (records.lines.empty()) throw;
        throw InputError(fmt::format("{}, {}: {}", records.origin,
                                     records.place(std::ssize(sequences)), error.what()));
      }
    }
    return {ragged(sequences)};
  }

  std::vector<Column> encode_given(Field field, std::span<const Given> values,
                                   const Records& records) const override {
    Tensors sequences;
    for (const Given& value : values) {
      const auto* const path = std::get_if<std::string>(&value);
      const auto* const sound = std::get_if<Audio>(&value);
      if (path == nullptr && (sound == nullptr || sound->samples.empty())) {
        records.reject(
            std::ssize(sequences),
            fmt::format("'{}' should be a path, or samples and their rate", printable(field.name)));
      }
      sequences.push_back(steps_of(path != nullptr ? read_audio(*path) : *sound));
    }
    return {ragged(sequences)};
  }

  Padded features(const nn::Scope&, std::span<const Padded> columns, std::int64_t) const override {
    return columns[0];
  }

  /// Samples at its rate.
  std::vector<Feed> feeds() const override { return {{float32, {}, true}}; }

  /// `steps_of` in a graph.
  std::vector<Padded> columns_from(std::vector<Padded> fed) const override {
    const auto [bands, frames] = log_mel(fed[0].values, fed[0].lengths, rate_, {.bands = kBands});
    const Dim steps = (bands.dim(1) + kStack - 1) / kStack;
    const Tensor padded = prim::unslice(bands, 1, 0, steps * kStack);
    const Tensor levels = where(nn::within_lengths(padded, frames), padded, kSilence);
    const Tensor peak = maximum(max(levels, {1, 2}, {.keepdims = true}), kSilence + kRange);
    const Tensor scaled = 2 + 4 * maximum((levels - peak) / kRange, -1);
    return {{reshape(scaled, {bands.dim(0), steps, kStack * kBands}),
             floor_divide(frames + (kStack - 1), kStack)}};
  }

 private:
  /// From -2, for silence, to 2.
  Tensor steps_of(const Audio& audio) const {
    std::vector<float> levels =
        log_mel(resample(audio, rate_), {.bands = kBands}).to_vector<float>();
    const float peak = std::max(std::ranges::max(levels), kSilence + kRange);
    for (float& level : levels) level = 2 + 4 * std::max((level - peak) / kRange, -1.0F);
    const std::int64_t steps = ceil_div(std::ssize(levels), kStack * kBands);
    levels.resize(steps * kStack * kBands, -2);
    return asarray(levels, {steps, kStack * kBands});
  }

  std::int64_t rate_;
};

}  // namespace

const Encoder::Kind kAudioEncoder = {"audio", learn_audio, make_part<Encoder, Recordings>};

}  // namespace ingot::tasks
