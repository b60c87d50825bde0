#include "ingot/optim/settings.h"

#include <algorithm>
#include <sstream>

#include "ingot/base/format.h"
#include "ingot/base/text.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/marks.h"
#include "ingot/graph/walk.h"

namespace ingot::optim {
namespace {

constexpr std::int64_t kScheduleSamples = 8;

NamedSettings settings_of(const Node& mark) {
  NamedSettings settings;
  std::istringstream lines(mark.attributes.text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t sign = line.rfind('=');
    if (const auto value = number_from<double>(line.substr(sign + 1)))
      settings[line.substr(0, sign)] = *value;
  }
  return settings;
}

/// None if the factor depends on more than its count of steps, and so may change.
NamedSettings samples_of(const Tensor& factor, const Tensor& count, std::int64_t steps) {
  const auto varies = [&](const NodePtr& node) {
    return node->op == Op::input || (node->op == Op::variable && node->id != count.id());
  };
  if (std::ranges::any_of(topological_order({factor}), varies)) return {};
  const auto step_of = [&](std::int64_t i) {
    return std::max<std::int64_t>(steps - 1, 0) * i / (kScheduleSamples - 1);
  };
  Tensors factors;
  for (std::int64_t i = 0; i < kScheduleSamples; ++i)
    factors.push_back(substitute({factor}, {{count.id(), full({}, step_of(i), int64)}})[0]);
  try {
    factors = evaluate(factors);
  } catch (const Error&) {  // with `accumulate`, a table of rates may end before the run's steps
    return {};
  }
  NamedSettings samples;
  for (std::int64_t i = 0; i < kScheduleSamples; ++i)
    samples[fmt::format("schedule at step {}", step_of(i))] = factors[i].item<double>();
  return samples;
}

}  // namespace

Tensor with_settings(const Tensor& x, const NamedSettings& settings) {
  Attributes attributes = marked(Mark::settings, x).node().attributes;
  for (const auto& [name, value] : settings) attributes.text += fmt::format("{}={}\n", name, value);
  return make(Op::copy, {x}, std::move(attributes));
}

NamedSettings settings_in(const Updates& updates, std::int64_t steps) {
  Tensors values;
  for (const Update& update : updates) values.push_back(update.value);
  const std::vector<NodePtr> nodes = topological_order(values);
  NamedSettings all;
  int number = 0;
  for (const auto& [count, value] : updates) {
    if (mark_of(value.node()) != Mark::settings) continue;
    NamedSettings own = settings_of(value.node());
    for (const NodePtr& node : nodes) {
      if (mark_of(*node) == Mark::schedule && parameter_of(*node) == count.id())
        own.merge(samples_of(Tensor(node), count, steps));
    }
    const std::string owner = ++number == 1 ? "" : fmt::format(" in optimizer {}", number);
    for (const auto& [name, setting] : own) all[name + owner] = setting;
  }
  return all;
}

}  // namespace ingot::optim
