#include "report/db/query.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "base/error.h"
#include "report/db/mpi_calls_table.h"

namespace perfwrap::db {
namespace {

Statement prepare_reading(const Database& database, const std::string& sql) {
  add_mpi_calls_table(database);
  std::string_view rest;
  Statement statement = database.prepare(sql, &rest);
  if (statement.handle() == nullptr) throw Error("the query is empty");
  // ATTACH, BEGIN and most PRAGMAs count as reading, but return no columns.
  if (sqlite3_stmt_readonly(statement.handle()) == 0 ||
      sqlite3_column_count(statement.handle()) == 0) {
    throw Error("a query can only read: use SELECT");
  }
  if (!rest.empty() && database.prepare(rest).handle() != nullptr)
    throw Error("give one SQL statement at a time");
  return statement;
}

}  // namespace

Query::Query(const Database& database, const std::string& sql, Change change)
    : statement_(prepare_reading(database, sql)), change_(std::move(change)) {}

Strings Query::columns() const {
  Strings names;
  for (int i = 0; i < sqlite3_column_count(statement_.handle()); ++i) {
    names.emplace_back(sqlite3_column_name(statement_.handle(), i));
  }
  return names;
}

std::optional<std::vector<Value>> Query::next_row() {
  if (!statement_.step()) return std::nullopt;
  std::vector<Value> row(sqlite3_column_count(statement_.handle()));
  for (int i = 0; i < static_cast<int>(row.size()); ++i) {
    const int type = sqlite3_column_type(statement_.handle(), i);
    if (type == SQLITE_INTEGER) row[i] = statement_.integer(i);
    if (type == SQLITE_FLOAT) row[i] = statement_.real(i);
    if (type == SQLITE_TEXT) row[i] = change_ ? change_(statement_.text(i)) : statement_.text(i);
    if (type == SQLITE_BLOB) {
      std::string hex;
      for (const char byte : statement_.blob(i))
        hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
      row[i] = hex;
    }
  }
  return row;
}

}  // namespace perfwrap::db
