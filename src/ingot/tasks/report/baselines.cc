#include "ingot/tasks/report/baselines.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "ingot/graph/leaves.h"
#include "ingot/tasks/report/linear_model.h"

namespace ingot::tasks::report {
namespace {

std::vector<double> targets_of(const Cases& cases) {
  std::vector<double> targets;
  for (const Case& one : cases) targets.push_back(one.target);
  return targets;
}

double typical(const Question& question, const std::vector<double>& targets) {
  if (question.yardstick == Yardstick::rmse)
    return std::accumulate(targets.begin(), targets.end(), 0.0) / std::ssize(targets);
  std::map<double, std::int64_t> counts;
  for (const double target : targets) ++counts[target];
  return std::ranges::max_element(counts, {}, [](const auto& pair) { return pair.second; })->first;
}

double score_answers(const Question& question, const Cases& asked,
                     const std::vector<double>& answers) {
  const auto metric = question.yardstick == Yardstick::rmse ? metrics::rmse : metrics::accuracy;
  return metric(asarray(targets_of(asked)), asarray(answers));
}

/// `probability(case)` is that of its target. Targets that are no class are left out, as in the
/// model's loss.
template <class Probability>
double perplexity_of(const Cases& asked, Probability probability) {
  double loss = 0;
  double count = 0;
  for (const Case& one : asked) {
    if (one.target < 0) continue;
    loss -= std::log(probability(one));
    ++count;
  }
  return std::exp(loss / std::max(count, 1.0));
}

double distance(const Case& a, const Case& b) {
  double total = 0;
  for (std::size_t i = 0; i < a.numbers.size(); ++i)
    total += std::abs(static_cast<double>(a.numbers[i]) - b.numbers[i]);
  std::vector<std::int64_t> unshared;
  std::ranges::set_symmetric_difference(a.tokens, b.tokens, std::back_inserter(unshared));
  return total + std::ssize(unshared);
}

}  // namespace

double constant_answer(const Question& question, const Cases& known) {
  return typical(question, targets_of(known));
}

double constant_score(const Question& question, const Cases& known, const Cases& asked) {
  if (question.yardstick != Yardstick::perplexity)
    return score_answers(question, asked,
                         std::vector(asked.size(), constant_answer(question, known)));
  std::map<double, double> counts;
  for (const Case& one : known) ++counts[one.target];
  // One more of each, or a single class that the sample lacks would make it infinite.
  return perplexity_of(asked, [&](const Case& one) {
    return (counts[one.target] + 1) / (std::ssize(known) + question.outputs);
  });
}

std::optional<LinearModel> fit_linear(const Question& question, const Cases& known,
                                      std::uint64_t key) {
  LinearModel model(known, question.outputs);
  return model.fit(known, key) ? std::optional(std::move(model)) : std::nullopt;
}

double linear_score(const Question& question, const LinearModel& model, const Cases& asked) {
  if (question.yardstick == Yardstick::perplexity) {
    return perplexity_of(asked, [&](const Case& one) {
      return model.predict(one)[static_cast<std::size_t>(one.target)];
    });
  }
  std::vector<double> answers;
  for (const Case& one : asked) {
    const std::vector<double> outputs = model.predict(one);
    answers.push_back(question.yardstick == Yardstick::rmse
                          ? outputs[0]
                          : std::ranges::max_element(outputs) - outputs.begin());
  }
  return score_answers(question, asked, answers);
}

double neighbour_score(const Question& question, const Cases& known, const Cases& asked) {
  std::vector<double> answers;
  for (const Case& one : asked) {
    double least = HUGE_VAL;
    std::vector<double> nearest;
    for (const Case& other : known) {
      const double apart = distance(one, other);
      if (apart > least) continue;
      if (apart < least) nearest.clear();
      least = apart;
      nearest.push_back(other.target);
    }
    answers.push_back(typical(question, nearest));
  }
  return score_answers(question, asked, answers);
}

}  // namespace ingot::tasks::report
