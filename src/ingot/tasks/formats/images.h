#pragma once

// What the formats that hold images share.

#include "ingot/tasks/parts/parts.h"

namespace ingot::tasks {

/// A model that learned from images in one format takes them in any other. So a format's `read`
/// starts with this, which reads new data that another of them recognizes.
std::optional<Records> read_other_images(const Source& source, const Format& own);

}  // namespace ingot::tasks
