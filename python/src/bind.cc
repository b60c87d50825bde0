#include "bind.h"

#include <thread>

#include "ingot/graph/node.h"

namespace ingot::python {

void WithoutGil::take_back() const {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    // At exit, Python ends a daemon thread by unwinding it, which in a destructor would abort the
    // process. The thread waits for the end here instead.
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

Tensor read(const Tensor& x) {
  if (x.node().op == Op::data) return x;
  const WithoutGil unlocked;
  return eval(x);
}

void def_unary(nb::module_& m, const char* name, Unary function, const char* doc) {
  def(m, name, function, doc, "x"_a);
}

void def_binary(nb::module_& m, const char* name, Binary function, const char* doc) {
  def(m, name, function, doc, "x1"_a, "x2"_a);
}

void def_reduction(nb::module_& m, const char* name, Reducer function, const char* doc) {
  def(m, name, function, doc, "x"_a, "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false);
}

}  // namespace ingot::python
