#pragma once

#include "ingot/data/table/table.h"
#include "ingot/tasks/formats/column_names.h"
#include "ingot/tasks/parts/records.h"

namespace ingot::tasks {

/// What the options tell of a table's header.
HeaderOptions header_options(const ReadOptions& options);
/// Drops empty rows and totals, except for `Purpose::predict`, where every row needs an answer.
Table table_in(const Source& source, const HeaderOptions& header);
ColumnNames names_in(const Table& table, std::string origin, std::string remedy = {});

}  // namespace ingot::tasks
