#include "ingot/graph/loops/scan_gradient.h"
#include "ingot/graph/primitive.h"
#include "ingot/graph/scan.h"

namespace ingot {
namespace {

void infer_scan(Inference& in) {
  const auto layout = in.attributes.as<ScanLayout>();
  const Graph& body = *in.attributes.bodies[0];
  in.require_sizes({layout.length});
  for (int i = layout.carries; i < layout.carries + layout.sequences; ++i) {
    const Tensor& sequence = in.operands[i];
    in.require_equal(sequence.dim(0), layout.length, [&] {
      return fmt::format("the length is {}, but a sequence is {}.", layout.length,
                         sequence.shape());
    });
  }
  for (int i = 0; i < std::ssize(body.results); ++i) {
    Type type = type_of(body.results[i]);
    if (i < layout.carries) {
      const Type initial = type_of(in.operands[i]);
      const auto cause = [&] {
        return fmt::format("carry {} starts as {}, but the step returns {}.", i, to_string(initial),
                           to_string(type));
      };
      if (type.dtype != initial.dtype) in.reject(cause());
      in.require_equal(initial.shape, type.shape, cause);
      type = initial;
    } else {
      type.shape.insert(type.shape.begin(), layout.length);
    }
    in.result(type.dtype, type.shape);
  }
}

}  // namespace

constexpr Primitives kScanPrimitives = {
    {Op::scan, "scan", Kind::whole, infer_scan, scan_gradient},
};

}  // namespace ingot
