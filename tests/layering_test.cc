#include <algorithm>
#include <fstream>
#include <regex>

#include "support/testing.h"

namespace ingot::testing {
namespace {

// Data flows down this list, and a folder includes only folders above it.
const std::vector<std::string> kFolders = {
    "base", "graph", "ops",   "rewrite", "autodiff", "compiler",    "cpu",   "gpu",  "runtime",
    "io",   "nn",    "optim", "onnx",    "data",     "distributed", "train", "tasks"};

TEST(Layering, FoldersIncludeOnlyThoseAboveThem) {
  const std::filesystem::path root = INGOT_SOURCE_DIR "/src/ingot";
  const auto place = [](const std::string& path) {
    return std::ranges::find(kFolders, path.substr(0, path.find('/'))) - kFolders.begin();
  };
  int includes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (entry.is_directory() || entry.path().parent_path() == root) continue;
    const std::string file = entry.path().lexically_relative(root);
    EXPECT_LT(place(file), std::ssize(kFolders)) << file << " is in no known folder";
    std::ifstream text(entry.path());
    for (std::string line; std::getline(text, line);) {
      constexpr std::string_view kInclude = "#include \"ingot/";
      if (!line.starts_with(kInclude)) continue;
      EXPECT_LE(place(line.substr(kInclude.size())), place(file)) << file << ": " << line;
      ++includes;
    }
  }
  EXPECT_GT(includes, 100);
}

TEST(Layering, OnlyBaseOsIncludesTheSystemsHeaders) {
  const std::regex system_header(
      R"(#\s*include <((sys|linux|net|netinet|arpa)/.*|(unistd|fcntl|dlfcn|pthread|sched|dirent|)"
      R"(signal|spawn|poll|pwd|grp|netdb|termios|semaphore|fnmatch|glob|endian|strings|link)\.h)>)");
  const std::filesystem::path root = INGOT_SOURCE_DIR "/src";
  int allowed = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (entry.is_directory()) continue;
    std::ifstream text(entry.path());
    for (std::string line; std::getline(text, line);) {
      if (!line.starts_with('#') || !std::regex_search(line, system_header)) continue;
      EXPECT_EQ(entry.path().parent_path(), root / "ingot/base/os") << entry.path() << ": " << line;
      ++allowed;
    }
  }
  EXPECT_GT(allowed, 0);
}

}  // namespace
}  // namespace ingot::testing
