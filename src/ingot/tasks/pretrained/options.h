#pragma once

#include <string>
#include <vector>

namespace ingot::tasks {

/// How a model from an ONNX file is taken over: the table [pretrained] of a model file, and the
/// flags of the same names. What is empty is chosen to suit the file and the data.
struct PretrainedOptions {
  /// "new" or "keep".
  std::string head;
  /// The value in the file that the head reads.
  std::string features;
  /// What the inputs are standardized by: one number, or one for each channel or column. Pixels
  /// count from 0 to 1.
  std::vector<double> mean;
  std::vector<double> stddev;

  bool operator==(const PretrainedOptions&) const = default;
};

}  // namespace ingot::tasks
