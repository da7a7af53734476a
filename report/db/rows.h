// A struct for each table of schemas/report.sql, such as row::Threads, whose members are its
// columns.
#pragma once

#include <fmt/core.h>

#include <tuple>

#include "report/db/database.h"
#include "schemas/ids.h"

namespace perfwrap::db {
namespace row {

#define PW_COLUMNS(table, ...)                                                \
  static constexpr std::string_view kTable = #table, kColumns = #__VA_ARGS__; \
  auto cells() {                                                              \
    return std::tie(__VA_ARGS__);                                             \
  }
#include "report_rows.inc"
#undef PW_COLUMNS

}  // namespace row

template <class Row>
class Inserter {
 public:
  explicit Inserter(const Database& database)
      : statement_(database.inserter(Row::kTable, Row::kColumns)) {}

  void add(Row row) {
    std::apply([&](const auto&... cells) { statement_.bind(cells...).step(); }, row.cells());
    statement_.reset();
  }

 private:
  Statement statement_;
};

// `rest` follows "FROM table". Not for a table with blobs, which last only as long as their row.
template <class Row>
std::vector<Row> select(const Database& database, std::string_view rest = "") {
  std::vector<Row> rows;
  Statement statement =
      database.prepare(fmt::format("SELECT {} FROM {} {}", Row::kColumns, Row::kTable, rest));
  while (statement.step())
    std::apply([&](auto&... cells) { statement.read(cells...); }, rows.emplace_back().cells());
  return rows;
}

}  // namespace perfwrap::db
