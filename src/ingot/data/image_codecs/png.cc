#include <png.h>

#include <bit>

#include "ingot/base/format.h"
#include "ingot/data/image_codecs/decoder.h"
#include "ingot/data/image_file.h"

namespace ingot {
namespace {

/// Not on libpng's simplified interface, which takes 16-bit samples for linear light and so would
/// read a picture differently at each depth.
class PngDecoder : public ImageDecoder {
 public:
  using ImageDecoder::ImageDecoder;
  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  Header read_header() override {
    png_bytep exif = nullptr;
    png_uint_32 exif_size = 0;
    guarded([&] {
      png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                    [](png_structp, png_const_charp) {});
      info_ = png_create_info_struct(png_);
      if (info_ == nullptr) escape("libpng could not start");
      png_init_io(png_, file_);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // the caller has its own
      png_read_info(png_, info_);
      png_get_eXIf_1(png_, info_, &exif_size, &exif);
    });
    shape_ = {png_get_image_height(png_, info_), png_get_image_width(png_, info_),
              (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1};
    depth_ = {.sixteen_bits = png_get_bit_depth(png_, info_) == 16,
              .alpha = (png_get_color_type(png_, info_) & PNG_COLOR_MASK_ALPHA) != 0 ||
                       png_get_valid(png_, info_, PNG_INFO_tRNS) != 0};
    return {shape_, {exif, exif + exif_size}, depth_};
  }

  Image read_pixels(std::int64_t) override {
    Image image(shape_);
    read_rows(png_set_scale_16, image.pixels);
    if (std::ssize(image.pixels) > shape_.size()) put_on_white(image.pixels);
    return image;
  }

  Samples read_samples(std::int64_t) override {
    Samples samples(shape_, depth_.alpha);
    read_rows(png_set_expand_16, samples.values);
    samples.has_alpha = std::ssize(samples.values) > shape_.size();
    if constexpr (std::endian::native == std::endian::little) {  // PNG is big-endian
      for (std::uint16_t& value : samples.values) value = std::rotl(value, 8);
    }
    return samples;
  }

 private:
  static void on_error(png_structp png, png_const_charp cause) {
    auto& decoder = *static_cast<PngDecoder*>(png_get_error_ptr(png));
    decoder.escape(std::feof(decoder.file_) != 0 ? kCutShort : cause);
  }

  /// Every channel, at the depth that `set_depth` asks libpng for.
  template <class Sample>
  void read_rows(void (*set_depth)(png_structp), std::vector<Sample>& samples) {
    int passes = 0;
    guarded([&] {
      png_set_expand(png_);
      set_depth(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    const std::int64_t row = shape_.width * png_get_channels(png_, info_);
    samples.resize(shape_.height * row);
    guarded([&] {
      for (std::int64_t i = 0; i < passes * shape_.height; ++i)
        png_read_row(png_, reinterpret_cast<png_bytep>(&samples[i % shape_.height * row]), nullptr);
      png_read_end(png_, nullptr);
    });
  }

  /// Takes the alpha channel out, in place.
  void put_on_white(std::vector<std::uint8_t>& pixels) const {
    auto to = pixels.begin();
    for (auto from = pixels.begin(); from != pixels.end(); from += shape_.channels + 1) {
      const int alpha = from[shape_.channels];
      for (std::int64_t c = 0; c < shape_.channels; ++c)
        *to++ = static_cast<std::uint8_t>(255 - ((255 - from[c]) * alpha + 127) / 255);
    }
    pixels.erase(to, pixels.end());
  }

  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  ImageShape shape_;
  ImageDepth depth_;
};

}  // namespace

std::unique_ptr<ImageDecoder> png_decoder(std::FILE* file, std::string_view origin) {
  return std::make_unique<PngDecoder>(file, origin);
}

std::string to_png(const Image& image) {
  png_image png = {};
  png.version = PNG_IMAGE_VERSION;
  png.height = image.shape.height;
  png.width = image.shape.width;
  png.format = image.shape.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) == 0)
    fail("to_png: {}.", std::string_view(png.message));
  bytes.resize(size);
  return bytes;
}

}  // namespace ingot
