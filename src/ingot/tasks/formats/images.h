#pragma once

// What the formats that hold images share.

#include "ingot/tasks/parts/parts.h"

namespace ingot::tasks {

/// A model trained on one image format accepts all the others. Each one's `read` calls this first,
/// and returns its result if another image format recognizes the source.
std::optional<Records> read_other_images(const Source& source, const Format& own);

}  // namespace ingot::tasks
