#include "ingot/distributed/collectives.h"

#include "ingot/gpu/runtime/links.h"
#include "ingot/gpu/runtime/plugins.h"
#include "ingot/graph/primitives/collectives.h"
#include "ingot/train/training_step.h"
#include "support/testing.h"
#include "support/thread_ranks.h"

namespace ingot::testing {
namespace {

using distributed::all_gather;
using distributed::all_reduce;
using distributed::broadcast;
using distributed::Combine;
using Ranks = std::shared_ptr<Communicator>;

/// Ranks 0, 1 and 2 have {0, 5}, {1, 5} and {2, 3}.
Tensor pair_of(const Ranks& ranks) {
  return asarray({static_cast<float>(ranks->rank()), ranks->rank() < 2 ? 5.0F : 3.0F});
}

void expect_values_of_three(const Ranks& ranks, const CompileOptions& options) {
  const Tensor x = input("x", {"n"});
  const Function f =
      compile({x},
              {all_reduce(x, Combine::sum, ranks), all_reduce(x, Combine::mean, ranks),
               all_reduce(astype(x, int8), Combine::max, ranks), all_gather(x > 1, ranks),
               broadcast(astype(x, float16), 2, ranks), all_reduce(1.0, Combine::sum, ranks)},
              options);
  for (int call = 0; call < 3; ++call) {
    const Tensors y = f(pair_of(ranks));
    EXPECT_TRUE(holds(y[0], {3, 13}));
    EXPECT_TRUE(holds(y[1], {1, 13.0 / 3}));
    EXPECT_TRUE(holds(y[2], {2, 5}));
    EXPECT_TRUE(holds(y[3], {0, 1, 0, 1, 1, 1}));
    EXPECT_TRUE(holds(y[4], {2, 3}));
    EXPECT_TRUE(holds(y[5], {3}));
  }
  EXPECT_EQ(f(zeros({0}))[3].shape(), Shape{0});
}

/// Rank 1 fails a check, on a value that has come through a collective.
void expect_shared_failure(const Ranks& ranks, CompileOptions options) {
  const Tensor x = input("x", {});
  const Variable total = variable(zeros({}));
  const Tensor rest = all_reduce(x, Combine::sum, ranks) - x;
  options.updates = {{total, total + all_reduce(assert_that(x, rest > 0, "the others are negative"),
                                                Combine::sum, ranks)}};
  const Function f = compile({x}, {}, options);
  const std::string message = error_from([&] { f(ranks->rank() == 1 ? 10 : -1); });
  EXPECT_TRUE(has(message, "the others are negative. The value is 10"));
  EXPECT_EQ(message.starts_with("Rank 1 failed: "), ranks->rank() != 1) << message;
  EXPECT_TRUE(holds(total.value(), {0}));
  f(2);
  EXPECT_TRUE(holds(total.value(), {6}));
}

TEST(Collectives, CombineTheRanksValues) {
  on_ranks(3, [](const Ranks& ranks) {
    expect_values_of_three(ranks, {.threads = 2});
    expect_values_of_three(ranks, {.optimize = false});
  });
}

TEST(Collectives, HaveTheGradientOfAllCostsTogether) {
  on_ranks(3, [](const Ranks& ranks) {
    const int rank = ranks->rank();
    const Tensor x = input("x", {2});
    const auto slope = [&](const Tensor& y) {
      const Tensor weights = (rank + 1) * (astype(arange(y.dim(0)), float32) + 1);
      return compile({x}, grad(sum(weights * y), {x}))(pair_of(ranks))[0];
    };
    // Over all ranks, element i of a result weighs 6 (i + 1).
    EXPECT_TRUE(holds(slope(all_reduce(x, Combine::sum, ranks)), {6, 12}));
    EXPECT_TRUE(holds(slope(all_reduce(x, Combine::mean, ranks)), {2, 4}));
    EXPECT_TRUE(holds(slope(all_reduce(x, Combine::max, ranks)),
                      {rank == 2 ? 6.0 : 0, rank == 2 ? 0 : 6.0}));
    EXPECT_TRUE(holds(slope(all_gather(x, ranks)), {12.0 * rank + 6, 12.0 * rank + 12}));
    EXPECT_TRUE(holds(slope(broadcast(x, 1, ranks)), {rank == 1 ? 6.0 : 0, rank == 1 ? 12.0 : 0}));
  });
}

TEST(Collectives, AreIdentitiesInOneProcess) {
  const Tensor x = asarray({1.0F, 2.0F});
  for (const Tensor& y : {all_reduce(x), all_reduce(x, Combine::mean), all_gather(x), broadcast(x)})
    EXPECT_TRUE(same_bits(y, x));
  EXPECT_ERROR(broadcast(x, 1), "expected a root from 0 to 0, got 1");
  EXPECT_ERROR(all_gather(sum(x)), "expected an axis to join along");
}

TEST(Collectives, NeverRunUnasked) {
  on_ranks(2, [](const Ranks& ranks) {
    const Tensor total = all_reduce(asarray({1.0F}), Combine::sum, ranks);
    EXPECT_ERROR(total.item<float>(), "it depends on other ranks");
    const Function f = compile({}, {total + 1});
    EXPECT_EQ(ranks->bytes_sent(), 0);
    EXPECT_TRUE(holds(f()[0], {3}));

    const ScanStep step = [&](const Tensor& carry, const Tensor& x) {
      return std::pair(all_reduce(carry + x, Combine::sum, ranks), x);
    };
    EXPECT_ERROR(compile({}, {scan(step, zeros({}), ones({3})).first}), "inside a scan");
  });
}

TEST(Collectives, ShareAFailedCheck) {
  on_ranks(3, [](const Ranks& ranks) { expect_shared_failure(ranks, {.threads = 2}); });
}

TEST(Collectives, ShareWhatTheNanGuardFinds) {
  on_ranks(2, [](const Ranks& ranks) {
    const Tensor x = input("x", {});
    const Function f =
        compile({x}, {all_reduce(sqrt(x), Combine::sum, ranks)}, {.nan_guard = true});
    EXPECT_ERROR(f(-ranks->rank()), "NaN guard: sqrt(-1");
    EXPECT_TRUE(holds(f(4)[0], {4}));
  });
}

TEST(Collectives, RefuseACallThatOneRankCannotMake) {
  on_ranks(2, [](const Ranks& ranks) {
    const int rank = ranks->rank();
    const Tensor x = input("x", {"n"});
    const Tensor y = input("y", {"m"});
    const Function f = compile({x, y}, {all_reduce(x + y, Combine::sum, ranks)});
    EXPECT_ERROR(f(ones({2}, rank == 0 ? float32 : int64), ones({2})), "its argument is int64[2]");
    EXPECT_ERROR(f(ones({2}), ones({2 + rank})), "m = 3");
    EXPECT_ERROR(f(ones({2 + rank}), ones({2 + rank})),
                 "number 1 is a sum of float32[2] on rank 0, but a sum of float32[3] on rank 1");
    if (rank == 0) {
      EXPECT_THROW(f(ones({2}), ones({2})), FailedElsewhere);
    } else {
      EXPECT_ERROR(f(ones({2})), "expected 2 arguments");
    }
    const Tensor own = asarray({static_cast<float>(rank)});
    EXPECT_ERROR(f(assert_that(own, own > 0, "it is the first"), own), "it is the first");
    EXPECT_TRUE(holds(f(ones({1}), ones({1}))[0], {4}));
  });
}

TEST(Collectives, InALossAreNotRunAgainToExplainIt) {
  on_ranks(2, [](const Ranks& ranks) {
    const Tensor x = input("x", {});
    const TrainingStep step({x}, sqrt(x) + all_reduce(x, Combine::sum, ranks), {});
    const float own = ranks->rank() == 1 ? -1 : 1;
    EXPECT_ERROR(step.run({asarray({own}, {})}, 1), "is not finite");
    EXPECT_EQ(step.run({asarray({4.0F}, {})}, 1), 10);
  });
}

INGOT_DEVICE_SUITE(DeviceCollectives);

// These ranks share one device, and so go through the host.
TEST_P(DeviceCollectives, CombineTheRanksValues) {
  on_ranks(3, [&](const Ranks& ranks) { expect_values_of_three(ranks, on_device()); });
}

TEST_P(DeviceCollectives, ShareAFailedCheck) {
  on_ranks(3, [&](const Ranks& ranks) { expect_shared_failure(ranks, on_device()); });
}

TEST(Nccl, OnCudaWithOneRank) {
  if (const auto reason = why_unavailable("cuda")) GTEST_SKIP() << *reason;
  on_ranks(1, [](const Ranks& ranks) {
    const gpu::Link& link = gpu::link_of(gpu::open_device("cuda"), ranks);
    EXPECT_TRUE(has(typeid(link).name(), "NcclLink"));
    const Tensor x = input("x", {1, "n"});
    Tensor y = x;
    for (const Pattern pattern : {Pattern::sum, Pattern::max, Pattern::broadcast,
                                  Pattern::all_to_all, Pattern::all_gather}) {
      y = prim::collective(pattern, y + max(y), ranks);  // several kernels, which are recorded
    }
    const Function f = compile({x}, {min(y), max(y)}, {.device = "cuda"});
    for (int call = 1; call <= 4; ++call) {
      const Tensors ends = f(full({1, 1 << 20}, call));
      EXPECT_TRUE(holds(ends[0], {32.0 * call}));
      EXPECT_TRUE(holds(ends[1], {32.0 * call}));
    }
  });
}

}  // namespace
}  // namespace ingot::testing
