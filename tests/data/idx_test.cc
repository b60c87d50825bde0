#include "ingot/data/idx.h"

#include <zlib.h>

#include "ingot/base/os/system.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

class Idx : public ::testing::Test {
 protected:
  Tensor read(std::string_view bytes) const {
    write_file(folder / "file", bytes);
    return read_idx(folder / "file");
  }

  std::string gzipped(const std::string& bytes) const {
    gzFile file = gzopen((folder / "zipped").c_str(), "wb");
    gzwrite(file, bytes.data(), bytes.size());
    gzclose(file);
    return read_file(folder / "zipped");
  }

  TemporaryFolder folder;
};

TEST_F(Idx, ReadsPlainAndGzippedFiles) {
  const std::string bytes = idx_file({2, 1, 2}, "\1\2\3\xff");
  EXPECT_EQ(read(bytes).shape(), (Shape{2, 1, 2}));
  EXPECT_TRUE(holds(read(bytes), {1, 2, 3, 255}));
  EXPECT_TRUE(holds(read(gzipped(bytes)), {1, 2, 3, 255}));
}

TEST_F(Idx, ReadsBigEndianElements) {
  std::string bytes = idx_file({1}, {"\x3f\xc0\0\0", 4});
  bytes[2] = 0x0d;
  EXPECT_TRUE(holds(read(bytes), {1.5}));
}

TEST_F(Idx, RefusesEveryTruncation) {
  const std::string plain = idx_file({2, 3}, "abcdef");
  for (const std::string& whole : {plain, gzipped(plain)}) {
    for (std::size_t length = 0; length < whole.size(); ++length) {
      EXPECT_INPUT_ERROR(read(whole.substr(0, length)), "cut short") << length;
    }
  }
}

TEST_F(Idx, RefusesLiesWithoutAllocatingForThem) {
  EXPECT_INPUT_ERROR(read(idx_file({4'000'000'000, 1'000'000}, "abc")), "cut short");
  EXPECT_INPUT_ERROR(read(idx_file({4'000'000'000, 4'000'000'000, 9}, "")), "impossibly large");
  EXPECT_INPUT_ERROR(read(idx_file({2}, "abc")), "more follows");
  EXPECT_INPUT_ERROR(read("<html>404</html>"), "does not start with an IDX header");
}

TEST_F(Idx, FindsFilesAsPeopleUnpackThem) {
  for (const char* name :
       {"train-images.idx3-ubyte", "train-images-idx3-ubyte.gz", "._train-images.idx3-ubyte",
        "train-images-idx3-ubyte.md5", "latest-images-idx3-ubyte"}) {
    write_file(folder / name, idx_file({1, 2}, "ab"));
  }
  EXPECT_INPUT_ERROR(IdxFolder(folder.path).train.value_or(IdxPair()).read(),
                     "the labels that go with it are not in its folder");
  write_file(folder / "TRAIN-LABELS-IDX1-UBYTE", idx_file({2}, "ab"));
  EXPECT_INPUT_ERROR(IdxFolder(folder.path).train.value_or(IdxPair()).read(), "has 1 images, but");
  write_file(folder / "other-train-labels-idx1-ubyte.gz", "");
  EXPECT_INPUT_ERROR(IdxFolder{folder.path}, "Keep one data set in a folder");
}

TEST_F(Idx, RefusesALargeArchiveThatLacksOnlyItsChecksum) {
  for (const int size : {300'000, (1 << 20) - 1, 1 << 20}) {
    const std::string whole = gzipped(idx_file({size}, std::string(size, 'x')));
    EXPECT_INPUT_ERROR(read(whole.substr(0, whole.size() - 8)), "cut short") << size;
  }
}

}  // namespace
}  // namespace ingot::testing
