#include "ingot/distributed/block_momentum.h"

#include "support/testing.h"
#include "support/thread_ranks.h"

namespace ingot::testing {
namespace {

void expect_two_blocks(const CompileOptions& device) {
  on_ranks(2, [&](const std::shared_ptr<Communicator>& ranks) {
    const int rank = ranks->rank();
    const double share = rank == 0 ? 0.25 : 0.75;
    const Variable weight = variable(zeros({2}));
    const Variable statistic = variable(full({}, 4 * rank, float16));
    const Variable counter = variable(full({}, 7 + rank, int64));
    const distributed::BlockMomentum blocks({weight, statistic, counter}, {weight}, ranks,
                                            device_of(device));

    blocks.begin_block();
    weight.assign(weight + 8 * rank);
    EXPECT_EQ(blocks.end_block(share, 1 + 4 * rank), 4);
    EXPECT_TRUE(holds(weight.value(), {6, 6}));
    EXPECT_TRUE(holds(statistic.value(), {3}));
    EXPECT_TRUE(holds(counter.value(), {7}));

    blocks.begin_block();
    EXPECT_TRUE(holds(weight.value(), {9, 9}));
    blocks.end_block(share, 0);
    EXPECT_TRUE(holds(blocks.momenta()[0].value(), {3, 3}));
  });
}

TEST(BlockMomentum, WeighsTheRanksAndStartsAhead) { expect_two_blocks({}); }

INGOT_DEVICE_SUITE(DeviceBlockMomentum);

TEST_P(DeviceBlockMomentum, WeighsTheRanksAndStartsAhead) { expect_two_blocks(on_device()); }

}  // namespace
}  // namespace ingot::testing
