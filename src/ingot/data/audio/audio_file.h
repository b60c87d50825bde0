#pragma once

// Recordings as their files have them, channel by channel.

#include <filesystem>
#include <vector>

#include "ingot/data/audio/audio.h"

namespace ingot {

/// At least one channel, all of one length and rate. A damaged file is an `InputError`.
std::vector<Audio> read_channels(const std::filesystem::path& path);

/// The mean of the channels; or the loudest, where they would cancel each other.
Audio mixed(std::vector<Audio> channels);

/// The sum of the squares of the samples.
double energy_of(const Audio& audio);

}  // namespace ingot
