#include "ingot/onnx/operators/table.h"

#include <unordered_map>

#include "ingot/base/immortal.h"

namespace ingot::onnx {
namespace {

struct OperatorIndex {
  OperatorIndex() {
    for (const auto family :
         {elementwise_operators, activation_operators, creation_operators, shape_operators,
          slicing_operators, indexing_operators, reduction_operators, control_operators,
          convolution_operators, pooling_operators, normalization_operators, product_operators,
          probability_operators, recurrent_operators, attention_operators, resize_operators,
          sampling_operators}) {
      for (const Operator& row : family()) by_name.emplace(row.name, row);
    }
  }

  std::unordered_map<std::string_view, Operator> by_name;
};

}  // namespace

const Operator* find_operator(const format::Node& node) {
  static const auto& index = immortal<OperatorIndex>();
  const auto found = index.by_name.find(node.op);
  return node.domain.empty() && found != index.by_name.end() ? &found->second : nullptr;
}

}  // namespace ingot::onnx
