#include "bind.h"
#include "ingot/ops/random.h"

namespace ingot::python {
namespace {

using random::Generator;

/// NumPy's functions take the shape last. This overload comes first, and refuses a call that makes
/// sense in both orders. `fits_numpy` says whether two numbers can be the distribution's
/// parameters.
void refuse_numpy_order(nb::module_& m, const char* name, bool (*fits_numpy)(double, double)) {
  const auto check = [=](const nb::args& args, const nb::kwargs& /*kwargs*/) {
    double first = 0;
    double second = 0;
    Shape shape;
    if (args.size() < 2 || is_list(args[0]) || !nb::try_cast(args[0], first) ||
        !nb::try_cast(args[1], second) || !fits_numpy(first, second) ||
        (args.size() > 2 && (is_changing(args[2]) || !nb::try_cast(args[2], shape)))) {
      throw nb::next_overload();
    }
    throw Error(fmt::format("random.{}: the shape comes first here and last in NumPy, so the "
                            "arguments {} are ambiguous.",
                            name, nb::repr(args).c_str()),
                fmt::format("Write the shape first, as a tuple: {}((100,), 0, 1).", name),
                python_site());
  };
  m.def(name, check,
        nb::sig(fmt::format("def {}(_: typing.NoReturn, /) -> typing.NoReturn", name).c_str()));
}

void bind_random(nb::module_& root) {
  nb::module_ m = root.def_submodule(
      "random", "Random numbers: the same on every run and with any number of threads.");
  nb::class_<Generator>(m, "Generator",
                        "A source of draws. Each call of a compiled function that holds a draw "
                        "gets new values.")
      .def(nb::init<std::uint64_t>(), "seed"_a = 0)
      .def("__truediv__", &Generator::operator/,
           "The same state, with draws counted apart under a name.")
      .def("state", &Generator::state, "Saving and restoring it resumes the draws.");
  m.def("seed", random::seed, "seed"_a, "Replaces the generator that draws use by default.");
  refuse_numpy_order(m, "normal", [](double /*mean*/, double stddev) { return stddev > 0; });
  for (const char* name : {"uniform", "integers"})
    refuse_numpy_order(m, name, [](double low, double high) { return low < high; });

  def(
      m, "uniform",
      [](const Shape& shape, const Operand& low, const Operand& high, DType dtype,
         std::optional<Generator> generator) {
        return random::uniform(shape, low, high, {dtype, std::move(generator)});
      },
      "Uniform on [low, high).", "shape"_a, "low"_a = 0, "high"_a = 1, nb::kw_only(),
      "dtype"_a = float32, "generator"_a = nb::none());
  def(
      m, "normal",
      [](const Shape& shape, const Operand& mean, const Operand& stddev, DType dtype,
         std::optional<Generator> generator) {
        return random::normal(shape, mean, stddev, {dtype, std::move(generator)});
      },
      "Normally distributed.", "shape"_a, "mean"_a = 0, "stddev"_a = 1, nb::kw_only(),
      "dtype"_a = float32, "generator"_a = nb::none());
  def(m, "bernoulli", random::bernoulli, "True with probability `p`.", "shape"_a, "p"_a = 0.5,
      nb::kw_only(), "generator"_a = nb::none());
  def(
      m, "integers",
      [](const Shape& shape, const Operand& low, const Operand& high, DType dtype,
         std::optional<Generator> generator) {
        return random::integers(shape, low, high, {dtype, std::move(generator)});
      },
      "Integers from `low` up to but without `high`.", "shape"_a, "low"_a, "high"_a, nb::kw_only(),
      "dtype"_a = int64, "generator"_a = nb::none());
  def(
      m, "categorical",
      [](const Operand& logits, std::optional<Shape> shape, std::optional<Generator> generator) {
        return random::categorical(logits, {std::move(shape), std::move(generator)});
      },
      "Positions along the last axis, with the probabilities softmax(logits). The other axes "
      "broadcast to `shape`.",
      "logits"_a, "shape"_a = nb::none(), nb::kw_only(), "generator"_a = nb::none());
  def(m, "permutation", random::permutation,
      "The rows of `x` in random order; for a number or a size, arange(x) in random order.", "x"_a,
      nb::kw_only(), "generator"_a = nb::none());
}

const Bindings kRandomBindings(bind_random);

}  // namespace
}  // namespace ingot::python
