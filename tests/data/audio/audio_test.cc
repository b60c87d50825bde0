#include "ingot/data/audio/audio.h"

#include <complex>

#include "data/audio/wav.h"
#include "ingot/base/os/system.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

using namespace std::string_literals;

class AudioFiles : public ::testing::Test {
 protected:
  std::filesystem::path saved(std::string_view bytes) {
    write_file(folder / "file", bytes);
    return folder / "file";
  }

  TemporaryFolder folder;
};

TEST_F(AudioFiles, WavIsReadPastAnOddChunkAndMixedDown) {
  const Audio audio =
      read_audio(saved(wav_file(8000, 1, 8, "\x00\x80\xc0"s, chunk("odd ", "abc"))));
  EXPECT_EQ(audio.samples, (std::vector<float>{-1, 0, 0.5}));
  EXPECT_EQ(audio.rate, 8000);
  EXPECT_EQ(read_audio(saved(wav_file(8000, 2, 8, "\x00\xc0"s))).samples, std::vector{-0.25F});
  EXPECT_INPUT_ERROR(read_audio(saved("no sound at all")), "file: cannot be read as audio");
  EXPECT_INPUT_ERROR(read_audio(saved(wav_file(3, 1, 8, "aa"))), "expected a rate from 1000");
}

TEST_F(AudioFiles, ARecordingMustBeWhole) {
  std::string bytes = wav_file(8000, 1, 16, std::string(100, 'a'));
  EXPECT_INPUT_ERROR(read_audio(saved(bytes.substr(0, 64))), "cut short, after 10 samples");
  EXPECT_INPUT_ERROR(read_audio(saved(wav_file(8000, 1, 16, ""))), "it holds no samples");
  bytes.replace(40, 4, little_endian(0xffffffff, 4));  // as written to a pipe
  EXPECT_EQ(read_audio(saved(bytes)).samples.size(), 50);
}

TEST(Audio, ResamplingKeepsWhatFitsAndDropsTheRest) {
  const Audio kept = resample({tone(440, 44100, 4410), 44100}, 8000);
  const Audio dropped = resample({tone(6000, 44100, 4410), 44100}, 8000);
  const std::vector<float> expected = tone(440, 8000, 800);
  ASSERT_EQ(kept.samples.size(), expected.size());
  for (int i = 100; i < 700; ++i) {
    ASSERT_NEAR(kept.samples[i], expected[i], 1e-3) << i;
    ASSERT_NEAR(dropped.samples[i], 0, 1e-3) << i;
  }
}

TEST(Audio, LogMelMatchesItsDefinition) {
  std::mt19937 random(1);
  const Audio audio{noise(random, {250}).to_vector<float>(), 8000};
  const auto hertz = [](int corner) {
    return 700 * (std::pow(10, corner / 7.0 * std::log10(1 + 4000 / 700.0)) - 1);
  };
  std::vector<double> expected(4 * 6, 1e-10);
  for (int frame = 0; frame < 4; ++frame) {
    for (int bin = 0; bin <= 128; ++bin) {
      std::complex<double> sum;
      for (int i = 0; i < 200; ++i) {
        const int at = frame * 80 - 100 + i;
        if (at < 0 || at >= 250) continue;
        const double window = std::pow(std::sin(std::numbers::pi * i / 200), 2);
        sum += window * audio.samples[at] * std::polar(1.0, -std::numbers::pi * bin * i / 128);
      }
      for (int band = 0; band < 6; ++band) {
        const double rise = (bin * 31.25 - hertz(band)) / (hertz(band + 1) - hertz(band));
        const double fall = (hertz(band + 2) - bin * 31.25) / (hertz(band + 2) - hertz(band + 1));
        expected[frame * 6 + band] += std::max(0.0, std::min(rise, fall)) * std::norm(sum);
      }
    }
  }
  for (double& power : expected) power = std::log(power);
  EXPECT_TRUE(holds(log_mel(audio, {.bands = 6}), expected, 1e-5));
  EXPECT_TRUE(holds(log_mel({{}, 8000}, {.bands = 1}), {std::log(1e-10)}));
  EXPECT_ERROR(log_mel(audio, {.hop = 0}), "expected a hop from one sample");
}

}  // namespace
}  // namespace ingot::testing
