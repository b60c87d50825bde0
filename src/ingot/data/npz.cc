#include "ingot/data/npz.h"

#include <zip.h>

#include <deque>

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"
#include "ingot/io/formats.h"

namespace ingot {
namespace {

constexpr std::string_view kArraySuffix = ".npy";
constexpr int kDeflateLevel = 6;  // zlib's default, and so NumPy's; libzip's is the slow 9
constexpr std::uint64_t kMostArrayBytes = std::uint64_t{8} << 30;

[[noreturn]] void reject_archive(std::string_view origin, std::string_view cause) {
  throw InputError(fmt::format("{}: not a readable npz file: {}.", origin, cause),
                   "Save it with numpy.savez, or copy it again.");
}

std::string zip_reason(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  return reason;
}

}  // namespace

NpzFile::NpzFile(const std::filesystem::path& path) : path_(path) {
  int code = 0;
  zip_t* const opened = zip_open(path.c_str(), ZIP_RDONLY, &code);
  if (opened == nullptr) reject_archive(path_, zip_reason(code));
  archive_.reset(opened, zip_discard);
  for (std::int64_t i = 0; i < zip_get_num_entries(opened, 0); ++i) {
    const char* const entry = zip_get_name(opened, i, 0);
    if (entry == nullptr) reject_archive(path_, zip_strerror(opened));
    if (const std::string_view name = entry; name.ends_with(kArraySuffix))
      names_.emplace_back(name.substr(0, name.size() - kArraySuffix.size()));
  }
}

Tensor NpzFile::read(const std::string& name) const {
  const std::string origin = fmt::format("{}, '{}'", path_, printable(name));
  const std::string entry = name + std::string(kArraySuffix);
  zip_stat_t stated{};
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(
      zip_fopen(archive_.get(), entry.c_str(), 0), zip_fclose);
  if (!file || zip_stat(archive_.get(), entry.c_str(), 0, &stated) != 0)
    reject_archive(origin, zip_strerror(archive_.get()));
  if (stated.size > kMostArrayBytes) {
    throw InputError(fmt::format("{}: an array may take {} GiB, and this one takes {} bytes.",
                                 origin, kMostArrayBytes >> 30, stated.size));
  }
  // Memory grows as data arrives, whatever size is stated. Reading on to the end checks the CRC.
  std::string bytes;
  std::vector<char> piece(1 << 16);
  while (const std::int64_t got = zip_fread(file.get(), piece.data(), piece.size())) {
    if (got < 0) reject_archive(origin, zip_file_strerror(file.get()));
    bytes.append(piece.data(), got);
    if (bytes.size() > stated.size) reject_archive(origin, "it is larger than its entry states");
  }
  return read_npy(own_bytes(std::move(bytes)), origin);
}

NamedTensors load_npz(const std::filesystem::path& path) {
  const NpzFile file(path);
  NamedTensors tensors;
  for (const std::string& name : file.names()) tensors[name] = file.read(name);
  return tensors;
}

// The archive is made in memory, since libzip would not sync a file before it renames it.
void save_npz(const std::filesystem::path& path, const NamedTensors& tensors, NpzOptions options) {
  // libzip makes no archive of nothing, which is just the record that ends every archive.
  if (tensors.empty()) return write_file(path, "PK\5\6" + std::string(18, '\0'));
  const auto check = [&](bool done) {
    if (!done) fail("save: libzip could not make {}.", path.string());
  };
  using Source = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;
  const Source memory(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  std::deque<std::string> arrays;  // they must stay in place until the archive is closed
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  check(archive != nullptr);
  zip_source_keep(memory.get());
  for (const auto& [name, tensor] : tensors) {
    if (name.find('\0') != name.npos)
      fail("save: an npz file cannot have the name '{}'.", printable(name));
    const std::string& bytes = arrays.emplace_back(as_npy(tensor).joined());
    Source array(zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0), zip_source_free);
    const std::string entry = name + std::string(kArraySuffix);
    const std::int64_t index =
        zip_file_add(archive.get(), entry.c_str(), array.get(), ZIP_FL_ENC_UTF_8);
    check(index >= 0);
    std::ignore = array.release();
    const int method = options.compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
    check(zip_set_file_compression(archive.get(), index, method, kDeflateLevel) == 0);
  }
  check(zip_close(archive.get()) == 0);
  std::ignore = archive.release();

  zip_stat_t made{};
  check(zip_source_stat(memory.get(), &made) == 0 && zip_source_open(memory.get()) == 0);
  std::string bytes(made.size, '\0');
  check(zip_source_read(memory.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
  zip_source_close(memory.get());
  write_file(path, bytes);
}

}  // namespace ingot
