#pragma once

// How far transcripts are from their references.

#include <cstdint>
#include <span>
#include <string>

namespace ingot::nn {

/// The fewest insertions, deletions and substitutions that turn `a` into `b`.
std::int64_t edit_distance(std::span<const std::int64_t> a, std::span<const std::int64_t> b);

// A rate is the edit distance summed over all pairs, divided by the summed length of the references
// (or by 1, if they are all empty). It can exceed 1. The texts are UTF-8, and compared as they are.

/// Over the words between runs of ASCII white space.
double word_error_rate(std::span<const std::string> references,
                       std::span<const std::string> hypotheses);
/// Over code points, spaces among them.
double character_error_rate(std::span<const std::string> references,
                            std::span<const std::string> hypotheses);

}  // namespace ingot::nn
