#include "support/testing.h"

namespace ingot::testing {
namespace {

TEST(Random, DrawsHaveTheirDistributions) {
  for (const DType dtype : {float32, float64}) {
    const Tensor u = eval(random::uniform({100'000}, 2, 4, {.dtype = dtype}));
    const Tensor z = eval(random::normal({250, 401}, 1, 2, {.dtype = dtype}));
    EXPECT_TRUE(holds(stack({min(u), mean(u), max(u)}), {2, 3, 4}, 3e-3));
    EXPECT_TRUE(holds(stack({mean(z), mean(square(z - 1)), mean(z > 3)}), {1, 4, 0.1587}, 1e-2));
  }
  EXPECT_TRUE(holds(mean(random::bernoulli({300, 300}, 0.2)), {0.2}, 5e-3));
}

TEST(Random, DiscreteDrawsHaveTheirDistributions) {
  const Tensor dice = eval(random::integers({60'000}, -2, 4, {.dtype = int8}));
  EXPECT_TRUE(holds(stack({min(dice), max(dice), mean(dice == 3)}), {-2, 3, 1.0 / 6}, 5e-3));
  const Tensor wide = random::integers({1000}, 0, std::int64_t{1} << 62);
  EXPECT_TRUE(holds(mean(wide & 1), {0.5}, 5e-2));
  EXPECT_ERROR(random::integers({}, 0, 300, {.dtype = uint8}), "[0, 300) does not fit in uint8");

  const Tensor logits = log(asarray({1.0, 0.0, 3.0, 0.0}));
  for (const Tensor& draws : {random::categorical(logits, {.shape = Shape{40'000}}),
                              random::categorical(broadcast_to(logits, {40'000, 4}))}) {
    EXPECT_TRUE(holds(mean(draws == 2), {0.75}, 5e-3));
    EXPECT_TRUE(holds(sum(draws & 1), {0}, 0));
  }
}

TEST(Random, APermutationIsNewInEachCall) {
  const Function shuffle = compile({}, {random::permutation(50)});
  const Tensor order = shuffle()[0];
  EXPECT_TRUE(same_bits(sort(order), arange(50)));
  EXPECT_FALSE(same_bits(order, shuffle()[0]));
}

TEST(Random, EachDrawAndEachCallDiffer) {
  const random::Generator generator(5);
  const Function f = compile({}, {generator.draw({4}, float32), generator.draw({4}, float32)});
  const Tensors first = f();
  EXPECT_FALSE(same_bits(first[0], first[1]));
  EXPECT_FALSE(same_bits(first[0], f()[0]));
  generator.state().assign(asarray<std::int64_t>({5, 0, 0}));
  EXPECT_TRUE(same_bits(first[0], f()[0]));
}

TEST(Random, AnExampleDoesNotDependOnTheBatchItIsIn) {
  const Tensor whole = eval(random::Generator(1).draw({6, 5}, float32));
  for (const CompileOptions& options : every_isa()) {
    const random::Generator shard(1);
    shard.state().assign(asarray<std::int64_t>({1, 0, 4}));
    EXPECT_TRUE(
        same_bits(compile({}, {shard.draw({2, 5}, float32)}, options)()[0], slice(whole, 0, {4})));
  }
}

TEST(Random, UniformNeverReachesItsUpperEnd) {
  EXPECT_LT(max(random::uniform({5000}, 1, 2, {.dtype = bfloat16})).item<double>(), 2);
}

TEST(Random, IntegersCheckBoundsThatOnlyACallGives) {
  const Tensor high = input("high", {}, int64);
  EXPECT_ERROR(compile({high}, {random::integers({3}, 5, high)})(5), "low must be below high");
}

}  // namespace
}  // namespace ingot::testing
