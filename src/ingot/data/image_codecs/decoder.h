#pragma once

// What image_file.cc needs of libpng and libjpeg.

#include <csetjmp>
#include <cstdio>
#include <memory>
#include <string>

#include "ingot/data/image_tones.h"

namespace ingot {

/// What stands before the TIFF block in a JPEG file, and what libexif expects there.
inline constexpr std::string_view kExifMark("Exif\0\0", 6);

class ImageDecoder {
 public:
  struct Header {
    /// As stored, before any turn.
    ImageShape shape;
    /// A TIFF block, or nothing.
    std::string exif;
    ImageDepth depth;
  };

  ImageDecoder(std::FILE* file, std::string_view origin) : file_(file), origin_(origin) {}
  ImageDecoder(const ImageDecoder&) = delete;
  ImageDecoder& operator=(const ImageDecoder&) = delete;
  virtual ~ImageDecoder() = default;

  virtual Header read_header() = 0;
  /// After the header. Where that saves work, the sides are divided by up to `shrink`.
  virtual Image read_pixels(std::int64_t shrink) = 0;
  /// In place of `read_pixels`, with nothing lost.
  virtual Samples read_samples(std::int64_t shrink) { return Samples(read_pixels(shrink)); }

 protected:
  static constexpr const char* kCutShort = "it is cut short";

  /// Both libraries leave a failed call by `longjmp`, so `calls` may own nothing with a destructor.
  void guarded(const auto& calls) {
    if (setjmp(escape_) != 0) reject();
    calls();
  }

  /// For the library's error handler.
  [[noreturn]] void escape(const char* cause) {
    std::snprintf(cause_, sizeof cause_, "%s", cause);
    std::longjmp(escape_, 1);
  }

  std::FILE* file_;

 private:
  [[noreturn]] void reject() const;

  std::string origin_;
  std::jmp_buf escape_ = {};
  char cause_[256] = {};
};

std::unique_ptr<ImageDecoder> png_decoder(std::FILE* file, std::string_view origin);
std::unique_ptr<ImageDecoder> jpeg_decoder(std::FILE* file, std::string_view origin);

}  // namespace ingot
