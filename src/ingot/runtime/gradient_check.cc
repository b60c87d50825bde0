#include "ingot/runtime/gradient_check.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ingot/autodiff/grad.h"
#include "ingot/base/format.h"
#include "ingot/base/philox.h"
#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/remake.h"
#include "ingot/runtime/executable.h"

namespace ingot {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A node's results with every float in float64.
Tensors widen(Draft& draft) {
  const Op op = draft.original->op;
  // These keep their own type, and so their values, and are converted afterwards.
  const bool is_source =
      op == Op::input || op == Op::variable || op == Op::data || op == Op::random;
  Attributes& attributes = draft.attributes;
  if (!is_source && is_floating(attributes.dtype)) attributes.dtype = float64;
  if (is_floating(attributes.value.dtype())) attributes.value = attributes.value.astype(float64);
  Tensors results =
      op == Op::cast ? Tensors{astype(draft.operands[0], attributes.dtype)} : draft.finish();
  for (Tensor& y : results) {
    if (is_floating(y.dtype())) y = astype(y, float64);
  }
  return results;
}

/// The cost and then `wrt` in float64, with `nudges[i]` added to `wrt[i]`. Adding to a tensor,
/// rather than replacing it, works for one in the middle of the graph too.
Tensors nudged(const Tensor& cost, const Tensors& wrt, const Tensors& nudges) {
  Tensors results = {cost};
  results.insert(results.end(), wrt.begin(), wrt.end());
  const auto replace = [&](Draft& draft) {
    Tensors made = widen(draft);
    for (std::size_t i = 0; i < wrt.size() && !draft.in_body; ++i) {
      if (wrt[i].shared_node() != draft.original) continue;
      made[wrt[i].index()] = made[wrt[i].index()] + nudges[i];
    }
    return made;
  };
  return remake({{}, results}, replace).results;
}

/// One position from each of `tries` equal stretches. Even spacing could keep to one column.
std::int64_t sample(std::int64_t index, std::int64_t tries, std::int64_t count) {
  const std::int64_t begin = index * count / tries;
  const std::uint64_t length = (index + 1) * count / tries - begin;
  return begin + static_cast<std::int64_t>(derive_key(0, index) % length);
}

/// The cost as a function of the nudges. It commits nothing, so generators do not advance.
class Probe {
 public:
  Probe(const Tensor& cost, const Tensors& wrt, const GradientCheckOptions& options)
      : options_(options), arguments_(evaluate(options.arguments)) {
    const Signature signature(options.inputs);
    std::vector<std::int64_t> sizes;
    signature.match(arguments_, sizes);

    Tensors nudges;
    for (const Tensor& x : wrt) {
      nudges.push_back(input(x.node().attributes.text, x.shape(), float64));
      const std::vector<std::int64_t> shape = evaluate(x.shape(), signature.sizes(sizes));
      const Shape concrete(shape.begin(), shape.end());
      std::vector<double>& values = nudges_.emplace_back(product(concrete).value());
      arguments_.push_back(asarray(values, concrete, {.copy = false}));
    }
    Tensors inputs = options.inputs;
    inputs.insert(inputs.end(), nudges.begin(), nudges.end());
    const auto executable = [&](const Tensors& results) {
      return std::make_unique<Executable>(Graph{inputs, results}, std::vector<Variable>(),
                                          open_backend({}), PlanOptions());
    };
    const Tensors wide = nudged(cost, wrt, nudges);
    check_inputs("check_gradients", inputs, wide);
    cost_ = executable({wide[0]});
    gradients_ = executable(grad(wide[0], nudges))->run(arguments_);
    values_ = executable({wide.begin() + 1, wide.end()})->run(arguments_);
  }

  GradientCheck check(std::size_t which) {
    const std::vector<double> values = values_[which].to_vector<double>();
    const std::vector<double> gradient = gradients_[which].to_vector<double>();
    GradientCheck found{.tried =
                            std::min<std::int64_t>(std::ssize(values), options_.most_elements)};
    double worst = -1;
    for (std::int64_t i = 0; i < found.tried; ++i) {
      const std::int64_t position = sample(i, found.tried, std::ssize(values));
      const double size = std::abs(values[position]);
      const double step = options_.step * (std::isfinite(size) ? std::max(1.0, size) : 1);
      const double above = cost_at(nudges_[which][position], step);
      const double below = cost_at(nudges_[which][position], -step);
      const double numeric = (above - below) / (2 * step);
      const double noise = 4 * std::numeric_limits<double>::epsilon() * std::abs(above) / step;
      const double gap = std::abs(gradient[position] - numeric);
      const double allowed = options_.atol + options_.rtol * std::abs(numeric) + noise;
      const double excess = !std::isfinite(gap) ? kInfinity : gap == 0 ? 0 : gap / allowed;
      if (excess > 1) ++found.wrong;
      if (excess <= worst) continue;
      worst = excess;
      found.worst = position;
      found.analytic = gradient[position];
      found.numeric = numeric;
    }
    return found;
  }

 private:
  double cost_at(double& nudge, double amount) {
    nudge = amount;
    const auto cost = cost_->run(arguments_)[0].item<double>();
    nudge = 0;
    return cost;
  }

  const GradientCheckOptions& options_;
  std::vector<std::vector<double>> nudges_;
  Tensors arguments_;  // the last of them borrow `nudges_`
  std::unique_ptr<Executable> cost_;
  Tensors gradients_;
  Tensors values_;
};

}  // namespace

bool GradientReport::passed() const {
  return std::ranges::all_of(parameters, &GradientCheck::passed);
}

std::string to_string(const GradientReport& report) {
  std::size_t width = std::string_view("parameter").size();
  for (const GradientCheck& row : report.parameters) width = std::max(width, row.name.size());
  std::string text = fmt::format("{:<{}} {:>6} {:>6} {:>8} {:>15} {:>15}\n", "parameter", width,
                                 "tried", "wrong", "worst", "analytic", "numeric");
  for (const GradientCheck& row : report.parameters) {
    text += fmt::format("{:<{}} {:>6} {:>6} {:>8} {:>15.8g} {:>15.8g}  {}\n", printable(row.name),
                        width, row.tried, row.wrong, row.worst, row.analytic, row.numeric,
                        row.passed() ? "ok" : "WRONG");
  }
  return text;
}

GradientReport check_gradients(const Operand& cost, const Tensors& wrt,
                               const GradientCheckOptions& options) {
  if (!(options.step > 0) || options.most_elements < 1) {
    fail("check_gradients: expected a step and most_elements above 0, got {} and {}.", options.step,
         options.most_elements);
  }
  for (std::size_t i = 0; i < wrt.size(); ++i) {
    if (is_floating(wrt[i].dtype())) continue;
    fail("check_gradients: tensor {} is {}, and only floats have gradients.", i, wrt[i].dtype());
  }
  Probe probe(cost, wrt, options);
  GradientReport report;
  for (std::size_t i = 0; i < wrt.size(); ++i) {
    const Node& node = wrt[i].node();
    const bool named = node.operands.empty() && !node.attributes.text.empty();
    report.parameters.push_back(probe.check(i));
    report.parameters.back().name = named ? node.attributes.text : fmt::format("tensor {}", i);
  }
  return report;
}

}  // namespace ingot
