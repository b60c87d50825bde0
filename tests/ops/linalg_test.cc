#include <array>

#include "ingot/ops/creation.h"
#include "support/op_table.h"

namespace ingot::testing {
namespace {

using namespace linalg;

Tensor t(const Tensor& x) { return matrix_transpose(x); }
Tensor eye_for(const Tensor& x) { return astype(eye(x.dim(-1)), x.dtype()); }
/// Far from singular, for elements within [-2, 2].
Tensor regular(const Tensor& x) {
  return x / sqrt(size_value(x.dim(-1), x.dtype())) + 5 * eye_for(x);
}
Tensor definite(const Tensor& x) { return matmul(x, t(x)) / x.dim(-1) + eye_for(matmul(x, t(x))); }
/// Symmetric, with eigenvalues well apart.
Tensor spread(const Tensor& x) {
  return (x + t(x)) / 4 + 3 * eye_for(x) * astype(arange(x.dim(-1)), x.dtype());
}

template <class... Parts>
Tensor joined(const Parts&... parts) {
  return concat({reshape(parts, {-1})...});
}
Tensor all_of(const Qr& y) { return joined(y.q, y.r); }
Tensor all_of(const Eigh& y) { return joined(y.eigenvalues, y.eigenvectors); }
Tensor all_of(const Svd& y) { return joined(y.u, y.s, y.vh); }
Tensor all_of(const Slogdet& y) { return joined(y.sign, y.logabsdet); }

const std::vector<OpCase> kLinalgRows = {
    {"cholesky", OF_X(cholesky(definite(x[0]))), {{{2, 4, 4}}}, 3},
    {"cholesky_upper", OF_X(cholesky(definite(x[0]), {.upper = true})), {{{3, 3}}}},
    {"lower", OF_X(solve_triangular(regular(x[0]), x[1])), {{{2, 1, 4, 4}}, {{3, 4, 2}}}},
    {"upper", OF_X(solve_triangular(regular(x[0]), x[1], {.upper = true})), {{{4, 4}}, {{4}}}},
    {"unit_lower",
     OF_X(solve_triangular(t(x[0]), t(x[1]), {.unit_diagonal = true})),
     {{{3, 3}}, {{5, 3}}}},
    {"unit_upper", OF_X(solve_triangular(x[0], x[1], {true, true})), {{{3, 3}}, {{3, 2}}}},
    {"solve", OF_X(solve(slice(regular(x[0]), 1, {.step = -1}), x[1])), {{{2, 4, 4}}, {{4}}}},
    {"solve_shared", OF_X(solve(regular(x[0]), x[1])), {{{3, 3}}, {{2, 3, 2}}}},
    {"inv", OF_X(inv(regular(x[0]))), {{{2, 3, 3}}}},
    {"slogdet", OF_X(all_of(slogdet(slice(regular(x[0]), 1, {.step = -1})))), {{{2, 3, 3}}}},
    {"det", OF_X(det(regular(x[0]) / 5)), {{{4, 4}}}},
    {"qr_tall", OF_X(all_of(qr(x[0]))), {{{2, 5, 3}}}},
    {"qr_wide", OF_X(all_of(qr(x[0]))), {{{3, 5}}}},
    {"qr_of_r_alone", OF_X(qr(regular(x[0])).r), {{{3, 3}}}},
    {"qr_complete", OF_X(all_of(qr(x[0], {.complete = true}))), {{{5, 3}}}, 0},
    {"eigh", OF_X(all_of(eigh(spread(x[0])))), {{{2, 4, 4}}}},
    {"eigvalsh", OF_X(eigvalsh(spread(x[0]))), {{{3, 3}}}},
    {"svd_tall", OF_X(all_of(svd(x[0] * asarray({1.0F, 0.2F, 4.0F}), {false}))), {{{2, 6, 3}}}},
    {"svd_wide", OF_X(all_of(svd(t(x[0] * asarray({1.0F, 3.0F})), {false}))), {{{5, 2}}}},
    {"svd_square", OF_X(all_of(svd(regular(x[0]) * asarray({1.0F, 0.3F, 2.0F})))), {{{3, 3}}}},
    {"svdvals", OF_X(svdvals(x[0])), {{{3, 5}}}},
    {"diagonal", OF_X(diagonal(x[0] * x[0], 1)), {{{2, 3, 5}}}},
    {"trace", OF_X(trace(t(exp(x[0])), -1)), {{{4, 3}}}},
};
INGOT_OP_TABLE(Linalg, kLinalgRows);

TEST(Cholesky, NamesTheLeadingMinor) {
  const Tensor a = asarray({1.0, 3.0, 3.0, 1.0}, {2, 2});
  const auto [l, line] = std::pair(cholesky(a), this_line());
  EXPECT_ERROR(eval(l), "the matrix is not positive definite: leading minor 2 is");
  EXPECT_ERROR(eval(l), line);
  EXPECT_ERROR(eval(cholesky(stack({eye_for(a), a, -a}))), "matrix 1 of the batch");
  EXPECT_ERROR(eval(cholesky(eye(200) * where(arange(200) == 150, kNaN, 1))), "minor 151 ");
}

TEST(Cholesky, GivesNaNOnRequest) {
  const Tensor a = asarray({1.0, 3.0, 3.0, 1.0, 4.0, kNaN, 2.0, 10.0}, {2, 2, 2});
  EXPECT_TRUE(holds(cholesky(a, {.check = false}), {kNaN, 0, kNaN, kNaN, 2, 0, 1, 3}));
}

TEST(Cholesky, FailureChangesNoVariable) {
  const Variable v = variable(asarray({1.0F, 3.0F, 3.0F, 1.0F}, {2, 2}));
  const Function step = compile({}, {}, {.updates = {{v, cholesky(v)}}});
  EXPECT_ERROR(step(), "leading minor 2");
  EXPECT_TRUE(holds(v, {1, 3, 3, 1}));
}

TEST(Cholesky, GradientOfLogDeterminantIsSymmetric) {
  const Tensor a = asarray({4.0, 2.0, 2.0, 3.0}, {2, 2});
  const Tensor cost = 2 * sum(log(diagonal(cholesky(a))));
  EXPECT_TRUE(holds(grad(cost, {a})[0], {0.375, -0.25, -0.25, 0.5}, 1e-14));
}

TEST(Linalg, SingularMatrices) {
  const Tensor a = asarray({1.0, 2.0, 2.0, 4.0}, {2, 2});
  EXPECT_ERROR(eval(solve(a, a)), "solve: the matrix is singular: pivot 2 is zero.");
  EXPECT_ERROR(eval(inv(a)), "inv: the matrix is singular");
  EXPECT_TRUE(holds(joined(all_of(slogdet(a)), det(a)), {0, -kInf, 0}));
  const Tensor guarded = where(slogdet(a).sign > 0, slogdet(a).logabsdet, 0);
  EXPECT_TRUE(holds(grad(guarded, {a})[0], {0, 0, 0, 0}));
}

TEST(Linalg, DeterminantDoesNotOverflowOnTheWay) {
  const Tensor scales = asarray({1e300, -1e300, 1e-300, 2e-300});
  EXPECT_TRUE(holds(det(eye(4) * scales), {-2}, 1e-14));
  EXPECT_TRUE(holds(slogdet(eye(400) * 10).logabsdet, {400 * std::log(10)}));
}

TEST(Linalg, RejectsWrongShapes) {
  const Tensor wide = ones({2, 3});
  EXPECT_ERROR(cholesky(ones({3})), "cholesky: expected two or more axes, got [3].");
  EXPECT_ERROR(inv(wide), "inv: expected square matrices, got [2, 3].");
  EXPECT_ERROR(solve(eye(3), ones({2})), "the numbers of rows differ: [3, 3] and [2].");
  EXPECT_ERROR(solve(eye(3), 1), "got a scalar");
  EXPECT_ERROR(solve(ones({2, 1, 1}), ones({3, 1, 1})), "solve: the shapes do not broadcast");
  EXPECT_ERROR(grad(sum(svd(wide).vh), {wide}), "Set full_matrices to false.");
  EXPECT_ERROR(grad(sum(qr(t(wide), {true}).q), {wide}), "Use the reduced form.");
  const Tensor x = input("x", {"m", "n"});
  EXPECT_ERROR(compile({x}, {det(x)})(wide), "expected square matrices");
}

TEST(Linalg, ConvertsOtherDtypes) {
  const Tensor a = asarray({2, 1, 1, 3}, {2, 2});
  EXPECT_TRUE(holds(joined(det(a), solve(a, asarray({3, 4}))), {5, 1, 1}));
  EXPECT_EQ(inv(astype(a, float16)).dtype(), float32);
  EXPECT_EQ(diagonal(a).dtype(), int32);
}

TEST(Linalg, EmptyMatrices) {
  const Tensor none = zeros({2, 0, 0});
  EXPECT_TRUE(holds(joined(det(none), all_of(slogdet(none))), {1, 1, 1, 1, 0, 0}));
  EXPECT_TRUE(holds(joined(cholesky(none), inv(none), all_of(eigh(none)), trace(none)), {0, 0}));
  EXPECT_TRUE(holds(all_of(svd(zeros({2, 0}))), {1, 0, 0, 1}));
  EXPECT_TRUE(holds(all_of(qr(zeros({2, 0}), {true})), {1, 0, 0, 1}));
  EXPECT_TRUE(holds(cholesky(zeros({0, 3, 3})), {}));
}

TEST(Linalg, Diagonals) {
  const Tensor a = reshape(arange(6.0), {2, 3});
  const Tensor x = input("x", {"m", "n"}, a.dtype());
  const std::vector<std::vector<double>> expected = {{}, {3}, {0, 4}, {1, 5}, {2}, {}, {}};
  for (int offset = -2; offset <= 4; ++offset) {
    EXPECT_TRUE(holds(diagonal(a, offset), expected[offset + 2])) << offset;
    EXPECT_TRUE(holds(compile({x}, {diagonal(x, offset)})(a)[0], expected[offset + 2])) << offset;
  }
}

TEST(Linalg, NamedSizesGiveWhatNumbersGive) {
  const auto outputs = [](const Tensor& x) -> Tensors {
    const Tensor cost = sum(log(diagonal(cholesky(definite(x))))) + sum(sin(qr(x).q)) +
                        sum(qr(x).r) + sum(sin(svd(x, {false}).u)) + sum(inv(definite(x)));
    return {cost, grad(cost, {x})[0]};
  };
  const Tensor x = input("x", {"m", "n"}, float64);
  const Function f = compile({x}, outputs(x));
  std::mt19937 random(1);
  for (const Index& shape : {Index{5, 3}, Index{2, 4}, Index{1, 1}}) {
    const Tensor a = noise(random, shape, float64);
    EXPECT_TRUE(close(Array(f(a)[1]), Array(outputs(a)[1]), 1e-10));
  }
}

/// Residuals that are zero, from everything that is blocked.
Tensors blocked_residuals(const Tensor& x, const Tensor& b) {
  const Tensor a = definite(x);
  const Tensor l = cholesky(a);
  const Tensor s = vjp({l}, {x}, {a})[0];
  const Tensor mixed = slice(regular(x), -2, {.step = -1});  // needs pivoting
  return {matmul(l, t(l)) - a,
          tril(2 * matmul(s, l) - x) / 10,
          s - t(s),
          matmul(l, solve_triangular(l, b)) - b,
          matmul(t(l), solve_triangular(t(l), b, {.upper = true})) - b,
          matmul(mixed, solve(mixed, b)) - b,
          (slogdet(a).logabsdet - 2 * sum(log(diagonal(l)), -1)) / 100};
}

TEST(Linalg, BlockedKernelsAreRightWithAnyThreads) {
  std::mt19937 random(3);
  for (const DType dtype : {float32, float64}) {
    const Tensor x = input("x", {"batch", "n", "n"}, dtype);
    const Tensor b = input("b", {"batch", "n", "k"}, dtype);
    const Tensors residuals = blocked_residuals(x, b);
    for (const auto& [batch, n, k] : {std::array{1, 1, 1}, {1, 48, 49}, {7, 55, 3}, {2, 203, 70}}) {
      const Tensors values = {noise(random, {batch, n, n}, dtype),
                              noise(random, {batch, n, k}, dtype)};
      for (CompileOptions options : every_isa(1)) {
        const Tensors alone = compile({x, b}, residuals, options).call(values);
        options.threads = 3;
        const Tensors together = compile({x, b}, residuals, options).call(values);
        for (std::size_t i = 0; i < alone.size(); ++i) {
          SCOPED_TRACE(options.isa + ", size " + std::to_string(n) + ", " + std::to_string(i));
          EXPECT_LT(max(abs(alone[i])).item<double>(), dtype == float32 ? 2e-5 : 1e-13);
          EXPECT_TRUE(same_bits(alone[i], together[i]));
        }
      }
    }
  }
}

TEST(Linalg, OrthogonalFactorsOfHardMatrices) {
  std::mt19937 random(4);
  const Tensor x = noise(random, {40, 40}, float64);
  const Tensor thin = slice(x, 1, {0, 3});
  const Tensor graded = pow(10.0, -astype(arange(40), float64));
  const auto expect_near = [](const Tensor& a, const Tensor& b) {
    EXPECT_LE(max(abs(a - b)).item<double>(), 1e-13 * max(abs(b)).item<double>());
  };
  for (const Tensor& a : {x, x * 1e200, x * 1e-200, x * graded * expand_dims(graded, 1), x * 0,
                          ones_like(x), eye_for(x), matmul(thin, t(thin)), triu(x, 30)}) {
    const auto [w, v] = eigh(a + t(a));
    expect_near(matmul(v * w, t(v)), a + t(a));
    expect_near(matmul(t(v), v), eye_for(v));
    for (const Tensor& part : {a, slice(a, 0, {0, 25}), slice(a, 1, {15})}) {
      const auto [q, r] = qr(part, {.complete = true});
      expect_near(matmul(q, triu(r)), part);
      const auto [u, s, vh] = svd(part);
      expect_near(matmul(slice(u, 1, {0, s.dim(0)}) * s, slice(vh, 0, {0, s.dim(0)})), part);
      for (const Tensor& basis : {q, u, vh}) expect_near(matmul(t(basis), basis), eye_for(basis));
    }
  }
}

TEST(Linalg, DecompositionsOfNonFiniteMatricesAreNaN) {
  const Tensor a = asarray({1.0, 0.0, kInf, 1.0}, {2, 2});
  EXPECT_TRUE(
      holds(joined(eigvalsh(a), svdvals(a), diagonal(qr(a).q)), std::vector<double>(6, kNaN)));
}

TEST(Linalg, RepeatedValuesHaveGradients) {
  const Tensor a = eye(2) * 3;
  EXPECT_TRUE(holds(grad(sum(log(eigvalsh(a))) + sum(svdvals(a)), {a})[0], {4. / 3, 0, 0, 4. / 3}));
}

}  // namespace
}  // namespace ingot::testing
