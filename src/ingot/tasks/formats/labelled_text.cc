// A text and its label on each line.

#include "ingot/data/labelled_text.h"

#include "ingot/data/categories.h"
#include "ingot/tasks/cell_values.h"
#include "ingot/tasks/formats/labels.h"

namespace ingot::tasks {
namespace {

/// Where labels are optional, a text may start with what only looks like one.
void keep_known_labels(LabelledTexts& read, const Source& source) {
  const Categories classes(source.options.classes);
  for (std::size_t i = 0; i < read.labels.size(); ++i) {
    if (classes.find(read.labels[i])) continue;
    read.labels[i].clear();
    read.texts[i] = trim(source.text().lines()[read.lines[i] - 1]);
  }
}

Records read(const Source& source, TextFormat format) {
  source.refuse_names("labelled text");
  const bool required = source.purpose != Purpose::predict;
  LabelledTexts examples = read_labelled_texts(source.text(), format, {.required = required});
  // fastText's labels are marked, so no text is taken for one.
  if (!required && format != TextFormat::fasttext) keep_known_labels(examples, source);
  const auto& [texts, labels, lines] = examples;
  Records records{.origin = source.text().name(),
                  .lines = lines,
                  .inputs = {{.name = "text", .kind = "text", .texts = texts}},
                  .targets = labels,
                  .extras = {{"label", labels}, {"text", texts}},
                  .tasks = {"classify"},
                  .preset = "textcnn"};
  if (required) {
    set_labels({.texts = labels, .spelling = spelling_in(source.options.table)}, source, records);
    refuse_undecoded(source, records);
  }
  return records;
}

template <TextFormat kFormat>
constexpr Format named(std::string_view name) {
  return {name, [](const Source& source) { return text_format_of(source.text()) == kFormat; },
          [](const Source& source) { return read(source, kFormat); }};
}

}  // namespace

constexpr Format kFasttextFormat = named<TextFormat::fasttext>("fasttext");
constexpr Format kTrecFormat = named<TextFormat::trec>("trec");
constexpr Format kLabelledFormat = named<TextFormat::labelled>("labelled");

}  // namespace ingot::tasks
