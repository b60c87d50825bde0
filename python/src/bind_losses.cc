#include "nn_options.h"

namespace ingot::python {
namespace {

void def_loss(nb::module_& m, const char* name,
              Tensor (*loss)(const Operand&, const Operand&, nn::LossOptions), const char* first,
              const char* doc) {
  def(
      m, name,
      [=](const Operand& x, const Operand& targets, std::string_view reduction) {
        return loss(x, targets, {reduction_named(name, reduction)});
      },
      doc, nb::arg(first), "targets"_a, "reduction"_a = "mean");
}

void bind_losses(nb::module_& root) {
  nb::module_ m = root.def_submodule("nn");
  def(m, "mean_per", nn::mean_per,
      "`sum(losses) / sum(counts)`: a mean over the tokens that count, say.\n\n"
      "Where ranks share a batch in `fit`, it divides by the counts of them all.",
      "losses"_a, "counts"_a);
  def(
      m, "cross_entropy",
      [](const Operand& logits, const Operand& targets, std::string_view reduction,
         double label_smoothing, const MaybeTensor& class_weights,
         std::optional<std::int64_t> ignore) {
        return nn::cross_entropy(logits, targets,
                                 {label_smoothing, or_empty(class_weights), ignore,
                                  reduction_named("cross_entropy", reduction)});
      },
      "The negative log-likelihood of class numbers or probabilities, over the last axis.\n\n"
      "Targets equal to `ignore` add nothing and are not counted.",
      "logits"_a, "targets"_a, "reduction"_a = "mean", nb::kw_only(), "label_smoothing"_a = 0.0,
      "class_weights"_a = nb::none(), "ignore"_a = nb::none());
  def_loss(m, "mse_loss", nn::mse_loss, "predictions",
           "The squared difference. The shapes must be equal.");
  def_loss(m, "l1_loss", nn::l1_loss, "predictions",
           "The absolute difference. The shapes must be equal.");
  def_loss(m, "binary_cross_entropy_with_logits", nn::binary_cross_entropy_with_logits, "logits",
           "The negative log-likelihood of targets from 0 to 1 under sigmoid(logits).");
  def(
      m, "huber_loss",
      [](const Operand& x, const Operand& targets, std::string_view reduction, double delta) {
        return nn::huber_loss(x, targets, {delta, reduction_named("huber_loss", reduction)});
      },
      "Half the squared difference up to `delta`, and a straight line from there.", "predictions"_a,
      "targets"_a, "reduction"_a = "mean", nb::kw_only(), "delta"_a = 1.0);
  def(
      m, "kl_div",
      [](const Operand& x, const Operand& targets, std::string_view reduction, bool log_target,
         bool sum_classes) {
        return nn::kl_div(x, targets,
                          {log_target, sum_classes, reduction_named("kl_div", reduction)});
      },
      "targets * (log(targets) - log_probabilities), and 0 where a target is 0.\n\n"
      "`sum_classes` sums over the last axis first, so that the mean is PyTorch's 'batchmean'.",
      "log_probabilities"_a, "targets"_a, "reduction"_a = "mean", nb::kw_only(),
      "log_target"_a = false, "sum_classes"_a = false);
  def(
      m, "cosine_embedding_loss",
      [](const Operand& a, const Operand& b, const Operand& targets, std::string_view reduction,
         double margin) {
        return nn::cosine_embedding_loss(
            a, b, targets, {margin, reduction_named("cosine_embedding_loss", reduction)});
      },
      "1 - cos(a, b) where the target is positive, and otherwise what the cosine exceeds `margin` "
      "by.",
      "a"_a, "b"_a, "targets"_a, "reduction"_a = "mean", nb::kw_only(), "margin"_a = 0.0);
}

const Bindings kLossBindings(bind_losses);

}  // namespace
}  // namespace ingot::python
