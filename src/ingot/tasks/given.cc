#include "ingot/tasks/given.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/data/cells.h"
#include "ingot/data/tokens.h"
#include "ingot/graph/leaves.h"

namespace ingot::tasks {
namespace {

/// A number becomes a scalar: as text, a model that reads decimal commas would misread it.
Given to_given(const Value& value) {
  return std::visit(
      []<class Content>(const Content& content) -> Given {
        if constexpr (std::same_as<Content, double>) {
          if (std::isnan(content)) return std::string();
          return asarray({content}, {});
        } else {
          return content;
        }
      },
      value.content());
}

/// Names are matched as a table's are, unless one is there exactly.
const Value& value_named(const Example& example, const std::string& name, bool is_only_input,
                         const Records& records, std::int64_t row) {
  const std::vector<Example::Entry>& values = example.values;
  if (is_only_input && values.size() == 1 && values[0].first.empty()) return values[0].second;
  auto found = std::ranges::find(values, name, &Example::Entry::first);
  if (found == values.end()) {
    found = std::ranges::find(values, column_key(name),
                              [](const Example::Entry& entry) { return column_key(entry.first); });
  }
  if (found != values.end()) return found->second;
  Strings names;
  for (const Field& field : records.inputs) names.push_back(field.name);
  records.reject(row, fmt::format("it has no value named '{}'", printable(name)),
                 fmt::format("The model takes {}.", quoted_list(names)));
}

std::string target_text(const Value& target, const Records& records, std::int64_t row) {
  if (const auto* const text = std::get_if<std::string>(&target.content())) return tidied(*text);
  if (const auto* const number = std::get_if<double>(&target.content()))
    return fmt::format("{}", *number);
  const auto* const array = std::get_if<Tensor>(&target.content());
  if (array == nullptr || array->rank() > 1)
    records.reject(row, "its target should be a string, a number, or a number for each step");
  return join(array->to_vector<double>(), " ");
}

}  // namespace

Model::Examples encode_examples(const Model& model, std::span<const Example> examples,
                                std::span<const Value> targets, Purpose purpose,
                                const std::string& caller) {
  if (examples.empty()) throw InputError(fmt::format("{}: there are no examples.", caller));
  if (purpose != Purpose::predict && targets.size() != examples.size()) {
    throw InputError(fmt::format("{}: expected a target for each of {} examples, got {}.", caller,
                                 examples.size(), targets.size()));
  }
  Records records{.origin = caller, .targets = Strings(examples.size())};
  records.tasks = {std::string(model.task().name)};
  for (const Model::Input& input : model.inputs())
    records.inputs.push_back({input.name, input.kind});
  records.inputs[0].texts.resize(examples.size());  // by which the records know their size
  for (std::int64_t row = 0; row < std::ssize(targets); ++row)
    records.targets[row] = target_text(targets[row], records, row);

  std::vector<std::vector<Column>> encoded;
  for (const Model::Input& input : model.inputs()) {
    std::vector<Given> values;
    for (const Example& example : examples) {
      values.push_back(to_given(value_named(example, input.name, model.inputs().size() == 1,
                                            records, std::ssize(values))));
    }
    encoded.push_back(input.encoder->encode_given({input.name, input.kind}, values, records));
  }
  return model.assemble(encoded, records, purpose);
}

}  // namespace ingot::tasks
