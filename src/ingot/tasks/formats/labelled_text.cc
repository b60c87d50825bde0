// A text and its label on each line.

#include "ingot/data/labelled_text.h"

#include "ingot/tasks/parts.h"

namespace ingot::tasks {
namespace {

Records read(const Source& source, TextFormat format) {
  source.refuse_names("labelled text");
  const auto [texts, labels, lines] =
      read_labelled_texts(source.text(), format, {.required = source.purpose != Purpose::predict});
  return {.origin = source.text().name(),
          .lines = lines,
          .inputs = {{.name = "text", .kind = "text", .texts = texts}},
          .targets = labels,
          .extras = {{"label", labels}, {"text", texts}},
          .tasks = {"classify"},
          .preset = "textcnn"};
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
