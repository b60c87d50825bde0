// In the module ingot.data: tables, and the numbers and dates in their cells.

#include "bind.h"
#include "ingot/data/table/column_types.h"

namespace ingot::python {
namespace {

DecimalMark mark_named(std::string_view function, const std::optional<std::string>& name) {
  return choice<DecimalMark>(function, name.value_or("unknown"), {"unknown", "point", "comma"});
}

DateOrder order_named(std::string_view function, const std::optional<std::string>& name) {
  return choice<DateOrder>(function, name.value_or("unknown"), {"unknown", "dmy", "mdy"});
}

struct TypedColumn {
  TableColumn column;
  Spelling spelling;
  ColumnType type;

  std::vector<std::optional<double>> values() const {
    std::vector<std::optional<double>> result;
    for (const std::string& cell : column.cells)
      result.push_back(type == ColumnType::date ? spelling.date(cell) : spelling.number(cell));
    return result;
  }
};

std::vector<TypedColumn> read_typed_table(const std::filesystem::path& path,
                                          const std::string& encoding,
                                          std::optional<std::int64_t> header,
                                          const std::optional<std::string>& decimal,
                                          const std::optional<std::string>& date_order) {
  Table table = read_table({path, encoding}, {header});
  const Spelling given{.decimal = mark_named("read_table", decimal),
                       .order = order_named("read_table", date_order)};
  std::vector<TypedColumn> columns;
  for (const Spelling& spelling : infer_spellings(table, given)) {
    TableColumn& column = table.columns[columns.size()];
    const ColumnType type = infer_type(column, spelling);
    columns.push_back({std::move(column), spelling, type});
  }
  return columns;
}

void bind_tables(nb::module_& parent) {
  nb::module_ m = parent.def_submodule("data");
  nb::class_<TypedColumn>(m, "TableColumn")
      .def_prop_ro("name", [](const TypedColumn& self) { return self.column.name; })
      .def_prop_ro(
          "type", [](const TypedColumn& self) { return to_string(self.type); },
          "'number', 'category', 'date', 'text', 'identifier' or 'constant'.")
      .def_prop_ro(
          "cells", [](const TypedColumn& self) { return self.column.cells; },
          "As they are written.")
      .def_prop_ro("values", &TypedColumn::values,
                   "Numbers, or a date's seconds since 1970; None for a cell that gives none.");
  m.def("read_table", read_typed_table, "path"_a, nb::kw_only(), "encoding"_a = "UTF-8",
        "header"_a = nb::none(), "decimal"_a = nb::none(), "date_order"_a = nb::none(),
        nb::call_guard<WithoutGil>(),
        "The columns of a CSV or TSV file. `header` is a line, or 0 for none; `decimal` is 'point' "
        "or 'comma', and `date_order` 'dmy' or 'mdy'. What is not given is inferred.");
}

const Bindings kTableBindings(bind_tables);

}  // namespace
}  // namespace ingot::python
