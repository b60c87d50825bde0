#pragma once

// The settings of a training run as a table, from which the shell's flags, Python's keywords, C's
// named settings and the recorded command are all made.

#include <algorithm>
#include <variant>

#include "ingot/tasks/run/train_settings.h"

namespace ingot::tasks {

/// The numbers that the shell and C accept for a setting, and how an error describes them.
struct Range {
  double low = -1e18;
  double high = 1e18;
  std::string_view expected = "a number";

  bool contains(double value) const { return value >= low && value <= high; }
};

inline constexpr Range kCountRange{1, 1e12, "a whole number from 1 to 10^12"};
inline constexpr Range kAmountRange{1e-30, 1e30, "a number from 1e-30 to 1e30"};

/// A row of the table. It points into the settings that it was made for, which must outlive it.
struct Setting {
  /// What a run's folder keeps of the setting.
  enum class Record : std::uint8_t {
    nowhere,      ///< it changes no weight
    command,      ///< it is in the recorded command; --resume compares the recipe or data it shapes
    fingerprint,  ///< it is in the command, and --resume also compares its value
  };
  enum class Syntax : std::uint8_t {
    plain,
    path,      ///< a string that may be a path
    patterns,  ///< a list that Python too may give as one string with commas
  };

  /// Python's keyword, and the name in C.
  std::string name;
  /// Its type decides how each interface parses it. Its initial value is the default.
  std::variant<bool*, int*, std::int64_t*, std::uint64_t*, double*, std::optional<std::int64_t>*,
               std::optional<double>*, std::vector<double>*, std::string*, Strings*,
               std::optional<std::filesystem::path>*>
      field;
  std::string help;
  Range range;
  Record record = Record::command;
  Syntax syntax = Syntax::plain;

  /// "--date-order" for "date_order".
  std::string flag() const {
    std::string text = "--" + name;
    std::ranges::replace(text, '_', '-');
    return text;
  }
};

/// Settings under one heading of --help.
struct SettingGroup {
  std::string title;
  std::vector<Setting> settings;
};

/// Every setting but `data` and `out`, which every interface takes as arguments.
std::vector<SettingGroup> setting_groups(TrainSettings& s);
std::vector<Setting> all_settings(TrainSettings& settings);

// The parts of the table that other commands share.
SettingGroup device_settings(Device& s);
SettingGroup column_settings(ReadOptions& s);
SettingGroup reading_settings(ReadOptions& s);
Setting seed_setting(std::uint64_t& seed);

}  // namespace ingot::tasks
