#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string>
#include <vector>

namespace ingot::testing {

inline std::string little_endian(std::int64_t value, int bytes) {
  std::string text;
  for (int i = 0; i < bytes; ++i) text += static_cast<char>(value >> (8 * i));
  return text;
}

inline std::string chunk(const std::string& name, const std::string& body) {
  return name + little_endian(std::ssize(body), 4) + body + std::string(body.size() % 2, '\0');
}

/// The bytes of a WAV file of integer samples, with `other` chunks before those.
inline std::string wav_file(int rate, int channels, int bits, const std::string& samples,
                            const std::string& other = "") {
  const int frame = channels * bits / 8;
  const std::string format = little_endian(1, 2) + little_endian(channels, 2) +
                             little_endian(rate, 4) + little_endian(rate * frame, 4) +
                             little_endian(frame, 2) + little_endian(bits, 2);
  return chunk("RIFF", "WAVE" + chunk("fmt ", format) + other + chunk("data", samples));
}

inline std::vector<float> tone(double hertz, int rate, int samples) {
  std::vector<float> wave(samples);
  for (int i = 0; i < samples; ++i)
    wave[i] = static_cast<float>(std::sin(2 * std::numbers::pi * hertz * i / rate) / 2);
  return wave;
}

}  // namespace ingot::testing
