#include "ingot/tasks/fine_tuning/start.h"

#include "ingot/base/format.h"
#include "ingot/tasks/fine_tuning/freezing.h"
#include "ingot/tasks/network/network.h"

namespace ingot::tasks {
namespace {

/// Why the head of `earlier` cannot serve the task `wanted`, or nothing if it can.
std::string why_new_head(const Pipeline& earlier, const Task::Kind& task, const Config& wanted) {
  if (task.name != earlier.task_kind().name)
    return fmt::format("the task was {}", earlier.task_kind().name);
  const std::string target = earlier.config().part("task").text("target");
  if (wanted.text("target") != target) return fmt::format("the target was '{}'", printable(target));
  if (earlier.task().covers(*task.make(wanted))) return {};
  return fmt::format("the data has labels that are not among its {}", earlier.task().summary());
}

}  // namespace

Start start_from(const ModelFile& file, const Records& records, const RowIds& rows,
                 const Format& format, const Task::Kind& task, std::uint64_t seed) {
  Start start = file.onnx.empty()
                    ? Start{{Pipeline::learn(records, rows, format, task, file), nn::Weights(seed)}}
                    : adopt(records, rows, format, task, file, seed);
  if (!file.recipe.freeze.empty()) start.model = with_frozen(start.model, file.recipe.freeze);
  return start;
}

Start start_again(const Pipeline& stored, const Strings& freeze, std::uint64_t seed) {
  const Pipeline model(stored.config(), nn::Weights(seed), stored.pretrained());
  // Random draws are numbered as graphs are built, so this builds as many as the first start did.
  if (model.pretrained()) model.graph(model.weights().training(), model.blank());
  const Strings& frozen = freeze.empty() ? model.file().recipe.freeze : freeze;
  return {frozen.empty() ? model : with_frozen(model, frozen)};
}

Start continue_from(const Pipeline& earlier, const Records& records, const RowIds& rows,
                    const Task::Kind& task, std::uint64_t seed) {
  const Config learned_task = learn_task(task, records, rows);
  const std::string cause = why_new_head(earlier, task, learned_task);
  const Pipeline model(
      cause.empty() ? earlier.config() : earlier.config().with("task", learned_task),
      nn::Weights(seed), earlier.pretrained());
  model.graph(model.weights().training(), model.blank());

  const std::string head = std::string(kHeadScope) + '.';
  std::size_t kept = 0;
  for (const auto& [name, weight] : model.weights()) {
    // Another task may change some layers too, as a causal one halves a bidirectional layer.
    if ((!cause.empty() && name.starts_with(head)) || !earlier.weights().contains(name) ||
        earlier.weights()[name].shape() != weight.shape())
      continue;
    weight.assign(earlier.weights()[name].value());
    ++kept;
  }
  if (cause.empty())
    return {model, {{"init", "the earlier run's preprocessing, and all its weights"}}};
  return {
      model,
      {{"init", fmt::format("the earlier run's preprocessing, and {} of {} tensors of weights; the "
                            "head is new, since {}",
                            kept, model.weights().size(), cause)}}};
}

}  // namespace ingot::tasks
