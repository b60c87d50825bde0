// Where this process stands among the ranks of a launcher.

#include "bind.h"
#include "ingot/distributed/group.h"

namespace ingot::python {
namespace {

void bind_distributed(nb::module_& root) {
  nb::module_ m = root.def_submodule("distributed", "Several processes that train one model.");
  m.def("rank", distributed::rank, "This process's number; 0 without a launcher.");
  m.def("size", distributed::size, "The number of ranks; 1 without a launcher.");
  m.def("local_rank", distributed::local_rank, "This rank's number among those on its host.");
  m.def("bytes_sent", distributed::bytes_sent,
        "What this rank has had to send so far, in steps and collective ops.");
}

const Bindings kDistributedBindings(bind_distributed);

}  // namespace
}  // namespace ingot::python
