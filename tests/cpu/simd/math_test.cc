#include <bit>
#include <limits>

#include "support/testing.h"

namespace ingot::testing {
namespace {

struct Function1 {
  const char* name;
  Tensor (*ours)(const Operand&);
  long double (*exact)(long double);
  double ulps;
};

const Function1 kFunctions[] = {
    {"exp", exp, expl, 2},
    {"expm1", expm1, expm1l, 3},
    {"log", log, logl, 2},
    {"log1p", log1p, log1pl, 3},
    {"tanh", tanh, tanhl, 4},
    {"erf", erf, erfl, 4},
    {"sigmoid", sigmoid, [](long double x) { return 1 / (1 + expl(-x)); }, 4},
};

/// Special values, bit patterns spread over the whole type, and a fine grid where results are
/// finite.
template <class T, class Bits>
std::vector<T> probes() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> x = {0,
                      1,
                      89,
                      178,
                      200,
                      710,
                      Limits::infinity(),
                      Limits::quiet_NaN(),
                      Limits::min(),
                      Limits::max(),
                      Limits::denorm_min()};
  constexpr int kCount = 4001;
  for (Bits i = 0; i < kCount; ++i) {
    x.push_back(
        std::bit_cast<T>(static_cast<Bits>(std::numeric_limits<Bits>::max() / 2 / kCount * i)));
    x.push_back(static_cast<T>(i) * 5 / kCount);
    x.push_back(static_cast<T>(i) * (sizeof(T) == 4 ? 110 : 750) / kCount);
  }
  for (std::size_t i = 0, n = x.size(); i < n; ++i) x.push_back(-x[i]);
  return x;
}

template <class T>
double ulps_off(T actual, long double exact) {
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(rounded)) return std::isnan(actual) ? 0 : kInf;
  if (actual == rounded) return std::signbit(actual) == std::signbit(rounded) ? 0 : kInf;
  if (!std::isfinite(rounded) || !std::isfinite(actual)) return kInf;
  const T unit =
      std::nextafter(std::abs(rounded), std::numeric_limits<T>::infinity()) - std::abs(rounded);
  return static_cast<double>(std::abs(actual - exact) / unit);
}

template <class T>
void check_whole_range(const std::vector<T>& x) {
  const Tensor argument = input("x", {"n"}, dtype_of<T>());
  for (const Function1& f : kFunctions) {
    for (const CompileOptions& options : every_isa()) {
      const std::vector<T> y =
          compile({argument}, {f.ours(argument)}, options)(asarray(x))[0].template to_vector<T>();
      for (std::size_t i = 0; i < x.size(); ++i) {
        ASSERT_LE(ulps_off(y[i], f.exact(x[i])), f.ulps)
            << f.name << '(' << x[i] << ") = " << y[i] << " on " << options.isa;
      }
    }
  }
}

TEST(Math, Float32IsRightOverItsWholeRange) { check_whole_range(probes<float, std::uint32_t>()); }

TEST(Math, Float64IsRightOverItsWholeRange) { check_whole_range(probes<double, std::uint64_t>()); }

}  // namespace
}  // namespace ingot::testing
