// An optimizer's update of some rows of a table begins as three kinds of kernel: gathers of the old
// rows, a map, and commits of the new rows. Each is a pass over more memory than the caches near a
// core hold, so this pass fuses them.

#include <algorithm>

#include "ingot/compiler/passes.h"
#include "ingot/graph/layers/rows.h"

namespace ingot {
namespace {

class RowFusion {
 public:
  explicit RowFusion(Plan& plan)
      : plan_(plan),
        readers_(plan.buffers.size()),
        writer_(plan.buffers.size()),
        absorbed_(plan.steps.size()) {
    for (std::size_t i = 0; i < plan.steps.size(); ++i) {
      for (const View& view : plan.steps[i].operands) readers_[view.buffer].push_back(i);
      for (const View& view : plan.steps[i].results) writer_[view.buffer] = i;
    }
  }

  void run() {
    for (std::size_t i = 0; i < plan_.first_commit; ++i) {
      if (const std::vector<std::size_t> commits = commits_of(plan_.steps[i]); !commits.empty())
        fuse(i, commits);
    }
    std::vector<Step> kept;
    const std::size_t first_commit = plan_.first_commit;
    for (std::size_t i = 0; i < plan_.steps.size(); ++i) {
      if (!absorbed_[i]) kept.push_back(std::move(plan_.steps[i]));
      if (absorbed_[i] && i < first_commit) --plan_.first_commit;
    }
    plan_.steps = std::move(kept);
  }

 private:
  /// Whether `view` is all of a temporary that one step reads, once.
  bool is_private(const View& view) const {
    const Buffer& buffer = plan_.buffers[view.buffer];
    return buffer.role == Buffer::Role::temporary && readers_[view.buffer].size() == 1 &&
           view.dense() && product(view.shape) == product(buffer.type.shape);
  }

  /// Whether a step writes merged rows in place, into a variable that no other commit reads.
  bool commits_rows(std::size_t index) const {
    const Step& step = plan_.steps[index];
    if (index < plan_.first_commit || step.form != Step::Form::whole ||
        step.node->op != Op::update_rows || step.operands[0] != step.results[0] ||
        step.node->operands[1].node().op != Op::merge_rows) {
      return false;
    }
    const auto is_commit = [&](std::size_t reader) { return reader >= plan_.first_commit; };
    return std::ranges::count_if(readers_[step.results[0].buffer], is_commit) == 1;
  }

  /// For each result of a map that can wait for the commits, the one that takes it; or nothing.
  std::vector<std::size_t> commits_of(const Step& map) const {
    const auto is_updated = [&](const View& view) {
      return writer_[view.buffer] >= plan_.first_commit;
    };
    if (map.form != Step::Form::map || std::ranges::any_of(map.operands, is_updated)) return {};
    std::vector<std::size_t> commits;
    for (const View& result : map.results) {
      if (!is_private(result)) return {};
      commits.push_back(readers_[result.buffer][0]);
      const std::vector<View>& given = plan_.steps[commits.back()].operands;
      if (!commits_rows(commits.back()) || given[2] != result ||
          given[1] != plan_.steps[commits.front()].operands[1]) {
        return {};
      }
    }
    return commits;
  }

  void fuse(std::size_t index, const std::vector<std::size_t>& commits) {
    Step map = plan_.steps[index];
    const Step& first = plan_.steps[commits[0]];
    for (std::size_t r = 0; r < commits.size(); ++r) {
      map.results[r].buffer = plan_.steps[commits[r]].results[0].buffer;
      absorbed_[commits[r]] = true;
    }
    for (View& operand : map.operands) {
      if (!is_private(operand)) continue;
      const std::size_t source = writer_[operand.buffer];
      const Step& gather = plan_.steps[source];
      if (!Rows::picked_with(*gather.node).is(first.node->operands[1])) continue;
      const auto table = std::ranges::find(map.results, gather.operands[0].buffer, &View::buffer);
      if (table == map.results.end() || table->shape != operand.shape) continue;
      operand = *table;
      absorb(source);
    }
    map.operands.push_back(first.operands[1]);
    map.node = first.node;
    plan_.steps[commits[0]] = std::move(map);
    absorbed_[commits[0]] = false;
    absorbed_[index] = true;
  }

  /// Drops a gather, and after the last of them the step that made their indices.
  void absorb(std::size_t gather) {
    absorbed_[gather] = true;
    const int indices = plan_.steps[gather].operands[1].buffer;
    std::erase(readers_[indices], gather);
    if (readers_[indices].empty() && plan_.steps[writer_[indices]].results.size() == 1)
      absorbed_[writer_[indices]] = true;
  }

  Plan& plan_;
  /// For each buffer, the steps that read it, and the last that writes it.
  std::vector<std::vector<std::size_t>> readers_;
  std::vector<std::size_t> writer_;
  std::vector<bool> absorbed_;
};

}  // namespace

void fuse_rows(Plan& plan) { RowFusion(plan).run(); }

}  // namespace ingot
