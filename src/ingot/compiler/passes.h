#pragma once

// The passes, one a file. compiler/pipeline.cc gives their order.

#include <functional>
#include <vector>

#include "ingot/compiler/backend.h"
#include "ingot/compiler/plan.h"
#include "ingot/graph/variable.h"
#include "ingot/rewrite/rules.h"

namespace ingot {

// From graph to graph. Each takes the results and returns those that replace them.

/// Removes custom gradients and marks, which pass their operands on, and spells out activations.
Tensors inline_nodes(const Tensors& results);
/// Makes equal subexpressions one.
Tensors merge_common_subexpressions(const Tensors& results);
/// Applies rules until none applies. Nodes with ids below `oldest` stay as they are.
Tensors rewrite(const Tensors& results, const RewriteSet& rules, std::uint64_t oldest = 0);
/// Applies rules once to each node, in bodies too.
Tensors rewrite_within(const Tensors& results, const RewriteSet& rules);
/// Computes now what depends on data and constants alone.
Tensors fold(const Tensors& results);
/// Gives the nodes around convolutions, poolings and normalizations the order of axes that those
/// work in. The transposes then stand in pairs, for simplifying to remove.
Tensors propagate_layout(const Tensors& results);
/// Makes one loop of those that differ only in their outputs. Like `hoist`, it enters no inner
/// body.
Tensors join_loops(const Tensors& results);
/// Moves the products that the recurrence does not need out of it, where each becomes one product
/// for all steps. `settle` rewrites a body first, while the patterns of its rules are still whole.
Tensors hoist(const Tensors& results, const std::function<Tensors(const Tensors&)>& settle);
/// Drops the parts of loops that nothing reads.
Tensors prune(const Tensors& results);
/// Replaces the nodes that the back end runs as a composition of others.
Tensors decompose(const Tensors& results, const Backend& backend);
/// Inserts the copies that strides cannot avoid. Afterwards each result is computed into a buffer
/// of its own.
Tensors lay_out(const Tensors& results, const Backend& backend);

/// Throws if `after` is not a sound replacement for `before`. That is a fault in the pass.
void verify(std::string_view pass, const Graph& before, const Tensors& after);

// From graph to plan.

/// Nodes that run as one step, each after its operands.
struct Group {
  /// Bounds a kernel's scratch memory, and the work of lowering it.
  static constexpr std::size_t kMostNodes = 96;

  Step::Form form;
  std::vector<NodePtr> nodes;
  /// For each node, whether anything outside the group reads it.
  std::vector<bool> stored;
};

/// Groups the nodes that compute, in an order in which the groups can run. Results from
/// `first_update` on are new values for variables. Unless `enabled`, each node stands alone.
std::vector<Group> fuse(const Tensors& results, std::size_t first_update, bool enabled,
                        const Backend& backend);

/// Where a group makes one array of several that an earlier group computed, that one makes it.
void fuse_into_producers(std::vector<Group>& groups, const Tensors& results);

/// Gives the groups buffers and formulas. The plans of bodies are left to the caller.
Plan schedule(const Graph& graph, const std::vector<Group>& groups);

// From plan to plan. compiler/collectives.h has those for plans that communicate.

/// Makes one step of a body's maps of one shape, where no other step must run between them.
void combine_maps(Plan& body, const Backend& backend);

/// Whether the node makes far less of operands that are likely too large for the cache.
bool condenses(const Node& node);
/// Moves the steps of such nodes up, to right after the steps that they read.
void schedule_early(Plan& plan);

/// Turns the plan's last results into writes to `targets`, after everything else.
void commit(Plan& plan, const std::vector<Variable>& targets);

/// Joins commits of a few rows with the map that computes those, and the gathers of their old
/// values. That gives a map whose node is an `update_rows`, and whose last operand is the merged
/// ids: in its views of the variables that it writes, row j stands for row ids[j].
void fuse_rows(Plan& plan);

/// Lets results take the place of operands that die in their step.
void reuse_buffers(Plan& plan);

}  // namespace ingot
