// A text is a sequence of words, and each of those the sum of three embeddings: of the word in any
// case; of its first letters, which a rare form shares with its relatives; and of its shape, which
// is all that is known of a new name or number.

#include "ingot/base/format.h"
#include "ingot/data/text/tokens.h"
#include "ingot/graph/elementwise.h"
#include "ingot/tasks/encoders/tokens.h"

namespace ingot::tasks {
namespace {

/// Leads every text, so that a filter can tell which word is the first. No word is spelled so.
constexpr const char* kStart = "<s>";

constexpr std::size_t kStemLetters = 4;

std::string stem_of(const std::string& word) {
  Strings letters = split_characters(word);
  letters.resize(std::min(letters.size(), kStemLetters));
  return join(letters, "");
}

struct Words {
  void add(const std::string& text) {
    for (auto* texts : {&folded, &stems, &shapes}) texts->push_back({kStart});
    for (const std::string& word : split_words(text, {.fold_case = false})) {
      folded.back().push_back(fold_case(word));
      stems.back().push_back(stem_of(folded.back().back()));
      shapes.back().push_back(word_shape(word));
    }
  }

  std::vector<Strings> folded;
  std::vector<Strings> stems;
  std::vector<Strings> shapes;
};

Column to_ids(const std::vector<Strings>& texts, const Vocabulary& vocabulary) {
  std::vector<std::vector<std::int64_t>> ids;
  for (const Strings& tokens : texts) ids.push_back(vocabulary.encode(tokens));
  return ragged(ids);
}

Config learn_text(const Config& settings, const Field& field, const RowIds& rows) {
  Words words;
  for (const std::int64_t row : rows) words.add(field.texts[row]);
  return settings.with("shapes", learn_tokens(words.shapes, {.min_count = 3, .limit = 1000}))
      .with("stems", learn_tokens(words.stems))
      .with("words", learn_tokens(words.folded));
}

class Text : public Encoder {
 public:
  explicit Text(const Config& settings)
      : words_(settings.texts("words")),
        stems_(settings.texts("stems")),
        shapes_(settings.texts("shapes")) {}

  std::string summary() const override {
    return fmt::format("text, with {} words", words_.size() - Vocabulary::kFirst);
  }

  std::vector<Column> encode(const Field& field, const Records&) const override {
    Words words;
    for (const std::string& text : field.texts) words.add(text);
    return {to_ids(words.folded, words_), to_ids(words.stems, stems_),
            to_ids(words.shapes, shapes_)};
  }

  Padded features(const nn::Scope& scope, std::span<const Padded> columns,
                  std::int64_t width) const override {
    return {embed_tokens(scope / "words", columns[0].values, words_, width) +
                embed_tokens(scope / "stems", columns[1].values, stems_, width) +
                embed_tokens(scope / "shapes", columns[2].values, shapes_, width),
            columns[0].lengths};
  }

  std::vector<Feed> feeds() const override {
    return {{int64, {}, true, "words"}, {int64, {}, true, "stems"}, {int64, {}, true, "shapes"}};
  }

 private:
  Vocabulary words_;
  Vocabulary stems_;
  Vocabulary shapes_;
};

}  // namespace

const Encoder::Kind kTextEncoder = {"text", learn_text, make_part<Encoder, Text>};

}  // namespace ingot::tasks
