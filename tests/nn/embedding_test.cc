// Embeddings, and the lists of rows that are their gradients.

#include <fstream>
#include <sstream>

#include "ingot/data/text/word_vectors.h"
#include "ingot/graph/layers/rows.h"
#include "support/op_table.h"

namespace ingot::testing {
namespace {

/// Ids for 5 rows, with repeats and blanks; and values for them.
const Argument kIds = {{9}, 0, 6, int64};
const Argument kValues = {{9, 3}};

Rows entries(const Tensors& x, int first = 0) { return {x[first], x[first + 1], 5}; }
Tensor sparse(const Tensors& x, int first = 0) { return entries(x, first).dense(); }

const OpCase kEmbeddingRows[] = {
    {"lookup", OF_X(square(nn::lookup(x[0], x[1]))), {{{5, 11}}, {{2, 4}, 0, 4, int32}}},
    {"rows", OF_X(sin(sparse(x))), {kIds, kValues}},
    {"merged_ids", OF_X(entries(x).merged().ids), {kIds, kValues}},
    {"merged", OF_X(square(entries(x).merged().values)), {kIds, kValues}},
    {"put", OF_X(square(entries(x).merged().put(x[2]))), {kIds, kValues, {{5, 3}}}},
    {"scaled_norm", OF_X(sum(square(sparse(x) / x[2]))), {kIds, kValues, {{}, 1, 2}}},
    {"clipped", OF_X(optim::clip_by_value({sparse(x)}, 1)[0]), {kIds, kValues}, 1},
    {"floored", OF_X(maximum(sparse(x), 0.5)), {kIds, kValues}, 0},
    {"two_lists", OF_X(abs(sparse(x) - sparse(x, 2))), {kIds, kValues, kIds, kValues}, 1},
    {"product", OF_X(sparse(x) * sparse(x, 2)), {kIds, kValues, kIds, kValues}, 0},
    {"onto_dense", OF_X(sparse(x) + exp(x[2]) - 2 * sparse(x)), {kIds, kValues, {{5, 3}}}, 1},
    {"no_entries", OF_X(x[2] - sparse(x)), {{{0}, 0, 1, int64}, {{0, 3}}, {{5, 3}}}, 1},
};

INGOT_OP_TABLE(rows, kEmbeddingRows);

/// A table of ones, and the sum of what a call looks up in it.
struct Table {
  explicit Table(std::int64_t rows, std::optional<std::int64_t> padding = {})
      : looked_up(nn::embedding(net, ids, {rows, 1, padding, nn::init::constant(1)})) {}

  nn::Weights weights;
  nn::Scope net = weights.training();
  Tensor ids = input("ids", {"n"}, int64);
  Tensor looked_up;
  Tensor loss = sum(looked_up);
  Variable weight = weights["weight"];
};

Tensor ids_of(std::initializer_list<std::int64_t> ids) { return asarray(ids); }

void check_hard_lookups(const CompileOptions& where) {
  const auto build = [&](const Table& table, const Tensors& outputs, const Updates& updates) {
    CompileOptions options = where;
    options.updates = updates;
    return compile({table.ids}, outputs, options);
  };
  const Table table(3);
  const Tensors slope = vjp({table.looked_up}, {asarray({1.0, 2.0, 4.0}, {3, 1})}, {table.weight});
  EXPECT_TRUE(holds(build(table, slope, {})(ids_of({2, 0, 2}))[0], {2, 0, 5}));

  // No output needs the lookup, so the gradient must check the ids by itself.
  const optim::Adagrad adagrad({.lr = 0.5});
  const Function step = build(table, {}, adagrad.minimize(table.loss, table.net));
  EXPECT_ERROR(step(ids_of({0, 3})), "out of range for an embedding of 3 rows");
  EXPECT_ERROR(step(ids_of({-1, 0})), "The value is -1.");
  EXPECT_TRUE(holds(table.weight, {1, 1, 1}));
  EXPECT_TRUE(holds(adagrad.state()["weight.sum"], {0, 0, 0}));
  step(ids_of({2, 0, 2}));
  EXPECT_TRUE(holds(table.weight, {0.5, 1, 0.5}));
  EXPECT_TRUE(holds(adagrad.state()["weight.sum"], {1, 0, 4}));

  for (const bool lazy : {false, true}) {
    const Table two(2);
    const Function adam =
        build(two, {}, optim::Adam({.lr = 0.1, .lazy = lazy}).minimize(two.loss, two.net));
    adam(ids_of({0, 0}));
    adam(ids_of({1}));
    EXPECT_TRUE(holds(two.weight, {lazy ? 0.9 : 0.8329942, 0.9255863}));
  }
}

TEST(Embedding, PassesTheHardCases) {
  check_hard_lookups({});
  check_hard_lookups({.optimize = false});
  check_hard_lookups({.nan_guard = true, .check_optimized = true});
}

INGOT_DEVICE_SUITE(EmbeddingOnDevice);

TEST_P(EmbeddingOnDevice, PassesTheHardCases) { check_hard_lookups(on_device()); }

TEST(Embedding, ThePaddingRowIsZeroAndStaysSo) {
  const Table table(3, 1);
  const Updates updates =
      optim::AdamW({.lr = 0.5, .weight_decay = 0}).minimize(table.loss, table.net);
  compile({table.ids}, {}, {.updates = updates})(ids_of({1, 2, 1}));
  EXPECT_TRUE(holds(table.weight, {1, 0, 0.5}));
}

TEST(Embedding, AFrozenTableIsNoParameter) {
  const nn::Weights weights;
  const nn::Initializer given = nn::init::provided(asarray({1, 2, 3, 4}, {2, 2}));
  const Tensor y = nn::embedding(weights.training(), ids_of({1}),
                                 {.rows = 2, .width = 2, .init = given, .frozen = true});
  EXPECT_TRUE(holds(y, {3, 4}));
  EXPECT_TRUE(weights.contains("weight"));
  EXPECT_TRUE(weights.training().parameters().empty());
}

TEST(Embedding, ExplainsBadArguments) {
  const nn::Scope net = nn::Weights().training();
  EXPECT_ERROR(nn::embedding(net, ids_of({0}), {.rows = 2}), "a width of at least 1, got [2, 0]");
  EXPECT_ERROR(nn::embedding(net, ids_of({0}), {2, 2, 2}), "a padding row from 0 to 1, got 2");
  EXPECT_ERROR(nn::embedding(net, zeros({1}), {2, 2}), "expected integer ids, got float32");
  EXPECT_ERROR(nn::lookup(zeros({3}), ids_of({0})), "floats of [rows, width], got float32[3]");
}

TEST(SparseGradient, NoStepPassesOverTheTable) {
  const Table table(12'345, 0);
  const Tensor loss = sum(square(table.looked_up)) + sum(nn::lookup(table.weight, ids_of({4, 5})));
  const Tensor slope = optim::clip_by_norm(grad(loss, {table.weight}), 1)[0];
  const optim::StepOptions clipped = {.clip_norm = 1, .clip_value = 1};
  for (const Updates& updates : {
           Updates{{table.weight, table.weight - 0.1 * slope}},
           optim::SGD().minimize(loss, table.net),
           optim::Adagrad().minimize(loss, table.net, clipped),
           optim::AdamW({.lazy = true}).minimize(loss, table.net, {.l1 = 0.1, .max_norm = 1}),
       }) {
    const std::string plan = compile({table.ids}, {loss}, {.updates = updates}).plan();
    std::istringstream lines(plan);
    for (std::string line; std::getline(lines, line);) {
      EXPECT_TRUE(!has(line, "[12345, 1]") || has(line, "= update_rows(weight")) << plan;
    }
  }
}

TEST(SparseGradient, AStepIsOneKernelOnTheRows) {
  const Table table(12'345);
  const Updates updates = optim::Adagrad().minimize(sum(square(table.looked_up)), table.net);
  const std::string plan = compile({table.ids}, {}, {.updates = updates}).plan();
  EXPECT_TRUE(has(plan.substr(plan.find("commit\n")), "map [min(12345, n), 1] in rows"));
  EXPECT_FALSE(has(plan, "update_rows")) << plan;
  EXPECT_FALSE(has(plan, "gather(weight.sum")) << plan;
}

/// A table after three steps on enough ids to occupy several threads, most of them repeated.
Tensor trained(CompileOptions options, const optim::Optimizer& optimizer) {
  std::mt19937 random(1);
  const Tensor ids = noise(random, {2'000}, int64, 0, 499);
  const nn::Weights weights;
  const nn::Scope net = weights.training();
  const Tensor loss =
      nn::mse_loss(nn::embedding(net, ids, {500, 40, 7}), noise(random, {2'000, 40}));
  options.updates = optimizer.minimize(loss, net, {.clip_norm = 0.01});
  const Function step = compile({}, {}, options);
  for (int i = 0; i < 3; ++i) step();
  return weights["weight"].value();
}

::testing::AssertionResult trains_as_written(const CompileOptions& options) {
  const optim::AdamOptions lazy = {.lr = 0.1, .weight_decay = 0.1, .lazy = true};
  return close(Array(trained(options, optim::Adam(lazy))),
               Array(trained({.optimize = false}, optim::Adam(lazy))), 1e-5);
}

TEST(SparseGradient, HasTheSameBitsOnAnyNumberOfThreads) {
  EXPECT_TRUE(same_bits(trained({.threads = 1}, optim::Adagrad()),
                        trained({.threads = 3}, optim::Adagrad())));
  EXPECT_TRUE(
      same_bits(trained({.threads = 1}, optim::Adam()), trained({.threads = 3}, optim::Adam())));
  EXPECT_TRUE(trains_as_written({.threads = 3}));
}

TEST_P(EmbeddingOnDevice, TrainsAsOnTheCpu) { EXPECT_TRUE(trains_as_written(on_device())); }

TEST(SparseGradient, LazyLeavesOtherRowsAloneWhereTheGradientIsDense) {
  const Tensor ids = asarray<std::int64_t>({2, 0}, {2, 1});
  const auto trained = [&](const std::function<Tensor(const Tensor& table)>& loss) {
    const Variable table = variable(ones({3, 1}), "table");
    const optim::SGD sgd({.lr = 0.25, .weight_decay = 1, .lazy = true});
    compile({}, {}, {.updates = sgd.minimize(loss(table), {table})})();
    return table.value();
  };
  const auto in_scan = [&](const Tensor& table) {
    const auto step = [&](const Tensor& c, const Tensor& at) {
      return std::pair(c + sum(nn::lookup(table, at)), c);
    };
    return scan(step, zeros({}), ids, {.recompute = true}).first;
  };
  const auto in_cond = [&](const Tensor& table) {
    return cond(
        sum(ids) > 0, [&] { return sum(nn::lookup(table, ids)); }, [] { return zeros({}); });
  };
  const auto tied = [&](const Tensor& table) { return sum(nn::lookup(table, ids)) + sum(table); };
  EXPECT_TRUE(holds(trained(in_scan), {0.5, 1, 0.5}));
  EXPECT_TRUE(holds(trained(in_cond), {0.5, 1, 0.5}));
  EXPECT_TRUE(holds(trained(tied), {0.25, 0.5, 0.25}));
}

TEST(SparseGradient, OtherUpdatesStillSeeTheOldTable) {
  const Table table(2);
  const Variable before = variable(zeros({2, 1}));
  const Updates updates =
      optim::SGD({.lr = 1}).minimize(table.loss, table.net) | Updates{{before, 2 * table.weight}};
  compile({table.ids}, {}, {.updates = updates})(ids_of({1}));
  EXPECT_TRUE(holds(concat({table.weight, before}), {1, 0, 2, 2}));
}

WordVectors vectors_in(std::string_view text,
                       const std::optional<std::vector<std::string>>& only = {}) {
  const TemporaryFolder folder;
  std::ofstream(folder / "v.txt", std::ios::binary) << text;
  return read_word_vectors(folder / "v.txt", only);
}

TEST(WordVectors, ReadsGloveAndWord2vecAsTheyAreSaved) {
  for (const std::string_view text :
       {"7 1 2\n. . . -3 4e-1\n7 9 9\n", "3 2\n7 1 2 \n. . . -3 4e-1 \n7 9 9 \n",
        "\xEF\xBB\xBF"
        "7\t1\t2\r\n\r\n. . . -3  0.4"}) {
    const WordVectors read = vectors_in(text);
    EXPECT_EQ(read.words, (std::vector<std::string>{"7", ". . ."}));
    EXPECT_TRUE(holds(read.vectors, {1, 2, -3, 0.4}));
  }
}

TEST(WordVectors, FillTheRowsOfAVocabulary) {
  const std::vector<std::string> vocabulary = {"<pad>", "dog", "eel", "cat"};
  const WordVectors read = vectors_in("cat 1 2\ncow 3 4\ndog 5 6\n", vocabulary);
  EXPECT_EQ(read.words.size(), 2);
  const nn::Initializer init = read.initializer(vocabulary, nn::init::constant(9));
  const Tensor table =
      nn::embedding(nn::Weights().training(), arange(4), {4, read.width(), 0, init});
  EXPECT_TRUE(holds(table, {0, 0, 5, 6, 9, 9, 1, 2}));
  EXPECT_ERROR(init({4, 3}, {}), "vectors are [4, 2], but the embedding is [4, 3]");
  EXPECT_INPUT_ERROR(read.initializer({"Cat"}), "None of the vocabulary's 1 words has a vector");
}

TEST(WordVectors, ExplainsBadFiles) {
  EXPECT_INPUT_ERROR(vectors_in("a 1 2\nb 1\n"), "v.txt:2: expected 2 numbers after 'b', got 1");
  EXPECT_INPUT_ERROR(vectors_in("a 1 2\nb 1 2 3\n"), "expected 2 numbers after 'b', got 3");
  EXPECT_INPUT_ERROR(vectors_in("a 1,5 2\n"), "v.txt:1: expected a finite number, got '1,5'");
  EXPECT_INPUT_ERROR(vectors_in("a,1,2\n"), "expected a word and at least one number");
  EXPECT_INPUT_ERROR(vectors_in("2 2\na 1 2\n"), "announces 2 words, but it holds 1");
  EXPECT_INPUT_ERROR(vectors_in({"1 1\na \0\0\x80?", 10}), "got a zero byte");
  EXPECT_INPUT_ERROR(vectors_in("a 1\rb 2\r"), "got a lone CR");
  EXPECT_INPUT_ERROR(vectors_in("\n"), "holds no word vectors");
  EXPECT_INPUT_ERROR(read_word_vectors(TemporaryFolder() / "none"), "No such file");
}

}  // namespace
}  // namespace ingot::testing
