#include <sys/stat.h>
#include <unistd.h>

#include "ingot/base/os/system.h"
#include "ingot/graph/leaves.h"
#include "ingot/io/files.h"
#include "support/testing.h"

namespace ingot::testing {
namespace {

namespace fs = std::filesystem;

TEST(WriteFile, FollowsSymbolicLinksEvenToNothing) {
  const TemporaryFolder folder;
  fs::create_directory(folder / "store");
  fs::create_symlink("real", folder / "store/near");
  fs::create_symlink("store/near", folder / "far");
  for (const char* content : {"first", "second"}) {
    write_file(folder / "far", content);
    EXPECT_EQ(read_file(folder / "store/real"), content);
  }
  EXPECT_TRUE(fs::is_symlink(folder / "far") && fs::is_symlink(folder / "store/near"));
  fs::create_symlink("loop", folder / "loop");
  EXPECT_ERROR(write_file(folder / "loop", ""), "loop: cannot be written: Too many levels");
}

TEST(WriteFile, KeepsThePermissionsAndTheOwner) {
  const TemporaryFolder folder;
  const fs::path path = folder / "file";
  write_file(path, "old");
  const uid_t owner = geteuid() == 0 ? 1234 : geteuid();
  ASSERT_EQ(chown(path.c_str(), owner, -1), 0);
  for (const mode_t mode : {0600, 0666, 0750}) {
    chmod(path.c_str(), mode);
    write_file(path, "new");
    struct stat status = {};
    ASSERT_EQ(stat(path.c_str(), &status), 0);
    EXPECT_EQ(status.st_mode & ALLPERMS, mode);
    EXPECT_EQ(status.st_uid, owner);
  }
}

TEST(WriteFile, KeepsHardLinksButNeverChangesMappedTensors) {
  const TemporaryFolder folder;
  save(folder / "a.npy", {{"a", asarray({1.0F, 2.0F, 3.0F})}});
  fs::create_hard_link(folder / "a.npy", folder / "b.npy");
  {
    const NamedTensors mapped = load(folder / "b.npy", {.mmap = true});
    EXPECT_ERROR(write_file(folder / "a.npy", "short"), "would have to be written in place");
    EXPECT_TRUE(holds(mapped.at("b"), {1, 2, 3}));
  }
  write_file(folder / "a.npy", "short");
  EXPECT_EQ(read_file(folder / "b.npy"), "short");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path), {}), 2);
}

}  // namespace
}  // namespace ingot::testing
