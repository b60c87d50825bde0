#include "ingot/tasks/training.h"

#include <chrono>
#include <cmath>
#include <numbers>

#include "ingot/base/format.h"
#include "ingot/base/philox.h"
#include "ingot/ops/reduction.h"
#include "ingot/optim/adam.h"

namespace ingot::tasks {
namespace {

constexpr std::int64_t kMostValidationExamples = 5000;

IdxPair files_to_score(const std::filesystem::path& data) {
  const IdxFolder folder(data);
  return folder.test.value_or(folder.train.value_or(IdxPair()));
}

struct Data {
  explicit Data(const TrainSettings& settings) {
    const IdxFolder folder(settings.data);
    if (!folder.train) {
      throw InputError(fmt::format("{}: it has test files, but no train-images and train-labels.",
                                   settings.data.string()));
    }
    const Dataset all = read_examples(*folder.train);
    const std::vector<std::int64_t> order =
        shuffled_rows(all.size(), derive_key(settings.seed, "validation"));
    const std::int64_t held_out = std::min(all.size() / 10, kMostValidationExamples);
    validation = all.select(std::span(order).first(held_out));
    train = all.select(std::span(order).subspan(held_out));
    spec = mlp_preset(train, max(all.columns()[1]).item<std::int64_t>() + 1);

    // Read now, so that a fault in it shows before the training and not after.
    const std::optional<IdxPair> test_files =
        settings.test ? files_to_score(*settings.test) : folder.test;
    if (test_files) test = read_examples(*test_files, spec);
  }

  Dataset train;
  Dataset validation;
  Dataset test;
  ClassifierSpec spec;
};

void announce(const Data& data, const nn::Weights& weights, const TrainSettings& settings,
              Observer& observer) {
  const ClassifierSpec& spec = data.spec;
  std::int64_t parameters = 0;
  for (const auto& [name, weight] : weights) parameters += weight.size().value();
  observer.notice(
      fmt::format("data      {} to train on, {} for validation, {} to test; each {}, in {} classes",
                  data.train.size(), data.validation.size(), data.test.size(),
                  join(spec.input_shape, " x "), spec.classes));
  observer.notice(fmt::format("model     mlp: hidden layers of {}, {} parameters",
                              join(spec.hidden, " and "), parameters));
  observer.notice(fmt::format("training  {} {}, batches of {}, Adam from {} down a cosine, seed {}",
                              settings.steps.value_or(settings.epochs),
                              settings.steps ? "steps" : "epochs", settings.batch, settings.lr,
                              settings.seed));
}

}  // namespace

TrainResult train(const TrainSettings& settings, Observer& observer) {
  check_unused(settings.out);
  const Data data(settings);
  const Run run{data.spec, nn::Weights(settings.seed)};
  const nn::Scope net = run.weights.training();
  const ClassifierGraph graph(run.spec, net, data.train.columns()[0].dtype());
  const optim::Adam adam({.lr = settings.lr});
  CompileOptions options = settings.device;
  options.updates = adam.minimize(graph.loss, net);
  const Function step = compile(graph.inputs, {graph.loss}, options);
  create_folder(settings.out);
  announce(data, run.weights, settings, observer);

  const auto scores_on = [&](const Dataset& examples) {
    return examples.size() == 0 ? Scores()
                                : evaluate(run.spec, run.weights, examples, settings.device);
  };
  TrainResult result;
  std::vector<EpochRecord> history;
  const auto after_step = [&](const Progress& progress) {
    const double done = static_cast<double>(progress.step) / static_cast<double>(progress.steps);
    adam.set_lr(settings.lr * (1 + std::cos(std::numbers::pi * done)) / 2);
    observer.after_step(progress);
    return true;
  };
  const auto after_epoch = [&](const Progress& progress) {
    result.validation = scores_on(data.validation);
    history.push_back({progress.epoch, progress.step, progress.loss, result.validation});
    observer.after_epoch(progress, result.validation);
    return true;
  };
  const auto start = std::chrono::steady_clock::now();
  result.progress = fit(
      step, data.train,
      {settings.epochs, settings.steps, settings.batch, settings.seed, after_step, after_epoch});
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  save_run(settings.out, run, history);
  result.test = scores_on(data.test);
  return result;
}

Scores evaluate_run(const std::filesystem::path& folder, const std::filesystem::path& data,
                    const CompileOptions& device) {
  const Run run = load_run(folder);
  return evaluate(run.spec, run.weights, read_examples(files_to_score(data), run.spec), device);
}

}  // namespace ingot::tasks
