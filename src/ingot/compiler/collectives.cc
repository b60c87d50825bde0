#include "ingot/compiler/collectives.h"

#include <algorithm>
#include <limits>

#include "ingot/base/format.h"

namespace ingot {
namespace {

bool communicates(const Step& step) {
  return step.form == Step::Form::whole && is_collective(step.node->op);
}

void check_collectives(const Plan& plan) {
  const std::shared_ptr<Communicator> ranks = ranks_of(plan);
  for (const Step& step : plan.steps) {
    if (communicates(step) && Collective(step.node->attributes).ranks != ranks)
      throw Error("compile: a function can communicate with one group only.", "", step.node->site);
    for (const Plan& body : step.bodies) {
      const auto inner = std::ranges::find_if(body.steps, communicates);
      if (inner == body.steps.end()) continue;
      throw Error(fmt::format("compile: a collective cannot stand inside a {}, which ranks may "
                              "run a different number of times.",
                              to_string(step.node->op)),
                  "Communicate before or after it.", inner->node->site);
    }
  }
}

/// For each step, the turn of the first transfer that needs it.
std::vector<std::int64_t> first_needs(const Plan& plan) {
  constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
  std::vector<std::int64_t> of_steps(plan.steps.size(), kNever);
  std::vector<std::int64_t> of_buffers(plan.buffers.size(), kNever);
  for (auto i = std::ssize(plan.steps) - 1; i >= 0; --i) {
    const Step& step = plan.steps[i];
    std::int64_t& need = of_steps[i];
    if (step.node->op == Op::collective_start) need = Collective(step.node->attributes).turn;
    for (const View& y : step.results) need = std::min(need, of_buffers[y.buffer]);
    for (const View& x : step.operands) of_buffers[x.buffer] = std::min(of_buffers[x.buffer], need);
  }
  return of_steps;
}

}  // namespace

std::shared_ptr<Communicator> ranks_of(const Plan& plan) {
  const auto found = std::ranges::find_if(plan.steps, communicates);
  return found == plan.steps.end() ? nullptr : Collective(found->node->attributes).ranks;
}

void overlap(Plan& plan) {
  check_collectives(plan);
  if (ranks_of(plan)) plan.sort_steps(first_needs(plan));
}

void share_failures(Plan& plan) {
  const auto first = std::ranges::find_if(plan.steps, communicates);
  if (first == plan.steps.end()) return;
  const SiteScope scope(first->node->site);
  const NodePtr node = make_node(Op::collective_wait, {}, first->node->attributes);
  const auto place = static_cast<std::ptrdiff_t>(plan.first_commit++);
  plan.steps.insert(plan.steps.begin() + place, {Step::Form::whole, node, {}, {}, {}, {}});
}

std::int64_t digest_of_transfers(const Plan& plan, const Sizes& sizes) {
  std::string text = describe_transfers(plan, sizes);
  for (const Step& step : plan.steps) {
    if (is_collective(step.node->op)) text += step.visits_host ? 'h' : 'd';  // tells devices apart
  }
  return static_cast<std::int64_t>(std::hash<std::string>()(text) >> 1);
}

std::string describe_transfers(const Plan& plan, const Sizes& sizes) {
  std::string lines;
  for (const Step& step : plan.steps) {
    if (step.node->op != Op::collective_start) continue;
    const Transfer transfer = Collective::transfer_of(*step.node, sizes);
    lines +=
        fmt::format("a {} of {}[{}]", step.node->attributes.text, transfer.dtype, transfer.count);
    if (transfer.pattern == Pattern::broadcast)
      lines += fmt::format(" from root {}", transfer.root);
    lines += '\n';
  }
  return lines;
}

std::optional<std::string> describe_failure(
    const std::function<std::optional<Failure>()>& outcome) {
  try {
    const std::optional<Failure> failure = outcome();
    if (!failure) return {};
    return Error(failure->cause, {}, failure->node->site).what();
  } catch (const std::exception& objection) {
    return objection.what();
  }
}

}  // namespace ingot
