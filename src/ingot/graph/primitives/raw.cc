// raw_kernel: `text` is the name, a newline and the source. `ints` is {serial, group, the number of
// sizes}, then each result's dtype and rank. `dims` is {threads}, the sizes, then the results'
// shapes.

#include <algorithm>
#include <atomic>
#include <cctype>

#include "ingot/base/os/system.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/raw_kernel.h"

namespace ingot {
namespace {

void infer_raw(Inference& in) {
  const std::vector<std::int64_t>& ints = in.attributes.ints;
  auto next = in.attributes.dims.begin() + 1 + ints[2];
  in.require_sizes({in.attributes.dims[0]});
  for (std::size_t i = 3; i < ints.size(); i += 2) {
    const Shape shape(next, next + ints[i + 1]);
    in.require_sizes(shape);
    in.result(static_cast<DType>(ints[i]), shape);
    next += ints[i + 1];
  }
}

Tensors raw_gradient(const Backward& b) {
  throw Error(fmt::format("raw_kernel: '{}' has no gradient.", RawLayout(b.attributes).name),
              "Give it one with custom_gradient, or wrap it in stop_gradient.");
}

/// The compiler itself then finds the files that this one includes, and names them in its errors.
std::string source_of(const RawKernelOptions& options) {
  if (options.file.empty())
    return fmt::format("#line 1 \"<{}>\"\n{}\n", options.name, options.source);
  read_file(options.file);  // a missing file is reported now, and plainly
  const std::string path = std::filesystem::absolute(options.file);
  if (path.find_first_of("\"\n") != std::string::npos) {
    fail("RawKernel: no compiler can include {}, with its quote or newline.", printable(path));
  }
  return fmt::format("#include \"{}\"\n", path);
}

}  // namespace

constexpr Primitives kRawPrimitives = {
    {Op::raw_kernel, "raw_kernel", Kind::whole, infer_raw, raw_gradient},
};

RawKernel::RawKernel(const RawKernelOptions& options, const Site& site) {
  const SiteScope scope(site);
  const auto is_wordlike = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (options.name.empty() || !std::ranges::all_of(options.name, is_wordlike)) {
    fail("RawKernel: expected the name of a function, got '{}'.", printable(options.name));
  }
  if (options.source.empty() == options.file.empty()) {
    fail("RawKernel: expected either a source or a file.");
  }
  static std::atomic<std::int64_t> count = 0;
  text_ = options.name + '\n' + source_of(options);
  serial_ = ++count;  // the files may have changed since an earlier one was made
}

Tensors RawKernel::operator()(const Tensors& operands, const RawLaunch& launch,
                              const Site& site) const {
  const SiteScope scope(site);
  if (launch.results.empty()) fail("raw_kernel: expected at least one result.");
  if (launch.group < 1 || launch.group > 1024) {
    fail("raw_kernel: a group has 1 to 1024 threads, got {}.", launch.group);
  }
  Attributes attributes{.dims = {launch.threads},
                        .ints = {serial_, launch.group, std::ssize(launch.sizes)},
                        .text = text_};
  Shape& dims = attributes.dims;
  dims.insert(dims.end(), launch.sizes.begin(), launch.sizes.end());
  for (const auto& [dtype, shape] : launch.results) {
    attributes.ints.insert(attributes.ints.end(), {static_cast<int>(dtype), std::ssize(shape)});
    dims.insert(dims.end(), shape.begin(), shape.end());
  }
  return results_of(make_node(Op::raw_kernel, operands, std::move(attributes)));
}

RawLayout::RawLayout(const Attributes& attributes)
    : name(attributes.text.substr(0, attributes.text.find('\n'))),
      source(attributes.text.substr(name.size() + 1)),
      serial(attributes.ints[0]),
      threads(attributes.dims[0]),
      group(attributes.ints[1]),
      sizes(attributes.dims.begin() + 1, attributes.dims.begin() + 1 + attributes.ints[2]) {}

}  // namespace ingot
