// Kim's text CNN ("Convolutional neural networks for sentence classification", 2014) sorts the TREC
// questions by the kind of answer that they ask for. FOLDER holds train_5500.label and
// TREC_10.label, from https://cogcomp.seas.upenn.edu/Data/QA/QC/.

#include <ingot/ingot.h>

#include "../arguments.h"

namespace ig = ingot;

struct Questions {
  explicit Questions(const std::filesystem::path& path) {
    auto file = ig::read_labelled_texts(ig::TextFile(path, "ISO-8859-1"), ig::TextFormat::trec);
    for (const std::string& text : file.texts) words.push_back(ig::split_words(text));
    labels = std::move(file.labels);
  }

  ig::Dataset encode(const ig::Vocabulary& vocabulary, const ig::Vocabulary& classes) const {
    std::vector<std::vector<std::int64_t>> ids;
    for (const auto& question : words) ids.push_back(vocabulary.encode(question));
    return {{ig::ragged(ids), ig::asarray(classes.encode(labels))}};
  }

  std::vector<std::vector<std::string>> words;
  std::vector<std::string> labels;
};

void classify_questions(const Arguments& arguments) {
  const Questions train(arguments.folder / "train_5500.label");
  const Questions test(arguments.folder / "TREC_10.label");
  // Words seen once stay unknown, so that the model learns what to do with such words.
  const auto vocabulary = ig::Vocabulary::learn(train.words, {.min_count = 2});
  const auto classes = ig::Vocabulary::learn({&train.labels, 1});

  const ig::Tensor ids = ig::input("ids", {"batch", "time"}, ig::int64);
  const ig::Tensor lengths = ig::input("lengths", {"batch"}, ig::int64);
  const ig::Tensor labels = ig::input("labels", {"batch"}, ig::int64);
  const auto logits = [&](const ig::nn::Scope& net) {
    const ig::Tensor words = ig::nn::embedding(net / "words", ids,
                                               {.rows = vocabulary.size(),
                                                .width = 64,
                                                .padding = ig::Vocabulary::kPadding,
                                                .init = ig::nn::init::normal(0, 0.1)});
    const ig::Tensor found =
        ig::nn::text_cnn(net / "cnn", ig::nn::dropout(net / "words", words), lengths);
    return ig::nn::linear(net / "head", ig::nn::dropout(net / "head", found), classes.size());
  };

  const ig::nn::Weights weights;
  const ig::nn::Scope net = weights.training();
  const ig::Tensor loss = ig::nn::cross_entropy(logits(net), labels);
  const ig::optim::Adam adam({.lr = 2e-3, .lazy = true});
  const ig::Updates updates =
      adam.minimize(loss, net, {.schedule = ig::optim::schedule::cosine(arguments.steps)});
  ig::fit(
      ig::compile({ids, lengths, labels}, {loss}, {.updates = updates, .device = arguments.device}),
      train.encode(vocabulary, classes), {.steps = arguments.steps, .batch = 32});

  const ig::Tensor accuracy = ig::mean(ig::argmax(logits(weights.inference()), -1) == labels);
  const ig::Function measure =
      ig::compile({ids, lengths, labels}, {accuracy}, {.device = arguments.device});
  std::cout << "test accuracy: " << ig::score(measure, test.encode(vocabulary, classes))[0] << '\n';
}

int main(int argc, char** argv) { return run_on_corpus(argc, argv, classify_questions); }
