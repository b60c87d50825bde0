#pragma once

#include <span>
#include <vector>

#include "ingot/data/column.h"
#include "ingot/tasks/config/config.h"

namespace ingot::tasks {

/// The mean and the standard deviation of some values, by which they are brought near 0 and 1.
struct Scale {
  /// The deviation is 1 if they are all alike.
  static Scale of(std::span<const double> values);
  static Scale from(const Config& settings);
  Config add_to(const Config& settings) const;

  double standardize(double value) const { return (value - mean) / stddev; }
  /// The same within a few deviations. Beyond them it grows as a logarithm does, so that a slip of
  /// the keyboard does not swamp all other columns.
  float feature(double value) const;
  /// `feature` in a graph, of values that are standardized already.
  static Tensor features(const Tensor& z);

  double mean = 0;
  double stddev = 1;
};

/// The values in the given rows, without NaN.
std::vector<double> present_values(std::span<const double> values, const RowIds& rows);

/// A number to two digits of a `distance` that it keeps from others. That serves as well as the
/// number itself, and does not tell whose it was.
double blurred(double value, double distance);

/// The rising edges of some bins, with each rare one `blurred` by the width of the narrower bin.
std::vector<double> blurred_edges(const std::vector<double>& exact,
                                  const std::function<bool(double)>& is_rare);

}  // namespace ingot::tasks
