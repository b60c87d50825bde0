#include "ingot/distributed/data_parallel_step.h"

#include <map>
#include <mutex>

#include "support/testing.h"
#include "support/thread_ranks.h"

namespace ingot::testing {
namespace {

using distributed::DataParallelStep;
using distributed::Exchange;
using distributed::Share;
using Group = std::shared_ptr<Communicator>;

constexpr std::int64_t kExamples = 6;
constexpr std::int64_t kWords = 40;
constexpr std::int64_t kClasses = 3;

/// The ids are [batch, 4] and the labels [batch].
using Network = std::function<Tensor(const nn::Scope&, const Tensor& ids, const Tensor& labels)>;
using Rule = std::function<Updates(const Tensor& loss, const nn::Scope&)>;

struct Scenario {
  std::string name;
  Network loss;
  Rule rule;
};

/// One process's copy of a scenario.
struct Replica {
  explicit Replica(const Scenario& scenario) {
    const nn::Scope net = weights.training();
    loss = scenario.loss(net, inputs[0], inputs[1]);
    updates = scenario.rule(loss, net);
  }

  /// Of all that a step changes, the optimizer's state too.
  Tensors values() const {
    Tensors all;
    for (const Update& update : updates) all.push_back(update.variable.value());
    return all;
  }

  nn::Weights weights{7};
  Tensors inputs = {input("ids", {"batch", 4}, int64), input("labels", {"batch"}, int64)};
  Tensor loss;
  Updates updates;
};

Tensors batch_of(std::size_t step) {
  std::mt19937 random(step);
  return {noise(random, {kExamples, 4}, int64, 0, kWords - 1),
          noise(random, {kExamples}, int64, 0, kClasses - 1)};
}

/// For each step, the number of examples on each rank.
using Splits = std::vector<std::vector<std::int64_t>>;

double run_part(const DataParallelStep& step, std::size_t number, const Splits& splits, int rank) {
  Share share{0, splits[number][rank], kExamples};
  for (int other = 0; other < rank; ++other) share.first += splits[number][other];
  // A rank without examples passes some that must leave no trace.
  Tensors batch = batch_of(share.count > 0 ? number : 99);
  for (Tensor& x : batch) {
    if (share.count > 0) x = prim::slice(x, 0, share.first, share.count);
  }
  return step.run(batch, share);
}

struct Ending {
  std::vector<double> losses;
  Tensors values;
};

Ending train_alone(const Scenario& scenario, std::size_t steps) {
  const Replica replica(scenario);
  const Function step = compile(replica.inputs, {replica.loss}, {.updates = replica.updates});
  Ending ending;
  for (std::size_t i = 0; i < steps; ++i)
    ending.losses.push_back(step.call(batch_of(i))[0].item<double>());
  ending.values = replica.values();
  return ending;
}

/// What rank 0 ends with, once all have been seen to end with the same bits.
Ending train_together(const Scenario& scenario, const Splits& splits,
                      const CompileOptions& device = {}, Exchange exchange = Exchange::exact) {
  std::vector<Ending> endings(splits[0].size());
  on_ranks(static_cast<int>(endings.size()), [&](const Group& ranks) {
    const Replica replica(scenario);
    CompileOptions options = device;
    options.updates = replica.updates;
    const DataParallelStep step(replica.inputs, replica.loss, options, ranks, exchange);
    Ending& ending = endings[ranks->rank()];
    for (std::size_t i = 0; i < splits.size(); ++i)
      ending.losses.push_back(run_part(step, i, splits, ranks->rank()));
    ending.values = replica.values();
  });
  for (const Ending& other : endings) {
    EXPECT_EQ(other.losses, endings[0].losses);
    for (std::size_t i = 0; i < other.values.size(); ++i)
      EXPECT_TRUE(same_bits(other.values[i], endings[0].values[i])) << "variable " << i;
  }
  return endings[0];
}

std::vector<double> numbers_in(const Tensor& x) { return astype(x, float64).to_vector<double>(); }

const Splits kUnevenSplits = {{2, 2, 2}, {1, 3, 2}, {4, 0, 2}, {0, 6, 0}};

void expect_as_one_process(const Scenario& scenario, const CompileOptions& device = {}) {
  SCOPED_TRACE(scenario.name);
  const Ending alone = train_alone(scenario, kUnevenSplits.size());
  const Ending together = train_together(scenario, kUnevenSplits, device);
  EXPECT_TRUE(holds(asarray(together.losses), alone.losses, 1e-5));
  for (std::size_t i = 0; i < alone.values.size(); ++i)
    EXPECT_TRUE(holds(together.values[i], numbers_in(alone.values[i]), 1e-5)) << "variable " << i;
}

Tensor features_of(const Tensor& ids) { return sin(astype(ids, float32)); }

Tensor classified(const nn::Scope& net, const Tensor& x, const Tensor& labels) {
  return nn::cross_entropy(nn::linear(net / "head", x, kClasses), labels);
}

Tensor perceptron(const nn::Scope& net, const Tensor& ids, const Tensor& labels) {
  const Tensor hidden = tanh(nn::linear(net / "hidden", features_of(ids), 5));
  return classified(net, nn::dropout(net, hidden, 0.3), labels);
}

Tensor wide_perceptron(const nn::Scope& net, const Tensor& ids, const Tensor& labels) {
  const Tensor first = relu(nn::linear(net / "first", features_of(ids), 256));
  return classified(net, relu(nn::linear(net / "second", first, 256)), labels);
}

Tensor bag_of_words(const nn::Scope& net, const Tensor& ids, const Tensor& labels) {
  const Tensor words = nn::embedding(net / "words", ids, {.rows = 800, .width = 4});
  // As many positions as a row is wide, and the same ones on every rank.
  const Tensor places = nn::embedding(net / "places", arange(4), {.rows = 9, .width = 4});
  const Tensor start = nn::embedding(net / "start", zeros({1}, int64), {.rows = 2, .width = 4});
  return classified(net, sum(tanh(words + places + start), 1), labels);
}

Rule adam(optim::AdamOptions options = {}, const optim::StepOptions& step = {}) {
  options.lr = 0.01;
  options.eps = 1e-3;  // or rounding would decide the steps where a gradient is zero
  return [=](const Tensor& loss, const nn::Scope& net) {
    return optim::Adam(options).minimize(loss, net, step);
  };
}

Updates sgd(const Tensor& loss, const nn::Scope& net) {
  return optim::SGD({.lr = 0.5}).minimize(loss, net);
}

TEST(DataParallelStep, MatchesOneProcess) {
  expect_as_one_process({"adam", perceptron, adam({}, {.clip_norm = 0.1, .l2 = 0.01})});
  expect_as_one_process({"accumulation", perceptron, adam({}, {.accumulate = 2})});
  const Rule by_hand = [](const Tensor& loss, const nn::Scope& net) {
    Updates updates;
    for (const auto& [name, w] : net.parameters()) updates.add({w, w - 0.5 * grad(loss, {w})[0]});
    return updates;
  };
  expect_as_one_process({"by hand", perceptron, by_hand});
}

TEST(DataParallelStep, SumsOverTheWholeBatch) {
  using Combine = std::function<Tensor(const Tensor& losses, const Tensor& penalty)>;
  const auto in_loop = [](const Tensor& losses, const Tensor& /*penalty*/) {
    const auto step = [&](const Tensor& total, const Tensor& share) {
      return std::pair(total + sum(share * losses), share);
    };
    return scan(step, zeros({}), asarray({0.1F, 0.2F})).first;
  };
  const std::pair<const char*, Combine> cases[] = {
      {"sum", [](const Tensor& x, const Tensor&) { return sum(x); }},
      {"fixed divisor", [](const Tensor& x, const Tensor&) { return sum(x) / 6; }},
      {"own mean", [](const Tensor& x, const Tensor&) { return sum(x / x.dim(0)); }},
      {"mixed", [](const Tensor& x, const Tensor& p) { return 0.5 * sum(x) + mean(x * x) + p; }},
      {"shared penalty", [](const Tensor& x, const Tensor& p) { return (sum(x) + p) / x.dim(0); }},
      {"product", [](const Tensor& x, const Tensor&) { return 0.2 * matmul(x, x); }},
      {"loop", in_loop}};
  for (const auto& [name, combine] : cases) {
    const Network network = [&](const nn::Scope& net, const Tensor& ids, const Tensor& labels) {
      const Tensor losses = nn::cross_entropy(nn::linear(net, features_of(ids), kClasses), labels,
                                              {.reduction = nn::Reduction::none});
      return combine(0.2 * losses, sum(square(net.parameters()[0].second)));
    };
    expect_as_one_process({name, network, sgd});
  }
}

TEST(DataParallelStep, RefusesASumWhoseGradientItCannotScale) {
  on_ranks(2, [](const Group& ranks) {
    const Tensor x = input("x", {"batch"});
    const Variable w = variable(ones({}));
    const Tensor loss = sum(w * x);
    EXPECT_ERROR(DataParallelStep({x}, loss, {.updates = {{w, w - grad(loss, {w})[0]}}}, ranks),
                 "the loss sums over the batch");
  });
}

/// By hand: momentum, or else Adagrad.
Updates with_memory(const Tensor& loss, const nn::Scope& net, bool adaptive) {
  Updates updates;
  for (const auto& [name, w] : net.parameters()) {
    const Tensor g = grad(loss, {w})[0];
    const Variable memory = variable(zeros_like(w));
    const Tensor next = adaptive ? memory + g * g : 0.9 * memory + g;
    updates |= {{memory, next}, {w, w - 0.1 * (adaptive ? g / sqrt(next + 1e-8) : next)}};
  }
  return updates;
}

TEST(DataParallelStep, TakesAHandWrittenRuleOnlyIfItIsLinear) {
  expect_as_one_process({"momentum", perceptron, [](const Tensor& loss, const nn::Scope& net) {
                           return with_memory(loss, net, false);
                         }});
  on_ranks(2, [](const Group& ranks) {
    const nn::Weights weights;
    const Tensor x = input("x", {"batch", 2});
    const Tensor loss = mean(square(nn::linear(weights.training(), x, 1)));
    EXPECT_ERROR(DataParallelStep({x}, loss,
                                  {.updates = with_memory(loss, weights.training(), true)}, ranks),
                 "not linear in its gradient");
  });
}

TEST(DataParallelStep, CountsOverTheWholeBatch) {
  const Network network = [](const nn::Scope& net, const Tensor& ids, const Tensor& labels) {
    const auto count = [&](const char* name, const Operand& more) {
      const Variable so_far = net.state(name, {}, nn::init::constant(0), int64);
      net.update(so_far, so_far + more);
    };
    count("steps", 1);
    count("examples", ids.dim(0));
    count("tokens", sum(ids < 15));
    return perceptron(net, ids, labels);
  };
  expect_as_one_process({"counters", network, sgd});
}

TEST(DataParallelStep, DividesByTheWholeBatchsWeights) {
  const Network weighted = [](const nn::Scope& net, const Tensor& ids, const Tensor& labels) {
    const Tensor logits = nn::linear(net / "head", features_of(ids), kClasses);
    const Tensor counted = ids < 15;
    const Tensor errors = square(nn::linear(net / "tokens", features_of(ids), 4));
    return nn::cross_entropy(logits, labels,
                             {.class_weights = asarray({1.0F, 5.0F, 2.0F}), .ignore = 2}) +
           nn::mean_per(where(counted, errors, 0), counted) + mean(square(logits));
  };
  expect_as_one_process({"weighted", weighted, sgd});
}

TEST(DataParallelStep, DrawsWhatOneProcessDraws) {
  const Network noisy = [](const nn::Scope& net, const Tensor& ids, const Tensor& labels) {
    const Tensor tokens = reshape(features_of(ids), {ids.size(), 1});
    const Tensor flat = nn::dropout(net / "flat", nn::linear(net / "in", tokens, 4), 0.3);
    const Tensor shared = nn::dropout(net / "shared", ones({4}), 0.3);
    const Tensor x =
        nn::multi_head_attention(net / "attention", reshape(flat * shared, {ids.dim(0), 4, 4}),
                                 {.heads = 2, .dropout = 0.3});
    const ScanStep step = [&](const Tensor& state, const Tensor& row) {
      return std::pair(tanh(nn::dropout(net / "loop", state, 0.3) + row), row);
    };
    const Tensor last = scan(step, zeros({ids.dim(0), 4}), permute_dims(x, {1, 0, 2})).first;
    return classified(net, last, labels);
  };
  expect_as_one_process({"noisy", noisy, sgd});
}

TEST(DataParallelStep, MatchesOneProcessOnRows) {
  expect_as_one_process({"sgd", bag_of_words, sgd});
  expect_as_one_process({"dense rule", bag_of_words, adam()});
  expect_as_one_process({"lazy", bag_of_words,
                         adam({.weight_decay = 0.1, .lazy = true},
                              {.clip_norm = 0.1, .clip_value = 0.1, .l1 = 0.01, .max_norm = 1})});
  expect_as_one_process({"lazy sums", bag_of_words, adam({.lazy = true}, {.accumulate = 2})});
}

TEST(DataParallelStep, SendsRowsAndNotTheTable) {
  const Network large = [](const nn::Scope& net, const Tensor& ids, const Tensor& labels) {
    return classified(net, sum(nn::embedding(net / "words", ids, {.rows = 5000, .width = 4}), 1),
                      labels);
  };
  for (const Rule& rule : {Rule(sgd), adam(), adam({.lazy = true}, {.clip_norm = 1})}) {
    on_ranks(2, [&](const Group& ranks) {
      const Replica replica({"", large, rule});
      const DataParallelStep step(replica.inputs, replica.loss, {.updates = replica.updates},
                                  ranks);
      run_part(step, 0, {{2, 4}}, ranks->rank());
      constexpr std::int64_t kRowBytes = 16 * (8 + 4 * 4);
      EXPECT_GT(ranks->bytes_sent(), kRowBytes);
      EXPECT_LT(ranks->bytes_sent(), kRowBytes + 200);
    });
  }
}

TEST(DataParallelStep, AveragesRunningStatistics) {
  const Network normalized = [](const nn::Scope& net, const Tensor& ids, const Tensor& labels) {
    return classified(net, nn::batch_norm(net / "norm", features_of(ids)), labels);
  };
  const Scenario scenario{"batch norm", normalized, sgd};
  const Ending together = train_together(scenario, {{2, 4, 0}});
  std::size_t place = 0;
  for (const Replica replica(scenario); const Update& update : replica.updates) {
    const Tensor& value = together.values[place++];
    if (update.variable.name() != "norm.running_mean") continue;
    EXPECT_TRUE(holds(value, numbers_in(0.1 * mean(features_of(batch_of(0)[0]), 0))));
    return;
  }
  ADD_FAILURE() << "there is no running mean";
}

TEST(DataParallelStep, StartsABucketBeforeTheBackwardPassEnds) {
  on_ranks(2, [&](const Group& ranks) {
    const Replica replica({"", wide_perceptron, sgd});
    const DataParallelStep step(replica.inputs, replica.loss, {.updates = replica.updates}, ranks);
    const std::string plan = step.function().plan();
    EXPECT_LT(plan.find("collective_start"), plan.rfind("matmul(")) << plan;
    EXPECT_LT(plan.rfind("collective_start"), plan.find("collective_wait")) << plan;
    EXPECT_LT(plan.find("share failures"), plan.find("commit")) << plan;
  });
}

TEST(DataParallelStep, CanTrainAlone) {
  const Scenario scenario{"", perceptron, sgd};
  std::vector<double> losses(3);
  on_ranks(3, [&](const Group& ranks) {
    const Replica replica(scenario);
    const Tensor before = replica.weights["head.bias"].value();
    const DataParallelStep step(replica.inputs, replica.loss, {.updates = replica.updates}, ranks,
                                Exchange::none);
    losses[ranks->rank()] = run_part(step, 0, {{2, 4, 0}}, ranks->rank());
    EXPECT_EQ(ranks->bytes_sent(), 0);
    EXPECT_EQ(step.trained().size(), 4U);
    EXPECT_EQ(static_cast<bool>(same_bits(replica.weights["head.bias"].value(), before)),
              ranks->rank() == 2);
  });
  EXPECT_NEAR((2 * losses[0] + 4 * losses[1]) / 6, train_alone(scenario, 1).losses[0], 1e-6);
}

using Numbers = std::vector<double>;

/// Replaces each value of a group by the mean of its side of zero.
Numbers quantized(Numbers group) {
  std::map<bool, std::pair<double, int>> sides;
  for (const double x : group) {
    sides[x > 0].first += x;
    ++sides[x > 0].second;
  }
  for (double& x : group) x = sides[x > 0].first / sides[x > 0].second;
  return group;
}

/// The rough sum of one tensor, whose group g belongs to rank g / `per_stripe`. Leaves the errors.
Numbers plain_one_bit_sum(std::vector<Numbers>& owed, std::size_t per_stripe) {
  Numbers result;
  for (std::size_t begin = 0; begin < owed[0].size(); begin += 512) {
    const std::size_t length = std::min<std::size_t>(512, owed[0].size() - begin);
    const std::span owner(&owed[begin / 512 / per_stripe][begin], length);
    const auto send = [](std::span<double> group) {
      const Numbers sent = quantized({group.begin(), group.end()});
      for (std::size_t i = 0; i < group.size(); ++i) group[i] -= sent[i];
      return sent;
    };
    for (Numbers& rank : owed) {
      if (&rank[begin] == owner.data()) continue;
      const Numbers sent = send({&rank[begin], length});
      for (std::size_t i = 0; i < length; ++i) owner[i] += sent[i];
    }
    for (const double x : send(owner)) result.push_back(x);
  }
  return result;
}

void expect_plain_one_bit(int size, const CompileOptions& device) {
  constexpr std::int64_t kSize = 4 * 512 + 100;
  constexpr int kSteps = 3;
  const auto gradient = [&](int step, int rank) {
    std::mt19937 random(step * size + rank);
    return noise(random, {1, kSize}, float64, -1, 2);
  };
  Numbers expected(kSize);
  std::vector<Numbers> owed(size, expected);
  for (int step = 0; step < kSteps; ++step) {
    for (int rank = 0; rank < size; ++rank) {
      const Numbers own = numbers_in(gradient(step, rank));
      for (std::size_t i = 0; i < kSize; ++i) owed[rank][i] += own[i] / size;
    }
    const Numbers sum = plain_one_bit_sum(owed, ceil_div(5, size));
    for (std::size_t i = 0; i < kSize; ++i) expected[i] -= sum[i];
  }

  on_ranks(size, [&](const Group& ranks) {
    const Tensor x = input("x", {"batch", kSize}, float64);
    const Variable w = variable(zeros({kSize}, float64), "w");
    const Tensor loss = assert_finite(mean(sum(x * w, 1)));
    CompileOptions options = device;
    options.updates = optim::SGD({.lr = 1}).minimize(loss, {w});
    const DataParallelStep step({x}, loss, options, ranks, Exchange::one_bit);
    const int rank = ranks->rank();
    for (int i = 0; i < kSteps; ++i) {
      const Tensor own = gradient(i, rank);
      if (i == 1) {
        EXPECT_ERROR(step.run({rank == 0 ? own * kNaN : own}, {rank, 1, size}), "not finite");
      }
      step.run({own}, {rank, 1, size});
    }
    EXPECT_TRUE(holds(w.value(), expected, 1e-12));
    EXPECT_TRUE(holds(step.residuals().at(0).value(), owed[rank], 1e-12));
  });
}

TEST(OneBit, MatchesPlainLoops) {
  for (const int size : {1, 2, 3}) expect_plain_one_bit(size, {});
}

TEST(OneBit, KeepsTheRanksEqualAndLosesNothing) {
  const Scenario scenario{"", bag_of_words, sgd};
  train_together(scenario, kUnevenSplits, {}, Exchange::one_bit);

  // After one step of SGD, the change that is still owed makes up the exact one.
  const Ending exact = train_alone(scenario, 1);
  std::mutex mutex;
  std::map<std::string, Tensor> values;
  on_ranks(3, [&](const Group& ranks) {
    const Replica replica(scenario);
    const DataParallelStep step(replica.inputs, replica.loss, {.updates = replica.updates}, ranks,
                                Exchange::one_bit);
    run_part(step, 0, {{1, 2, 3}}, ranks->rank());
    const std::scoped_lock lock(mutex);
    for (const Update& update : replica.updates)
      values.try_emplace(update.variable.name(), update.variable.value());
    EXPECT_EQ(step.residuals().size(), 2U);
    for (const Variable& residual : step.residuals()) {
      Tensor& value = values.at(residual.name());
      value = value - 0.5 * residual.value();
    }
  });
  std::size_t place = 0;
  for (const Replica replica(scenario); const Update& update : replica.updates)
    EXPECT_TRUE(holds(values.at(update.variable.name()), numbers_in(exact.values[place++])));
}

TEST(OneBit, SendsFarFewerBytes) {
  std::map<Exchange, std::int64_t> bytes;
  for (const Exchange exchange : {Exchange::exact, Exchange::one_bit}) {
    on_ranks(2, [&](const Group& ranks) {
      const Replica replica({"", wide_perceptron, sgd});
      const DataParallelStep step(replica.inputs, replica.loss, {.updates = replica.updates}, ranks,
                                  exchange);
      run_part(step, 0, {{3, 3}}, ranks->rank());
      if (ranks->rank() == 0) bytes[exchange] = ranks->bytes_sent();
    });
  }
  EXPECT_GT(bytes[Exchange::exact], 25 * bytes[Exchange::one_bit]);
}

INGOT_DEVICE_SUITE(DeviceDataParallelStep);

TEST_P(DeviceDataParallelStep, MatchesOneProcess) {
  expect_as_one_process({"sgd", bag_of_words, sgd}, on_device());
}

// With a card to itself, a rank goes through NCCL.
TEST(Nccl, OnCudaInAStep) {
  if (const auto reason = why_unavailable("cuda")) GTEST_SKIP() << *reason;
  const Scenario scenario{"", bag_of_words, adam()};
  const Ending together = train_together(scenario, Splits(4, {kExamples}), {.device = "cuda"});
  EXPECT_TRUE(holds(asarray(together.losses), train_alone(scenario, 4).losses, 1e-5));
  expect_plain_one_bit(1, {.device = "cuda"});
}

}  // namespace
}  // namespace ingot::testing
