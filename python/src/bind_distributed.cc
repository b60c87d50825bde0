// This process's rank and the number of ranks, and collectives as ops.

#include "bind.h"
#include "ingot/distributed/collectives.h"
#include "ingot/distributed/group.h"

namespace ingot::python {
namespace {

void bind_collectives(nb::module_& m) {
  def(
      m, "all_reduce",
      [](const Operand& x, std::string_view combine) {
        return distributed::all_reduce(
            x, choice<distributed::Combine>("all_reduce", combine, {"sum", "mean", "max"}));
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

void bind_distributed(nb::module_& root) {
  nb::module_ m = root.def_submodule("distributed", "Several processes that train one model.");
  m.def("rank", distributed::rank, "This process's number; 0 without a launcher.");
  m.def("size", distributed::size, "The number of ranks; 1 without a launcher.");
  m.def("local_rank", distributed::local_rank, "This rank's number among those on its host.");
  m.def("bytes_sent", distributed::bytes_sent,
        "What this rank has had to send so far, in steps and collective ops.");
  bind_collectives(m);
}

const Bindings kDistributedBindings(bind_distributed);

}  // namespace
}  // namespace ingot::python
