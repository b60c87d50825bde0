// The module ingot.data: tokens, vocabularies, and the readers of text and sound.

#include "bind.h"
#include "ingot/data/audio/audio.h"
#include "ingot/data/text/ctf.h"
#include "ingot/data/text/labelled_text.h"
#include "ingot/data/text/tokens.h"
#include "ingot/data/text/vocabulary.h"
#include "ingot/graph/leaves.h"

namespace ingot::python {
namespace {

using Path = std::filesystem::path;
using Strings = std::vector<std::string>;
using Unlocked = nb::call_guard<WithoutGil>;

void bind_tokens(nb::module_& m) {
  m.def(
      "split_words",
      [](std::string_view text, bool fold_case) { return split_words(text, {fold_case}); },
      "text"_a, nb::kw_only(), "fold_case"_a = true,
      "Words, numbers, marks and emoji in any script, in form NFKC, without white space.");
  m.def("split_characters", split_characters, "text"_a,
        "Characters as a reader sees them, in form NFC, with one space between words.");
  m.def("word_shape", word_shape, "word"_a, "'Aa' for 'Paris', '0000a' for '1960s'.");

  nb::class_<Vocabulary>(m, "Vocabulary",
                         "Numbers tokens from 2. 0 is padding, and 1 any token that it lacks.")
      .def(nb::init<Strings>(), "tokens"_a,
           "These tokens, after '<pad>' and '<unk>' unless they start with those.")
      .def_static(
          "learn",
          [](const std::vector<Strings>& texts, std::int64_t min_count,
             std::optional<std::int64_t> limit) {
            return Vocabulary::learn(texts, {min_count, limit.value_or(VocabularyOptions().limit)});
          },
          "texts"_a, nb::kw_only(), "min_count"_a = 1, "limit"_a = nb::none(),
          "The tokens in lists of tokens, from common to rare.")
      .def_ro_static("PADDING", &Vocabulary::kPadding)
      .def_ro_static("UNKNOWN", &Vocabulary::kUnknown)
      .def("__len__", &Vocabulary::size)
      .def_prop_ro("tokens", &Vocabulary::tokens,
                   "The token of each id, from '<pad>' and '<unk>' on.")
      .def(
          "encode",
          [](const Vocabulary& self, const Strings& tokens) { return self.encode(tokens); },
          "tokens"_a)
      .def(
          "decode", [](const Vocabulary& self, const RowIds& ids) { return self.decode(ids); },
          "ids"_a, "Padding gives no token, and the unknown id gives U+FFFD.");
}

void bind_text_files(nb::module_& m) {
  nb::class_<LabelledTexts>(m, "LabelledTexts")
      .def_ro("texts", &LabelledTexts::texts)
      .def_ro("labels", &LabelledTexts::labels)
      .def_ro("lines", &LabelledTexts::lines, "Where each stands in the file, from 1.");
  m.def(
      "read_labelled_texts",
      [](const Path& path, std::string_view format, const std::string& encoding) {
        const auto chosen =
            choice<TextFormat>("read_labelled_texts", format, {"trec", "fasttext", "labelled"});
        return read_labelled_texts({path, encoding}, chosen);
      },
      "path"_a, "format"_a, nb::kw_only(), "encoding"_a = "UTF-8", Unlocked(),
      "A file in the format 'trec', 'fasttext' or 'labelled'.");

  nb::class_<CtfStream>(m, "CtfStream")
      .def_ro("name", &CtfStream::name)
      .def_ro("width", &CtfStream::width, "A dense sample's size, or the highest index plus 1.")
      .def_ro("values", &CtfStream::values, "Ragged, with a step for each sample.")
      .def_ro("indices", &CtfStream::indices, "For a sparse stream, the index of each value.");
  nb::class_<Ctf>(m, "Ctf")
      .def_ro("streams", &Ctf::streams)
      .def_ro("ids", &Ctf::ids, "Of each sequence.")
      .def_ro("lines", &Ctf::lines, "Where each sequence starts, from 1.");
  m.def(
      "read_ctf",
      [](const Path& path, const std::string& encoding) { return read_ctf({path, encoding}); },
      "path"_a, nb::kw_only(), "encoding"_a = "UTF-8", Unlocked(), "A file in CNTK's text format.");
}

Audio to_audio(std::string_view function, const Tensor& samples, std::int64_t rate) {
  if (samples.rank() != 1 || !is_floating(samples.dtype())) {
    fail("{}: expected one channel of floats, got {}{}.", function, samples.dtype(),
         samples.shape());
  }
  return {samples.to_vector<float>(), rate};
}

void bind_audio(nb::module_& m) {
  m.def(
      "read_audio",
      [](const Path& path) {
        const Audio audio = read_audio(path);
        return std::pair(asarray(audio.samples), audio.rate);
      },
      "path"_a, Unlocked(), "The mean of a file's channels, from -1 to 1, and its sample rate.");
  m.def(
      "resample",
      [](const Tensor& samples, std::int64_t rate, std::int64_t new_rate) {
        return asarray(resample(to_audio("resample", samples, rate), new_rate).samples);
      },
      "samples"_a, "rate"_a, "new_rate"_a, Unlocked(), "The same sound at another rate.");
  const MelOptions defaults;
  m.def(
      "log_mel",
      [](const Tensor& samples, std::int64_t rate, std::int64_t bands, double window, double hop) {
        return log_mel(to_audio("log_mel", samples, rate), {bands, window, hop});
      },
      "samples"_a, "rate"_a, nb::kw_only(), "bands"_a = defaults.bands,
      "window"_a = defaults.window, "hop"_a = defaults.hop, Unlocked(),
      "[frames, bands]: the logarithm of the power in mel bands. Times are in seconds.");
}

void bind_data(nb::module_& parent) {
  nb::module_ m =
      parent.def_submodule("data", "Tokens, vocabularies, and files of text and sound.");
  bind_tokens(m);
  bind_text_files(m);
  bind_audio(m);
}

const Bindings kDataBindings(bind_data);

}  // namespace
}  // namespace ingot::python
