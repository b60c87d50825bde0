#include "ingot/base/handshake.h"

#include "ingot/distributed/collectives.h"
#include "support/testing.h"
#include "support/thread_ranks.h"

namespace ingot::testing {
namespace {

Function sum_over(const std::shared_ptr<Communicator>& ranks) {
  const Tensor x = input("x", {2});
  return compile({x}, {distributed::all_reduce(x, distributed::Combine::sum, ranks)});
}

TEST(Handshake, CarriesAnErrorToABarrierAndToACall) {
  on_ranks(3, [](const std::shared_ptr<Communicator>& ranks) {
    if (ranks->rank() == 0) {
      EXPECT_THROW(handshake(*ranks, 0), InputError);
    } else if (ranks->rank() == 1) {
      EXPECT_ERROR(sum_over(ranks)(ones({2})), "On rank 2: no such file");
    } else {
      propagate(*ranks, InputError("no such file"));
    }
    EXPECT_EQ(handshake(*ranks, static_cast<std::uint8_t>(ranks->rank())), 2);
  });
}

TEST(Handshake, RefusesACallWhileAnotherRankIsAtABarrier) {
  on_ranks(2, [](const std::shared_ptr<Communicator>& ranks) {
    const char* const message = "a sum of float32[2] on rank 0, but missing on rank 1";
    if (ranks->rank() == 0) {
      EXPECT_ERROR(sum_over(ranks)(ones({2})), message);
    } else {
      EXPECT_ERROR(handshake(*ranks, 0), message);
    }
  });
}

TEST(Handshake, NamesARankThatHasEnded) {
  on_ranks(2, [](const std::shared_ptr<Communicator>& ranks) {
    if (ranks->rank() == 0) {
      EXPECT_ERROR(handshake(*ranks, 0), "Rank 1 has ended");
      EXPECT_ERROR(sum_over(ranks)(ones({2})), "Rank 1 has ended");
    }
    EXPECT_TRUE(answer_until_all_end(*ranks));
  });
}

}  // namespace
}  // namespace ingot::testing
