// Ingot among Python's threads: at a wait, at a fork and at exit.

#include <unwind.h>

#include <thread>

#include "bind.h"
#include "ingot/base/lock.h"

namespace ingot::python {
namespace {

void wait_without_gil(const std::function<void()>& wait) {
  std::optional<WithoutGil> unlocked;
  if (Py_IsInitialized() != 0 && PyGILState_Check() != 0) unlocked.emplace();
  wait();
}

void bind_threads(nb::module_& /*m*/) {
  wrap_waits(wait_without_gil);
  // Inside `fork` Python holds its import lock, which a thread that is waited for may need.
  const nb::object after = nb::cpp_function(end_fork);
  nb::module_::import_("os").attr("register_at_fork")("before"_a = nb::cpp_function(begin_fork),
                                                      "after_in_parent"_a = after,
                                                      "after_in_child"_a = after);
}

const Bindings kThreadBindings(bind_threads);

}  // namespace

// At exit, Python before 3.14 ends a daemon thread wherever it next takes the GIL, by unwinding its
// stack. Our destructors would then touch Python's objects without the GIL, or abort the process.
// That can happen under any call into Python, so the linker (see CMakeLists.txt) puts
// `unwind_frame` before the routine that unwinds each frame of this module. The thread waits there
// for the end.
extern "C" {

using Personality = _Unwind_Reason_Code(int, _Unwind_Action, _Unwind_Exception_Class,
                                        _Unwind_Exception*, _Unwind_Context*);
Personality unwind_frame asm("__wrap___gxx_personality_v0");
Personality unwind_frame_as_usual asm("__real___gxx_personality_v0");

_Unwind_Reason_Code unwind_frame(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                                 _Unwind_Exception* exception, _Unwind_Context* context) {
  while ((actions & _UA_FORCE_UNWIND) != 0 && Py_IsInitialized() == 0)
    std::this_thread::sleep_for(std::chrono::hours(1));
  return unwind_frame_as_usual(version, actions, kind, exception, context);
}
}

}  // namespace ingot::python
