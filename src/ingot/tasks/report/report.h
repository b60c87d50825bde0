#pragma once

// report.html: one page, complete in itself, that says how good a run's model is.

#include <filesystem>
#include <optional>

#include "ingot/tasks/model/scoring.h"
#include "ingot/train/history.h"

namespace ingot::tasks {

/// The training, validation or test examples of a run. The last two may be empty.
struct Share {
  /// With their targets.
  Pipeline::Examples examples;
  /// Example i is row `rows[i]` of the records; or row i, if `rows` is empty.
  const Records* records = nullptr;
  RowIds rows;
  /// Of the weights that were kept. The training share needs none.
  Scores scores;
};

struct FinishedRun {
  /// With the weights that were kept.
  const Pipeline& model;
  /// If the data was streamed, any sample of it.
  Share train;
  Share validation;
  Share test;
  std::vector<EpochRecord> history;
  /// The step whose weights were kept, if not the last.
  std::optional<std::int64_t> kept_step;
  /// Topics and texts, as announced before the first step: what was found, and what was chosen.
  Notes notices;
  /// A shell command that repeats the run.
  std::string command;
  std::uint64_t seed = 0;
  Device device;
  /// In all training steps together. A longer run can afford a closer look.
  std::int64_t examples_seen = 0;
  /// What training changed about the loss.
  LossSettings loss;
  /// The test examples whose inputs are in the training data too.
  std::int64_t overlap = 0;
};

/// Studies the run, on samples that its seed decides, and writes report.html into the folder. Logs
/// a warning if one column gives the answers away, or if the model is far worse than a constant.
void write_report(const std::filesystem::path& folder, const FinishedRun& run);

}  // namespace ingot::tasks
