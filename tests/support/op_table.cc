#include "support/op_table.h"

#include "support/cuda_compiler.h"

namespace ingot::testing {
namespace {

double tolerance_for(DType real, int order) {
  return real == float32 ? 5e-5 * std::pow(4, order) : 1e-11;
}

struct Instance {
  Instance(const OpCase& row, DType real) {
    for (const Argument& argument : row.arguments) {
      const DType dtype = argument.dtype.value_or(real);
      values.push_back(noise(random, argument.shape, dtype, argument.low, argument.high));
      arrays.emplace_back(values.back());
      inputs.push_back(input("x" + std::to_string(inputs.size()), values.back().shape(), dtype));
      if (is_floating(dtype)) floats.push_back(inputs.back());
    }
    output = row.apply(inputs);
  }

  /// A scalar that depends on every element, each with another weight.
  Tensor weighted_sum(const Tensors& tensors) {
    Tensor total = zeros({}, tensors[0].dtype());
    for (const Tensor& y : tensors)
      total = total + sum(y * noise(random, evaluate(y.shape(), {}), y.dtype(), 0.5, 1.5));
    return total;
  }

  void check_values(const Tensors& outputs, double tolerance) const {
    const Arrays expected = reference(inputs, outputs, arrays);
    std::vector<CompileOptions> ways = every_isa();
    ways.push_back({.optimize = false});
    for (const CompileOptions& options : ways) {
      const Tensors actual = compile(inputs, outputs, options).call(values);
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        EXPECT_TRUE(close(Array(actual[i]), expected[i], tolerance))
            << "output " << i << ", " << to_string(outputs[i].dtype()) << ", "
            << (options.optimize ? options.isa : "unoptimized");
      }
    }
  }

  /// Compares along a random direction in each argument, which costs two evaluations at any size.
  void check_gradients(const Tensor& cost, const Tensors& gradients) {
    constexpr double kStep = 1e-6;
    const Arrays slopes = reference(inputs, gradients, arrays);
    for (std::size_t i = 0, k = 0; i < inputs.size(); ++i) {
      if (!is_floating(inputs[i].dtype())) continue;
      const Array direction(noise(random, arrays[i].shape, float64, -1, 1));
      double predicted = 0;
      Arrays above = arrays;
      Arrays below = arrays;
      for (std::size_t j = 0; j < direction.values.size(); ++j) {
        predicted += slopes[k].values[j] * direction.values[j];
        above[i].values[j] += kStep * direction.values[j];
        below[i].values[j] -= kStep * direction.values[j];
      }
      const double rise = reference(inputs, {cost}, above)[0].values[0] -
                          reference(inputs, {cost}, below)[0].values[0];
      EXPECT_NEAR(predicted, rise / (2 * kStep), 1e-5 * (1 + std::abs(predicted)))
          << "argument " << i;
      ++k;
    }
  }

  /// The output and its derivatives, to share one function; and each one's tolerance.
  std::pair<Tensors, std::vector<double>> with_derivatives(DType real, int derivatives) {
    Tensors all;
    std::vector<double> tolerances;
    Tensors outputs = {output};
    for (int order = 0;; ++order) {
      all.insert(all.end(), outputs.begin(), outputs.end());
      tolerances.resize(all.size(), tolerance_for(real, order));
      if (order == derivatives || !differentiates(outputs)) return {all, tolerances};
      outputs = grad(weighted_sum(outputs), floats, {.allow_unused = true});
    }
  }

  bool differentiates(const Tensors& outputs) const {
    return is_floating(outputs[0].dtype()) && !floats.empty();
  }

  std::mt19937 random{7};
  Tensors inputs;
  Tensors floats;
  Tensors values;
  Arrays arrays;
  Tensor output;
};

TEST_P(OpTable, MatchesReference) {
  for (const DType real : {float32, float64}) {
    Instance instance(GetParam(), real);
    Tensors outputs = {instance.output};
    for (int order = 0;; ++order) {
      SCOPED_TRACE("derivative " + std::to_string(order));
      instance.check_values(outputs, tolerance_for(real, order));
      if (order == GetParam().derivatives || !instance.differentiates(outputs)) break;
      const Tensor cost = instance.weighted_sum(outputs);
      outputs = grad(cost, instance.floats, {.allow_unused = true});
      if (real == float64) instance.check_gradients(cost, outputs);
    }
  }
}

/// The second and third calls of a function on CUDA are recorded and replayed.
void check_on(const std::string& device, const OpCase& row, DType real, int derivatives) {
  Instance instance(row, real);
  const auto [outputs, tolerances] =
      instance.with_derivatives(real, std::min(derivatives, row.derivatives));
  const Arrays expected = reference(instance.inputs, outputs, instance.arrays);
  const Function f = compile(instance.inputs, outputs, {.device = device});
  const Tensors first = f.call(instance.values);
  f.call(instance.values);
  const Tensors third = f.call(instance.values);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    SCOPED_TRACE("output " + std::to_string(i) + ", " + std::string(to_string(real)));
    EXPECT_TRUE(close(Array(first[i]), expected[i], tolerances[i]));
    EXPECT_TRUE(same_bits(first[i], third[i]));
  }
}

TEST_P(OpTable, OnCuda) {
  if (const auto reason = why_unavailable("cuda")) GTEST_SKIP() << *reason;
  for (const DType real : {float32, float64})
    check_on("cuda", GetParam(), real, GetParam().derivatives);
}

// Compiling is what takes time in these two, and further derivatives are made of the same kernels.

TEST_P(OpTable, OnOpencl) {
  if (const auto reason = why_unavailable("opencl")) GTEST_SKIP() << *reason;
  check_on("opencl", GetParam(), float32, 1);
  check_on("opencl", GetParam(), float64, 0);
}

TEST_P(OpTable, CompilesThroughNvrtc) {
  if (!has_nvrtc()) GTEST_SKIP() << "This build has no CUDA toolkit.";
  for (const auto& [real, derivatives] : {std::pair(float32, 1), std::pair(float64, 0)}) {
    Instance instance(GetParam(), real);
    const Tensors outputs =
        instance.with_derivatives(real, std::min(derivatives, GetParam().derivatives)).first;
    EXPECT_NO_THROW(compile_for_cuda(instance.inputs, outputs));
  }
}

}  // namespace
}  // namespace ingot::testing
