// A table's column of dates: the trend, and the place within each cycle of the calendar that the
// training rows go through. A cycle that they cover only in part would just repeat the trend, and
// then turn back where the trend goes on.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>

#include "ingot/base/format.h"
#include "ingot/graph/leaves.h"
#include "ingot/tasks/cell_values.h"

namespace ingot::tasks {
namespace {

constexpr double kDay = 86'400;

double fraction_of(double x) { return x - std::floor(x); }

std::chrono::year_month_day day_at(double seconds) {
  constexpr double kFarthest = 1e6;
  const double days = std::clamp(std::floor(seconds / kDay), -kFarthest, kFarthest);
  return std::chrono::sys_days(std::chrono::days(static_cast<int>(days)));
}

double part_of_month(double seconds) {
  const auto date = day_at(seconds);
  const auto last = (date.year() / date.month() / std::chrono::last).day();
  return (static_cast<unsigned>(date.day()) - 1.0) / static_cast<unsigned>(last);
}

struct Cycle {
  std::string_view name;
  /// The training rows must span this many days.
  double least_days;
  /// It gets a sine and a cosine for each. Three can tell any day of the week from the others.
  int harmonics;
  /// From 0 to 1.
  double (*phase)(double seconds);
};

constexpr Cycle kCycles[] = {
    {"day", 0, 3, [](double t) { return fraction_of(t / kDay); }},
    {"week", 7, 3, [](double t) { return fraction_of(std::floor(t / kDay) / 7); }},
    {"month", 60, 1, part_of_month},
    {"year", 330, 2, [](double t) { return fraction_of(t / (365.2425 * kDay)); }}};

Description learn_date(const Description& settings, const Field& field, const RowIds& rows) {
  std::vector<double> times = present_values(cell_values(field, ColumnType::date), rows);
  const Scale scale = Scale::of(times);
  std::ranges::sort(times);
  Strings cycles;
  for (const Cycle& cycle : kCycles) {
    const auto differs = [&](double t) {
      return std::abs(cycle.phase(t) - cycle.phase(times[0])) > 1e-6;
    };
    if (std::ranges::any_of(times, differs) && times.back() - times[0] >= cycle.least_days * kDay)
      cycles.emplace_back(cycle.name);
  }
  const Spelling spelling{.order = field.spelling.order, .missing = field.spelling.missing};
  return scale.add_to(with_spelling(settings, spelling))
      .with("cycles", cycles)
      .with("gaps", times.size() < rows.size());
}

class Date : public CellEncoder {
 public:
  explicit Date(const Description& settings)
      : CellEncoder(settings), scale_(Scale::from(settings)), gaps_(settings.flag("gaps")) {
    for (const std::string& name : settings.texts("cycles")) {
      const auto* const cycle = std::ranges::find(kCycles, name, &Cycle::name);
      if (cycle == std::end(kCycles)) settings.reject("cycles", "among day, week, month and year");
      cycles_.push_back(*cycle);
    }
  }

  std::string summary() const override {
    constexpr std::string_view kOrders[] = {"", ", day first", ", month first"};
    return fmt::format(
        "date{}: trend{}{}", kOrders[static_cast<int>(spelling().order)],
        join(cycles_, "", [](const Cycle& c) { return fmt::format(", time of {}", c.name); }),
        gaps_ ? "; some missing" : "");
  }

  std::vector<Column> encode(const Field& field, const Records& records) const override {
    std::vector<float> features;
    for (const double time : checked_values(field, ColumnType::date, records))
      append(time, features);
    std::vector<float> one;
    append(0, one);
    return {asarray(features, {field.size(), one.size()})};
  }

 private:
  void append(double time, std::vector<float>& features) const {
    const bool missing = std::isnan(time);
    if (gaps_) features.push_back(missing ? 1 : 0);
    features.push_back(missing ? 0 : scale_.feature(time));
    for (const Cycle& cycle : cycles_) {
      const double angle = missing ? 0 : 2 * std::numbers::pi * cycle.phase(time);
      for (int harmonic = 1; harmonic <= cycle.harmonics; ++harmonic) {
        features.push_back(static_cast<float>(std::sin(harmonic * angle)));
        features.push_back(missing ? 0 : static_cast<float>(std::cos(harmonic * angle)));
      }
    }
  }

  Scale scale_;
  bool gaps_;
  std::vector<Cycle> cycles_;
};

}  // namespace

const Encoder::Kind kDateEncoder = {"date", learn_date, make_part<Encoder, Date>};

}  // namespace ingot::tasks
