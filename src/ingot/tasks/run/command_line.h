#pragma once

// From a run's settings back to the command that gives them.

#include "ingot/tasks/run/train_settings.h"

namespace ingot::tasks {

/// The words of a command that repeats the run, from "ingot" on: the seed, and each recorded
/// setting that is not at its default. It has no absolute path.
Strings command_for(TrainSettings settings);
/// The flags whose values --resume compares, with those values.
std::map<std::string, std::string> fingerprinted_flags(TrainSettings settings);
/// The words, quoted to be pasted into a shell. The line is UTF-8 even if a file's name is not.
std::string shell_line(const Strings& words);

}  // namespace ingot::tasks
