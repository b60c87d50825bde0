// Metrics, and curves for TensorBoard.

#include "bind.h"
#include "ingot/train/event_file.h"
#include "ingot/train/metrics.h"

namespace ingot::python {
namespace {

using OptionalLabel = std::optional<std::int64_t>;

/// Binds `name(targets, SECOND, ...)`. A metric reads its tensors, which may run a plan.
template <class Result, class... Options, class... Parameters>
void def_metric(nb::module_& m, const char* name,
                Result (*metric)(const Operand&, const Operand&, Options...), const char* doc,
                const Parameters&... parameters) {
  def(
      m, name,
      [metric](const Operand& targets, const Operand& second, Options... options) {
        const WithoutGil unlocked;
        return metric(targets, second, options...);
      },
      doc, "targets"_a, parameters...);
}

void bind_class_scores(nb::module_& m) {
  using metrics::ClassCounts;
  nb::class_<ClassCounts>(m, "ClassCounts", "How one label fared.")
      .def_ro("label", &ClassCounts::label)
      .def_ro("actual", &ClassCounts::actual, "How often it is the target.")
      .def_ro("predicted", &ClassCounts::predicted)
      .def_ro("right", &ClassCounts::right)
      .def_prop_ro("precision", &ClassCounts::precision)
      .def_prop_ro("recall", &ClassCounts::recall)
      .def_prop_ro("f1", &ClassCounts::f1)
      .def("__repr__", [](const ClassCounts& c) {
        return fmt::format("ClassCounts(label={}, actual={}, predicted={}, right={})", c.label,
                           c.actual, c.predicted, c.right);
      });
  def_metric(m, "class_counts", metrics::class_counts, "For each label that occurs, rising.",
             "predictions"_a);

  const auto def_score = [&](const char* name, decltype(&metrics::f1) score, const char* what) {
    const std::string doc = fmt::format(
        "{}\n\nThat of the label `positive`; or else the mean over the labels that occur, "
        "`weighted` by how often each is the target or not.",
        what);
    def(
        m, name,
        [score](const Operand& targets, const Operand& predictions, OptionalLabel positive,
                bool weighted) {
          const WithoutGil unlocked;
          return score(targets, predictions, {positive, weighted});
        },
        doc.c_str(), "targets"_a, "predictions"_a, nb::kw_only(), "positive"_a = nb::none(),
        "weighted"_a = false);
  };
  def_score("precision", metrics::precision,
            "Of the predictions of a label, the share that is right.");
  def_score("recall", metrics::recall, "Of the examples of a label, the share that is found.");
  def_score("f1", metrics::f1, "The harmonic mean of each label's precision and recall.");
}

void bind_metrics(nb::module_& root) {
  nb::class_<EventFile>(root, "EventFile",
                        "Curves for TensorBoard. Starts a new file in the folder.")
      .def(nb::init<const std::filesystem::path&>(), "folder"_a)
      .def("add", &EventFile::add, "name"_a, "step"_a, "value"_a, "One point of a curve.");

  nb::module_ m = root.def_submodule("metrics", "How good predictions are.");
  bind_class_scores(m);
  def_metric(m, "accuracy", metrics::accuracy, "The share of predicted labels that are right.",
             "predictions"_a);
  def_metric(m, "top_k_accuracy", metrics::top_k_accuracy,
             "The share of targets that are among the `k` highest of their scores [..., classes].",
             "scores"_a, "k"_a);
  def_metric(m, "confusion_matrix", metrics::confusion_matrix,
             "How often the label of the row was predicted as that of the column.", "predictions"_a,
             "classes"_a = nb::none());
  def_metric(m, "roc_auc", metrics::roc_auc,
             "The area under the ROC curve: of label 1, or with scores [..., classes], the mean "
             "over the classes.",
             "scores"_a);
  def_metric(m, "rmse", metrics::rmse, "The root of the mean squared error.", "predictions"_a);
  def_metric(m, "mae", metrics::mae, "The mean absolute error.", "predictions"_a);
  def_metric(m, "r_squared", metrics::r_squared,
             "1 less the squared error as a share of that of the targets' mean.", "predictions"_a);
  def_metric(m, "perplexity", metrics::perplexity,
             "e to the mean cross-entropy of the targets under raw logits [..., classes].",
             "logits"_a);
}

const Bindings kMetricsBindings(bind_metrics);

}  // namespace
}  // namespace ingot::python
