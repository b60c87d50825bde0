#pragma once

// Text, in UTF-8 and in any script, cut into tokens by the rules of Unicode.

#include <string>
#include <string_view>
#include <vector>

namespace ingot {

struct WordOptions {
  /// So that "Straße" and "STRASSE" are one word.
  bool fold_case = true;
};

/// Words, numbers, marks and emoji, in form NFKC, without the white space between them. Scripts
/// that use no spaces, such as Chinese and Thai, are cut by dictionary. ’ becomes '.
std::vector<std::string> split_words(std::string_view text, WordOptions options = {});

/// Characters as a reader sees them, in form NFC: a letter and its accents are one. White space
/// becomes one " " between words, and nothing at the ends.
std::vector<std::string> split_characters(std::string_view text);

/// One spelling for labels and transcripts that look alike: form NFC, with one plain space for each
/// run of white space, and none at the ends.
std::string tidied(std::string_view text);

/// In form NFKC, which has no full-width digits or ligatures, with one plain space for each run of
/// white space, and none at the ends.
std::string plain_form(std::string_view text);

/// The same, but with raised, lowered, circled and styled characters as they are: x² is not x2.
std::string name_form(std::string_view text);

/// The form in which words that differ only in case are equal.
std::string fold_case(std::string_view text);

/// What a word looks like, which says something even of one never seen: "Aa" for "Paris", "AA" for
/// "NASA", "0000a" for "1960s". Digits are counted up to 12.
std::string word_shape(std::string_view word);

}  // namespace ingot
