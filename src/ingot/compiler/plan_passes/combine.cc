// Fusion follows the edges of a graph, and so does not merge the independent maps of a body: the
// gates of a cell, or copies into outputs and concatenations. In a loop each such step has an
// overhead in every iteration, and on an accelerator it is a launch.

#include <algorithm>
#include <ranges>

#include "ingot/compiler/passes.h"

namespace ingot {
namespace {

/// These bound a kernel's scratch memory, and the search.
constexpr std::size_t kMostInstructions = 160;
constexpr int kFarthestBack = 8;

bool touches(const std::vector<View>& views, int buffer) {
  return std::ranges::count(views, buffer, &View::buffer) > 0;
}

/// Whether `later` reads what `earlier` writes, or overwrites it. The parts of a concatenation do
/// not overlap.
bool depends_on(const Step& later, const Step& earlier) {
  return std::ranges::any_of(earlier.results, [&](const View& view) {
    return touches(later.operands, view.buffer) ||
           (later.node->op != Op::concat && touches(later.results, view.buffer));
  });
}

/// `host` with the formula of `map` after its own, if `map` needs at most the same element of the
/// host's results.
std::optional<Step> combined(Step host, const Step& map) {
  Formula& formula = host.formula;
  if ((host.form != Step::Form::map && host.form != Step::Form::epilogue) ||
      formula.shape != map.formula.shape || map.node->op == Op::unslice ||
      formula.code.size() + map.formula.code.size() > kMostInstructions) {
    return std::nullopt;
  }
  std::vector<int> lines;
  for (Instruction line : map.formula.code) {
    if (line.op == Op::input) {
      const View& view = map.operands[line.arguments[0]];
      if (const auto made = std::ranges::find(host.results, view); made != host.results.end()) {
        lines.push_back(formula.outputs[made - host.results.begin()]);
        continue;
      }
      if (touches(host.results, view.buffer)) return std::nullopt;
      const auto loads_it = [&](const Instruction& other) {
        return other.op == Op::input && host.operands[other.arguments[0]] == view;
      };
      if (const auto load = std::ranges::find_if(formula.code, loads_it);
          load != formula.code.end()) {
        lines.push_back(static_cast<int>(load - formula.code.begin()));
        continue;
      }
      line.arguments[0] = static_cast<int>(host.operands.size());
      host.operands.push_back(view);
    } else {
      for (int& argument : line.arguments) argument = lines[argument];
    }
    lines.push_back(static_cast<int>(formula.code.size()));
    formula.code.push_back(std::move(line));
  }
  for (const int output : map.formula.outputs) formula.outputs.push_back(lines[output]);
  host.results.insert(host.results.end(), map.results.begin(), map.results.end());
  return host;
}

/// Stops storing the temporaries that only their own step now reads.
void drop_unread(Plan& plan) {
  std::vector<bool> read(plan.buffers.size());
  for (const Step& step : plan.steps) {
    for (const View& view : step.operands) read[view.buffer] = true;
  }
  for (Step& step : plan.steps) {
    for (auto i = std::ssize(step.formula.outputs) - 1; i >= 0; --i) {
      const int buffer = step.results[i].buffer;
      if (read[buffer] || plan.buffers[buffer].role != Buffer::Role::temporary) continue;
      step.results.erase(step.results.begin() + i);
      step.formula.outputs.erase(step.formula.outputs.begin() + i);
    }
  }
  std::erase_if(plan.steps, [](const Step& step) { return step.results.empty(); });
}

}  // namespace

void combine_maps(Plan& body, const Backend& backend) {
  std::vector<Step> steps;
  const auto absorb = [&](const Step& map) {
    for (Step& host : steps | std::views::reverse | std::views::take(kFarthestBack)) {
      std::optional<Step> both = combined(host, map);
      if (both &&
          backend.holds_views(static_cast<int>(both->operands.size() + both->results.size()),
                              static_cast<int>(map.formula.shape.size()))) {
        host = std::move(*both);
        return true;
      }
      if (depends_on(map, host)) break;
    }
    return false;
  };
  for (Step& step : body.steps) {
    if (step.form != Step::Form::map || !absorb(step)) steps.push_back(std::move(step));
  }
  body.steps = std::move(steps);
  drop_unread(body);
}

}  // namespace ingot
