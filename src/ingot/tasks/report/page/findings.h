#pragma once

// What the analysis finds about a run, and the page's only input. Texts from the user's data are
// not yet escaped.

#include <optional>

#include "ingot/tasks/model/scoring.h"
#include "ingot/train/history.h"
#include "ingot/train/metrics.h"

namespace ingot::tasks::report {

/// The one score by which a task's models are compared.
enum class Yardstick : std::uint8_t { accuracy, rmse, perplexity, cer };

/// As `Scores` name it.
std::string_view name_of(Yardstick yardstick);

/// The loss, or a metric if the scores have it.
std::optional<double> score_named(std::string_view name, const Scores& scores);
double score_by(Yardstick yardstick, const Scores& scores);

/// The share of `base`'s error that `score` removes: 1 is perfect, and 0 is no gain. For regression
/// the error is the squared error, and for a language model the cross-entropy.
double gain(Yardstick yardstick, double score, double base);

struct ShareScores {
  /// "test", "validation" or "training".
  std::string name;
  Scores scores;
};

/// A baseline's log loss, beside the model's on the same examples.
struct RivalLoss {
  double mean = 0;
  /// The standard error of the mean difference between the two.
  double error = 0;
};

/// What classifiers are judged by, since accuracy hardly sees a rare class.
struct LogLosses {
  double model = 0;
  RivalLoss constant;
  std::optional<RivalLoss> linear;
  /// Whether they are smoothed or balanced, as in training.
  bool adjusted = false;
};

/// Three scores on the same examples.
struct Comparison {
  std::int64_t examples = 0;
  double model = 0;
  double constant = 0;
  /// None for transcripts, or where it would take too long.
  std::optional<double> linear;
  /// The commonest class, or the mean.
  std::string constant_class;
  double constant_number = 0;
  /// The training examples that the two baselines learned from.
  std::int64_t fitted = 0;
  std::optional<LogLosses> log_losses;
};

struct Confusion {
  struct Class {
    std::string name;
    metrics::ClassCounts counts;
    /// How often it was taken for each of the `shown` classes, and then for any other.
    std::vector<std::int64_t> taken_for;
  };
  struct MixUp {
    std::string actual;
    std::string predicted;
    std::int64_t count = 0;
    /// All examples of the actual class.
    std::int64_t of = 0;
  };

  /// How many classes occur.
  std::int64_t classes = 0;
  /// All of them or, of many, those with a part in the most mistakes.
  std::vector<Class> shown;
  /// The commonest first.
  std::vector<MixUp> mix_ups;
};

struct Point {
  double x = 0;
  double y = 0;
};

struct Importance {
  struct Column {
    /// Its place among the model's inputs.
    std::size_t input = 0;
    std::string name;
    /// By how much the log loss or the RMSE rises when it is shuffled.
    double harm = 0;
  };

  /// The most important first. Empty if the model has just one input, or very many.
  std::vector<Column> columns;
  std::string share;
  std::int64_t examples = 0;
};

/// A column from which the target can be told without any other.
struct Leak {
  std::string column;
  double score = 0;
};

struct Mistake {
  std::string share;
  /// Such as "line 7", or the path of an image.
  std::string place;
  std::string actual;
  std::string predicted;
  std::optional<double> confidence;
  double loss = 0;
  /// One for each of `Mistakes::columns`.
  Strings cells;
  /// A PNG file, if the example is an image.
  std::string picture;
};

struct Mistakes {
  /// The names of the inputs that are shown.
  Strings columns;
  /// The worst first.
  std::vector<Mistake> worst;
};

struct Findings {
  /// The name of the data's file, without its folder.
  std::string data;
  std::string task;
  std::string target;
  Yardstick yardstick = Yardstick::accuracy;
  /// The test scores come first if there are any. The next three members describe the first.
  std::vector<ShareScores> shares;
  /// The test examples whose inputs are in the training data too.
  std::int64_t overlap = 0;
  Comparison comparison;
  Confusion confusion;
  /// Actual and predicted numbers.
  std::vector<Point> predictions;

  Importance importance;
  /// The score on examples not trained on is so good that it should be doubted.
  bool near_perfect = false;
  std::optional<Leak> leak;
  Mistakes mistakes;

  std::vector<EpochRecord> history;
  std::optional<std::int64_t> kept_step;
  std::vector<std::pair<std::string, std::string>> notices;
  Trace layers;
  std::string model_file;
  std::string command;
};

}  // namespace ingot::tasks::report
