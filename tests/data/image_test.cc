// tests/python/test_images.py compares decoding and resizing with Pillow's.

#include "ingot/data/image.h"

// clang-format off
#include <cstdio>  // which the next one needs
#include <jpeglib.h>
// clang-format on
#include <zlib.h>

#include <map>
#include <set>

#include "ingot/base/os/system.h"
#include "ingot/data/augment.h"
#include "ingot/data/cifar.h"
#include "ingot/data/image_file.h"
#include "ingot/data/image_folder.h"
#include "ingot/train/source.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

using Levels = std::vector<std::uint8_t>;

/// No two neighbours are alike.
Image speckled(const ImageShape& shape) {
  Image image(shape);
  for (std::size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = i * 7 + 1;
  return image;
}

std::string grey_jpeg(Image image) {
  jpeg_compress_struct jpeg = {};
  jpeg_error_mgr errors = {};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &bytes, &size);
  jpeg.image_height = image.shape.height;
  jpeg.image_width = image.shape.width;
  jpeg.input_components = 1;
  jpeg.in_color_space = JCS_GRAYSCALE;
  jpeg_set_defaults(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  for (std::int64_t y = 0; y < image.shape.height; ++y) {
    JSAMPROW row = image.at(y, 0);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  const std::string file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

void put_big_endian(std::string& bytes, std::size_t at, int count, std::uint32_t value) {
  for (int i = 0; i < count; ++i) bytes[at + i] = static_cast<char>(value >> 8 * (count - 1 - i));
}

TEST(ImageFiles, PngKeepsEveryPixel) {
  for (const std::int64_t channels : {1, 3}) {
    const Image image = speckled({5, 9, channels});
    const Image read = decode_image(to_png(image));
    EXPECT_EQ(read.shape, image.shape);
    EXPECT_EQ(read.pixels, image.pixels);
  }
}

TEST(ImageFiles, EveryTruncationIsNamed) {
  const Image image = speckled({9, 17, 1});
  for (const std::string& whole : {to_png(image), grey_jpeg(image)}) {
    EXPECT_EQ(decode_image(whole).shape, image.shape);
    for (std::size_t length = 1; length < whole.size(); ++length) {
      EXPECT_INPUT_ERROR(decode_image(whole.substr(0, length), "cat"),
                         "cat: not a readable image: it is cut short")
          << length;
    }
  }
  EXPECT_INPUT_ERROR(decode_image("", "cat"), "cat: it is empty");
  EXPECT_INPUT_ERROR(decode_image("<html>", "cat"), "cat: it is neither PNG nor JPEG");
  EXPECT_INPUT_ERROR(read_image("no/\x1b.png"), "no/\\x1b.png: cannot be read: No such file");
}

TEST(ImageFiles, NoDamagedByteOfAPngGoesUnnoticed) {
  const Image image = speckled({4, 4, 3});
  const std::string whole = to_png(image);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] ^= 0x10;
    try {
      EXPECT_EQ(decode_image(damaged, "cat").pixels, image.pixels) << at;
    } catch (const InputError& error) {
      EXPECT_TRUE(has(error.what(), "cat: "));
    }
  }
}

TEST(ImageFiles, TooManyPixelsAreRefusedFromTheHeader) {
  std::string png = to_png(speckled({1, 1, 1}));
  put_big_endian(png, 16, 4, 2'000'000'000);
  put_big_endian(png, 29, 4, crc32(0, reinterpret_cast<const Bytef*>(&png[12]), 17));
  EXPECT_INPUT_ERROR(decode_image(png), "it claims 2000000000 x 1 pixels, and the limits are");

  std::string jpeg = grey_jpeg(speckled({1, 1, 1}));
  put_big_endian(jpeg, jpeg.find("\xff\xc0") + 5, 4, 20'000 << 16 | 30'000);
  EXPECT_INPUT_ERROR(decode_image(jpeg), "it claims 30000 x 20000 pixels");
}

TEST(ImageFiles, AFolderIsListedInOrderWithoutItsStrayFiles) {
  const TemporaryFolder folder;
  for (const char* name :
       {"b/1.PNG", "a/deep/2.jpeg", "top.jpg", "a/._2.jpg", ".DS_Store", "__MACOSX/a/3.png"}) {
    std::filesystem::create_directories((folder / name).parent_path());
    write_file(folder / name, to_png(speckled({2, 2, 1})));
  }
  write_file(folder / "b/notes.txt", "PNG");
  std::filesystem::create_directory_symlink("..", folder / "b/loop");
  const ImageFolder found(folder.path);
  EXPECT_EQ(found.files,
            (std::vector{folder / "a/deep/2.jpeg", folder / "b/1.PNG", folder / "top.jpg"}));
  EXPECT_EQ(found.labels, (std::vector<std::string>{"a", "b", ""}));
  EXPECT_EQ(found.skipped.size(), 5);
  // The mean of 1, 8, 15 and 22, rounded.
  EXPECT_TRUE(holds(image_column(found.files, {1, 1, 1}).values(), {12, 12, 12}));
  EXPECT_INPUT_ERROR(ImageFolder{folder / "c"}, "c: cannot be read");
}

TEST(Cifar, PlanesBecomeChannels) {
  const TemporaryFolder folder;
  std::string planes = std::string(1024, 'r') + std::string(1024, 'g') + std::string(1024, 'b');
  planes[1024 + 32 * 2 + 5] = 'x';
  write_file(folder / "ten", '\7' + planes);
  write_file(folder / "hundred", "\23\143" + planes);
  const Dataset ten = read_cifar({folder / "ten", folder / "ten"}, CifarLabels::ten);
  EXPECT_EQ(std::string(reinterpret_cast<char*>(image_at(ten.columns()[0], 1).at(2, 5)), 6),
            "rxbrgb");
  EXPECT_TRUE(holds(ten.tensors()[1], {7, 7}));
  EXPECT_TRUE(holds(read_cifar({folder / "hundred"}, CifarLabels::coarse).tensors()[1], {19}));
  EXPECT_TRUE(holds(read_cifar({folder / "hundred"}, CifarLabels::fine).tensors()[1], {99}));
  EXPECT_INPUT_ERROR(read_cifar({folder / "hundred"}, CifarLabels::ten), "3073 bytes each");
  write_file(folder / "ten", '\12' + planes);
  EXPECT_INPUT_ERROR(read_cifar({folder / "ten"}, CifarLabels::ten), "example 1 has the label 10");
}

TEST(OnDemand, MakesOnlyWhatABatchAsksFor) {
  RowIds made;
  const Column column = ragged_on_demand(
      RowIds{1, 3, 2}, {}, uint8, [&](std::int64_t row, std::uint64_t, std::span<std::byte> out) {
        made.push_back(row);
        std::ranges::fill(out, static_cast<std::byte>(row + 1));
      });
  const Column chosen = column.range(1, 3).select(RowIds{1, 0, 1});
  EXPECT_EQ(chosen.bytes(), 7);
  EXPECT_TRUE(made.empty());
  const Tensors batch = chosen.batch(RowIds{0, 1});
  EXPECT_TRUE(holds(batch[0], {3, 3, 0, 2, 2, 2}));
  EXPECT_TRUE(holds(batch[1], {2, 3}));
  EXPECT_EQ(made, (RowIds{2, 1}));
  EXPECT_TRUE(holds(column.values(), {1, 2, 2, 2, 3, 3}));
  EXPECT_ERROR(column.batch(RowIds{3}), "there is no example 3 among 3");
}

TEST(OnDemand, LargeImagesAreScoredAFewAtATime) {
  const Dataset photos({on_demand(9, {1024, 1024, 1}, uint8, {})});
  EXPECT_EQ(sorted_batches(photos, 256), (std::vector<RowIds>{{0, 1, 2, 3}, {4, 5, 6, 7}, {8}}));
}

/// All that `options` make of an image.
std::set<Levels> outcomes(const Tensor& image, const Augmentation& options) {
  std::set<Levels> found;
  for (std::uint64_t key = 0; key < 200; ++key)
    found.insert(augmented(Image(image), options, key).pixels);
  return found;
}

TEST(Augmentation, EachSettingDoesWhatItSays) {
  const Tensor row = asarray(Levels{10, 20, 60}, {1, 3});
  EXPECT_EQ(outcomes(row, {}), (std::set<Levels>{{10, 20, 60}}));
  EXPECT_EQ(outcomes(row, {.flip = true}), (std::set<Levels>{{10, 20, 60}, {60, 20, 10}}));
  EXPECT_EQ(outcomes(row, {.crop = 0.3}),
            (std::set<Levels>{{10, 10, 20}, {10, 20, 60}, {20, 60, 60}}));
  EXPECT_EQ(outcomes(row, {.cutout = 1}),
            (std::set<Levels>{{30, 20, 60}, {10, 30, 60}, {10, 20, 30}}));
  // Plain grey has no contrast or saturation, which leaves its brightness.
  const std::set<Levels> greys = outcomes(eval(full({1, 1, 3}, 20, uint8)), {.colour = 0.25});
  EXPECT_EQ(*greys.begin(), Levels(3, 15));
  EXPECT_EQ(*greys.rbegin(), Levels(3, 25));
  EXPECT_EQ(greys.size(), 11);
  EXPECT_ERROR(outcomes(row, {.crop = 4}), "expected a crop from 0 to 1, got 4");
}

TEST(Augmentation, DependsOnSeedEpochAndExampleAlone) {
  const Tensor images = asarray(speckled({6 * 8, 8, 3}).pixels, {6, 8, 8, 3});
  const Augmentation all = {.crop = 0.25, .flip = true, .colour = 0.2, .cutout = 0.5};
  const DataSource source = shuffled_source(augmented({{images, eval(arange(6))}}, all));
  EXPECT_GT(source.ahead, 0);
  const auto epoch = [&](std::uint64_t seed, std::int64_t batch) {
    std::map<std::int64_t, Levels> by_row;
    for (std::int64_t first = 0; first < 6; first += batch) {
      const Tensors step = source.epoch({.batch = batch, .seed = seed})(first, batch);
      const RowIds rows = step[1].to_vector<std::int64_t>();
      for (std::int64_t i = 0; i < batch; ++i) by_row[rows[i]] = image_at(step[0], i).pixels;
    }
    return by_row;
  };
  EXPECT_EQ(epoch(1, 1), epoch(1, 3));
  for (std::int64_t row = 0; row < 6; ++row) EXPECT_NE(epoch(1, 6)[row], epoch(2, 6)[row]);
}

TEST(Augmentation, NeverFlipsOrShortensALine) {
  const Column line = ragged({asarray(Levels{1, 1, 2, 2, 3, 3}, {3, 2, 1})});
  const Dataset varied = augmented({{line}}, {.crop = 0.5, .flip = true});
  for (std::uint64_t key = 0; key < 20; ++key)
    EXPECT_EQ(image_at(varied.columns()[0], 0, key).pixels, (Levels{1, 2, 3, 1, 2, 3}));
}

}  // namespace
}  // namespace ingot::testing
