#include "ingot/graph/origin.h"

#include "ingot/base/format.h"
#include "ingot/graph/remake.h"

namespace ingot {
namespace {

/// No function of the user's has spaces in its name.
constexpr std::string_view kRolePrefix = "gradient of ";

class BackwardTrace : public Trace {
 public:
  BackwardTrace(Site forward, Op op) : forward_(std::move(forward)), op_(op) {}

  std::vector<Frame> frames() const override {
    std::vector<Frame> frames = forward_.frames();
    if (frames.empty()) return frames;
    Frame rule{frames[0].file, frames[0].line, fmt::format("{}{}", kRolePrefix, to_string(op_))};
    frames.insert(frames.begin(), std::move(rule));
    return frames;
  }

 private:
  Site forward_;
  Op op_;
};

Site marked(const Site& site, Op op) {
  const Site& forward = site.known() ? site : Site::current();
  return forward.known() ? Site(std::make_shared<BackwardTrace>(forward, op)) : Site();
}

}  // namespace

Site backward_site(const Node& node) { return marked(node.site, node.op); }

Graph as_backward(const Graph& rule, Op op) {
  return remake(rule, [op](const Draft& draft) {
    if (draft.operands.empty()) return draft.finish();
    const SiteScope scope(marked(draft.original->site, op));
    return results_of(make_node(draft.original->op, draft.operands, draft.attributes));
  });
}

std::optional<std::string> backward_role(const Site& site) {
  const std::vector<Frame> frames = site.frames();
  if (frames.empty() || !frames[0].function.starts_with(kRolePrefix)) return {};
  return frames[0].function;
}

std::string origin(const Site& site) {
  const std::optional<std::string> role = backward_role(site);
  return role ? fmt::format("{} ({})", to_string(site), *role) : to_string(site);
}

}  // namespace ingot
