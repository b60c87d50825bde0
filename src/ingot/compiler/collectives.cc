#include "ingot/compiler/collectives.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "ingot/base/format.h"
#include "ingot/base/roll_call.h"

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

template <class T>
void transfer_values(Communicator& ranks, Pattern pattern, const T* from, T* to, std::int64_t count,
                     int root = 0) {
  ranks.run({pattern, sizeof(T) == 1 ? uint8 : int64, count,
             reinterpret_cast<const std::byte*>(from), reinterpret_cast<std::byte*>(to), root});
}

}  // namespace

std::shared_ptr<Communicator> ranks_of(const Plan& plan) {
  const auto found = std::ranges::find_if(plan.steps, communicates);
  return found == plan.steps.end() ? nullptr : Collective(found->node->attributes).ranks;
}

void overlap(Plan& plan) {
  check_collectives(plan);
  if (!ranks_of(plan)) return;
  const std::vector<std::int64_t> needs = first_needs(plan);
  std::vector<std::size_t> order(needs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return needs[i]; });
  std::vector<Step> steps;
  for (const std::size_t i : order) steps.push_back(std::move(plan.steps[i]));
  plan.steps = std::move(steps);
}

void share_failures(Plan& plan) {
  const auto first = std::ranges::find_if(plan.steps, communicates);
  if (first == plan.steps.end()) return;
  const SiteScope scope(first->node->site);
  const NodePtr node = make_node(Op::collective_wait, {}, first->node->attributes);
  const auto place = static_cast<std::ptrdiff_t>(plan.first_commit++);
  plan.steps.insert(plan.steps.begin() + place, {Step::Form::whole, node, {}, {}, {}, {}});
}

std::optional<std::string> complaint_about(const std::function<std::optional<Failure>()>& outcome) {
  try {
    const std::optional<Failure> failure = outcome();
    if (!failure) return {};
    return Error(failure->cause, {}, failure->node->site).what();
  } catch (const std::exception& objection) {
    return objection.what();
  }
}

std::string text_of_root(Communicator& ranks, const std::string& own, int root) {
  const std::int64_t own_length = std::ssize(own);
  std::int64_t length = 0;
  transfer_values(ranks, Pattern::broadcast, &own_length, &length, 1, root);
  std::string sent = own;
  sent.resize(length);
  std::string text(length, ' ');
  transfer_values(ranks, Pattern::broadcast, sent.data(), text.data(), length, root);
  return text;
}

std::optional<std::string> first_complaint(Communicator& ranks,
                                           const std::optional<std::string>& own,
                                           std::span<std::int64_t> numbers) {
  RollCall sent = {own ? ranks.size() - ranks.rank() : 0};
  RollCall largest{};
  std::ranges::copy(numbers, sent.begin() + 1);
  transfer_values(ranks, Pattern::max, sent.data(), largest.data(), std::ssize(sent));
  std::copy_n(largest.begin() + 1, numbers.size(), numbers.begin());
  if (largest[0] == 0) return {};
  if (auto absence = absence_in(largest, ranks.size())) return absence;
  const int first = ranks.size() - static_cast<int>(largest[0]);
  return fmt::format("Rank {} failed: {}", first, text_of_root(ranks, own.value_or(""), first));
}

}  // namespace ingot
