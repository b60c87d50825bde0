// Assertions, listings, gradient checks, the profiler and the log.

#include <array>
#include <utility>

#include "calls.h"
#include "ingot/base/log.h"
#include "ingot/graph/checks.h"
#include "ingot/graph/listing.h"
#include "ingot/runtime/gradient_check.h"
#include "ingot/runtime/profiler.h"

namespace ingot::python {
namespace {

using Sink = std::optional<nb::typed<nb::callable, void(std::string, std::string)>>;

/// The user's sink is kept here, since the library copies and destroys its own without the GIL.
/// It is leaked, since it cannot be destroyed after the interpreter.
Sink& python_sink() {
  static auto& sink = *new Sink();
  return sink;
}

void forward_to_python(LogLevel level, std::string_view message) {
  constexpr std::array kLevels = {"debug", "info", "warning", "error"};
  const nb::gil_scoped_acquire gil;
  if (!gil.is_valid()) return;      // Python has ended, and this is a daemon thread
  const Sink sink = python_sink();  // a copy, since it may replace itself
  if (!sink) return;
  const nb::bytes text(message.data(), message.size());
  (*sink)(kLevels[static_cast<int>(level)], text.attr("decode")("utf-8", "backslashreplace"));
}

Sink replace_sink(Sink sink) {
  static const LogSink original = set_log_sink({});
  set_log_sink(sink ? forward_to_python : original);
  return std::exchange(python_sink(), std::move(sink));
}

void bind_checks(nb::module_& m) {
  def(m, "assert_shape", assert_shape,
      "`x`, which must have this shape; -1 stands for any size. Named sizes are checked in each "
      "call of a function that uses the result.",
      "x"_a, "shape"_a);
  def(m, "assert_that", assert_that,
      "`x`, after checking that `condition` is true everywhere. If it is not, a call that uses the "
      "result, or a gradient through it, raises `message` and changes no variable.",
      "x"_a, "condition"_a, "message"_a = "the condition is false");
  def(m, "assert_finite", assert_finite, "`x`, after checking that it has no NaN and no infinity.",
      "x"_a, "message"_a = "a value is not finite");
  def(m, "debug_print", debug_print,
      "`x`, whose elements go to the log each time that the result is computed.", "x"_a,
      "label"_a = "");
  def(m, "graph_text", graph_text,
      "One line for each node that a list of tensors depends on, with its type and source line.",
      "tensors"_a);
  def(m, "graphviz", graphviz, "The graph behind a list of tensors, in Graphviz's DOT language.",
      "tensors"_a);
  m.def("set_log_sink", replace_sink, "sink"_a.none(),
        "Sends every diagnostic to `sink(level, message)`, where `level` is 'debug', 'info', "
        "'warning' or 'error'. None stands for standard error. Returns the sink before it.");
}

void bind_gradient_check(nb::module_& m) {
  nb::class_<GradientCheck>(m, "GradientCheck", "What `check_gradients` found for one tensor.")
      .def_ro("name", &GradientCheck::name, "That of a variable or input, or 'tensor 2'.")
      .def_ro("tried", &GradientCheck::tried, "How many elements were compared.")
      .def_ro("wrong", &GradientCheck::wrong, "How many of them disagreed.")
      .def_ro("worst", &GradientCheck::worst, "The flat position of the furthest from agreeing.")
      .def_ro("analytic", &GradientCheck::analytic, "The gradient there, by `grad`.")
      .def_ro("numeric", &GradientCheck::numeric, "The gradient there, by central differences.")
      .def_prop_ro("passed", &GradientCheck::passed, "Whether none disagreed.");
  nb::class_<GradientReport>(m, "GradientReport", "It is true if it passed, and prints as a table.")
      .def_ro("parameters", &GradientReport::parameters, "One entry for each tensor, in order.")
      .def_prop_ro("passed", &GradientReport::passed, "Whether every tensor passed.")
      .def("__bool__", &GradientReport::passed)
      .def("__repr__", [](const GradientReport& report) { return to_string(report); });

  const GradientCheckOptions defaults;
  def(
      m, "check_gradients",
      [](const Operand& cost, const Tensors& wrt, const Tensors& inputs, Tensors arguments,
         double step, double rtol, double atol, std::int64_t most_elements) {
        for (std::size_t i = 0; i < std::min(inputs.size(), arguments.size()); ++i) {
          arguments[i] = conform(arguments[i], inputs[i]);
        }
        const WithoutGil unlocked;
        return check_gradients(cost, wrt, {inputs, arguments, step, rtol, atol, most_elements});
      },
      "Compares `grad(cost, wrt)` with central differences, with the whole graph in float64 and "
      "its random draws held fixed. `arguments` are the values of the cost's `inputs`. Of a large "
      "tensor, `most_elements` are tried.",
      "cost"_a, "wrt"_a, nb::kw_only(), "inputs"_a = nb::tuple(), "arguments"_a = nb::tuple(),
      "step"_a = defaults.step, "rtol"_a = defaults.rtol, "atol"_a = defaults.atol,
      "most_elements"_a = defaults.most_elements);
}

void bind_profiler(nb::module_& m) {
  nb::class_<KernelProfile>(m, "KernelProfile", "The totals of one kernel.")
      .def_ro("name", &KernelProfile::name, "Its ops, such as 'matmul+add+relu'.")
      .def_ro("source", &KernelProfile::source, "The lines that they came from.")
      .def_ro("backward", &KernelProfile::backward, "Whether any of them computes a gradient.")
      .def_ro("runs", &KernelProfile::runs)
      .def_ro("seconds", &KernelProfile::seconds, "For a loop, without the kernels of its body.")
      .def_ro("flops", &KernelProfile::flops, "Arithmetic operations, counted from the shapes.")
      .def_ro("bytes", &KernelProfile::bytes, "Bytes read and written, counted from the shapes.")
      .def("__repr__", [](const KernelProfile& kernel) {
        return fmt::format("<{} at {}: {:.3f} ms>", kernel.name, kernel.source,
                           kernel.seconds * 1e3);
      });
  nb::class_<Profiler>(m, "Profiler",
                       "Times every kernel that any thread runs, from now until `stop` or the end "
                       "of its `with` block. Only one can be running at a time.")
      .def(nb::init<>())
      .def(
          "__enter__", [](Profiler& profiler) { return &profiler; }, nb::rv_policy::none)
      .def("__exit__", [](Profiler& profiler, const nb::args&) { profiler.stop(); })
      .def("stop", &Profiler::stop, "Ends the recording. What was recorded stays.")
      .def("kernels", &Profiler::kernels, "The totals of each kernel, the slowest first.")
      .def("report", &Profiler::report, "A table of time, GFLOP/s and GB/s, with source lines.")
      .def("chrome_trace", &Profiler::chrome_trace,
           "Each run of each kernel, as JSON for chrome://tracing or Perfetto.");
}

void bind_debug(nb::module_& m) {
  bind_checks(m);
  bind_gradient_check(m);
  bind_profiler(m);
}

const Bindings kDebugBindings(bind_debug);

}  // namespace
}  // namespace ingot::python
