#include "ingot/runtime/nan_guard.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/element.h"
#include "ingot/base/format.h"
#include "ingot/base/text.h"
#include "ingot/graph/origin.h"
#include "ingot/graph/primitives/collectives.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

/// An op is to blame if its result is worse than all that it read. So a mask of -inf passes, but
/// inf - inf does not.
enum class Grade : std::uint8_t { finite, infinite, nan };

Grade grade(double value) {
  return std::isfinite(value) ? Grade::finite : std::isnan(value) ? Grade::nan : Grade::infinite;
}

Grade worst(const std::vector<double>& values) {
  Grade result = Grade::finite;
  for (const double value : values) result = std::max(result, grade(value));
  return result;
}

/// A view's elements in row-major order.
std::vector<double> read(const StepRun& run, const View& view) {
  const std::vector<std::int64_t> shape = evaluate(view.shape, run.sizes);
  const std::vector<std::int64_t> strides = evaluate(view.strides, run.sizes);
  std::vector<double> values(product(view.shape).evaluate(run.sizes));
  std::vector<std::int64_t> index(shape.size());
  std::int64_t offset = view.offset.evaluate(run.sizes);
  const std::byte* const memory = run.buffer(view.buffer);
  visit_dtype(view.dtype, [&]<class T>(T) {
    for (double& value : values) {
      value = convert<double>(reinterpret_cast<const T*>(memory)[offset]);
      for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
        offset += strides[axis];
        if (++index[axis] < shape[axis]) break;
        offset -= strides[axis] * shape[axis];
        index[axis] = 0;
      }
    }
  });
  return values;
}

/// The worst of the numbers that are written into the step itself.
Grade worst_constant(const Step& step) {
  Grade result = Grade::finite;
  const auto visit = [&](const Node& node) {
    result = std::max(result, grade(node.attributes.value.real()));
  };
  visit(*step.node);
  for (const Instruction& line : step.formula.code) {
    if (line.node) visit(*line.node);
  }
  for (const auto& body : step.node->attributes.bodies) for_each_node(body->results, visit);
  return result;
}

using Operands = std::vector<std::vector<double>>;

/// The arguments that an elementwise op had at one position.
std::string arguments_at(const StepRun& run, const Operands& operands, std::size_t position) {
  const std::vector<Instruction>& code = run.step.formula.code;
  return join(code.back().arguments, ", ", [&](int index) {
    const Instruction& line = code[index];
    if (line.op == Op::constant) return to_string(line.node->attributes.value);
    if (line.op == Op::size) return to_string(line.node->attributes.as<SizeValue>().size);
    return to_string(Scalar(operands[line.arguments[0]][position]).astype(line.dtype));
  });
}

std::string pass_of(const Site& site) {
  if (!site.known()) return "";
  const std::optional<std::string> role = backward_role(site);
  return role ? fmt::format(" in the backward pass, in the {}", *role) : " in the forward pass";
}

}  // namespace

std::optional<std::string> find_new_non_finite(const StepRun& run) {
  const Step& step = run.step;
  if (is_collective(step.node->op)) return {};  // the rank that made a NaN has reported it
  for (const View& result : step.results) {
    if (!is_floating(result.dtype)) continue;
    const std::vector<double> values = read(run, result);
    if (worst(values) == Grade::finite) continue;

    // An element of a map answers for its own operands; any other, for all of them.
    const bool is_map = step.form == Step::Form::map;
    Grade excused = worst_constant(step);
    Operands operands;
    for (const View& view : step.operands) {
      operands.push_back(read(run, view));
      if (!is_map) excused = std::max(excused, worst(operands.back()));
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Grade made = grade(values[i]);
      const auto excuses = [&](const std::vector<double>& x) { return grade(x[i]) >= made; };
      if (made <= excused || (is_map && std::ranges::any_of(operands, excuses))) continue;
      const std::vector<std::int64_t> shape = evaluate(result.shape, run.sizes);
      return fmt::format("NaN guard: {}{} made {}{}{}.", to_string(step.node->op),
                         is_map ? fmt::format("({})", arguments_at(run, operands, i)) : "",
                         made == Grade::nan ? "NaN" : fmt::format("{}", values[i]),
                         shape.empty() ? "" : fmt::format(" at {}", index_text(i, shape)),
                         pass_of(step.node->site));
    }
  }
  return {};
}

bool holds_nan(const StepRun& run, const View& operand) {
  return is_floating(operand.dtype) && worst(read(run, operand)) == Grade::nan;
}

}  // namespace ingot
