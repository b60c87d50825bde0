// Convolution and pooling over time; CTC, its decoders and error rates.

#include <nanobind/stl/variant.h>

#include "choice.h"
#include "ingot/nn/convolution.h"
#include "ingot/nn/ctc.h"
#include "ingot/nn/error_rates.h"
#include "ingot/nn/text.h"
#include "nn_options.h"

namespace ingot::python {
namespace {

using Lengths = std::optional<Tensor>;
using Ends = std::pair<std::int64_t, std::int64_t>;
using PyPadding = std::variant<std::int64_t, std::string, Ends>;
using Texts = std::vector<std::string>;

nn::Padding to_padding(const PyPadding& padding) {
  if (const auto* both = std::get_if<std::int64_t>(&padding)) return *both;
  if (const auto* ends = std::get_if<Ends>(&padding)) return {ends->first, ends->second};
  return choice<nn::Padding::Rule>("padding", std::get<std::string>(padding),
                                   {"valid", "same", "same_lower", "causal"});
}

void bind_convolution(nb::module_& m) {
  def(
      m, "conv1d",
      [](const nn::Scope& scope, const Operand& x, std::int64_t filters, std::int64_t width,
         std::int64_t stride, std::int64_t dilation, const PyPadding& padding,
         const Lengths& lengths, bool bias, const std::optional<PyInitializer>& weight_init,
         const std::optional<PyInitializer>& bias_init) {
        return nn::conv1d(scope, x, filters, width,
                          {stride, dilation, to_padding(padding), lengths.value_or(Tensor()), bias,
                           from_python(weight_init), from_python(bias_init)});
      },
      "`convolve` with a weight and a bias that have PyTorch's names, shapes and first values.",
      "scope"_a, "x"_a, "filters"_a, "width"_a, nb::kw_only(), "stride"_a = 1, "dilation"_a = 1,
      "padding"_a = 0, "lengths"_a = nb::none(), "bias"_a = true, "weight_init"_a = nb::none(),
      "bias_init"_a = nb::none());
  def(
      m, "convolve",
      [](const Operand& x, const Operand& weight, std::int64_t stride, std::int64_t dilation,
         const PyPadding& padding, const Lengths& lengths) {
        return nn::convolve(x, weight,
                            {stride, dilation, to_padding(padding), lengths.value_or(Tensor())});
      },
      "[batch, time, channels] by [filters, channels, width] to [batch, outputs, filters].\n\n"
      "`padding` is a count, a pair of them, 'valid', 'same', 'same_lower' or 'causal'.",
      "x"_a, "weight"_a, nb::kw_only(), "stride"_a = 1, "dilation"_a = 1, "padding"_a = 0,
      "lengths"_a = nb::none());
  def(
      m, "conv1d_lengths",
      [](const Operand& lengths, std::int64_t width, std::int64_t stride, std::int64_t dilation,
         const PyPadding& padding) {
        return nn::conv1d_lengths(lengths, width, {stride, dilation, to_padding(padding)});
      },
      "How many outputs of a convolution belong to sequences of these lengths.", "lengths"_a,
      "width"_a, nb::kw_only(), "stride"_a = 1, "dilation"_a = 1, "padding"_a = 0);
}

void bind_pooling(nb::module_& m) {
  const auto def_pool = [&](const char* name, Tensor (*pool)(const Operand&, const Tensor&),
                            const char* doc) {
    def(
        m, name,
        [pool](const Operand& x, const Lengths& lengths) {
          return pool(x, lengths.value_or(Tensor()));
        },
        doc, "x"_a, "lengths"_a = nb::none());
  };
  def_pool("max_over_time", nn::max_over_time,
           "The largest of [batch, time, features] within each length; 0 for an empty sequence.");
  def_pool("mean_over_time", nn::mean_over_time,
           "The mean of [batch, time, features] within each length; 0 for an empty sequence.");
  const nn::TextCnnOptions usual;
  def(
      m, "text_cnn",
      [](const nn::Scope& scope, const Operand& x, const Lengths& lengths,
         const std::vector<std::int64_t>& widths, std::int64_t filters) {
        return nn::text_cnn(scope, x, lengths.value_or(Tensor()), {widths, filters});
      },
      "For each width, `conv1d`, ReLU and `max_over_time`, side by side.", "scope"_a, "x"_a,
      "lengths"_a = nb::none(), nb::kw_only(), "widths"_a = usual.widths,
      "filters"_a = usual.filters);
}

void bind_ctc(nb::module_& m) {
  def(
      m, "ctc_loss",
      [](const Operand& logits, const Operand& targets, const Operand& logit_lengths,
         const Operand& target_lengths, std::int64_t blank, std::string_view reduction,
         bool zero_infinity) {
        return nn::ctc_loss(logits, targets, logit_lengths, target_lengths,
                            {blank, reduction_named("ctc_loss", reduction), zero_infinity});
      },
      "The negative log-likelihood of targets [batch, labels] under raw logits "
      "[batch, time, classes].",
      "logits"_a, "targets"_a, "logit_lengths"_a, "target_lengths"_a, "blank"_a = 0,
      "reduction"_a = "mean", "zero_infinity"_a = false);
  m.def(
      "ctc_frames_needed", [](const nn::Labels& target) { return nn::ctc_frames_needed(target); },
      "target"_a, "The fewest frames that can spell `target`.");
  def(
      m, "ctc_greedy_decode",
      [](const Operand& logits, const Operand& lengths, std::int64_t blank) {
        const WithoutGil unlocked;
        return nn::ctc_greedy_decode(logits, lengths, {blank});
      },
      "For each example, the likeliest class of each frame, without repeats and blanks.",
      "logits"_a, "lengths"_a, nb::kw_only(), "blank"_a = 0);

  nb::class_<nn::Hypothesis>(m, "Hypothesis", "One result of a beam search.")
      .def_ro("labels", &nn::Hypothesis::labels)
      .def_ro("log_probability", &nn::Hypothesis::log_probability)
      .def("__repr__", [](const nn::Hypothesis& found) {
        return fmt::format("Hypothesis(labels=[{}], log_probability={})", join(found.labels),
                           found.log_probability);
      });
  def(
      m, "ctc_beam_decode",
      [](const Operand& logits, const Operand& lengths, std::int64_t blank, std::int64_t width) {
        const WithoutGil unlocked;
        return nn::ctc_beam_decode(logits, lengths, {blank, width});
      },
      "Prefix beam search. For each example, up to `width` hypotheses, the likeliest first.",
      "logits"_a, "lengths"_a, nb::kw_only(), "blank"_a = 0, "width"_a = nn::BeamOptions().width);
}

/// Equal items get equal numbers, from the dictionary.
nn::Labels numbered(nb::object items, nb::dict& numbers) {
  // The elements of a tensor are tensors, which hash by identity.
  if (nb::hasattr(items, "tolist")) items = items.attr("tolist")();
  nn::Labels labels;
  for (const nb::handle item : items)
    labels.push_back(nb::cast<std::int64_t>(numbers.attr("setdefault")(item, numbers.size())));
  return labels;
}

void bind_error_rates(nb::module_& m) {
  using Items = nb::typed<nb::iterable, nb::object>;
  m.def(
      "edit_distance",
      [](const Items& a, const Items& b) {
        nb::dict numbers;
        return nn::edit_distance(numbered(a, numbers), numbered(b, numbers));
      },
      "a"_a, "b"_a,
      "The fewest insertions, deletions and substitutions between two sequences of hashable "
      "items.");
  const auto def_rate = [&](const char* name, decltype(&nn::word_error_rate) rate,
                            const char* doc) {
    // A string is a sequence of strings too, and must not be scored letter by letter.
    m.def(
        name,
        [rate](const std::string& reference, const std::string& hypothesis) {
          return rate({&reference, 1}, {&hypothesis, 1});
        },
        "references"_a, "hypotheses"_a, doc);
    def(
        m, name,
        [rate](const Texts& references, const Texts& hypotheses) {
          return rate(references, hypotheses);
        },
        doc, "references"_a, "hypotheses"_a);
  };
  def_rate("word_error_rate", nn::word_error_rate, "Edits of words, per word of the references.");
  def_rate("character_error_rate", nn::character_error_rate,
           "Edits of code points, per code point of the references.");
}

void bind(nb::module_& root) {
  nb::module_ m = root.def_submodule("nn");
  bind_convolution(m);
  bind_pooling(m);
  bind_ctc(m);
  bind_error_rates(m);
}

const Bindings kBindings(bind);

}  // namespace
}  // namespace ingot::python
