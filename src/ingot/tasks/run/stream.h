#pragma once

// Training on labelled text or a table that is larger than memory.
//
// The file is cut into small pieces. Some, spread evenly over it, are a sample, which is split and
// learned from as any data is. An epoch takes the pieces in random order, a window of them at a
// time, and shuffles the examples within the window.

#include <functional>
#include <set>
#include <unordered_set>

#include "ingot/data/text/pieces.h"
#include "ingot/tasks/model/pipeline.h"
#include "ingot/train/source.h"

namespace ingot::tasks {

/// What training leaves out of a file.
struct HeldOut {
  /// Holds out these `rows` of the sample. If the split kept all their copies with them, copies in
  /// the rest of the file are held out too.
  HeldOut(const Records& sample, const RowIds& rows);

  /// Whether each row of a piece is left to train on.
  std::vector<bool> spares(const Records& records) const;
  bool operator==(const HeldOut&) const = default;

  /// Where the validation examples start, and the `fingerprints` of their inputs.
  std::set<std::int64_t> lines;
  std::unordered_set<std::uint64_t> inputs;
};

class Stream {
 public:
  /// Nothing if the source is small, or of a kind that is read whole. `window` is in MiB; by
  /// default it is 32, and only files of more than four windows stream.
  static std::optional<Stream> open(const Source& source, std::optional<double> window);

  const Format& format() const { return *format_; }

  /// The records of the sample, with the numbers that their lines have in the file. They are read
  /// for `model`, if there is one.
  Records sample(const Pipeline* model) const;

  /// Reads every piece for `model`, to count its training examples, to find its faults, and to
  /// `visit` it. A piece with a class that the model lacks joins the sample. Returns whether any
  /// did, in which case the model must be learned again.
  bool survey(const Pipeline& model, const HeldOut& held_out,
              const std::function<void(const Records&)>& visit);

  /// The examples in the file, once it is surveyed.
  std::int64_t size() const { return size_; }
  /// Of the file's bytes, once it is surveyed.
  std::uint32_t checksum() const { return checksum_; }

  /// All examples but those that were held out in the last survey.
  DataSource source(const Pipeline& model) const;

 private:
  class Epoch;

  Stream(const Source& source, const Format& format, std::int64_t window);

  /// `bytes` in place of the file. They need have no examples.
  Records parse(const std::string& name, std::string_view bytes, std::optional<Gap> gap,
                const Pipeline* model) const;
  Records read(std::size_t piece, const Pipeline* model) const;
  void set_header_apart();

  std::filesystem::path path_;
  ReadOptions options_;
  const Format* format_;
  std::vector<Piece> pieces_;
  std::set<std::size_t> sampled_;
  /// A table's lines before the first example. They are put before each piece.
  std::string header_;
  std::int64_t header_lines_ = 0;
  /// Which examples of each piece are for training, and how many.
  std::vector<std::vector<bool>> is_trained_on_;
  std::vector<std::int64_t> counts_;
  std::int64_t size_ = 0;
  std::uint32_t checksum_ = 0;
};

}  // namespace ingot::tasks
