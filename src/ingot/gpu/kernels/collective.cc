// These steps stay out of recordings, and so cut them: a start or a wait stands between two.

#include "ingot/base/handshake.h"
#include "ingot/compiler/collectives.h"
#include "ingot/gpu/codegen/module.h"
#include "ingot/gpu/runtime/inspection.h"
#include "ingot/gpu/runtime/links.h"
#include "ingot/graph/primitives/collectives.h"

namespace ingot::gpu {
namespace {

/// At speed, a device knows only that it has failed. Every rank then runs the call again under
/// inspection, and learns why.
void share_status(const Node& node, Communicator& ranks, const Context& context) {
  std::optional<std::string> own;
  if (context.inspection != nullptr) {
    own = describe_failure([&] { return context.inspection->outcome(); });
  } else if (context.failed()) {
    own = "a check did not pass";
  }
  const std::optional<std::string> first = share_failure(ranks, own);
  if (!first) return;
  context.raise_status();
  if (context.inspection != nullptr && !own) context.inspection->fail({&node, *first});
}

}  // namespace

Kernel collective_kernel(const Step& step, const Loader& /*loader*/) {
  return [&step, ranks = Collective(step.node->attributes).ranks](const Sizes& sizes) {
    const Node& node = *step.node;
    Task task{{.recordable = false}};
    if (Collective::shares_failures(node)) {
      task.add([&node, ranks](const Context& context) { share_status(node, *ranks, context); });
      return task;
    }
    const Transfer transfer = Collective::transfer_of(node, sizes);
    if (transfer.count == 0) return task;
    const bool starts = node.op == Op::collective_start;
    const Place from(step.operands.back(), sizes);
    const Place to(step.results[0], sizes);
    task.add([=](const Context& context) {
      Link& link = link_of(context.gpu, ranks);
      starts ? link.start(transfer, context.at(from), context.at(to)) : link.wait(context.at(to));
    });
    return task;
  };
}

}  // namespace ingot::gpu
