#pragma once

#include "ingot/tasks/report/report.h"

namespace ingot::tasks::report {

/// Some examples of a share, in its order.
struct Sample {
  /// At most `most`, and fewer if they are large. The key alone decides which.
  Sample(std::string name, const Share& share, std::int64_t most, std::uint64_t key);

  std::int64_t size() const { return examples.columns.size(); }

  /// The share's.
  std::string name;
  Pipeline::Examples examples;
  /// The row of each in the records, if there are any.
  const Records* records;
  RowIds rows;
};

}  // namespace ingot::tasks::report
