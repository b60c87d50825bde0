// CNTK's text format: one stream holds the labels, and the others the inputs.

#include "ingot/data/text/ctf.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/data/text/tokens.h"
#include "ingot/tasks/parts/parts.h"

namespace ingot::tasks {
namespace {

/// Values are float32, in which the next whole number stands for its neighbour too.
constexpr float kLargestLabel = 0x1p24F - 1;

bool recognizes_ctf(const Source& source) {
  return source.extension() == ".ctf" || looks_like_ctf(source.text());
}

Strings stream_names(const Ctf& file) {
  Strings names;
  for (const CtfStream& stream : file.streams) names.push_back(stream.name);
  return names;
}

const CtfStream& stream_named(const Ctf& file, const std::string& name, const Records& records) {
  const auto found = std::ranges::find(file.streams, name, &CtfStream::name);
  if (found != file.streams.end()) return *found;
  throw InputError(fmt::format("{}: it has no stream '{}', only {}.", records.origin,
                               printable(name), quoted_list(stream_names(file))));
}

std::string usual_target(const Ctf& file, const Records& records) {
  Strings names = stream_names(file);
  std::erase_if(names, [](const std::string& name) {
    return name != "labels" && name != "label" && name != "y" && name != "target";
  });
  if (names.size() == 1) return names[0];
  throw InputError(fmt::format("{}: any of its streams {} could hold the labels.", records.origin,
                               quoted_list(stream_names(file))),
                   "Name one with --target.");
}

/// The class that a sample names: by its only 1 among zeros or, if it is one number, by that.
std::optional<std::int64_t> class_of(std::span<const float> values, const std::int64_t* indices) {
  if (indices == nullptr && values.size() == 1) {
    if (std::abs(values[0]) > kLargestLabel || values[0] != std::floor(values[0]))
      return std::nullopt;
    return static_cast<std::int64_t>(values[0]);
  }
  const std::int64_t one = std::ranges::find(values, 1.0F) - values.begin();
  if (one == std::ssize(values) || std::ranges::count(values, 0.0F) != std::ssize(values) - 1)
    return std::nullopt;
  return indices != nullptr ? indices[one] : one;
}

/// Each sequence's classes, with spaces between them.
Strings spell_labels(const CtfStream& stream, const Records& records) {
  const std::vector<float> values = stream.values.values().to_vector<float>();
  const std::vector<std::int64_t> indices =
      stream.indices ? stream.indices->values().to_vector<std::int64_t>() : RowIds();
  const std::int64_t size = stream.values.step_shape()[0];
  Strings targets;
  for (std::int64_t row = 0, at = 0; row < stream.values.size(); ++row) {
    std::vector<std::int64_t> classes;
    for (; std::ssize(classes) < stream.values.length(row); at += size) {
      const auto label =
          class_of(std::span(values).subspan(at, size), stream.indices ? &indices[at] : nullptr);
      if (!label) {
        records.reject(
            row,
            fmt::format(
                "sample {} of '{}' in this sequence is neither one-hot nor one whole number "
                "within ±{:.0f}",
                classes.size() + 1, printable(stream.name), kLargestLabel),
            "Name the stream of labels with --target, or number the classes from 0.");
      }
      classes.push_back(*label);
    }
    targets.push_back(join(classes, " "));
  }
  return targets;
}

/// The first sequence whose number of samples is not the expected one.
std::optional<std::int64_t> first_misfit(const Column& samples, const Column* expected) {
  for (std::int64_t row = 0; row < samples.size(); ++row) {
    if (samples.length(row) != (expected != nullptr ? expected->length(row) : 1)) return row;
  }
  return std::nullopt;
}

void add_input(const CtfStream& stream, Records& records) {
  Field& field = records.inputs.emplace_back(Field{.name = stream.name,
                                                   .kind = stream.indices ? "sparse" : "numbers",
                                                   .columns = {stream.values}});
  if (stream.indices) field.columns.push_back(*stream.indices);
  const Field& first = records.inputs[0];
  if (const auto row = first_misfit(stream.values, first.columns.data())) {
    records.reject(*row,
                   fmt::format("this sequence has {} samples of '{}', but {} of '{}'",
                               first.columns[0].length(*row), printable(first.name),
                               stream.values.length(*row), printable(stream.name)),
                   "With --input, name streams that keep in step.");
  }
}

void add_targets(const CtfStream& stream, Records& records) {
  const Column& steps = records.inputs[0].columns[0];
  const auto not_one = first_misfit(stream.values, nullptr);
  const auto not_each = first_misfit(stream.values, &steps);
  if (not_one && not_each) {
    const std::int64_t row = std::max(*not_one, *not_each);  // the reading that held for longer
    records.reject(
        row,
        fmt::format("this sequence has {} steps and {} samples of '{}'", steps.length(row),
                    stream.values.length(row), printable(stream.name)),
        "Give every sequence one label, or every step.");
  }
  if (!not_one) records.tasks.emplace_back("classify");
  if (!not_each) records.tasks.emplace_back("tag");
  records.targets = spell_labels(stream, records);
}

Records read_ctf(const Source& source) {
  const Ctf file = read_ctf(source.text());
  Records records{.origin = source.text().name(), .lines = file.lines};
  if (file.streams.empty()) return records;
  for (const std::int64_t id : file.ids) records.extras["id"].push_back(std::to_string(id));
  const std::string& target = records.target_name =
      source.options.target.empty() ? usual_target(file, records) : source.options.target;
  const Strings all = stream_names(file);
  const bool labelled = source.purpose != Purpose::predict || std::ranges::count(all, target) > 0;
  const CtfStream* const labels = labelled ? &stream_named(file, target, records) : nullptr;

  Strings inputs = source.options.input;
  if (inputs.empty()) std::ranges::remove_copy(all, std::back_inserter(inputs), target);
  for (const std::string& name : source.options.table.ignore)
    std::erase(inputs, stream_named(file, name, records).name);
  if (inputs.empty() || std::ranges::count(inputs, target) > 0) {
    throw InputError(
        fmt::format("{}: the labels are in '{}', and the inputs must be other streams.",
                    records.origin, printable(target)));
  }
  for (const std::string& name : inputs) add_input(stream_named(file, name, records), records);
  if (source.purpose != Purpose::predict) {
    add_targets(*labels, records);
  } else if (labels != nullptr) {
    records.extras.emplace(fold_case(target), spell_labels(*labels, records));
  }
  return records;
}

}  // namespace

const Format kCtfFormat = {"ctf", recognizes_ctf, read_ctf};

}  // namespace ingot::tasks
