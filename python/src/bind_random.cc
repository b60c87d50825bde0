#include "bind.h"
#include "ingot/ops/random.h"

namespace ingot::python {
namespace {

using random::Generator;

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
