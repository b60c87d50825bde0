#pragma once

// The three kinds of part from which a model for a user's files is put together. A format reads
// records; an encoder makes one of their inputs into features; a goal says what the network's
// outputs mean. Each part is one file, in the folder of its kind, and a row in parts.cc.
//
// What a part learns from the training data is a `Description`, and it is built from that alone. So
// a model that was just trained and one that was loaded cannot differ.

#include <memory>
#include <span>

#include "ingot/nn/weights.h"
#include "ingot/tasks/records.h"

namespace ingot::tasks {

/// [batch, time, ...] with lengths [batch]; or [batch, ...], and `lengths` is not defined.
struct Padded {
  Tensor values;
  Tensor lengths;
};

struct Format {
  std::string_view name;
  bool (*recognizes)(const Source& source);
  Records (*read)(const Source& source);
};

class Encoder {
 public:
  struct Kind {
    std::string_view name;
    /// Adds to `settings` what it learns from the given rows.
    Description (*learn)(const Description& settings, const Field& field, const RowIds& rows);
    std::unique_ptr<Encoder> (*make)(const Description& settings);
  };

  virtual ~Encoder() = default;
  virtual std::string summary() const = 0;
  virtual std::vector<Column> encode(const Field& field, const Records& records) const = 0;
  /// Floats from a batch of those columns. An embedding, if it needs one, is `width` wide.
  virtual Padded features(const nn::Scope& scope, std::span<const Padded> columns,
                          std::int64_t width) const = 0;
};

/// A batch's loss, as a sum and the number of its terms.
struct Loss {
  Tensor total;
  Tensor count;
};

/// A fraction, such as "accuracy" or "wer".
struct Metric {
  std::string name;
  double value = 0;
};

class Goal {
 public:
  struct Kind {
    /// As --task has it.
    std::string_view name;
    /// Whether the network answers at every step, or once for an example.
    bool per_step;
    /// By default, small data sets get as many epochs as make this many steps.
    std::int64_t least_steps;
    Description (*learn)(const Description& settings, const Records& records);
    std::unique_ptr<Goal> (*make)(const Description& settings);
  };

  virtual ~Goal() = default;
  virtual std::string summary() const = 0;
  /// The size of the network's last axis.
  virtual std::int64_t outputs() const = 0;
  /// The labels that it chooses among, if it does.
  virtual Strings classes() const { return {}; }
  /// The targets, which go with the encoded `input`.
  virtual Column encode(const Records& records, const Column& input) const = 0;
  /// Where targets are classes, the share `smoothing` of each is spread evenly over them all.
  virtual Loss loss(const Padded& outputs, const Padded& targets, double smoothing) const = 0;
  /// From outputs that hold their values. A `beam` above 1 asks for a search, where there is one.
  virtual Strings predict(const Padded& outputs, std::int64_t beam) const = 0;
  virtual std::vector<Metric> score(const Strings& targets, const Strings& predictions) const = 0;
};

/// A `make` for a part whose constructor takes the description.
template <class Base, class Part>
std::unique_ptr<Base> make_part(const Description& settings) {
  return std::make_unique<Part>(settings);
}

// An unknown name is an `InputError` that lists the known ones.

/// The one that the options name, or else the first that recognizes the source.
const Format& format_of(const Source& source);
const Format& format_named(std::string_view name);
const Encoder::Kind& encoder_named(std::string_view name);
const Goal::Kind& goal_named(std::string_view name);

extern const Format kIdxFormat, kCtfFormat, kRecordingsFormat;
extern const Format kFasttextFormat, kTrecFormat, kLabelledFormat;
extern const Encoder::Kind kNumbersEncoder, kSparseEncoder, kTextEncoder, kAudioEncoder;
extern const Goal::Kind kClassifyGoal, kTagGoal, kTranscribeGoal;

}  // namespace ingot::tasks
