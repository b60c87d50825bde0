// NumPy's archives: one array holds the targets, and the others the inputs, each with a row for
// each example. Names may end in _train and _test, as Keras has them.

#include "ingot/data/npz.h"

#include <algorithm>
#include <cmath>

#include "ingot/base/format.h"
#include "ingot/data/image.h"
#include "ingot/tasks/formats/column_names.h"
#include "ingot/tasks/formats/labels.h"
#include "ingot/tasks/parts/cell_values.h"
#include "ingot/tasks/parts/parts.h"

namespace ingot::tasks {
namespace {

/// The names that end in `suffix`, without it.
Strings stems_before(std::string_view suffix, const NpzFile& file) {
  Strings stems;
  for (const std::string& name : file.names()) {
    if (name.ends_with(suffix)) stems.push_back(name.substr(0, name.size() - suffix.size()));
  }
  return stems;
}

std::string_view suffix_for(Purpose purpose, const NpzFile& file) {
  const bool has_test = !stems_before("_test", file).empty();
  if (has_test && purpose != Purpose::train) return "_test";
  return stems_before("_train", file).empty() ? "" : "_train";
}

std::string stem_of(const std::string& name, std::string_view suffix) {
  return name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : name;
}

void check_rows(const std::string& name, const Tensor& array, const Records& records) {
  if (array.rank() == 0 || array.size() == 0) {
    throw InputError(fmt::format("{}: '{}' holds no examples: its shape is {}.", records.origin,
                                 printable(name), array.shape()),
                     "Name the arrays to use with --input and --target.");
  }
  if (!records.inputs.empty() && array.dim(0) != records.size()) {
    throw InputError(fmt::format("{}: '{}' has {} rows, but '{}' has {}.", records.origin,
                                 printable(records.inputs[0].name), records.size(), printable(name),
                                 array.dim(0)),
                     "Name the arrays to use with --input and --target.");
  }
}

void add_array(const std::string& name, const Tensor& array, Records& records) {
  check_rows(name, array, records);
  const bool is_image = can_be_image(array.dtype(), std::span(array.shape()).subspan(1));
  const char* const kind = is_image ? "image" : array.rank() <= 2 ? "number" : "numbers";
  records.inputs.push_back({.name = name, .kind = kind, .columns = {array}});
}

/// One number for each example: as it is, or the place of the 1 in a row of zeros.
Strings target_cells(const std::string& name, const Tensor& array, const Records& records) {
  check_rows(name, array, records);
  const std::vector<double> values = array.to_vector<double>();
  const std::int64_t width = std::ssize(values) / records.size();
  Strings cells;
  if (width == 1 && array.dtype() == int64) {  // a double would merge the large ones
    for (const std::int64_t label : array.to_vector<std::int64_t>())
      cells.push_back(std::to_string(label));
    return cells;
  }
  for (std::int64_t row = 0; row < records.size(); ++row) {
    const auto own = std::span(values).subspan(row * width, width);
    const std::int64_t one = std::ranges::find(own, 1.0) - own.begin();
    if (width == 1 ? !std::isfinite(own[0])
                   : one == width || std::ranges::count(own, 0.0) != width - 1)
      records.reject(row,
                     fmt::format("'{}' is neither one finite number nor one-hot", printable(name)));
    cells.push_back(fmt::format("{}", width == 1 ? own[0] : static_cast<double>(one)));
  }
  return cells;
}

Records read_arrays(const Source& source) {
  const ReadOptions& options = source.options;
  const NpzFile file(source.path);
  const std::string suffix(suffix_for(source.purpose, file));
  const Strings stems = stems_before(suffix, file);
  Records records{.origin = source.path};
  const ColumnNames names(stems, records.origin, "array");

  std::optional<std::string> target;
  if (source.purpose != Purpose::predict) {
    const bool unnamed = options.target.empty() && stems == Strings{"arr_0", "arr_1"};
    target = unnamed ? stems[1] : names[names.target(stem_of(options.target, suffix))];
  }
  Strings wanted;
  for (const std::string& name : options.input) wanted.push_back(stem_of(name, suffix));
  Strings inputs;
  for (const std::size_t i : names.each_of(wanted, {options.target})) inputs.push_back(names[i]);
  if (inputs.empty()) std::ranges::remove_copy(stems, std::back_inserter(inputs), target);
  for (const std::string& name : options.table.ignore)
    std::erase(inputs, names[names.at(stem_of(name, suffix))]);
  if (inputs.empty() || std::ranges::count(inputs, target) > 0) {
    throw InputError(fmt::format("{}: the inputs must be arrays other than that of the targets.",
                                 records.origin));
  }
  for (const std::string& name : inputs) add_array(name, file.read(name + suffix), records);
  if (!target) return records;

  const Field column{
      .name = *target,
      .texts = target_cells(*target, file.read(*target + suffix), records),
      .spelling = {.decimal = DecimalMark::point, .alike = spelling_in(options.table).alike}};
  set_targets(column, options.task, source, records);
  if (suffix == "_train" && !stems_before("_test", file).empty()) records.test = source.path;
  return records;
}

}  // namespace

const Format kNpzFormat = {"npz", [](const Source& source) { return source.extension() == ".npz"; },
                           read_arrays};

}  // namespace ingot::tasks
