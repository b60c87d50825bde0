#pragma once

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "ingot/base/format.h"
#include "ingot/base/os/system.h"
#include "ingot/data/table/csv.h"
#include "support/testing.h"

namespace ingot::testing {

/// Runs the programs that were built, in a fresh folder.
class Shell : public ::testing::Test {
 protected:
  /// Returns the exit status.
  int run(const std::string& program, const std::string& arguments,
          const std::string& environment = "") {
    const std::filesystem::path path =
        std::filesystem::path(INGOT_COMMAND).replace_filename(program);
    const int status =
        std::system(fmt::format("cd '{}' && {} '{}' {} >out 2>err", folder.path.string(),
                                environment, path.string(), arguments)
                        .c_str());
    out = read_file(folder / "out");
    err = read_file(folder / "err");
    return WEXITSTATUS(status);
  }

  int ingot(const std::string& arguments, const std::string& environment = "") {
    return run("ingot", arguments, environment);
  }

  /// What a call that must succeed prints with --json.
  nlohmann::json result_of(const std::string& arguments) {
    EXPECT_EQ(ingot(arguments + " --json"), 0) << arguments << '\n' << err;
    return nlohmann::json::parse(out);
  }

  void expect_refusal(const std::string& arguments, std::string_view cause,
                      const std::string& environment = "") {
    EXPECT_EQ(ingot(arguments, environment), 2) << arguments;
    EXPECT_TRUE(has(err, cause));
    EXPECT_EQ(err.rfind("ingot: "), 0) << err;
    EXPECT_EQ(out, "");
  }

  /// What `predict` printed, without the confidence and the probabilities.
  std::string answers() const {
    std::vector<CsvRow> rows = read_csv(TextFile("out", out, "UTF-8"));
    const auto numbers = std::ranges::count_if(rows.at(0).cells, [](const std::string& name) {
      return name == "confidence" || name.starts_with("p(");
    });
    return join(rows, "", [&](CsvRow row) {
      row.cells.erase(row.cells.begin() + 1, row.cells.begin() + 1 + numbers);
      return csv_row(row.cells);
    });
  }

  TemporaryFolder folder;
  std::string out;
  std::string err;
};

}  // namespace ingot::testing
