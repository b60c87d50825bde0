#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "ingot/graph/tensor.h"

namespace ingot {

/// One channel of sound.
struct Audio {
  /// Full scale is from -1 to 1.
  std::vector<float> samples;
  /// Samples a second, from 1,000 to 256,000.
  std::int64_t rate = 0;
};

/// The mean of the channels of any file that libsndfile reads: WAV, FLAC, Ogg, MP3 and others.
/// Where they would cancel, it is the loudest. A damaged file is an `InputError`.
Audio read_audio(const std::filesystem::path& path);

/// Resamples to another rate, filtering out the frequencies that it cannot represent.
Audio resample(const Audio& audio, std::int64_t rate);

struct MelOptions {
  std::int64_t bands = 40;
  /// A frame's length, and the time from one frame to the next, in seconds.
  double window = 0.025;
  double hop = 0.01;
};

/// float32 [1 + samples / hop, bands]: the natural logarithm of 1e-10 plus the power in triangular
/// bands, evenly spaced on HTK's mel scale from 0 to half the rate. Frame i is a periodic Hann
/// window centred on sample i * hop, with silence beyond the ends.
Tensor log_mel(const Audio& audio, const MelOptions& options = {});

/// The same in a graph, for float32 samples [batch, time] that are padded beyond `lengths`. It
/// gives [batch, frames, bands], and each recording's number of frames.
std::pair<Tensor, Tensor> log_mel(const Tensor& samples, const Tensor& lengths, std::int64_t rate,
                                  const MelOptions& options = {});

}  // namespace ingot
