#pragma once

// All that a run needs before its first step: the data read and split, and a model that fits it.

#include "ingot/tasks/model/pipeline.h"
#include "ingot/tasks/run/train_settings.h"
#include "ingot/train/checkpoint.h"
#include "ingot/train/source.h"

namespace ingot::tasks {

struct Job {
  /// Reads everything, the test data too, so that a fault shows before the training and not after.
  static Job prepare(const TrainSettings& settings);

  Pipeline model;
  /// The model file's, with the user's settings put in. Its `steps` are set.
  Recipe recipe;
  /// For a streamed file, these and `train` hold only a sample.
  Records records;
  RowIds train_rows;
  RowIds validation_rows;
  Records test_records;
  Pipeline::Examples train;
  Pipeline::Examples validation;
  Pipeline::Examples test;
  /// Every training example.
  DataSource source;
  std::uint32_t data_checksum = 0;
  /// The test examples whose inputs are in the training data too.
  std::int64_t overlap = 0;
  /// The settings in the checkpoint that the run resumes from, if there is one.
  Checkpoint::Settings resumed;
  /// What was found and chosen that the model's summary does not say.
  Notes notes;
};

}  // namespace ingot::tasks
