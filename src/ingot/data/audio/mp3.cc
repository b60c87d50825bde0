#include <mpg123.h>

#include <algorithm>
#include <optional>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/data/audio/decoder.h"

namespace ingot {
namespace {

/// Encoders differ in whether their count of frames has the header's own, and the last.
constexpr std::int64_t kMiscountedSamples = std::int64_t{2} * 1152;

/// Tags stand between the frames of joined files.
bool starts_with_tag(std::string_view bytes) {
  return bytes.starts_with("ID3") || bytes.starts_with("TAG") || bytes.starts_with("APETAGEX");
}

class Mp3Decoder {
 public:
  explicit Mp3Decoder(std::string_view file)
      : file_(file), handle_(mpg123_new(nullptr, nullptr), mpg123_delete) {
    if (!handle_) throw std::bad_alloc();
    mpg123_param(handle_.get(), MPG123_REMOVE_FLAGS, MPG123_AUTO_RESAMPLE, 0);
    mpg123_param(handle_.get(), MPG123_ADD_FLAGS, MPG123_FORCE_FLOAT | MPG123_QUIET, 0);
    mpg123_param(handle_.get(), MPG123_RESYNC_LIMIT, -1, 0);  // through any padding at the end
    // A decoder that is fed does not know the file's size, and so estimates no length from it.
    check(mpg123_open_feed(handle_.get()));
    check(mpg123_feed(handle_.get(), reinterpret_cast<const unsigned char*>(file.data()),
                      file.size()));
  }

  Sound read() {
    while (true) {
      const int status = mpg123_framebyframe_next(handle_.get());
      if (status == MPG123_NEED_MORE || status == MPG123_DONE) break;
      if (skipped_bytes()) {
        if (declared_ > 0 && sound_->frames() >= declared_) break;  // junk may look like a frame
        throw BadSound(fmt::format("it is damaged, after {} samples.", sound_->frames()));
      }
      status == MPG123_NEW_FORMAT ? start() : check(status);
      decode_frame();
      check_interrupt();
    }
    if (!sound_) throw BadSound("it holds no samples.");
    if (sound_->frames() + kMiscountedSamples < declared_) sound_->reject_as_short();
    return *std::move(sound_);
  }

 private:
  void check(int status) const {
    if (status != MPG123_OK) throw BadSound(mpg123_strerror(handle_.get()));
  }

  void start() {
    if (sound_) {
      throw BadSound(
          fmt::format("its rate or its channels change after {} samples.", sound_->frames()));
    }
    long rate = 0;
    int channels = 0;
    check(mpg123_getformat(handle_.get(), &rate, &channels, nullptr));
    sound_.emplace(channels, rate);
    declared_ = mpg123_length(handle_.get());
  }

  std::size_t frame_start() const { return mpg123_framepos(handle_.get()); }

  bool skipped_bytes() const {
    return end_ && frame_start() > *end_ && !starts_with_tag(file_.substr(*end_));
  }

  void decode_frame() {
    mpg123_frameinfo frame{};
    check(mpg123_info(handle_.get(), &frame));
    end_ = frame_start() + frame.framesize;
    unsigned char* samples = nullptr;
    std::size_t bytes = 0;
    check(mpg123_framebyframe_decode(handle_.get(), nullptr, &samples, &bytes));
    sound_->append({reinterpret_cast<const float*>(samples), bytes / sizeof(float)});
  }

  std::string_view file_;
  std::unique_ptr<mpg123_handle, void (*)(mpg123_handle*)> handle_;
  std::optional<Sound> sound_;
  /// By a Xing header, if there is one.
  std::int64_t declared_ = 0;
  /// Of the last frame.
  std::optional<std::size_t> end_;
};

}  // namespace

Sound decode_mp3(std::string_view file) { return Mp3Decoder(file).read(); }

}  // namespace ingot
