#include <algorithm>
#include <bit>

#include "ingot/data/image_codecs/decoder.h"

// These two need <cstdio> before them, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace ingot {
namespace {

/// Each scan is a pass over the whole image, and costs the file only a few bytes. Encoders write
/// about ten.
constexpr int kMostScans = 100;
constexpr const char* kTooManyScans = "it has more than 100 scans, which is the limit";

class JpegDecoder : public ImageDecoder {
 public:
  using ImageDecoder::ImageDecoder;
  ~JpegDecoder() override { jpeg_destroy_decompress(&jpeg_); }

  Header read_header() override {
    jpeg_.client_data = this;
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    progress_.progress_monitor = on_progress;
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_stdio_src(&jpeg_, file_);
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&jpeg_, TRUE);
    });
    Header header{.shape = {jpeg_.image_height, jpeg_.image_width, channels()}};
    for (auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (header.exif.empty() && data.starts_with(kExifMark))
        header.exif = data.substr(kExifMark.size());
    }
    return header;
  }

  Image read_pixels(std::int64_t shrink) override {
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = std::bit_floor<unsigned>(std::clamp<std::int64_t>(shrink, 1, 8));
    const bool inks = jpeg_.out_color_space == JCS_CMYK;
    if (!inks) jpeg_.out_color_space = channels() == 1 ? JCS_GRAYSCALE : JCS_RGB;
    guarded([&] { jpeg_start_decompress(&jpeg_); });
    Image image({jpeg_.output_height, jpeg_.output_width, channels()});
    std::vector<std::uint8_t> cmyk(inks ? 4 * image.shape.width : 0);
    guarded([&] {
      for (std::int64_t y = 0; y < image.shape.height; ++y) {
        JSAMPROW row = inks ? cmyk.data() : image.at(y, 0);
        jpeg_read_scanlines(&jpeg_, &row, 1);
        if (inks) inks_to_light(cmyk, image.at(y, 0));
      }
      jpeg_finish_decompress(&jpeg_);
    });
    return image;
  }

 private:
  static JpegDecoder& owner(j_common_ptr jpeg) {
    return *static_cast<JpegDecoder*>(jpeg->client_data);
  }

  static void on_error(j_common_ptr jpeg) {
    char cause[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, cause);
    owner(jpeg).escape(jpeg->err->msg_code == JWRN_JPEG_EOF ? kCutShort : cause);
  }

  /// Where pixels are lost, libjpeg only warns, and makes some up. These warnings are the others,
  /// which intact files from cameras and scanners also cause.
  static void on_message(j_common_ptr jpeg, int level) {
    constexpr int kHarmless[] = {JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR, JWRN_ADOBE_XFORM,
                                 JWRN_NOT_SEQUENTIAL};
    if (level < 0 && std::ranges::count(kHarmless, jpeg->err->msg_code) == 0) on_error(jpeg);
  }

  static void on_progress(j_common_ptr jpeg) {
    if (owner(jpeg).jpeg_.input_scan_number > kMostScans) owner(jpeg).escape(kTooManyScans);
  }

  std::int64_t channels() const { return jpeg_.num_components == 1 ? 1 : 3; }

  /// Adobe's files, which are nearly all, store the inks inverted.
  void inks_to_light(std::span<const std::uint8_t> cmyk, std::uint8_t* rgb) const {
    const auto light = [&](int ink) { return jpeg_.saw_Adobe_marker != 0 ? ink : 255 - ink; };
    for (std::size_t i = 0; i < cmyk.size(); i += 4) {
      for (std::size_t c = 0; c < 3; ++c)
        *rgb++ = static_cast<std::uint8_t>((light(cmyk[i + c]) * light(cmyk[i + 3]) + 127) / 255);
    }
  }

  jpeg_decompress_struct jpeg_ = {};
  jpeg_error_mgr errors_ = {};
  jpeg_progress_mgr progress_ = {};
};

}  // namespace

std::unique_ptr<ImageDecoder> jpeg_decoder(std::FILE* file, std::string_view origin) {
  return std::make_unique<JpegDecoder>(file, origin);
}

}  // namespace ingot
