// The part of ingot.data that reads and changes images. An image is uint8 [height, width,
// channels].

#include "bind.h"
#include "ingot/data/augment.h"
#include "ingot/data/cifar.h"
#include "ingot/data/image_file.h"
#include "ingot/data/image_folder.h"

namespace ingot::python {
namespace {

using ImageSizes = std::array<std::int64_t, 3>;

ImageShape to_image_shape(const ImageSizes& sizes) { return {sizes[0], sizes[1], sizes[2]}; }

void bind_image_files(nb::module_& m) {
  const nb::call_guard<WithoutGil> unlocked;
  m.def(
      "read_image",
      [](const std::filesystem::path& path, const std::optional<ImageSizes>& shape) {
        return (shape ? read_image(path, to_image_shape(*shape)) : read_image(path)).tensor();
      },
      "path"_a, "shape"_a = nb::none(), unlocked,
      "A PNG or JPEG file, upright and on white, as uint8 [height, width, 1 or 3]; or resized to "
      "such a shape.");
  m.def(
      "read_image_shape",
      [](const std::filesystem::path& path) {
        const auto [height, width, channels] = read_image_shape(path);
        return nb::make_tuple(height, width, channels);
      },
      "path"_a, "The shape that `read_image` gives, from the header alone.");
  m.def(
      "decode_image",
      [](const nb::bytes& bytes) {
        const std::string_view view(bytes.c_str(), bytes.size());
        const WithoutGil released;
        return decode_image(view).tensor();
      },
      "bytes"_a, "As `read_image`, from the bytes of a file.");
  m.def(
      "to_png",
      [](const Tensor& image) {
        const std::string bytes = to_png(Image(read(image)));
        return nb::bytes(bytes.data(), bytes.size());
      },
      "image"_a, "The bytes of a PNG file.");

  nb::class_<ImageFolder>(m, "ImageFolder",
                          "The images under a folder, in the order of their paths.")
      .def(nb::init<std::filesystem::path>(), "folder"_a, unlocked)
      .def_ro("files", &ImageFolder::files)
      .def_ro("labels", &ImageFolder::labels, "The subfolder that each file is under, or ''.")
      .def_ro("skipped", &ImageFolder::skipped, "The other files, and all that is hidden.");
  m.def(
      "image_column",
      [](const std::vector<std::filesystem::path>& files, const ImageSizes& shape) {
        return image_column(files, to_image_shape(shape));
      },
      "files"_a, "shape"_a,
      "A column whose files are read and resized when a batch asks for them.");
  m.def(
      "read_cifar",
      [](const std::vector<std::filesystem::path>& files, std::string_view labels) {
        return read_cifar(files,
                          choice<CifarLabels>("read_cifar", labels, {"ten", "fine", "coarse"}));
      },
      "files"_a, "labels"_a = "ten", unlocked,
      "Images and labels: CIFAR-10's 'ten', or CIFAR-100's 'fine' or 'coarse'.");
}

void bind_image_changes(nb::module_& m) {
  const nb::call_guard<WithoutGil> unlocked;
  m.def(
      "resized",
      [](const Tensor& image, const ImageSizes& shape) {
        return resized(Image(image), to_image_shape(shape)).tensor();
      },
      "image"_a, "shape"_a, unlocked, "Stretched to (height, width, channels), with antialiasing.");
  m.def(
      "augmented",
      [](const Dataset& examples, double crop, bool flip, double colour, double cutout) {
        return augmented(examples, {crop, flip, colour, cutout});
      },
      "examples"_a, nb::kw_only(), "crop"_a = 0.0, "flip"_a = false, "colour"_a = 0.0,
      "cutout"_a = 0.0,
      "The same examples, whose columns of uint8 [height, width, 1 or 3] vary in each epoch of "
      "`fit`.");
}

void bind_images(nb::module_& parent) {
  nb::module_ m = parent.def_submodule("data");
  bind_image_files(m);
  bind_image_changes(m);
}

const Bindings kImageBindings(bind_images);

}  // namespace
}  // namespace ingot::python
