#pragma once

#include "ingot/train/source.h"

namespace ingot::tasks {

/// For examples that are the consecutive windows of one text, in order: as many windows an epoch,
/// but starting anywhere, so that a character is not always seen at the same place.
DataSource random_windows(const Dataset& examples);

}  // namespace ingot::tasks
