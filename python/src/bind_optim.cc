#include "bind.h"
#include "ingot/optim/adam.h"
#include "ingot/optim/sgd.h"

namespace ingot::python {
namespace {

using optim::Adam;
using optim::Optimizer;
using optim::SGD;

void bind(nb::module_& root) {
  nb::module_ m = root.def_submodule("optim", "Optimizers, which turn a loss into updates.");

  nb::class_<Optimizer> type(m, "Optimizer", "Changing its learning rate compiles nothing.");
  def(type, "minimize",
      nb::overload_cast<const Operand&, const nn::Scope&>(&Optimizer::minimize, nb::const_),
      "One step for the parameters under `scope`, with the scope's own recorded updates.", "loss"_a,
      "scope"_a);
  def(type, "minimize",
      nb::overload_cast<const Operand&, const std::vector<Variable>&>(&Optimizer::minimize,
                                                                      nb::const_),
      "One step for these variables.", "loss"_a, "variables"_a);
  type.def("state", &Optimizer::state, "All that it remembers. Save it to resume training.")
      .def_prop_rw(
          "lr", &Optimizer::lr, [](const Optimizer& self, double lr) { self.set_lr(lr, Site()); },
          nb::call_guard<WithoutGil>(), "The learning rate.");

  const optim::SGDOptions sgd;
  nb::class_<SGD, Optimizer>(m, "SGD", "Stochastic gradient descent, as in PyTorch.")
      .def(
          "__init__",
          [](SGD* self, double lr, double momentum, double weight_decay, bool nesterov) {
            new (self) SGD({lr, momentum, weight_decay, nesterov}, python_site());
          },
          "lr"_a = sgd.lr, nb::kw_only(), "momentum"_a = sgd.momentum,
          "weight_decay"_a = sgd.weight_decay, "nesterov"_a = sgd.nesterov);

  const optim::AdamOptions adam;
  nb::class_<Adam, Optimizer>(m, "Adam", "Adam (Kingma and Ba, 2015), as in PyTorch.")
      .def(
          "__init__",
          [](Adam* self, double lr, double beta1, double beta2, double eps, double weight_decay) {
            new (self) Adam({lr, beta1, beta2, eps, weight_decay}, python_site());
          },
          "lr"_a = adam.lr, nb::kw_only(), "beta1"_a = adam.beta1, "beta2"_a = adam.beta2,
          "eps"_a = adam.eps, "weight_decay"_a = adam.weight_decay);
}

const Bindings kBindings(bind);

}  // namespace
}  // namespace ingot::python
