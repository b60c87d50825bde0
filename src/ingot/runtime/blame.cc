#include "ingot/runtime/blame.h"

#include <algorithm>

#include "ingot/graph/checks.h"
#include "ingot/graph/primitive.h"

namespace ingot {
namespace {

/// The failing node gets its whole stack. For the others, this much tells two callers apart.
constexpr std::size_t kMostFrames = 3;

struct Location {
  const Plan* plan;
  const Step* step;
};

/// Appends the step that computes `node`, and then the steps around it.
bool locate(const Node* node, const Plan& plan, std::vector<Location>& path) {
  const auto holds_it = [&](const Plan& body) { return locate(node, body, path); };
  for (const Step& step : plan.steps) {
    const std::vector<const Node*> nodes = nodes_of(step);
    if (std::ranges::count(nodes, node) > 0 || std::ranges::any_of(step.bodies, holds_it)) {
      path.push_back({&plan, &step});
      return true;
    }
  }
  return false;
}

std::string made_at(const Node& node) {
  std::vector<Frame> frames = node.site.frames();
  frames.resize(std::min(frames.size(), kMostFrames));
  const std::string trace = join(frames, "; from ", [](const Frame& frame) {
    const std::string line = fmt::format("{}:{}", frame.file, frame.line);
    return frame.function.empty() ? line : fmt::format("{}, in {}()", line, frame.function);
  });
  return fmt::format("{}{}{}", to_string(node.op), trace.empty() ? "" : " at ", trace);
}

/// A body may have sizes of its own, which the call does not give.
Shape in_this_call(Shape shape, const Sizes& sizes) {
  for (Dim& dim : shape) {
    std::set<std::string> names;
    dim.collect_names(names);
    const auto given = [&](const std::string& name) { return sizes.contains(name); };
    if (std::ranges::all_of(names, given)) dim = dim.evaluate(sizes);
  }
  return shape;
}

void describe_operand(const Location& at, std::size_t index, const Sizes& sizes,
                      std::vector<std::string>& lines) {
  const View& view = at.step->operands[index];
  lines.push_back(
      fmt::format("operand {} is {}{}", index, view.dtype, in_this_call(view.shape, sizes)));
  if (const Tensor& source = at.plan->buffers[view.buffer].source; source.defined()) {
    const std::string& name = source.node().attributes.text;
    if (name.empty()) return;
    lines.back() += fmt::format(", from the {} '{}'", to_string(source.node().op), printable(name));
    return;
  }
  const auto fills = [&](const Step& step) {
    return std::ranges::count(step.results, view.buffer, &View::buffer) > 0;
  };
  const auto maker = std::ranges::find_if(at.plan->steps, fills);
  if (maker == at.plan->steps.end()) return;
  const auto earlier = std::span(at.step->operands).first(index);
  const auto same_maker = [&](const View& other) {
    return std::ranges::count(maker->results, other.buffer, &View::buffer) > 0;
  };
  if (const auto twin = std::ranges::find_if(earlier, same_maker); twin != earlier.end()) {
    lines.back() += fmt::format(", from the same kernel as operand {}", twin - earlier.begin());
    return;
  }
  lines.back() += ", from the kernel of";
  for (const Node* node : nodes_of(*maker)) lines.push_back("  " + made_at(*node));
}

}  // namespace

std::vector<const Node*> nodes_of(const Step& step) {
  std::vector<const Node*> nodes;
  for (const Instruction& line : step.formula.code) {
    if (line.node && kind_of(*line.node) != Kind::splat) nodes.push_back(line.node.get());
  }
  if (std::ranges::count(nodes, step.node.get()) == 0) nodes.push_back(step.node.get());
  return nodes;
}

Error blame(const Failure& failure, const Plan& plan, const Sizes& sizes) {
  std::vector<Location> path;
  std::vector<std::string> lines;
  if (locate(failure.node, plan, path)) {
    for (const Node* node : nodes_of(*path[0].step)) {
      if (node != failure.node) lines.push_back("fused with " + made_at(*node));
    }
    for (const Location& outer : std::span(path).subspan(1)) {
      lines.push_back("inside " + made_at(*outer.step->node));
    }
    for (std::size_t i = 0; i < path[0].step->operands.size(); ++i) {
      describe_operand(path[0], i, sizes, lines);
    }
  }
  return Error(failure.cause, join(lines, "\n  "), failure.node->site,
               error_kind_of(*failure.node));
}

}  // namespace ingot
