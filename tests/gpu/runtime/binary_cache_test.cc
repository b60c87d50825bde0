#include "ingot/gpu/runtime/binary_cache.h"

#include "ingot/base/os/system.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(BinaryCache, KeepsBinariesAndIgnoresDamagedOnes) {
  const TemporaryFolder folder;
  setenv("INGOT_CACHE", (folder / "new/cache").c_str(), 1);
  const std::string binary("a\0b\n", 4);
  EXPECT_EQ(gpu::find_binary("source"), std::nullopt);
  gpu::keep_binary("source", binary);
  EXPECT_EQ(gpu::find_binary("source"), binary);
  EXPECT_EQ(gpu::find_binary("other source"), std::nullopt);

  const auto file = std::filesystem::directory_iterator(folder / "new/cache")->path();
  const std::string whole = read_file(file);
  for (const std::size_t kept : {std::size_t{0}, whole.size() / 2, whole.size() - 1}) {
    write_file(file, whole.substr(0, kept));
    EXPECT_EQ(gpu::find_binary("source"), std::nullopt);
  }

  setenv("INGOT_CACHE", (file / "below a file").c_str(), 1);
  gpu::keep_binary("source", binary);
  EXPECT_EQ(gpu::find_binary("source"), std::nullopt);
  unsetenv("INGOT_CACHE");
}

}  // namespace
}  // namespace ingot::testing
