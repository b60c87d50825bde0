#pragma once

#include "ingot/data/table/table.h"

namespace ingot {

/// Whether the file starts as a JSON object does, or a list of them.
bool looks_like_json(const TextFile& file);

/// An object on each line is a row, and each key a column. A cell is empty where its key is absent
/// or null. The `keys` are columns even if no object has them. Any other JSON is an `InputError`.
Table read_json_lines(const TextFile& file, const std::vector<std::string>& keys = {});

}  // namespace ingot
