#include "ingot/tasks/fine_tuning/wiring.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/tasks/pretrained/pretrained.h"

namespace ingot::tasks {
namespace {

using GraphInput = onnx::format::Value;

/// What most networks for photographs were trained on.
constexpr std::int64_t kPretrainedSide = 224;
constexpr double kBrightest = 255;

bool is_array(const Field& field) { return !field.columns.empty(); }

void check_kind(const Field& field, const Records& records) {
  const bool is_ragged = is_array(field) && field.columns[0].is_ragged();
  if (field.kind == "image" || (is_raw_source(field.kind) && !is_ragged)) return;
  throw InputError(
      fmt::format("{}: an ONNX model takes images, arrays or a table's numbers, and '{}' is {}.",
                  records.origin, printable(field.name), is_ragged ? "sequences" : field.kind),
      "Prepare the model's inputs as its makers do, as with its tokenizer, and give them as arrays "
      "of their names in an .npz file.");
}

/// For each field, the input of its name. If there is only one input, names do not matter: it gets
/// the one field, or all the columns of a table.
std::vector<GraphInput*> match(const Records& records, std::vector<GraphInput>& inputs) {
  const std::vector<Field>& fields = records.inputs;
  if (inputs.size() == 1 && (fields.size() == 1 || std::ranges::none_of(fields, is_array)))
    return std::vector(fields.size(), inputs.data());
  std::vector<GraphInput*> matched;
  Strings given;
  for (const Field& field : fields) {
    const auto input = std::ranges::find(inputs, given.emplace_back(field.name), &GraphInput::name);
    if (input != inputs.end()) matched.push_back(&*input);
  }
  Strings wanted;
  bool complete = matched.size() == fields.size();
  for (const GraphInput& input : inputs) {
    wanted.push_back(input.name);
    complete = complete && (is_token_types(input) || std::ranges::count(matched, &input) > 0);
  }
  if (complete) return matched;
  throw InputError(fmt::format("{}: its inputs are {}, but the model takes {}.", records.origin,
                               quoted_list(given), quoted_list(wanted)),
                   "Give them the model's names, and leave others out with --ignore.");
}

/// `encoder` with the user's mean and deviation, for `count` channels or columns. It is for those
/// from `first` on, and `own` in number.
Config standardized(const Config& encoder, const PretrainedOptions& options, double unit,
                    std::size_t count, std::size_t first, std::size_t own) {
  const auto spread = [&](std::vector<double> values, const char* name, double otherwise) {
    if (values.size() <= 1) values = std::vector(count, values.empty() ? otherwise : values[0]);
    if (values.size() != count) {
      throw InputError(
          fmt::format("--{} has {} numbers, and should have one, or one for each of {} "
                      "channels or columns.",
                      name, values.size(), count));
    }
    values = {values.data() + first, values.data() + first + own};
    for (double& value : values) value *= unit;
    return values;
  };
  return encoder.with("mean", spread(options.mean, "mean", 0))
      .with("stddev", spread(options.stddev, "stddev", 1));
}

class Wirer {
 public:
  Wirer(const Records& records, const ModelFile& file, std::vector<GraphInput>& inputs)
      : records_(records),
        file_(file),
        options_(file.pretrained),
        is_scaled_(!options_.mean.empty() || !options_.stddev.empty()),
        matched_(match(records, inputs)) {}

  Wiring wire() {
    const std::vector<Field>& fields = records_.inputs;
    wiring_.in_step = true;
    for (std::size_t i = 0; i < fields.size(); ++i) wiring_.in_step &= takes_any_length(i);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Config encoder = fields[i].kind == "image" ? for_images(*matched_[i]) : for_raw(i);
      wiring_.encoders.push_back(encoder.with("onnx_input", matched_[i]->name));
    }
    return wiring_;
  }

 private:
  bool takes_any_length(std::size_t i) const {
    const Field& field = records_.inputs[i];
    const GraphInput& input = *matched_[i];
    return field.kind != "image" && is_array(field) && input.shape && input.shape->size() > 1 &&
           input.shape->size() == field.columns[0].step_shape().size() + 1 && !fixed_size(input, 1);
  }

  /// Gives the input the size of the images, which the model file may choose.
  Config frame_for(GraphInput& input) const {
    if (!input.shape) input.shape.emplace(4);
    const std::size_t rank = input.shape->size();
    if (rank != 3 && rank != 4) return {};
    const bool last = has_channels_last(input);
    const std::int64_t channels = rank == 3 ? 1 : fixed_size(input, last ? 3 : 1).value_or(3);
    if (channels != 1 && channels != 3) {
      throw InputError(fmt::format("The model's input '{}' is {}, and images have 1 or 3 channels.",
                                   printable(input.name), declared_type(input)));
    }
    Config frame = Config().with("channels", channels);
    std::size_t axis = rank == 4 && !last ? 2 : 1;
    for (const char* const side : {"height", "width"}) {
      const std::int64_t size = file_.input.has(side)
                                    ? file_.input.count(side)
                                    : fixed_size(input, axis).value_or(kPretrainedSide);
      (*input.shape)[axis++] = size;
      frame = frame.with(side, size);
    }
    return frame;
  }

  Config for_images(GraphInput& input) {
    Config frame = frame_for(input);
    const bool takes_bytes = !is_floating(input.dtype.value_or(float32));
    if (!takes_bytes && !is_scaled_) {
      wiring_.notes.emplace_back("pixels",
                                 "standardized as these images are; if the model was trained with "
                                 "another --mean and --stddev, give them");
      return frame;
    }
    const std::int64_t channels =
        frame.has("channels") ? frame.count("channels")
                              : std::max(std::ssize(options_.mean), std::ssize(options_.stddev));
    return standardized(frame, takes_bytes ? PretrainedOptions() : options_,
                        takes_bytes ? 1 : kBrightest, std::max<std::int64_t>(channels, 1), 0,
                        std::max<std::int64_t>(channels, 1));
  }

  Config for_raw(std::size_t i) const {
    const Field& field = records_.inputs[i];
    const bool integers = !is_floating(matched_[i]->dtype.value_or(float32));
    Config encoder = Config()
                         .with("kind", std::string(kRawEncoder.name))
                         .with("integers", integers)
                         .with("sequence", wiring_.in_step);
    for (std::size_t other = 0; other < matched_.size(); ++other) {
      if (is_padding_mask(*matched_[other]) && is_array(records_.inputs[other]))
        encoder = encoder.with("mask", records_.inputs[other].name);
    }
    if (!is_scaled_ || integers || is_padding_mask(*matched_[i])) return encoder;
    if (!is_array(field)) return standardized(encoder, options_, 1, matched_.size(), i, 1);
    const std::vector<std::int64_t> shape = field.columns[0].step_shape();
    const bool one_for_all =
        shape.empty() || (options_.mean.size() < 2 && options_.stddev.size() < 2);
    const std::size_t count = one_for_all ? 1 : shape.back();
    return standardized(encoder, options_, 1, count, 0, count);
  }

  const Records& records_;
  const ModelFile& file_;
  const PretrainedOptions& options_;
  bool is_scaled_;
  std::vector<GraphInput*> matched_;
  Wiring wiring_;
};

}  // namespace

Wiring wire(const Records& records, const ModelFile& file, std::vector<GraphInput>& inputs) {
  const PretrainedOptions& options = file.pretrained;
  const auto is_positive = [](double value) { return value > 0 && std::isfinite(value); };
  if (!std::ranges::all_of(options.stddev, is_positive) ||
      !std::ranges::all_of(options.mean, [](double value) { return std::isfinite(value); }))
    throw InputError("--mean should be finite, and --stddev above 0.");
  for (const Field& field : records.inputs) check_kind(field, records);
  for (GraphInput& input : inputs) {
    if (input.shape && !input.shape->empty()) input.shape->front() = std::string("batch");
  }
  return Wirer(records, file, inputs).wire();
}

}  // namespace ingot::tasks
