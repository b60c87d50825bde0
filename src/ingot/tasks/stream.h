#pragma once

// Training on labelled text or a table that is larger than memory.
//
// The file is cut into small pieces. Some, spread evenly over it, are a sample, which is split and
// learned from as any data is. An epoch takes the pieces in random order, a window of them at a
// time, and shuffles the examples within the window.

#include <set>

#include "ingot/data/pieces.h"
#include "ingot/tasks/model.h"
#include "ingot/train/source.h"

namespace ingot::tasks {

class Stream {
 public:
  /// Nothing if the source is small, or of a kind that is read whole. `window` is in MiB; by
  /// default it is 32, and only files of more than four windows stream.
  static std::optional<Stream> open(const Source& source, std::optional<double> window);

  const Format& format() const { return *format_; }

  /// The records of the sample, with the numbers that their lines have in the file. They are read
  /// for `model`, if there is one.
  Records sample(const Model* model) const;

  /// Reads every piece for `model`, to count its examples and to find its faults. A piece with a
  /// class that the model lacks joins the sample.
  void survey(const Model& model);

  /// Of the file's bytes, once it is surveyed.
  std::uint32_t checksum() const { return checksum_; }

  /// All examples but those that start on the lines `held_out`. The file must be surveyed.
  DataSource source(const Model& model, const std::set<std::int64_t>& held_out) const;

 private:
  class Epoch;

  Stream(const Source& source, const Format& format, std::int64_t window);

  /// `bytes` in place of the file. They need have no examples.
  Records parse(const std::string& name, std::string_view bytes, Gap gap, const Model* model) const;
  Records read(std::size_t piece, const Model* model) const;
  void set_header_apart();

  std::filesystem::path path_;
  ReadOptions options_;
  const Format* format_;
  std::vector<Piece> pieces_;
  std::set<std::size_t> sampled_;
  /// A table's lines before the first example. They are put before each piece.
  std::string header_;
  std::int64_t header_lines_ = 0;
  /// The examples in each piece.
  std::vector<std::int64_t> counts_;
  std::uint32_t checksum_ = 0;
};

}  // namespace ingot::tasks
