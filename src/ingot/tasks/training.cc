#include "ingot/tasks/training.h"

#include "ingot/base/format.h"
#include "ingot/tasks/curves.h"
#include "ingot/tasks/job.h"
#include "ingot/tasks/report/report.h"
#include "ingot/tasks/resume.h"
#include "ingot/tasks/run_folder.h"
#include "ingot/tasks/run_lock.h"
#include "ingot/tasks/step.h"
#include "ingot/train/fit.h"
#include "ingot/train/metric_names.h"

namespace ingot::tasks {
namespace {

namespace fs = std::filesystem;

Notes notes_on(const Job& job, const TrainSettings& settings) {
  Notes notes = {{"data", fmt::format("{}: {} to train on, {} for validation, {} to test",
                                      job.model.description().text("format"), job.source.size,
                                      job.validation.columns.size(), job.test.columns.size())}};
  for (const Notes& more : {job.notes, job.model.summary()})
    notes.insert(notes.end(), more.begin(), more.end());
  const Recipe& recipe = job.recipe;
  notes.emplace_back("training",
                     fmt::format("{} steps in {} epochs, batches of {}, {}, seed {}", *recipe.steps,
                                 recipe.epochs, recipe.batch, recipe.summary(), settings.seed));
  return notes;
}

void examine(const Job& job, const TrainSettings& settings, Observer& observer) {
  if (settings.check_gradients) {
    const GradientReport report = check_model_gradients(job.model, job.train, job.recipe);
    observer.notice(to_string(report));
    if (!report.passed()) throw Error("Some gradients disagree with finite differences.");
  }
  if (settings.profile)
    observer.notice(profile_steps(job.model, job.train, job.recipe, settings.device));
}

/// A job with its step compiled. It writes nothing until it is run.
class Run {
 public:
  Run(const Job& job, const TrainSettings& settings, Observer& observer)
      : job_(job),
        settings_(settings),
        observer_(observer),
        step_(compile_step(job.model, job.train, job.recipe, *job.recipe.steps, settings.device)),
        notes_(notes_on(job, settings)) {
    if (job.validation.columns.size() > 0)
      validator_.emplace(job.model, job.validation, PredictOptions{settings.device});
  }

  TrainResult run() {
    for (const auto& [topic, text] : notes_) observer_.notice(fmt::format("{:10}{}", topic, text));
    examine(job_, settings_, observer_);
    const bool done = has(kWeightsFile);
    TrainResult result{{.finished = done}};
    if (!done || has(kCheckpointFile)) result.state = train_or_explain(done);
    if (!result.state.finished) return result;

    if (done) {
      observer_.notice("This run was done already.");
      job_.model.weights().load(settings_.out / kWeightsFile);
    } else {
      save_run(settings_.out, job_.model);
    }
    const FitState& state = result.state;
    const bool rewound =
        !settings_.last_weights && state.best_epoch > 0 && state.best_epoch < state.epoch;
    if (validator_) result.validation = latest_ && !rewound ? *latest_ : validator_->score();
    if (job_.test.columns.size() > 0)
      result.test = Predictor(job_.model, job_.test, {settings_.device}).score();
    if (!has(kReportFile)) report(result, rewound);
    return result;
  }

 private:
  bool has(const char* file) const { return fs::exists(settings_.out / file); }

  /// The task's first metric decides which epoch is best.
  ValidationOptions validation() {
    if (!validator_) return {};
    // With --balance, rare classes should count as much in this choice as in the loss.
    const std::vector<Metric> metrics = validator_->run(job_.validation.select({0})).scores.metrics;
    const auto recall = std::ranges::find(metrics, "recall", &Metric::name);
    const Metric& first =
        job_.recipe.loss.balance && recall != metrics.end() ? *recall : metrics.at(0);
    const auto measure = [this] {
      latest_ = validator_->score();
      std::vector<Measure> measures = {{"loss", latest_->loss}};
      for (const Metric& metric : latest_->metrics) measures.push_back({metric.name, metric.value});
      return measures;
    };
    return {measure, first.name, ingot::metrics::traits_of(first.name).higher_is_better,
            job_.recipe.patience, !settings_.last_weights};
  }

  /// For a run that is `done`, it only reads the checkpoint.
  FitState train(bool done) {
    FitOptions options{.steps = job_.recipe.steps,
                       .batch = job_.recipe.batch,
                       .seed = settings_.seed,
                       .bucket = job_.recipe.bucket,
                       .weights = job_.model.weights(),
                       .average = job_.recipe.average.value_or(0),
                       .validation = validation(),
                       .checkpoint = {settings_.out / kCheckpointFile, settings_.checkpoint_every}};
    if (done) return fit(step_, job_.source, options);

    Curves curves(settings_.out);
    options.at_start = [&](const FitState& state) {
      if (state.step > 0) observer_.notice(fmt::format("{:10}from step {}", "resume", state.step));
      const bool going = observer_.at_start(state);
      curves.update(state.history, /*now=*/true);
      return going;
    };
    options.after_step = [&](const Progress& progress) { return observer_.after_step(progress); };
    options.after_epoch = [&](const FitState& state) {
      curves.update(state.history, /*now=*/false);
      return observer_.after_epoch(state);
    };
    FitState state = fit(step_, job_.source, options);
    curves.update(state.history, /*now=*/true);
    return state;
  }

  FitState train_or_explain(bool done) {
    try {
      return train(done);
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      if (!has(kCheckpointFile)) throw;
      throw Error(error.what(),
                  fmt::format("The last good checkpoint is kept in {}. To try other settings, "
                              "choose another --out.",
                              settings_.out.string()),
                  Site());
    }
  }

  void report(const TrainResult& result, bool rewound) const {
    const FitState& state = result.state;
    FinishedRun run{
        .model = job_.model,
        .train = {job_.train, &job_.records, job_.train_rows},
        .validation = {job_.validation, &job_.records, job_.validation_rows, result.validation},
        .test = {job_.test, &job_.test_records, {}, result.test},
        .history = state.history,
        .notices = notes_,
        .command = command_for(settings_),
        .seed = settings_.seed,
        .device = settings_.device,
        .examples_seen = state.examples};
    if (rewound) run.kept_step = state.history[state.best_epoch - 1].step;
    write_report(settings_.out, run);
  }

  const Job& job_;
  const TrainSettings& settings_;
  Observer& observer_;
  TrainingStep step_;
  Notes notes_;
  std::optional<Predictor> validator_;
  /// The scores of the epoch that ended last.
  std::optional<Scores> latest_;
};

}  // namespace

TrainResult train(const TrainSettings& settings, Observer& observer) {
  // A folder that is taken is refused before the data is read; bad data leaves no new folder.
  std::optional<RunLock> lock;
  const auto claim = [&] {
    if (std::error_code absent; !lock && fs::is_directory(settings.out, absent))
      lock.emplace(settings.out);
    if (!settings.resume || !lock) check_unused(settings.out);
  };
  claim();
  const Job job = Job::prepare(settings);
  Run run(job, settings, observer);
  create_folder(settings.out);
  claim();
  begin_or_resume(job, settings);
  return run.run();
}

TrainResult train(const TrainSettings& settings) {
  Observer silent;
  return train(settings, silent);
}

}  // namespace ingot::tasks
