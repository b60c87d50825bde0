#include "ingot/tasks/report/page/charts.h"

#include <algorithm>
#include <cmath>

#include "ingot/train/metric_names.h"

namespace ingot::tasks::report {
namespace {

// In the units of the view box, which are about a pixel each.
constexpr double kChartWidth = 440;
constexpr double kLeftMargin = 52;
constexpr double kRightMargin = 16;
constexpr double kTopMargin = 26;
constexpr double kBottomMargin = 42;
/// A longer curve is thinned, and a shorter one than `kMostDots` gets a dot at each point.
constexpr std::size_t kMostCurvePoints = 400;
constexpr std::size_t kMostDots = 20;

/// A range, with ticks at the multiples of a round number.
struct Axis {
  Axis(const std::vector<double>& values, double least_step, bool percent) : percent(percent) {
    low = std::ranges::min(values);
    high = std::ranges::max(values);
    const double size = std::max(std::abs(low), std::abs(high));
    if (high - low <= 1e-9 * size) {
      const double room = size > 0 ? size / 10 : 1;
      high += percent && high == 1 ? 0 : room;
      low -= low == 0 ? 0 : room;
    }
    const double rough = std::max((high - low) / 6, least_step);
    step = std::pow(10, std::floor(std::log10(rough)));
    step *= rough <= step ? 1 : rough <= 2 * step ? 2 : rough <= 5 * step ? 5 : 10;
  }

  /// Widened to end at ticks.
  Axis rounded() const {
    Axis wider = *this;
    wider.low = std::floor(low / step + 1e-9) * step;
    wider.high = std::ceil(high / step - 1e-9) * step;
    return wider;
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (auto i = std::llround(std::ceil(low / step - 1e-6)); i <= high / step + 1e-6; ++i)
      values.push_back(i * step);
    return values;
  }

  std::string label(double tick) const {
    if (tick == 0) return percent ? "0%" : "0";
    const auto in = [&](double unit, const char* suffix) {
      const int decimals = std::max(0.0, -std::floor(std::log10(step / unit) + 1e-9));
      return fmt::format("{:.{}f}{}", tick / unit, decimals, suffix);
    };
    if (percent) return in(0.01, "%");
    if (step >= 1e9 || step < 1e-4) return fmt::format("{:.6g}", tick);
    return step >= 1e5 ? in(1e6, "M") : step >= 1e3 ? in(1e3, "k") : in(1, "");
  }

  double share(double value) const { return (value - low) / (high - low); }

  double low;
  double high;
  double step;
  bool percent;
};

struct Plot {
  double x(double value) const {
    return kLeftMargin + across.share(value) * (kChartWidth - kLeftMargin - kRightMargin);
  }
  double y(double value) const {
    return kTopMargin + (1 - up.share(value)) * (height - kTopMargin - kBottomMargin);
  }

  Html line(const char* kind, Point from, Point to) const {
    return html(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", kind, x(from.x),
                y(from.y), x(to.x), y(to.y));
  }

  Html dot(Point at) const {
    return html(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3"/>)", x(at.x), y(at.y));
  }

  Html around(const Html& marks, std::string_view x_title, std::string_view y_title) const {
    Html frame;
    for (const double tick : up.ticks()) {
      frame += line("grid", {across.low, tick}, {across.high, tick});
      frame += html(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kLeftMargin - 8,
                    y(tick) + 4, up.label(tick));
    }
    for (const double tick : across.ticks()) {
      frame += html(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x(tick),
                    height - kBottomMargin + 18, across.label(tick));
    }
    return html(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{} against {}">{}{})"
                R"(<text class="title" y="12">{}</text>)"
                R"(<text x="{}" y="{}" text-anchor="middle">{}</text></svg>)",
                kChartWidth, height, y_title, x_title, frame, marks, y_title,
                (kChartWidth + kLeftMargin - kRightMargin) / 2, height - 4, x_title);
  }

  Axis across;
  Axis up;
  double height;
};

void drop_unplottable(std::vector<Point>& points) {
  std::erase_if(points, [](Point point) { return !std::isfinite(point.x + point.y); });
}

Html curve_marks(const Plot& plot, const Curve& curve) {
  const std::vector<Point>& points = curve.points;
  const std::size_t stride = points.size() / kMostCurvePoints + 1;
  Html corners;
  Html dots;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (i % stride != 0 && i + 1 != points.size()) continue;
    corners += html("{:.1f},{:.1f} ", plot.x(points[i].x), plot.y(points[i].y));
    if (points.size() <= kMostDots) dots += plot.dot(points[i]);
  }
  return html(R"(<g class="{}"><polyline points="{}"/>{}</g>)", curve.name, corners, dots);
}

}  // namespace

Html curve_chart(std::string_view metric, std::string_view unit, std::vector<Curve> curves,
                 std::optional<double> kept) {
  std::vector<double> times;
  std::vector<double> values;
  for (Curve& curve : curves) {
    drop_unplottable(curve.points);
    for (const auto [time, value] : curve.points) {
      times.push_back(time);
      values.push_back(value);
    }
  }
  if (values.empty()) return {};
  if (std::ranges::min(times) == std::ranges::max(times)) times.push_back(0);
  const metrics::Traits traits = metrics::traits_of(metric);
  const Plot plot{Axis(times, 1, false), Axis(values, 0, traits.is_percentage).rounded(), 230};
  Html marks;
  double legend = kChartWidth - kRightMargin;
  if (kept) marks += plot.line("guide", {*kept, plot.up.low}, {*kept, plot.up.high});
  for (const Curve& curve : curves) {
    if (curve.points.empty()) continue;
    marks += curve_marks(plot, curve);
    marks += html(R"(<text class="{}" x="{}" y="12" text-anchor="end">● {}</text>)", curve.name,
                  legend, curve.name);
    legend -= 72;
  }
  return plot.around(marks, unit, traits.title);
}

Html scatter_chart(std::vector<Point> points) {
  drop_unplottable(points);
  if (points.empty()) return {};
  std::vector<double> values;
  for (const auto [actual, predicted] : points) values.insert(values.end(), {actual, predicted});
  const Axis axis = Axis(values, 0, false).rounded();
  const Plot plot{axis, axis, 420};
  Html dots;
  for (const Point point : points) dots += plot.dot(point);
  return plot.around(html(R"({}<g class="cloud">{}</g>)",
                          plot.line("guide", {axis.low, axis.low}, {axis.high, axis.high}), dots),
                     "Actual", "Predicted");
}

Html bar_chart(const std::vector<Bar>& bars, double full) {
  const auto length = [](const Bar& bar) {
    return std::isfinite(bar.length) ? std::max(bar.length, 0.0) : 0;
  };
  for (const Bar& bar : bars) full = std::max(full, length(bar));
  Html rows;
  for (const Bar& bar : bars) {
    rows += html(R"(<tr{}><th>{}</th><td><i style="width:{:.1f}%"></i></td><td>{}</td></tr>)",
                 bar.muted ? html(R"( class="muted")") : Html(), bar.label,
                 full > 0 ? 100 * length(bar) / full : 0, bar.value);
  }
  return html(R"(<table class="bars">{}</table>)", rows);
}

}  // namespace ingot::tasks::report
