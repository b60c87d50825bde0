// A folder of IDX files: its training pair to train on, and otherwise its test pair, or its only
// one. To predict from, the images will do: in a folder, or as one file.

#include "ingot/data/idx.h"

#include "ingot/base/format.h"
#include "ingot/data/image.h"
#include "ingot/data/text/tokens.h"
#include "ingot/tasks/formats/images.h"

namespace ingot::tasks {
namespace {

bool recognizes_idx(const Source& source) {
  std::error_code not_a_folder;
  for (const auto& entry : std::filesystem::directory_iterator(source.path, not_a_folder)) {
    const std::string name = fold_case(entry.path().filename().string());
    if (names_idx(name) && (name.find("images") != name.npos || name.find("labels") != name.npos))
      return true;
  }
  return not_a_folder && names_idx(source.path);
}

Field idx_field(const Tensor& values) {
  const bool pixels = can_be_image(values.dtype(), std::span(values.shape()).subspan(1));
  return {.name = "image", .kind = pixels ? "image" : "numbers", .columns = {values}};
}

Records read_idx_files(const Source& source) {
  if (std::optional<Records> other = read_other_images(source, kIdxFormat)) return *other;
  source.refuse_names("idx");
  Records records{.tasks = {"classify"}};
  IdxPair files{.images = source.path};
  if (std::error_code unreadable; !std::filesystem::is_regular_file(source.path, unreadable)) {
    const IdxFolder folder(source.path);
    const bool training = source.purpose == Purpose::train;
    if (training && !folder.train) {
      throw InputError(fmt::format("{}: it has test files, but no train-images and train-labels.",
                                   source.path.string()));
    }
    files = training || !folder.test ? *folder.train : *folder.test;
    if (training && folder.test && !folder.test->labels.empty()) records.test = source.path;
  } else if (source.purpose != Purpose::predict) {
    throw InputError(fmt::format("{}: one IDX file has no labels.", source.path.string()),
                     "Give the folder that holds the images and their labels.");
  }

  records.origin = files.images;
  if (source.purpose == Purpose::predict && files.labels.empty()) {
    records.inputs = {idx_field(files.read_images())};
  } else {
    const Dataset examples = files.read();
    records.inputs = {idx_field(examples.columns()[0].values())};
    for (const std::int64_t label : examples.columns()[1].values().to_vector<std::int64_t>())
      records.targets.push_back(std::to_string(label));
    records.extras["label"] = records.targets;
  }
  return records;
}

}  // namespace

const Format kIdxFormat = {"idx", recognizes_idx, read_idx_files};

}  // namespace ingot::tasks
