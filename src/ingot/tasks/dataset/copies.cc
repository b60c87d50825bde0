#include "ingot/tasks/dataset/copies.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <future>
#include <unordered_set>

#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"
#include "ingot/base/os/system.h"
#include "ingot/base/philox.h"
#include "ingot/data/audio/audio_file.h"
#include "ingot/data/image_file.h"
#include "ingot/data/table/categories.h"
#include "ingot/data/text/tokens.h"
#include "ingot/tasks/parts/cell_values.h"

namespace ingot::tasks {
namespace {

using Hashes = std::vector<std::uint64_t>;

/// Far more than a header.
constexpr std::size_t kComparedBytes = 1 << 16;
/// A JPEG is shrunk towards this while it is decoded, which saves most of the time.
constexpr std::int64_t kComparedSide = 256;
constexpr std::size_t kLeastVariedValues = 20;
constexpr std::int64_t kImagesInTask = 16;
/// Odd, so that no bit is lost.
constexpr std::uint64_t kHashMultiplier = 0x9e37'79b9'7f4a'7c15;

std::uint64_t hash_of(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

template <class Number>
std::uint64_t hash_of(const std::vector<Number>& values) {
  return hash_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number)});
}

std::uint64_t hash_of_start(const std::string& file) {
  std::string start(kComparedBytes, '\0');
  start.resize(std::ifstream(file, std::ios::binary).read(start.data(), kComparedBytes).gcount());
  std::error_code unknown_size;
  return derive_key(hash_of(start), std::filesystem::file_size(file, unknown_size));
}

/// As red, green, blue and opacity, so that it does not matter which of those the file stores.
std::uint64_t hash_of_image(const std::string& file) {
  const Samples samples = read_samples(file, kComparedSide);
  const auto [height, width, channels] = samples.shape;
  const std::uint16_t* pixel = samples.values.data();
  const std::int64_t next = channels > 1 ? 1 : 0;
  std::vector<std::uint64_t> line(width);
  std::uint64_t hash = 0;
  for (std::int64_t y = 0; y < height; ++y) {
    for (std::uint64_t& packed : line) {
      packed = samples.has_alpha ? pixel[channels] : UINT16_MAX;
      for (std::int64_t c = 0; c < 3 && packed != 0; ++c) packed = packed << 16 | pixel[c * next];
      pixel += samples.stride();
    }
    hash = derive_key(hash, hash_of(line));
  }
  return hash;
}

/// One channel that is stored twice counts once.
std::uint64_t hash_of_recording(const std::string& file) {
  const std::vector<Audio> channels = read_channels(file);
  std::uint64_t hash = channels[0].rate;
  for (std::size_t c = 0; c < channels.size(); ++c) {
    if (c == 0 || channels[c].samples != channels[0].samples)
      hash = derive_key(hash, hash_of(channels[c].samples));
  }
  return hash;
}

/// A file that cannot be decoded is for its encoder to name.
Hashes hash_files(const Strings& files, std::uint64_t (*hash)(const std::string&), int threads) {
  Hashes hashes(files.size());
  const auto hash_range = [&](std::int64_t first) {
    for (std::int64_t i = first; i < std::min(first + kImagesInTask, std::ssize(files)); ++i) {
      try {
        hashes[i] = hash(files[i]);
      } catch (const InputError&) {
        hashes[i] = hash_of_start(files[i]);
      }
    }
  };
  // In short rounds, since only this thread hears of an interrupt.
  for (std::int64_t first = 0; first < std::ssize(files); first += threads * kImagesInTask) {
    std::vector<std::future<void>> others;
    for (int i = 1; i < threads && first + i * kImagesInTask < std::ssize(files); ++i)
      others.push_back(std::async(std::launch::async, hash_range, first + i * kImagesInTask));
    hash_range(first);
    for (std::future<void>& other : others) other.get();
  }
  return hashes;
}

/// Programs differ in the last digits that they write of a fraction, and some keep only a float.
std::uint64_t hash_of_number(double value) {
  constexpr double kLargestWholeFloat = 0x1p24;
  const bool fits_float = std::abs(value) < kLargestWholeFloat && std::abs(value) > 1e-30;
  return std::hash<double>()(fits_float ? static_cast<float>(value) : value);
}

Hashes hash_categories(const Field& field) {
  const Spelling& spelling = field.spelling;
  const auto key_of = spelling.alike == Alike::distinct ? value_key : likeness_key;
  std::unordered_map<std::string_view, std::uint64_t> known;
  Hashes hashes;
  for (const std::string& cell : field.texts) {
    check_interrupt();
    const auto [entry, is_new] = known.try_emplace(cell);
    if (is_new && !spelling.lacks_name(cell))
      entry->second = hash_of(key_of(cell, spelling.decimal));
    hashes.push_back(entry->second);
  }
  return hashes;
}

Hashes hash_arrays(const Field& field) {
  Hashes hashes(field.size());
  for (const Column& column : field.columns) {
    const Tensor values = column.values();
    if (values.bytes().empty()) continue;
    const std::size_t step = values.bytes().size() / values.dim(0).value();
    const char* at = reinterpret_cast<const char*>(values.bytes().data());
    for (std::int64_t row = 0; row < column.size(); at += column.length(row++) * step)
      hashes[row] = derive_key(hashes[row], hash_of({at, column.length(row) * step}));
  }
  return hashes;
}

/// Rows of numbers, whatever their dtype.
Hashes hash_matrix(const Column& matrix) {
  const std::vector<double> values = matrix.values().to_vector<double>();
  Hashes hashes(matrix.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::uint64_t& hash = hashes[i / (values.size() / hashes.size())];
    hash = hash * kHashMultiplier + hash_of_number(values[i]);
  }
  return hashes;
}

Hashes hash_as_written(const Field& field) {
  if (field.texts.empty()) return hash_arrays(field);  // or else any columns were made of them
  Hashes hashes;
  for (const std::string& text : field.texts)
    hashes.push_back(field.is_media() ? hash_of_start(text) : hash_of(text));
  return hashes;
}

Hashes hash_values(const Field& field, int threads) {
  const std::string& kind = field.kind;
  if (kind == "number" && !field.columns.empty()) return hash_matrix(field.columns[0]);
  if (field.texts.empty()) return hash_arrays(field);
  if (kind == "image")
    return hash_files(field.texts, hash_of_image, threads > 0 ? threads : available_cores());
  // libsndfile keeps the cause of a failure in a global.
  if (kind == "audio") return hash_files(field.texts, hash_of_recording, 1);
  if (kind == "category") return hash_categories(field);
  Hashes hashes;
  if (kind == "text") {
    for (const std::string& text : field.texts) {
      check_interrupt();
      hashes.push_back(hash_of(join(split_words(text), " ")));
    }
  } else if (kind == "date") {
    for (const double seconds : cell_values(field, ColumnType::date))
      hashes.push_back(std::hash<double>()(seconds));
  } else if (kind == "number" || kind == "raw") {
    for (const double value : cell_values(field, ColumnType::number))
      hashes.push_back(hash_of_number(value));
  }
  return hashes.empty() ? hash_as_written(field) : hashes;
}

template <class HashField>
Hashes hash_rows(const Records& records, HashField hash_field) {
  Hashes hashes(records.size());
  for (const Field& field : records.inputs) {
    const Hashes own = hash_field(field);
    for (std::size_t row = 0; row < own.size(); ++row)
      hashes[row] = derive_key(hashes[row], own[row]);
  }
  return hashes;
}

}  // namespace

std::vector<std::uint64_t> fingerprints(const Records& records, int threads) {
  if (!records.fingerprints.empty()) return records.fingerprints;
  return hash_rows(records, [&](const Field& field) { return hash_values(field, threads); });
}

std::vector<std::uint64_t> written_fingerprints(const Records& records) {
  return hash_rows(records, hash_as_written);
}

bool has_varied_input(const Records& records) {
  return std::ranges::any_of(records.inputs, [&](const Field& field) {
    if (field.kind == "category") return false;
    const Hashes hashes =
        records.inputs.size() == 1 ? fingerprints(records) : hash_values(field, /*threads=*/1);
    return std::unordered_set(hashes.begin(), hashes.end()).size() >= kLeastVariedValues;
  });
}

RowIds without_copies(const Records& records, const RowIds& rows) {
  const Hashes prints = fingerprints(records);
  std::unordered_map<std::uint64_t, std::int64_t> counts;
  for (const std::int64_t row : rows) ++counts[prints[row]];
  if (counts.size() == rows.size() || !has_varied_input(records)) return rows;
  RowIds kept;
  for (const std::int64_t row : rows) {
    std::int64_t& count = counts[prints[row]];
    if (count > 0) kept.push_back(row);
    if (count <= kMostCopies) count = 0;
  }
  return kept;
}

Overlap::Overlap(const Records& test) {
  for (const std::uint64_t print : fingerprints(test)) ++unseen_[print];
}

void Overlap::look_in(const Records& training) {
  if (unseen_.empty()) return;
  for (const std::uint64_t print : fingerprints(training)) {
    if (const auto found = unseen_.extract(print)) count_ += found.mapped();
  }
}

}  // namespace ingot::tasks
