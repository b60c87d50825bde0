// Gradients, loops and the table of rewrites.

#include "bind.h"
#include "ingot/autodiff/grad.h"
#include "ingot/base/format.h"
#include "ingot/graph/scan.h"

namespace ingot::python {
namespace {

using Names = std::vector<std::string>;

std::pair<Tensors, Tensors> flat_scan(const nb::callable& step, const Tensors& init,
                                      const Tensors& xs, std::optional<Dim> length, bool reverse,
                                      const std::optional<Tensor>& lengths, bool recompute) {
  const ScanSteps steps = [&](const Tensors& carry, const Tensors& rows) {
    return nb::cast<std::pair<Tensors, Tensors>>(step(carry, rows));
  };
  return scan(steps, init, xs, {reverse, std::move(length), lengths.value_or(Tensor()), recompute});
}

void bind_grad(nb::module_& m) {
  def(
      m, "grad",
      [](const Operand& cost, const Tensors& wrt, bool allow_unused, Names disable, Names enable) {
        return grad(cost, wrt, {allow_unused, {std::move(disable), std::move(enable)}});
      },
      "The gradients of a scalar `cost` against a list of any float tensors that it was built "
      "from. Unstable forms are differentiated as their stable equivalents; `disable` and `enable` "
      "switch those rewrites by name or tag.",
      "cost"_a, "wrt"_a, nb::kw_only(), "allow_unused"_a = false, "disable"_a = nb::tuple(),
      "enable"_a = nb::tuple());
  def(
      m, "vjp",
      [](const Tensors& outputs, const Tensors& seeds, const Tensors& wrt, bool allow_unused,
         Names disable, Names enable) {
        return vjp(outputs, seeds, wrt, {allow_unused, {std::move(disable), std::move(enable)}});
      },
      "The gradients of the sum of `outputs[i] * seeds[i]`, with the seeds held constant.",
      "outputs"_a, "seeds"_a, "wrt"_a, nb::kw_only(), "allow_unused"_a = false,
      "disable"_a = nb::tuple(), "enable"_a = nb::tuple());
  def(m, "flat_scan", flat_scan, "`scan` with flat lists for the carry, the rows and the outputs.",
      "step"_a, "init"_a, "xs"_a, "length"_a = nb::none(), "reverse"_a = false,
      "lengths"_a = nb::none(), "recompute"_a = false);

  nb::class_<Rewrite>(m, "Rewrite", "A rule that the compiler and `grad` may apply.")
      .def_ro("name", &Rewrite::name)
      .def_ro("tag", &Rewrite::tag, "Its table. Only 'unsafe' starts out off.")
      .def_ro("summary", &Rewrite::summary, "What it does, as 'before -> after'.")
      .def("__repr__", [](const Rewrite& rule) {
        return fmt::format("<{} ({}): {}>", rule.name, rule.tag, rule.summary);
      });
  m.def("rewrites", rewrites, "Every rewrite, in the order in which they are tried.");
}

const Bindings kGradBindings(bind_grad);

}  // namespace
}  // namespace ingot::python
