// A compiled float32 matmul beside OpenBLAS's, on one thread. The two take turns within each run,
// so `ratio` (OpenBLAS's time over Ingot's) holds even where the machine's speed drifts. Ingot's
// time includes packing, the call and the allocation of its result.

#include <benchmark/benchmark.h>
#include <cblas.h>
#include <ingot/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

namespace ig = ingot;

namespace {

template <class Work>
double seconds_for(int repeats, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

void matmul(benchmark::State& state) {
  const auto m = static_cast<int>(state.range(0));
  const auto n = static_cast<int>(state.range(1));
  const auto k = static_cast<int>(state.range(2));
  const bool flip_a = state.range(3) != 0;
  const bool flip_b = state.range(4) != 0;
  const ig::Tensors values =
      ig::evaluate({ig::random::normal(flip_a ? ig::Shape{k, m} : ig::Shape{m, k}),
                    ig::random::normal(flip_b ? ig::Shape{n, k} : ig::Shape{k, n})});
  const ig::Tensor a = ig::input("a", values[0].shape());
  const ig::Tensor b = ig::input("b", values[1].shape());
  const ig::Tensor c =
      ig::matmul(flip_a ? ig::matrix_transpose(a) : a, flip_b ? ig::matrix_transpose(b) : b);
  const ig::Function ours = ig::compile({a, b}, {c}, {.threads = 1});

  std::vector<float> result(static_cast<std::size_t>(m) * n);
  const auto* const left = reinterpret_cast<const float*>(values[0].bytes().data());
  const auto* const right = reinterpret_cast<const float*>(values[1].bytes().data());
  const auto theirs = [&] {
    cblas_sgemm(CblasRowMajor, flip_a ? CblasTrans : CblasNoTrans,
                flip_b ? CblasTrans : CblasNoTrans, m, n, k, 1, left, flip_a ? m : k, right,
                flip_b ? k : n, 0, result.data(), n);
  };
  theirs();
  if (ig::max(ig::abs(ours.call(values)[0] - ig::asarray(result, {m, n}))).item<double>() > 1e-2) {
    state.SkipWithError("the products differ");
  }

  const double flops = 2.0 * m * n * k;
  const int repeats = std::max(2, static_cast<int>(2e8 / flops));
  double our_best = HUGE_VAL;
  double their_best = HUGE_VAL;
  while (state.KeepRunning()) {
    our_best = std::min(our_best, seconds_for(repeats, [&] { ours.call(values); }));
    their_best = std::min(their_best, seconds_for(repeats, theirs));
  }
  state.counters["ingot_gflops"] = flops / our_best / 1e9;
  state.counters["openblas_gflops"] = flops / their_best / 1e9;
  state.counters["ratio"] = their_best / our_best;
}

void shapes(benchmark::internal::Benchmark* family) {
  family->ArgNames({"m", "n", "k", "aT", "bT"});
  for (const auto& [m, n, k] : {std::tuple(8, 64, 64),
                                {16, 512, 128},
                                {768, 512, 128},
                                {1024, 1024, 1024},
                                {16384, 16, 144}}) {
    for (int flips = 0; flips < 4; ++flips) family->Args({m, n, k, flips / 2, flips % 2});
  }
}

BENCHMARK(matmul)->Apply(shapes);

}  // namespace

int main(int argc, char** argv) {
  openblas_set_num_threads(1);
  benchmark::Initialize(&argc, argv);
  benchmark::AddCustomContext("openblas", openblas_get_config());
  benchmark::RunSpecifiedBenchmarks();
}
