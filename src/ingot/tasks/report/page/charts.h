#pragma once

// Plots in SVG, and bars in a table. Their colours come from the style sheet. Points that are not
// finite are left out.

#include "ingot/tasks/report/page/findings.h"
#include "ingot/tasks/report/page/html.h"

namespace ingot::tasks::report {

struct Curve {
  /// "training" or "validation": its legend, and its class in the style sheet.
  std::string name;
  std::vector<Point> points;
};

/// Of one metric over time, counted in `unit`, with a mark where the weights were kept.
Html curve_chart(std::string_view metric, std::string_view unit, std::vector<Curve> curves,
                 std::optional<double> kept);

/// Predicted against actual, on equal axes, with the diagonal.
Html scatter_chart(std::vector<Point> points);

struct Bar {
  Html label;
  /// Bars start at 0, and one that would be negative has no length.
  double length = 0;
  std::string value;
  bool muted = false;
};

/// The longest bar fills the width, unless it is shorter than `full`.
Html bar_chart(const std::vector<Bar>& bars, double full = 0);

}  // namespace ingot::tasks::report
