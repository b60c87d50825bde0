// A bidirectional LSTM spells out spoken digits, letter by letter, through CTC. FOLDER holds the
// files DIGIT_SPEAKER_INDEX.wav of https://github.com/Jakobovski/free-spoken-digit-dataset, whose
// test set is the indices 0 to 4.

#include <ingot/ingot.h>

#include <set>

#include "../arguments.h"

namespace ig = ingot;

const char* const kDigits[] = {"zero", "one", "two",   "three", "four",
                               "five", "six", "seven", "eight", "nine"};

struct Recordings {
  void add(const std::filesystem::path& path, const std::string& word) {
    const ig::Tensor levels = ig::log_mel(ig::resample(ig::read_audio(path), 8000));
    // Relative to the loudest point, and two frames to a step.
    const ig::Tensor scaled = 2 + ig::maximum(levels - ig::max(levels), -16) / 4;
    const ig::Dim steps = levels.dim(0) / 2;
    frames.push_back(ig::reshape(ig::slice(scaled, 0, {.stop = 2 * steps}), {steps, 80}));
    words.push_back(word);
    letters.push_back(ig::split_characters(word));
  }

  ig::Tensors frames;
  std::vector<std::string> words;
  std::vector<std::vector<std::string>> letters;
};

void transcribe_digits(const Arguments& arguments) {
  Recordings train;
  Recordings test;
  const std::filesystem::directory_iterator listing(arguments.folder);
  for (const auto& path : std::set<std::filesystem::path>(begin(listing), end(listing))) {
    const std::string name = path.stem();
    if (path.extension() != ".wav" || name[0] < '0' || name[0] > '9') continue;
    (std::stoi(name.substr(name.rfind('_') + 1)) < 5 ? test : train)
        .add(path, kDigits[name[0] - '0']);
  }
  const auto alphabet = ig::Vocabulary::learn(train.letters);  // its padding id is CTC's blank
  std::vector<ig::nn::Labels> spellings;
  for (const auto& letters : train.letters) spellings.push_back(alphabet.encode(letters));

  const ig::Tensor x = ig::input("x", {"batch", "time", 80});
  const ig::Tensor x_lengths = ig::input("x_lengths", {"batch"}, ig::int64);
  const ig::Tensor y = ig::input("y", {"batch", "letters"}, ig::int64);
  const ig::Tensor y_lengths = ig::input("y_lengths", {"batch"}, ig::int64);
  const auto logits = [&](const ig::nn::Scope& net) {
    const ig::nn::Recurrent heard =
        ig::nn::lstm(net / "lstm", ig::nn::dropout(net, x, 0.2), 128,
                     {.lengths = x_lengths, .direction = ig::nn::Direction::both, .layers = 2});
    return ig::nn::linear(net / "head", heard.outputs, alphabet.size());
  };

  const ig::nn::Weights weights;
  const ig::nn::Scope net = weights.training();
  const ig::Tensor loss =
      ig::nn::ctc_loss(logits(net), y, x_lengths, y_lengths, {.zero_infinity = true});
  const ig::Updates updates =
      ig::optim::Adam({.lr = 4e-3})
          .minimize(loss, net,
                    {.clip_norm = 1, .schedule = ig::optim::schedule::cosine(arguments.steps)});
  ig::fit(ig::compile({x, x_lengths, y, y_lengths}, {loss},
                      {.updates = updates, .device = arguments.device}),
          {{ig::ragged(train.frames), ig::ragged(spellings)}},
          {.steps = arguments.steps, .batch = 32});

  const ig::Function listen =
      ig::compile({x, x_lengths}, {logits(weights.inference())}, {.device = arguments.device});
  const ig::Tensors batch = ig::ragged(test.frames).tensors();
  std::vector<std::string> heard;
  for (const ig::nn::Labels& labels : ig::nn::ctc_greedy_decode(listen.call(batch)[0], batch[1])) {
    heard.emplace_back();
    for (const std::string& letter : alphabet.decode(labels)) heard.back() += letter;
  }
  std::cout << "word error rate: " << ig::nn::word_error_rate(test.words, heard) << '\n';
}

int main(int argc, char** argv) { return run_on_corpus(argc, argv, transcribe_digits); }
