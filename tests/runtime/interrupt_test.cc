#include "ingot/base/interrupt.h"

#include "support/testing.h"

namespace ingot::testing {
namespace {

struct GivingUp : Interrupter {
  bool pending() override { return true; }
  void handle() override { throw std::range_error("enough"); }
};

TEST(Interrupt, LeavesTheVariablesAndTheTeamAsTheyWere) {
  // A narrow batch shares each step among the threads, and a wide one is cut into bands.
  for (const int batch : {2, 64}) {
    const Variable state = variable(ones({batch, 256}));
    const Variable calls = variable(zeros({}));
    const Tensor weights = eval(eye(256));
    const Tensor steps = input("steps", {"n", 0});
    const Tensor last =
        scan(
            [&](const Tensors& carry, const Tensors&) -> std::pair<Tensors, Tensors> {
              return {{matmul(carry[0], weights) + 1}, {}};
            },
            Tensors{state}, Tensors{steps})
            .first[0];
    const Function advance =
        compile({steps}, {}, {.updates = {{state, last}, {calls, calls + 1}}, .threads = 3});
    {
      const GivingUp interrupter;
      EXPECT_THROW(advance(eval(zeros({std::int64_t{1} << 40, 0}))), std::range_error);
    }
    advance(zeros({3, 0}));
    EXPECT_TRUE(same_bits(state.value(), eval(full({batch, 256}, 4))));
    EXPECT_EQ(calls.item<float>(), 1);
  }
}

}  // namespace
}  // namespace ingot::testing
