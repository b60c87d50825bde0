// Python's operators on tensors.

#include "bind.h"
#include "ingot/graph/elementwise.h"
#include "ingot/ops/math.h"
#include "ingot/ops/products.h"

namespace ingot::python {
namespace {

/// `Tensor.__name__`, and `Tensor.__rname__` for a tensor on the right.
void def_operator(const std::string& name, Binary function) {
  const auto reflected = [function](const Operand& b, const Operand& a) { return function(a, b); };
  def(tensor_class(), ("__" + name + "__").c_str(), function, "", nb::is_operator());
  def(tensor_class(), ("__r" + name + "__").c_str(), reflected, "", nb::is_operator());
}

void bind_operators(nb::module_& /*m*/) {
  def_operator("add", add);
  def_operator("sub", subtract);
  def_operator("mul", multiply);
  def_operator("truediv", divide);
  def_operator("floordiv", floor_divide);
  def_operator("mod", remainder);
  def_operator("pow", pow);
  def_operator("matmul", matmul);
  def_operator("and", bitwise_and);
  def_operator("or", bitwise_or);
  def_operator("xor", bitwise_xor);
  def_operator("lshift", bitwise_left_shift);
  def_operator("rshift", bitwise_right_shift);

  // Python reflects a comparison by itself.
  const std::pair<const char*, Binary> comparisons[] = {
      {"__eq__", equal},      {"__ne__", not_equal}, {"__lt__", less},
      {"__le__", less_equal}, {"__gt__", greater},   {"__ge__", greater_equal}};
  for (const auto& [name, compare] : comparisons)
    def(tensor_class(), name, compare, "", nb::is_operator());

  const std::pair<const char*, Unary> prefixes[] = {{"__neg__", negative},
                                                    {"__pos__", positive},
                                                    {"__abs__", abs},
                                                    {"__invert__", bitwise_invert}};
  for (const auto& [name, apply] : prefixes) def(tensor_class(), name, apply, "");
}

const Bindings kOperatorsBindings(bind_operators);

}  // namespace
}  // namespace ingot::python
