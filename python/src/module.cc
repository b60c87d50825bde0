// The extension module: the value types first, then every file that has registered itself.

#include "bind.h"
#include "ingot/base/error.h"
#include "values.h"

namespace ingot::python {
namespace {

std::vector<void (*)(nb::module_&)>& registered() {
  static std::vector<void (*)(nb::module_&)> binders;
  return binders;
}

void translate(const std::exception_ptr& thrown, void* errors) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* const kind = dynamic_cast<const InputError*>(&error) ? "InputError" : "Error";
    // Unlike PyErr_SetString, this survives a message that quotes bytes which are not UTF-8.
    PyErr_Format(nb::getattr(static_cast<PyObject*>(errors), kind).ptr(), "%s", error.what());
  }
}

}  // namespace

Bindings::Bindings(void (*bind)(nb::module_&)) noexcept { registered().push_back(bind); }

}  // namespace ingot::python

NB_MODULE(_core, m) {
  using namespace ingot::python;
  m.doc() = "The compiled part of Ingot. Import ingot, which has all of it.";
  nb::set_leak_warnings(false);  // the dtypes live as long as the process
  nb::register_exception_translator(translate,
                                    nb::module_::import_("ingot._errors").release().ptr());
  bind_dtype(m);
  bind_dim(m);
  bind_tensor(m);
  for (const auto bind : registered()) bind(m);
}
