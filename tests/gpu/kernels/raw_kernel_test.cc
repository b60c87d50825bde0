#include "ingot/base/os/system.h"
#include "support/cuda_compiler.h"

namespace ingot::testing {
namespace {

INGOT_DEVICE_SUITE(RawKernels);

/// y[i] = `expression`, for the first n elements.
std::string source_for(const std::string& device, const std::string& expression) {
  const std::string head =
      device == "cuda"
          ? R"(extern "C" __global__ void apply(const float* x, float* y, long n) {
                 const long i = blockIdx.x * blockDim.x + threadIdx.x;)"
          : R"(__kernel void apply(__global const float* x, __global float* y, long n) {
                 const long i = get_global_id(0);)";
  return head + "\n if (i < n) y[i] = " + expression + ";\n}";
}

Tensor apply(const RawKernel& kernel, const Tensor& x, const Dim& n) {
  return kernel({x}, {.results = {type_of(x)}, .threads = x.size(), .group = 64, .sizes = {n}})[0];
}

/// main.c includes parts/outer.h, which includes its neighbour.
RawKernel from_files(const TemporaryFolder& folder, const std::string& device,
                     std::string_view inner) {
  std::filesystem::create_directories(folder / "parts");
  write_file(folder / "main.c",
             "#include \"parts/outer.h\"\n" + source_for(device, "x[i] * FACTOR"));
  write_file(folder / "parts/outer.h", "#include \"inner.h\"\n");
  write_file(folder / "parts/inner.h", inner);
  return RawKernel({.name = "apply", .file = folder / "main.c"});
}

TEST_P(RawKernels, RunAmongOtherOpsAtAnySize) {
  const RawKernel square({.name = "apply", .source = source_for(GetParam(), "x[i] * x[i]")});
  const Tensor x = input("x", {"n"});
  const Function f = compile({x}, {apply(square, x + 1, x.size() - 1) + 1}, on_device());
  for (int call = 0; call < 3; ++call)
    EXPECT_TRUE(holds(f(asarray({1.0F, 2.0F, 3.0F}))[0], {5, 10, 1}));
  EXPECT_TRUE(holds(sum(f(ones({1001}))[0]), {5001}));
  EXPECT_TRUE(holds(f(ones({0}))[0], {}));
}

TEST_P(RawKernels, TakeACustomGradient) {
  const RawKernel cube({.name = "apply", .source = source_for(GetParam(), "x[i] * x[i] * x[i]")});
  const auto forward = [&](const Tensor& x) { return apply(cube, x, x.size()); };
  const auto rule = [](const Tensors& x, const Tensors&, const Tensors& g) {
    return Tensors{3 * x[0] * x[0] * g[0]};
  };
  const Tensor x = to_device(asarray({1.0F, 2.0F}), GetParam());
  EXPECT_ERROR(grad(sum(forward(x)), {x}), "'apply' has no gradient");
  EXPECT_TRUE(holds(grad(sum(square(custom_gradient(forward, rule)(x))), {x})[0], {6, 192}));
}

TEST_P(RawKernels, IncludeRelativeToTheIncludingFile) {
  const TemporaryFolder folder;
  const Tensor x = to_device(asarray({1.0F, 2.0F}), GetParam());
  EXPECT_TRUE(holds(apply(from_files(folder, GetParam(), "#define FACTOR 3\n"), x, 2), {3, 6}));
  EXPECT_TRUE(holds(apply(from_files(folder, GetParam(), "#define FACTOR 4\n"), x, 2), {4, 8}));
  const RawKernel broken = from_files(folder, GetParam(), "#define FACTOR 4\nnonsense here;\n");
  EXPECT_ERROR(eval(apply(broken, x, 2)),
               GetParam() == "cuda" ? "parts/inner.h(2)" : "parts/inner.h:2");
}

TEST_P(RawKernels, MistakesAreExplained) {
  const Tensor x = to_device(ones({2}), GetParam());
  const std::string source = source_for(GetParam(), "x[i]");
  const RawKernel kernel({.name = "apply", .source = source});
  EXPECT_ERROR(eval(kernel({x}, {{type_of(x)}, 2})[0]),
               "'apply' takes 3 arguments, but is given 2.");
  EXPECT_ERROR(eval(apply(kernel, ones({2}), 2)), "it cannot run on the CPU");
  EXPECT_ERROR(eval(apply(RawKernel({"other", source}), x, 2)), "function 'other'");
  const RawKernel broken({"apply", source_for(GetParam(), "z")});
  EXPECT_ERROR(eval(apply(broken, x, 2)), GetParam() == "cuda" ? "<apply>(3)" : "<apply>:3");
  EXPECT_TRUE(holds(apply(kernel, x, 2), {1, 1}));
}

TEST(RawKernel, RefusesBadOptions) {
  EXPECT_ERROR(RawKernel({"a b", "x"}), "expected the name of a function, got 'a b'.");
  EXPECT_ERROR(RawKernel({"f"}), "either a source or a file");
  EXPECT_INPUT_ERROR(RawKernel({.name = "f", .file = "absent.cu"}), "absent.cu: cannot be read");
  EXPECT_ERROR(RawKernel({"f", "x"})({}, {}), "at least one result");
  EXPECT_ERROR(RawKernel({"f", "x"})({}, {{Type()}, 1, 0}), "1 to 1024 threads, got 0.");
}

TEST(RawKernel, FindsIncludesThroughNvrtc) {
  if (!has_nvrtc()) GTEST_SKIP() << "This build has no CUDA toolkit.";
  const TemporaryFolder folder;
  const Tensor x = input("x", {2});
  const auto build = [&](std::string_view inner) {
    return compile_for_cuda({x}, {apply(from_files(folder, "cuda", inner), x, 2)});
  };
  EXPECT_TRUE(has(build("#include <cuda_fp16.h>\n#define FACTOR 3\n"), "main.c"));
  EXPECT_ERROR(build("\nnonsense here;\n"), "parts/inner.h(2)");
}

}  // namespace
}  // namespace ingot::testing
