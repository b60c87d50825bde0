#include "bind.h"
#include "ingot/ops/linalg.h"

namespace ingot::python {
namespace {

/// One of the named tuples in ingot/_linalg.py, with its name in signatures.
#define INGOT_RESULT(Type)                                                            \
  struct Type : nb::object {                                                          \
    static constexpr auto Name = nb::detail::const_name("ingot._linalg." #Type);      \
    template <class... Fields>                                                        \
    explicit Type(const Fields&... fields)                                            \
        : nb::object(nb::module_::import_("ingot._linalg").attr(#Type)(fields...)) {} \
  }

INGOT_RESULT(SlogdetResult);
INGOT_RESULT(QRResult);
INGOT_RESULT(EighResult);
INGOT_RESULT(SVDResult);

#undef INGOT_RESULT

void bind_solves(nb::module_& m) {
  def(
      m, "cholesky",
      [](const Operand& x, bool upper, bool check) { return linalg::cholesky(x, {upper, check}); },
      "The lower triangular L with L @ L.mT == x, from the lower triangle of `x`; with `upper`, "
      "its transpose, from the upper one. The gradient is symmetric.\n\n"
      "A matrix that is not positive definite is an error, or with `check=False` gives NaN.",
      "x"_a, nb::kw_only(), "upper"_a = false, "check"_a = true);
  def(
      m, "solve_triangular",
      [](const Operand& a, const Operand& b, bool upper, bool unit_diagonal) {
        return linalg::solve_triangular(a, b, {upper, unit_diagonal});
      },
      "As `solve`, but it reads only the lower triangle of `x1`, or the upper. With "
      "`unit_diagonal` it takes the diagonal to be ones.",
      "x1"_a, "x2"_a, nb::kw_only(), "upper"_a = false, "unit_diagonal"_a = false);
  def_binary(m, "solve", linalg::solve,
             "The x with x1 @ x == x2, where `x2` is one vector, or matrices whose batch "
             "broadcasts. An exactly singular matrix is an error.");
  def_unary(m, "inv", linalg::inv, "The inverse. An exactly singular matrix is an error.");
  def_unary(m, "det", linalg::det, "The determinant.");
  def(
      m, "slogdet",
      [](const Operand& x) {
        const auto [sign, logabsdet] = linalg::slogdet(x);
        return SlogdetResult(sign, logabsdet);
      },
      "The sign of the determinant and the logarithm of its size: 0 and -inf if `x` is singular.",
      "x"_a);
}

void bind_decompositions(nb::module_& m) {
  def(
      m, "qr",
      [](const Operand& x, std::string_view mode) {
        const auto [q, r] =
            linalg::qr(x, {.complete = choice<bool>("qr", mode, {"reduced", "complete"})});
        return QRResult(q, r);
      },
      "Q with orthonormal columns, and an upper triangular R. Q has min(rows, columns) columns, "
      "or with mode='complete' is square.",
      "x"_a, nb::kw_only(), "mode"_a = "reduced");
  def(
      m, "eigh",
      [](const Operand& x) {
        const auto [values, vectors] = linalg::eigh(x);
        return EighResult(values, vectors);
      },
      "The rising eigenvalues of a symmetric matrix and its eigenvectors, from its lower triangle.",
      "x"_a);
  def_unary(m, "eigvalsh", linalg::eigvalsh, "The eigenvalues that `eigh` gives.");
  def(
      m, "svd",
      [](const Operand& x, bool full_matrices) {
        const auto [u, s, vh] = linalg::svd(x, {full_matrices});
        return SVDResult(u, s, vh);
      },
      "The singular value decomposition, with falling values. To differentiate the vectors of a "
      "matrix that is not square, set `full_matrices=False`.",
      "x"_a, nb::kw_only(), "full_matrices"_a = true);
  def_unary(m, "svdvals", linalg::svdvals, "The singular values that `svd` gives.");
}

void bind_linalg(nb::module_& root) {
  nb::module_ m = root.def_submodule(
      "linalg", "Linear algebra on the last two axes, with gradients. Other axes are a batch.");
  bind_solves(m);
  bind_decompositions(m);
  def(m, "diagonal", linalg::diagonal, "The elements x[..., i, i + offset].", "x"_a, nb::kw_only(),
      "offset"_a = 0);
  def(m, "trace", linalg::trace, "The sum of x[..., i, i + offset].", "x"_a, nb::kw_only(),
      "offset"_a = 0);
}

const Bindings kLinalgBindings(bind_linalg);

}  // namespace
}  // namespace ingot::python
