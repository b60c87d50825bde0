#pragma once

// PNG and JPEG files, told apart by their content. One that is damaged, cut short or too large is
// an `InputError` that names it.

#include <filesystem>
#include <string>
#include <string_view>

#include "ingot/data/image_tones.h"

namespace ingot {

/// An image that claims more than either is refused before it is decoded.
inline constexpr std::int64_t kMostPixels = std::int64_t{1} << 27;
inline constexpr std::int64_t kLongestImageSide = 65'500;

/// Whether the extension is an image's. Formats that cannot be read count too, so that such a file
/// is refused by name, and not passed over.
bool names_image(const std::filesystem::path& path);
/// Whether it is a regular file that starts as PNG or JPEG files do, whatever its name.
bool starts_as_image(const std::filesystem::path& path);

/// `printable`, part by part, so that a long path keeps its file's name.
std::string printable_path(const std::filesystem::path& path);

/// The shape that `read_image` gives, from the header alone.
ImageShape read_image_shape(const std::filesystem::path& path);
/// From the header alone.
ImageDepth read_image_depth(const std::filesystem::path& path);
/// As they are stored, and so perhaps not upright. A JPEG is shrunk as far as `least_side` allows.
Samples read_samples(const std::filesystem::path& path,
                     std::int64_t least_side = kLongestImageSide);

/// Upright, as its EXIF data says, with 8 bits a channel, and on white where it is transparent.
Image read_image(const std::filesystem::path& path);
/// The same, in those `tones` and `resized`. A large JPEG is shrunk while it is decoded, which is
/// several times faster.
Image read_image(const std::filesystem::path& path, const ImageShape& shape,
                 const Tones& tones = Tones());
/// From a file's bytes. `origin` names them in errors.
Image decode_image(std::string_view bytes, std::string_view origin = "image");

/// The bytes of a PNG file.
std::string to_png(const Image& image);

}  // namespace ingot
