// See graph/primitives/collectives.h for the operands. `ints` is {pattern, root, turn}, `text`
// names the pattern, and `data` owns the communicator.

#include "ingot/graph/primitives/collectives.h"

#include <atomic>

#include "ingot/graph/elementwise.h"
#include "ingot/graph/leaves.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/primitives/prim.h"

namespace ingot {
namespace {

void infer_start(Inference& in) {
  const Collective collective(in.attributes);
  Shape shape = in.operands[0].shape();
  if (collective.pattern == Pattern::all_gather)
    shape.insert(shape.begin(), collective.ranks->size());
  in.result(in.operands[0].dtype(), std::move(shape));
  in.result(int64, {});
}

void infer_wait(Inference& in) {
  const Type type = in.operands.empty() ? Type{bool_, {}} : type_of(in.operands[0]);
  in.result(type.dtype, type.shape);
}

Tensor gradient_of_sent(const Backward& b) {
  const Collective collective(b.attributes);
  const auto over_ranks = [&](Pattern pattern, const Tensor& x) {
    return prim::collective(pattern, x, collective.ranks);
  };
  const Tensor& sent = b.x(2);
  switch (collective.pattern) {
    case Pattern::sum: return over_ranks(Pattern::sum, b.g());
    case Pattern::all_to_all: return over_ranks(Pattern::all_to_all, b.g());
    case Pattern::all_gather:
      return reshape(prim::reduce(Op::add, over_ranks(Pattern::all_to_all, b.g()), 0),
                     sent.shape());
    case Pattern::max: {
      const Tensor won = astype(sent == b.y(), sent.dtype());
      const Tensor winners = over_ranks(Pattern::sum, won);
      return where(won, over_ranks(Pattern::sum, b.g()) / winners, 0);
    }
    case Pattern::broadcast: {
      const Tensor total = over_ranks(Pattern::sum, astype(b.g(), working_type(sent.dtype())));
      // A rank that knew while compiling that it is not the root could drop its part in the sum.
      const Tensor rank = full({}, collective.ranks->rank(), int64);
      const Tensor root =
          prim::collective(Pattern::broadcast, rank, collective.ranks, collective.root);
      return where(rank == root, astype(total, sent.dtype()), 0);
    }
  }
  return {};
}

Tensors wait_gradient(const Backward& b) { return {Tensor(), Tensor(), gradient_of_sent(b)}; }

// A wait can fail because any other rank's check can.
}  // namespace

constexpr Primitives kCollectivePrimitives = {
    {Op::collective_start, "collective_start", Kind::whole, infer_start},
    {Op::collective_wait, "collective_wait", Kind::whole, infer_wait, wait_gradient,
     /*can_fail=*/true},
};

Collective::Collective(const Attributes& attributes)
    : pattern(static_cast<Pattern>(attributes.ints[0])),
      root(static_cast<int>(attributes.ints[1])),
      turn(attributes.ints[2]),
      ranks(std::reinterpret_pointer_cast<Communicator>(attributes.data)) {}

Transfer Collective::transfer_of(const Node& node, const Sizes& sizes) {
  const Collective collective(node.attributes);
  const Tensor& sent = node.operands.back();
  const int parts = collective.pattern == Pattern::all_to_all ? collective.ranks->size() : 1;
  return {.pattern = collective.pattern,
          .dtype = sent.dtype(),
          .count = sent.size().evaluate(sizes) / parts,
          .from = nullptr,
          .to = nullptr,
          .root = collective.root};
}

Tensor prim::collective(Pattern pattern, const Tensor& x,
                        const std::shared_ptr<Communicator>& ranks, int root) {
  constexpr const char* kNames[] = {"sum", "max", "broadcast", "gather", "scatter"};
  static std::atomic<std::int64_t> turns = 0;
  const Attributes attributes{.ints = {static_cast<int>(pattern), root, turns++},
                              .text = kNames[static_cast<int>(pattern)],
                              .data = std::reinterpret_pointer_cast<std::byte>(ranks)};
  const NodePtr start = make_node(Op::collective_start, {x}, attributes);
  return make(Op::collective_wait, {Tensor(start, 0), Tensor(start, 1), x}, attributes);
}

}  // namespace ingot
