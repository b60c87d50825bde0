#pragma once

// Which of the data's inputs feeds which of an ONNX graph's, and in what form.

#include "ingot/onnx/format.h"
#include "ingot/tasks/model/pipeline.h"

namespace ingot::tasks {

struct Wiring {
  /// For each of the records' inputs, what its encoder starts from.
  std::vector<Config> encoders;
  /// Whether all are sequences of any length.
  bool in_step = false;
  Notes notes;
};

/// Also rewrites the shapes of `inputs`, to take a batch of any size and images of the size that
/// was chosen.
Wiring wire(const Records& records, const ModelFile& file,
            std::vector<onnx::format::Value>& inputs);

}  // namespace ingot::tasks
