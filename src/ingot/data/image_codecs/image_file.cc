#include "ingot/data/image_file.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/data/image_codecs/decoder.h"
#include "ingot/data/text/tokens.h"

namespace ingot {
namespace {

/// 1, which is upright, unless the block has a valid orientation.
int exif_orientation(const std::string& tiff) {
  if (tiff.empty()) return 1;
  const std::string block = std::string(kExifMark) + tiff;
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(block.data()), block.size()),
      exif_data_unref);
  const ExifEntry* const entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

/// A file whose header has been read and checked.
class OpenImage {
 public:
  explicit OpenImage(const std::filesystem::path& path)
      : OpenImage(std::fopen(path.c_str(), "rbe"), path.native()) {}

  OpenImage(std::FILE* file, std::string_view origin)
      : file_(file, [](std::FILE* open) { std::fclose(open); }) {
    const int first = file == nullptr ? EOF : std::ungetc(std::getc(file), file);
    if (file == nullptr || std::ferror(file) != 0) {
      const std::string cause = std::generic_category().message(errno);
      throw InputError(fmt::format("{}: cannot be read: {}.", printable_path(origin), cause));
    }
    check_interrupt();
    const std::string name = printable_path(origin);
    if (first != 0x89 && first != 0xff) {
      throw InputError(
          fmt::format("{}: {}.", name, first == EOF ? "it is empty" : "it is neither PNG nor JPEG"),
          "Save it as PNG or JPEG, or remove it.");
    }
    decoder_ = first == 0x89 ? png_decoder(file, name) : jpeg_decoder(file, name);
    const auto [stored, exif, depth] = decoder_->read_header();
    if (std::max(stored.height, stored.width) > kLongestImageSide ||
        stored.height * stored.width > kMostPixels) {
      throw InputError(
          fmt::format("{}: it claims {} x {} pixels, and the limits are {} in all and {} a side.",
                      name, stored.width, stored.height, kMostPixels, kLongestImageSide),
          "Scale it down, or remove it.");
    }
    stored_ = stored;
    depth_ = depth;
    orientation_ = exif_orientation(exif);
  }

  ImageShape shape() const { return turned(stored_); }
  ImageDepth depth() const { return depth_; }

  Samples samples(std::int64_t least_side) {
    return decoder_->read_samples(std::min(stored_.height, stored_.width) / least_side);
  }
  Image read() { return upright(decoder_->read_pixels(1)); }

  Image read(const ImageShape& shape, const Tones& tones) {
    const ImageShape wanted = turned(shape);
    // Twice the pixels that are wanted leave the last word to the better filter.
    const std::int64_t shrink = std::min(stored_.height / std::max<std::int64_t>(wanted.height, 1),
                                         stored_.width / std::max<std::int64_t>(wanted.width, 1));
    const Image image = tones.is_plain() ? decoder_->read_pixels(shrink / 2)
                                         : tones.render(decoder_->read_samples(shrink / 2));
    return upright(resized(image, wanted));
  }

 private:
  ImageShape turned(ImageShape shape) const {
    if (orientation_ > 4) std::swap(shape.height, shape.width);
    return shape;
  }

  Image upright(Image image) const {
    if (orientation_ != 1) image = oriented(image, orientation_);
    return image;
  }

  std::unique_ptr<std::FILE, void (*)(std::FILE*)> file_;
  std::unique_ptr<ImageDecoder> decoder_;
  ImageShape stored_;
  ImageDepth depth_;
  int orientation_ = 1;
};

}  // namespace

void ImageDecoder::reject() const {
  throw InputError(fmt::format("{}: not a readable image: {}.", origin_, std::string_view(cause_)),
                   "Copy it again, or remove it.");
}

std::string printable_path(const std::filesystem::path& path) {
  std::filesystem::path result;
  for (const std::filesystem::path& part : path) result /= printable(part.native());
  return result;
}

bool names_image(const std::filesystem::path& path) {
  constexpr std::string_view kExtensions[] = {
      ".png",  ".jpg",  ".jpeg", ".jpe",  ".jfif", ".apng", ".bmp", ".dib", ".gif", ".tif",
      ".tiff", ".webp", ".avif", ".heic", ".heif", ".jxl",  ".jp2", ".j2k", ".pbm", ".pgm",
      ".ppm",  ".pnm",  ".tga",  ".pcx",  ".exr",  ".dcm",  ".dng", ".cr2", ".nef", ".arw"};
  return std::ranges::count(kExtensions, fold_case(path.extension().string())) > 0;
}

bool starts_as_image(const std::filesystem::path& path) {
  std::string start(4, '\0');
  if (std::error_code absent; std::filesystem::is_regular_file(path, absent))
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == "\x89PNG" || start.starts_with("\xff\xd8\xff");
}

ImageShape read_image_shape(const std::filesystem::path& path) { return OpenImage(path).shape(); }

ImageDepth read_image_depth(const std::filesystem::path& path) { return OpenImage(path).depth(); }

Samples read_samples(const std::filesystem::path& path, std::int64_t least_side) {
  return OpenImage(path).samples(least_side);
}

Image read_image(const std::filesystem::path& path) { return OpenImage(path).read(); }

Image read_image(const std::filesystem::path& path, const ImageShape& shape, const Tones& tones) {
  return OpenImage(path).read(shape, tones);
}

Image decode_image(std::string_view bytes, std::string_view origin) {
  // A stream that is opened for reading does not write to its buffer.
  return OpenImage(fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "r"), origin).read();
}

}  // namespace ingot
