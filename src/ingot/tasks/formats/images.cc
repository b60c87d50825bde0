// A folder of images with a subfolder for each class, or two such folders named `train` and `test`.
// To predict from, any folder of images, or one image.

#include "ingot/tasks/formats/images.h"

#include <algorithm>
#include <set>

#include "ingot/base/format.h"
#include "ingot/base/log.h"
#include "ingot/base/text.h"
#include "ingot/data/image_file.h"
#include "ingot/data/image_folder.h"
#include "ingot/data/tokens.h"

namespace ingot::tasks {
namespace {

bool is_folder(const std::filesystem::path& path) {
  std::error_code unreadable;
  return std::filesystem::is_directory(path, unreadable);
}

bool recognizes_images(const Source& source) {
  return is_folder(source.path) || names_image(source.path);
}

/// The subfolder with one of `names`, in any letter case, whose images lie in folders of their own.
std::optional<std::filesystem::path> part_named(const std::filesystem::path& folder,
                                                const ImageFolder& all, const Strings& names) {
  for (const std::string& name : names) {
    for (std::size_t i = 0; i < all.files.size(); ++i) {
      const std::string& label = all.labels[i];
      if (fold_case(label) == name && all.files[i].parent_path() != folder / label)
        return folder / label;
    }
  }
  return std::nullopt;
}

/// The test folder, also if its images lie in no classes' folders.
std::optional<std::filesystem::path> test_part(const std::filesystem::path& folder,
                                               const ImageFolder& all, Purpose purpose) {
  const Strings names = {"test", "testing", "val", "valid", "validation"};
  if (auto part = part_named(folder, all, names); part || purpose == Purpose::train) return part;
  const auto found = std::ranges::find_first_of(all.labels, names, {}, fold_case);
  return found == all.labels.end() ? std::nullopt : std::optional(folder / *found);
}

/// A model would learn to tell `seg_train` from `seg_test`, and nothing would seem amiss.
void refuse_parts_as_classes(const std::filesystem::path& folder, const ImageFolder& all) {
  std::set<std::string> labels(all.labels.begin(), all.labels.end());
  labels.erase("");
  const auto has = [&](std::string_view word) {
    return std::ranges::any_of(labels, [&](const std::string& label) {
      std::string words = fold_case(label);
      std::ranges::replace_if(words, [](char c) { return c == '_' || c == '-'; }, ' ');
      return std::ranges::count(split_at_spaces(words), word) > 0;
    });
  };
  if (labels.size() > 4) return;  // many classes may well have a bullet train and a test tube
  if (!(has("train") || has("training")) || !(has("test") || has("testing") || has("val"))) return;
  throw InputError(fmt::format("{}: its folders {} look like parts of the data, not like classes.",
                               folder.string(), quoted_list({labels.begin(), labels.end()})),
                   "Give the one to train on as DATA, with a subfolder for each class, and "
                   "another with --test.");
}

void warn_of_skipped(const std::filesystem::path& folder,
                     const std::vector<std::filesystem::path>& skipped, std::string_view why) {
  if (skipped.empty()) return;
  Strings names;
  for (const std::filesystem::path& path : skipped)
    names.push_back(path.lexically_relative(folder));
  log_message(LogLevel::warning, fmt::format("{}: skipped {} {}: {}.", folder.string(),
                                             names.size(), why, quoted_list(names)));
}

void add_folder(const std::filesystem::path& folder, const ImageFolder& found, Purpose purpose,
                Records& records) {
  if (found.files.empty()) {
    throw InputError(fmt::format("{}: it holds no PNG or JPEG images, and no IDX or CIFAR files.",
                                 folder.string()),
                     "For a table, give its file. For recordings, give a CSV that lists them as "
                     "`path,transcript`. Of CIFAR, get the binary version.");
  }
  std::vector<std::filesystem::path> unlabelled;
  for (std::size_t i = 0; i < found.files.size(); ++i) {
    if (found.labels[i].empty() && purpose != Purpose::predict) {
      unlabelled.push_back(found.files[i]);
    } else {
      records.inputs[0].texts.push_back(found.files[i]);
      records.targets.push_back(tidied(found.labels[i]));
    }
  }
  if (records.targets.empty()) {
    throw InputError(fmt::format("{}: its images have no labels.", folder.string()),
                     "Put them in a subfolder for each class, or list them in a CSV of "
                     "`path,label` or `path,transcript`.");
  }
  const bool one_class = std::ranges::count(records.targets, records.targets[0]) == records.size();
  if (purpose == Purpose::train && one_class) {
    throw InputError(fmt::format("{}: all its images are in the one class '{}'.", folder.string(),
                                 printable(records.targets[0])),
                     "If that folder holds the folders of the classes, give it as DATA.");
  }
  warn_of_skipped(folder, found.skipped, "hidden, or not named as PNG or JPEG");
  warn_of_skipped(folder, unlabelled, "outside the folders of the classes");
}

/// Takes the part of `source` that suits its purpose, if it has parts.
void add_labelled(const Source& source, Records& records) {
  const ImageFolder all(source.path);
  const auto train = part_named(source.path, all, {"train", "training"});
  if (!train) {
    refuse_parts_as_classes(source.path, all);
    return add_folder(source.path, all, source.purpose, records);
  }
  const auto test = test_part(source.path, all, source.purpose);
  const std::filesystem::path& part = source.purpose == Purpose::train || !test ? *train : *test;
  records.origin = part;
  add_folder(part, ImageFolder(part), source.purpose, records);
  if (source.purpose != Purpose::train) {
    log_message(LogLevel::info, fmt::format("The images are those in {}.", records.origin));
    return;
  }
  records.test = test;
  std::vector<std::filesystem::path> unused;
  for (std::size_t i = 0; i < all.files.size(); ++i) {
    const std::filesystem::path top = source.path / all.labels[i];
    if (top != train && top != test) unused.push_back(all.files[i]);
  }
  warn_of_skipped(
      source.path, unused,
      fmt::format("that are in no class of {}",
                  test ? "the folders for training and testing" : "the folder for training"));
}

Records read_images(const Source& source) {
  if (std::optional<Records> other = read_other_images(source, kImagesFormat)) return *other;
  source.refuse_names("images");
  Records records{.origin = source.path,
                  .inputs = {{.name = "image", .kind = "image"}},
                  .tasks = {"classify"},
                  .preset = "cnn"};
  if (source.purpose != Purpose::predict) {
    if (names_image(source.path) && !is_folder(source.path)) {
      throw InputError(fmt::format("{}: an image alone has no label.", records.origin),
                       "Give a folder with a subfolder of images for each class.");
    }
    add_labelled(source, records);
  } else if (is_folder(source.path)) {
    add_folder(source.path, ImageFolder(source.path), source.purpose, records);
  } else {
    records.inputs[0].texts = {source.path};
    records.targets = {""};
  }
  records.extras = {{"path", records.inputs[0].texts}, {"label", records.targets}};
  return records;
}

}  // namespace

std::optional<Records> read_other_images(const Source& source, const Format& own) {
  const std::optional<Description>& model = source.options.model;
  if (!model || model->text("format") != own.name) return std::nullopt;
  for (const Format* format : {&kIdxFormat, &kCifarFormat, &kImagesFormat, &kImageListFormat}) {
    if (!format->recognizes(source)) continue;
    if (format == &own) break;
    // The run's names for its columns mean nothing in another format.
    Source other = source;
    other.options.input.clear();
    if (other.options.target == model->part("task").text("target")) other.options.target.clear();
    return format->read(other);
  }
  return std::nullopt;
}

const Format kImagesFormat = {"images", recognizes_images, read_images};

}  // namespace ingot::tasks
