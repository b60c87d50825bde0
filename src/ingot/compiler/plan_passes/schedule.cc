#include <algorithm>

#include "ingot/compiler/passes.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/walk.h"

namespace ingot {
namespace {

class Scheduler {
 public:
  explicit Scheduler(const Graph& graph) {
    for (const Tensor& x : graph.parameters) {
      plan_.parameters.push_back(define(x, Buffer::Role::parameter, x).buffer);
    }
  }

  void add(const Group& group) {
    const NodePtr& last = group.nodes.back();
    if (last->op == Op::concat) {
      add_concat(last);
    } else if (last->op == Op::unslice) {
      add_unslice(last);
    } else if (last->op == Op::collective_wait) {
      add_wait(last);
    } else if (group.form == Step::Form::whole) {
      Step step{group.form, last, {}, {}, {}, {}};
      for (const Tensor& x : last->operands) step.operands.push_back(view_of(x));
      for (const Tensor& y : results_of(last)) step.results.push_back(define(y));
      plan_.steps.push_back(std::move(step));
    } else {
      add_fused(group);
    }
  }

  Plan finish(const Tensors& results) {
    for (const Tensor& y : results) {
      plan_.results.push_back(view_of(y).buffer);
      Buffer& buffer = plan_.buffers[plan_.results.back()];
      buffer.role = Buffer::Role::result;
      buffer.type = type_of(y);
    }
    return std::move(plan_);
  }

 private:
  View define(const Tensor& x, Buffer::Role role = Buffer::Role::temporary,
              const Tensor& source = {}) {
    return views_[x.id()] = View::whole(plan_.add_buffer(role, type_of(x), source), type_of(x));
  }

  View view_of(const Tensor& x) {
    Tensors pending = {x};
    while (!views_.contains(pending.back().id()) && kind_of(pending.back().node()) == Kind::view) {
      pending.push_back(pending.back().node().operands[0]);
    }
    const Tensor& base = pending.back();
    View view =
        views_.contains(base.id()) ? views_[base.id()] : define(base, Buffer::Role::leaf, base);
    for (auto at = pending.rbegin() + 1; at != pending.rend(); ++at) {
      // lay_out has put a copy under every view that strides cannot express.
      view = views_[at->id()] = apply_view(at->node(), view).value_or(View());
    }
    return view;
  }

  void add_concat(const NodePtr& node) {
    const View whole = define(Tensor(node));
    const int axis = node->attributes.as<prim::Along>().axis;
    Dim start = 0;
    for (const Tensor& x : node->operands) {
      plan_.steps.push_back(
          copy_step(view_of(x), whole.sliced(axis, start, x.shape()[axis], 1), node));
      start = start + x.shape()[axis];
    }
  }

  void add_unslice(const NodePtr& node) {
    const Tensor& x = node->operands[0];
    const View whole = define(Tensor(node));
    const Instruction zero{Op::constant, x.dtype(), {}, zeros_like(x).shared_node()};
    plan_.steps.push_back({Step::Form::map, node, {}, {whole}, {whole.shape, {zero}, {0}}, {}});
    const auto slice = node->attributes.as<prim::Slice>();
    const View part = whole.sliced(slice.axis, slice.start, x.dim(slice.axis), slice.step);
    plan_.steps.push_back(copy_step(view_of(x), part, node));
  }

  /// Its result is the place that the transfer has been filling.
  void add_wait(const NodePtr& node) {
    Step step{Step::Form::whole, node, {}, {}, {}, {}};
    for (const Tensor& x : node->operands) step.operands.push_back(view_of(x));
    step.results.push_back(views_[node->id] = step.operands[0]);
    plan_.steps.push_back(std::move(step));
  }

  void add_fused(const Group& group) {
    const auto is_whole = [](const NodePtr& node) { return kind_of(*node) == Kind::whole; };
    const auto anchor = std::ranges::find_if(group.nodes, is_whole);
    Step step{group.form, anchor == group.nodes.end() ? group.nodes.back() : *anchor, {}, {}, {},
              {}};
    if (group.form == Step::Form::epilogue) {
      for (const Tensor& x : step.node->operands) step.operands.push_back(view_of(x));
    }

    Formula& formula = step.formula;
    formula.shape = group.nodes.back()->operands[0].shape();
    ById<int> lines;
    const auto emit = [&](const Tensor& x, Instruction instruction) {
      formula.code.push_back(std::move(instruction));
      return lines[x.id()] = static_cast<int>(formula.code.size()) - 1;
    };
    const auto line_of = [&](const Tensor& x) {
      if (const auto found = lines.find(x.id()); found != lines.end()) return found->second;
      if (kind_of(x.node()) == Kind::splat)
        return emit(x, {x.node().op, x.dtype(), {}, x.shared_node()});
      step.operands.push_back(view_of(x));
      return emit(x, {Op::input, x.dtype(), {static_cast<int>(step.operands.size()) - 1}, nullptr});
    };

    for (std::size_t i = 0; i < group.nodes.size(); ++i) {
      const NodePtr& node = group.nodes[i];
      const Tensor y(node);
      int line = 0;
      if (node->op == Op::reduce) {
        line = line_of(node->operands[0]);
      } else if (is_whole(node)) {
        line = emit(y, {Op::parameter, y.dtype(), {}, node});
      } else {
        std::vector<int> arguments;
        for (const Tensor& x : node->operands) arguments.push_back(line_of(x));
        line = emit(y, {node->op, y.dtype(), arguments, node});
      }
      if (!group.stored[i]) continue;
      formula.outputs.push_back(line);
      step.results.push_back(define(y));
    }
    plan_.steps.push_back(std::move(step));
  }

  Plan plan_;
  ById<View> views_;
};

}  // namespace

Plan schedule(const Graph& graph, const std::vector<Group>& groups) {
  Scheduler scheduler(graph);
  for (const Group& group : groups) scheduler.add(group);
  return scheduler.finish(graph.results);
}

}  // namespace ingot
