#pragma once

// The three kinds of part from which a model for a user's files is put together. A format reads
// records; an encoder makes one of their inputs into features; a task says what the network's
// outputs mean. Each part is one file, in the folder of its kind, and a row in parts.cc.
//
// What a part learns from the training data is a `Config`, and it is built from that alone. So
// a model that was just trained and one that was loaded cannot differ.

#include <memory>
#include <span>
#include <variant>

#include "ingot/data/audio/audio.h"
#include "ingot/nn/weights.h"
#include "ingot/tasks/parts/records.h"
#include "ingot/train/history.h"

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

/// One input of one example, as a program holds it: a text or a table's cell, an array or an image,
/// or a sound.
using Given = std::variant<std::string, Tensor, Audio>;

/// An input of an exported graph: [batch, step...], or [batch, time, step...] with lengths.
struct Feed {
  DType dtype;
  Shape step;
  bool ragged = false;
  /// Tells it from the same encoder's other feeds.
  std::string part;
};

class Encoder {
 public:
  struct Kind {
    std::string_view name;
    /// Adds to `settings` what it learns from the given rows. They hold the input's "name" and
    /// "kind", the name of the "task", and what the model file gives of "height", "width" and
    /// "context"; and for a pretrained network, what that asks for.
    Config (*learn)(const Config& settings, const Field& field, const RowIds& rows);
    std::unique_ptr<Encoder> (*make)(const Config& settings);
  };

  virtual ~Encoder() = default;
  virtual std::string summary() const = 0;
  virtual std::vector<Column> encode(const Field& field, const Records& records) const = 0;
  /// The same for values from memory, one for each of the `records`. `field` has only its name and
  /// kind. By default they must be strings, and become its texts.
  virtual std::vector<Column> encode_given(Field field, std::span<const Given> values,
                                           const Records& records) const;
  /// Floats from a batch of those columns. An embedding, if it needs one, is `width` wide.
  virtual Padded features(const nn::Scope& scope, std::span<const Padded> columns,
                          std::int64_t width) const = 0;
  /// What an exported graph takes, if not just the columns; and as much of `encode` as a graph can
  /// do, from a batch of that to the columns.
  virtual std::vector<Feed> feeds() const { return {}; }
  virtual std::vector<Padded> columns_from(std::vector<Padded> fed) const { return fed; }
};

/// For each example of a batch, the sum of its loss's terms, and their number or total weight.
struct Loss {
  /// Over all the terms of the batch; 0 if there are none.
  Tensor mean() const;

  Tensor total;
  Tensor count;
};

/// What training changes about the loss. Both concern targets that are classes.
struct LossSettings {
  /// This share of each target is spread evenly over all classes.
  double smoothing = 0;
  /// Each class weighs as much as any other, however few its examples.
  bool balance = false;
};

struct Decoding {
  /// Above 1, it asks for a search, where there is one.
  std::int64_t beam = 1;
};

/// A task's answers for some examples.
struct Predictions {
  /// The numbers of one example.
  std::span<const double> numbers_of(std::size_t row) const;

  Strings texts;
  /// Equally many for each example, row by row: the probabilities of the task's `classes`, or the
  /// predicted value. Empty where the answers are sequences.
  std::vector<double> numbers;
  /// The probability that the model gives each answer. Empty if it gives none.
  std::vector<double> confidence;
  /// For `Task::score`: the mean loss on the targets.
  double loss = 0;
};

class Task {
 public:
  struct Kind {
    /// As --task has it.
    std::string_view name;
    /// The name of the first of its `score`s, which by default decides which epoch is best.
    std::string_view metric;
    /// Whether the network answers at every step, or once for an example.
    bool per_step;
    /// By default, small data sets get as many epochs as make this many steps.
    std::int64_t least_steps;
    /// `rows` are those to train on.
    Config (*learn)(const Config& settings, const Records& records, const RowIds& rows);
    std::unique_ptr<Task> (*make)(const Config& settings);
    /// Whether an answer must not depend on later steps.
    bool causal = false;
  };

  virtual ~Task() = default;
  virtual std::string summary() const = 0;
  /// The size of the network's last axis.
  virtual std::int64_t outputs() const = 0;
  /// The labels that it chooses among, if it does.
  virtual Strings classes() const { return {}; }
  /// The class whose precision, recall and f1 `score` gives. Empty if those are means over classes.
  virtual std::string scored_class() const { return {}; }
  /// Whether it can give every answer that `other`, a task of the same kind, can.
  virtual bool covers(const Task& other) const;
  /// The targets. `steps` has the number of answers that the network gives for each example.
  virtual Column encode(const Records& records, std::span<const std::int64_t> steps) const = 0;
  virtual Loss loss(const Padded& outputs, const Padded& targets,
                    const LossSettings& settings) const = 0;
  /// From outputs that hold their values.
  virtual Predictions predict(const Padded& outputs, const Decoding& decoding) const = 0;
  /// train/metric_names.h says of each name which way is better, and how it is shown.
  virtual std::vector<Measure> score(const Strings& targets,
                                     const Predictions& predictions) const = 0;
};

/// A `make` for a part whose constructor takes the config.
template <class Base, class Part>
std::unique_ptr<Base> make_part(const Config& settings) {
  return std::make_unique<Part>(settings);
}

// An unknown name is an `InputError` that lists the known ones.

/// The one that the options name, or else the first that recognizes the source.
const Format& format_of(const Source& source);
const Format& format_named(std::string_view name);
const Encoder::Kind& encoder_named(std::string_view name);
const Task::Kind& task_named(std::string_view name);

/// Throws an `InputError` if the source has no examples, unless it is for a prediction.
Records read_records(const Source& source, const Format& format);

/// The config of a task for these records, of which `rows` are to be trained on.
Config learn_task(const Task::Kind& task, const Records& records, const RowIds& rows);

extern const Format kIdxFormat, kCtfFormat, kRecordingsFormat, kCifarFormat, kImagesFormat,
    kImageListFormat, kFasttextFormat, kTrecFormat, kLabelledFormat, kPlainFormat, kTableFormat,
    kNpzFormat;
extern const Encoder::Kind kNumbersEncoder, kSparseEncoder, kTextEncoder, kAudioEncoder,
    kImageEncoder, kCharactersEncoder, kNumberEncoder, kCategoryEncoder, kDateEncoder, kRawEncoder;
/// Whether the raw encoder can take a field of this kind.
bool is_raw_source(std::string_view kind);
extern const Task::Kind kClassifyTask, kRegressTask, kTagTask, kTranscribeTask, kLanguageTask;

}  // namespace ingot::tasks
