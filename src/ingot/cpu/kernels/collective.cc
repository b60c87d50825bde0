// Only the first worker, which is the calling thread, uses the communicator.

#include "ingot/cpu/kernels/collective.h"

#include "ingot/base/handshake.h"
#include "ingot/compiler/collectives.h"

namespace ingot::cpu {
namespace {

Task share_failures_task(const Node& node, Communicator& ranks, int threads) {
  const auto run = [&](const Context& context) {
    context.worker.barrier();  // so that every worker's checks have run
    if (context.worker.index != 0) return;
    const std::optional<std::string> first =
        share_failure(ranks, describe_failure([&] { return context.status->outcome(); }));
    if (first && !context.status->failed()) context.status->fail(node, 0, [&] { return *first; });
  };
  return {run, /*shared=*/threads > 1};
}

}  // namespace

Task collective_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  const Node& node = *step.node;
  Communicator& ranks = *Collective(node.attributes).ranks;
  if (Collective::shares_failures(node)) return share_failures_task(node, ranks, machine.threads);
  const auto transfer = Collective::transfer_of(node, sizes);
  if (transfer.count == 0) return {};
  if (node.op == Op::collective_wait) {
    return {[&ranks, ticket = Place(step.operands[1], sizes)](const Context& context) {
      ranks.wait(*context.at<Communicator::Ticket>(ticket));
    }};
  }
  const Place from(step.operands[0], sizes);
  const Place to(step.results[0], sizes);
  const Place ticket(step.results[1], sizes);
  return {[=, &ranks](const Context& context) {
    auto placed = transfer;
    placed.from = context.at(from);
    placed.to = context.at(to);
    *context.at<Communicator::Ticket>(ticket) = ranks.start(placed);
  }};
}

std::vector<Kernel> with_progress(const Plan& plan, std::vector<Kernel> kernels) {
  Communicator* const ranks = ranks_of(plan).get();
  int under_way = 0;
  for (std::size_t i = 0; i < plan.first_commit; ++i) {
    const Op op = plan.steps[i].node->op;
    under_way += op == Op::collective_start ? 1 : op == Op::collective_wait ? -1 : 0;
    if (under_way <= 0) continue;
    kernels[i] = [ranks, kernel = std::move(kernels[i])](const Sizes& sizes) {
      Task task = kernel(sizes);
      if (!task.run) return task;
      task.run = [ranks, run = std::move(task.run)](const Context& context) {
        run(context);
        if (context.worker.index == 0) ranks->progress();
      };
      return task;
    };
  }
  return kernels;
}

}  // namespace ingot::cpu
