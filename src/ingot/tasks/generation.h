#pragma once

// What a language model writes.

#include <string>

#include "ingot/runtime/function.h"
#include "ingot/tasks/generate_options.h"
#include "ingot/tasks/model/pipeline.h"

namespace ingot::tasks {

/// The text that follows `prompt`, which is in UTF-8. If that is empty, the text starts as after a
/// line's end.
std::string generate_text(const Pipeline& model, const std::string& prompt,
                          const GenerateOptions& options, const Device& device);

}  // namespace ingot::tasks
