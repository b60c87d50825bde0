// A folder of IDX files: its training pair to train on, and otherwise its test pair, or its only
// one.

#include "ingot/data/idx.h"

#include "ingot/base/format.h"
#include "ingot/tasks/parts.h"

namespace ingot::tasks {
namespace {

bool recognizes(const Source& source) {
  std::error_code unreadable;
  return std::filesystem::is_directory(source.path, unreadable);
}

Records read(const Source& source) {
  source.refuse_names("idx");
  const IdxFolder folder(source.path);
  const std::optional<IdxPair>& files =
      source.purpose == Purpose::train || !folder.test ? folder.train : folder.test;
  if (!files) {
    throw InputError(fmt::format("{}: it has test files, but no train-images and train-labels.",
                                 source.path.string()));
  }
  const Dataset examples = files->read();
  Records records{
      .origin = files->images,
      .inputs = {{.name = "image", .kind = "numbers", .columns = {examples.columns()[0]}}},
      .tasks = {"classify"},
      .preset = "mlp"};
  for (const std::int64_t label : examples.columns()[1].values().to_vector<std::int64_t>())
    records.targets.push_back(std::to_string(label));
  records.extras["label"] = records.targets;
  if (source.purpose == Purpose::train && folder.test) records.test = source.path;
  return records;
}

}  // namespace

const Format kIdxFormat = {"idx", recognizes, read};

}  // namespace ingot::tasks
