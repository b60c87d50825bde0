#pragma once

#include <string>
#include <string_view>

namespace ingot {

/// One spelling for labels and transcripts that look alike: form NFC, with one plain space for each
/// run of white space, and none at the ends.
std::string tidied(std::string_view text);

}  // namespace ingot
