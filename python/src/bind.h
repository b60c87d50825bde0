#pragma once

// All that a binding file needs. docs/interfaces/python.md shows how to write one.

#include <algorithm>
#include <tuple>

#include "casters.h"
#include "ingot/base/format.h"
#include "ingot/base/interrupt.h"

namespace ingot::python {

using namespace nb::literals;

/// One of these in a file has `bind` called when the module is imported, after the value types
/// (`Tensor`, `Variable`, `DType` and `Dim`) have been bound.
struct Bindings {
  explicit Bindings(void (*bind)(nb::module_& m)) noexcept;
};

/// The Python frames that led here, without those of the ingot package. It holds no Python object.
Site python_site();

/// While it lives, new nodes and errors record the Python caller's line as their site.
struct CallerScope : SiteScope {
  CallerScope() : SiteScope(python_site()) {}
};

/// While it lives, Ctrl-C ends a long call, and Python's signal handlers run where no lock is held.
class Signals : public Interrupter {
 public:
  bool pending() override;
  void handle() override;

 protected:
  /// Whether SIGINT has come. If so, Python forgets it.
  static bool take_interrupt();
};

/// Anything that runs a plan, or waits for a variable, belongs in the scope of one of these.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { PyEval_RestoreThread(state_); }

  /// Calls `function` with the GIL held, on the thread that released it.
  template <class Function>
  auto locked(Function function) const {
    struct Held {
      ~Held() { PyEval_SaveThread(); }
    };
    PyEval_RestoreThread(state_);
    const Held held;
    return function();
  }

 private:
  PyThreadState* state_;
  Signals signals_;
};

/// The class `ingot.Tensor`, to add methods to.
inline nb::class_<Tensor> tensor_class() {
  return nb::borrow<nb::class_<Tensor>>(nb::type<Tensor>());
}

/// What a parameter of type `const Operand&` would make of the object.
Operand to_operand(nb::handle object);

/// `eval`, with the GIL released.
Tensor read(const Tensor& x);

/// Parses a string argument as an enum, given the enumerators' `names` in order.
template <class Enum>
Enum choice(std::string_view function, std::string_view name,
            std::initializer_list<std::string_view> names) {
  const auto* const found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    fail("{}: expected one of {}, got '{}'.", function, join(names), printable(name));
  }
  return static_cast<Enum>(found - names.begin());
}

/// `function`, without its trailing `const Site&` if it has one.
template <class Function>
Function without_site(Function function) {
  return function;
}

template <class Result, class... Args>
  requires std::same_as<std::tuple_element_t<sizeof...(Args), std::tuple<void, Args...>>,
                        const Site&>
auto without_site(Result (*function)(Args...)) {
  return [function]<std::size_t... kAt>(std::index_sequence<kAt...>) {
    return [function](std::tuple_element_t<kAt, std::tuple<Args...>>... args) {
      return function(std::move(args)..., Site());
    };
  }(std::make_index_sequence<sizeof...(Args) - 1>());
}

/// Binds a function or a lambda in a module or a class, with the Python caller as its site.
/// `parameters` are nanobind's annotations: `"x"_a, "axis"_a = 0`.
template <class Scope, class Function, class... Parameters>
void def(Scope&& scope, const char* name, Function function, const char* doc,
         const Parameters&... parameters) {
  scope.def(name, without_site(function), parameters..., doc, nb::call_guard<CallerScope>());
}

// The commonest signatures. These also pick from overloaded names, and compile only once.

using Unary = Tensor (*)(const Operand&);
using Binary = Tensor (*)(const Operand&, const Operand&);
using Reducer = Tensor (*)(const Operand&, const Over&, ReduceOptions);

/// `name(x)`.
void def_unary(nb::module_& m, const char* name, Unary function, const char* doc);
/// `name(x1, x2)`.
void def_binary(nb::module_& m, const char* name, Binary function, const char* doc);
/// `name(x, axis=None, *, keepdims=False)`.
void def_reduction(nb::module_& m, const char* name, Reducer function, const char* doc);

}  // namespace ingot::python
