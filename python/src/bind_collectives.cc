// Collectives as ops.

#include "bind.h"
#include "choice.h"
#include "ingot/distributed/collectives.h"

namespace ingot::python {
namespace {

using distributed::Combine;

void bind_collectives(nb::module_& root) {
  nb::module_ m = root.def_submodule("distributed");
  def(
      m, "all_reduce",
      [](const Operand& x, std::string_view combine) {
        return distributed::all_reduce(
            x, choice<Combine>("all_reduce", combine, {"sum", "mean", "max"}));
      },
      "Each element combined with the same element on the other ranks, by 'sum', 'mean' or "
      "'max'.\n\nEvery rank must call the compiled function that holds it. Gradients are those of "
      "the sum of all ranks' costs.",
      "x"_a, "combine"_a = "sum");
  def(
      m, "all_gather", [](const Operand& x) { return distributed::all_gather(x); },
      "The `x` of all ranks, which has one shape on all, joined along the first axis.", "x"_a);
  def(
      m, "broadcast", [](const Operand& x, int root) { return distributed::broadcast(x, root); },
      "The `x` of rank `root`.", "x"_a, "root"_a = 0);
}

const Bindings kCollectiveBindings(bind_collectives);

}  // namespace
}  // namespace ingot::python
