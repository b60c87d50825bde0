#include "ingot/tasks/training.h"

#include <chrono>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/base/memory.h"
#include "ingot/base/philox.h"
#include "ingot/tasks/step.h"

namespace ingot::tasks {
namespace {

constexpr std::int64_t kMostValidationExamples = 5000;

/// A new model, and the examples to fit and score it on.
struct Job {
  Model model;
  const Goal::Kind& task;
  Recipe preset;
  Model::Examples train;
  Model::Examples validation;
  Model::Examples test;
};

std::int64_t held_out(std::int64_t count, std::optional<double> share) {
  if (!share) return std::min(count / 10, kMostValidationExamples);
  if (!(*share >= 0 && *share < 1))
    throw InputError(
        fmt::format("The share for validation should be from 0 to below 1, not {}.", *share));
  return static_cast<std::int64_t>(*share * static_cast<double>(count));
}

/// Reads everything, the test data too, so that a fault shows before the training and not after.
Job prepare(const TrainSettings& settings) {
  const Source source(settings.data, settings.read, Purpose::train);
  const Format& format = format_of(source);
  const Records records = read_records(source, format);
  const Goal::Kind& task = goal_named(settings.task.empty() ? records.tasks[0] : settings.task);
  const ModelFile preset =
      model_file_named(settings.preset.empty() ? records.preset : settings.preset);

  const RowIds order = shuffled_rows(records.size(), derive_key(settings.seed, "validation"));
  const auto split = order.begin() + held_out(records.size(), settings.validation);
  const RowIds train(split, order.end());
  const Model model(Model::learn(records, train, format, task, preset), nn::Weights(settings.seed));
  const Model::Examples all = model.encode(records, Purpose::train);
  Job job{model, task, preset.recipe, all.select(train), all.select({order.begin(), split})};
  if (const auto test = settings.test ? settings.test : records.test)
    job.test = model.encode(model.read(*test, settings.read, Purpose::score), Purpose::score);
  return job;
}

FitOptions plan_steps(const Job& job, const TrainSettings& settings) {
  const std::int64_t batch = settings.batch.value_or(job.preset.batch);
  const std::int64_t per_epoch = ceil_div(job.train.columns.size(), batch);
  const std::int64_t epochs = settings.epochs.value_or(
      std::max(job.preset.epochs, ceil_div(job.task.least_steps, per_epoch)));
  const std::int64_t steps = settings.steps ? *settings.steps : (Dim(epochs) * per_epoch).value();
  return {
      .epochs = ceil_div(steps, per_epoch), .steps = steps, .batch = batch, .seed = settings.seed};
}

void announce(const Job& job, const FitOptions& plan, double lr, Observer& observer) {
  const auto say = [&](std::string_view topic, std::string_view text) {
    observer.notice(fmt::format("{:10}{}", topic, text));
  };
  say("data", fmt::format("{}: {} to train on, {} for validation, {} to test",
                          job.model.description().text("format"), job.train.columns.size(),
                          job.validation.columns.size(), job.test.columns.size()));
  for (const auto& [topic, text] : job.model.summary()) say(topic, text);
  say("training",
      fmt::format("{} steps in {} epochs, batches of {}, Adam from {} down a cosine, seed {}",
                  *plan.steps, plan.epochs, plan.batch, lr, plan.seed));
}

}  // namespace

TrainResult train(const TrainSettings& settings, Observer& observer) {
  check_unused(settings.out);
  const Job job = prepare(settings);
  const double lr = settings.lr.value_or(job.preset.lr);
  FitOptions plan = plan_steps(job, settings);
  Recipe recipe = job.preset;
  recipe.lr = lr;
  const Function step =
      compile_step(job.model, job.train, recipe, *plan.steps, settings.device).function();
  std::optional<Predictor> validator;
  if (job.validation.columns.size() > 0)
    validator.emplace(job.model, job.validation, PredictOptions{settings.device});
  create_folder(settings.out);
  announce(job, plan, lr, observer);

  TrainResult result;
  std::vector<EpochRecord> history;
  plan.after_step = [&](const Progress& progress) {
    observer.after_step(progress);
    return true;
  };
  plan.after_epoch = [&](const Progress& progress) {
    if (validator) result.validation = validator->score();
    history.push_back({progress.epoch, progress.step, progress.loss, result.validation});
    observer.after_epoch(progress, result.validation);
    return true;
  };
  const auto start = std::chrono::steady_clock::now();
  result.progress = fit(step, job.train.columns, plan);
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  save_run(settings.out, job.model, history);
  if (job.test.columns.size() > 0)
    result.test = Predictor(job.model, job.test, {settings.device}).score();
  return result;
}

}  // namespace ingot::tasks
