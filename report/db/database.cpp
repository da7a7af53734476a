#include "report/db/database.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "report/db/migrate.h"
#include "report_schema.h"

namespace perfwrap::db {
namespace {

// As schemas/report.sql sets them.
constexpr int64_t kApplicationId = 0x50575250, kVersion = 2;

[[noreturn]] void fail(sqlite3* database) {
  // Another thread's next call would free the text.
  const std::unique_ptr<sqlite3_mutex, void (*)(sqlite3_mutex*)> held(sqlite3_db_mutex(database),
                                                                      sqlite3_mutex_leave);
  sqlite3_mutex_enter(held.get());
  if (sqlite3_errcode(database) == SQLITE_FULL) throw DatabaseFull(sqlite3_errmsg(database));
  throw Error(printable(sqlite3_errmsg(database)));
}

int64_t pragma(const Database& database, const std::string& name) {
  Statement statement = database.prepare("PRAGMA " + name);
  return statement.step() ? statement.integer(0) : 0;
}

}  // namespace

Statement::Statement(sqlite3_stmt* handle) : handle_(handle, sqlite3_finalize) {}

bool Statement::step() {
  const int result = sqlite3_step(handle());
  if (result != SQLITE_ROW && result != SQLITE_DONE) fail(sqlite3_db_handle(handle()));
  return result == SQLITE_ROW;
}

void Statement::reset() {
  sqlite3_reset(handle());
  bound_ = 0;
}

bool Statement::is_null(int column) const {
  return sqlite3_column_type(handle(), column) == SQLITE_NULL;
}

int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle(), column);
}

double Statement::real(int column) const {
  return sqlite3_column_double(handle(), column);
}

std::string_view Statement::blob(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle(), column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(handle(), column))};
}

std::string Statement::text(int column) const {
  return std::string(blob(column));
}

std::optional<int64_t> Statement::optional_integer(int column) const {
  return is_null(column) ? std::nullopt : std::optional(integer(column));
}

void Statement::bind_null() {
  sqlite3_bind_null(handle(), ++bound_);
}

void Statement::bind_integer(int64_t value) {
  sqlite3_bind_int64(handle(), ++bound_, value);
}

void Statement::bind_real(double value) {
  sqlite3_bind_double(handle(), ++bound_, value);
}

void Statement::bind_text(std::string_view value) {
  // Python refuses to read a text column that is not UTF-8.
  const std::string text = valid_utf8(value);
  sqlite3_bind_text64(handle(), ++bound_, text.c_str(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Statement::bind_blob(std::string_view value) {
  sqlite3_bind_blob64(handle(), ++bound_, value.empty() ? "" : value.data(), value.size(),
                      SQLITE_TRANSIENT);
}

Database::Database(const std::string& path, int flags) : handle_(nullptr, sqlite3_close_v2) {
  sqlite3* raw = nullptr;
  // Reports are replaced by renaming and never changed, so they need none of the locks that many
  // cluster file systems lack. The "./" keeps a name from being taken for a URI.
  const std::string name = path.starts_with('/') ? path : "./" + path;
  const int result = sqlite3_open_v2(name.c_str(), &raw, flags, "unix-none");
  handle_.reset(raw);
  if (result != SQLITE_OK)
    throw Error(fmt::format("cannot open {}: {}", printable(path), sqlite3_errstr(result)));
}

Database Database::create(const std::string& path, std::optional<int64_t> most_bytes,
                          int page_bytes) {
  Database database(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX);
  database.execute(fmt::format("PRAGMA page_size = {}", page_bytes).c_str());
  if (most_bytes) {
    const int64_t pages = std::clamp<int64_t>(*most_bytes / page_bytes, 1, INT32_MAX);
    database.execute(fmt::format("PRAGMA max_page_count = {}", pages).c_str());
  }
  database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
  database.execute(kReportSchema);
  return database;
}

Database Database::open_empty(const std::string& path) {
  Database database(path, SQLITE_OPEN_READONLY | SQLITE_OPEN_FULLMUTEX);
  // A report may come from someone else.
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_limit(database.handle(), SQLITE_LIMIT_ATTACHED, 0);
  return database;
}

Database Database::open(const std::string& path) {
  Database database = open_empty(path);
  if (database.vet(path) < kVersion) migrate_from_version_1(database);
  add_missing_tables(database);
  return database;
}

int64_t Database::vet(const std::string& name) const {
  int64_t id = 0;
  try {
    id = pragma(*this, "application_id");
  } catch (const Error& error) {
    throw Error(fmt::format("{} is not a perfwrap report: {}", printable(name), error.what()));
  }
  if (id != kApplicationId) throw Error(printable(name) + " is not a perfwrap report");
  const int64_t version = pragma(*this, "user_version");
  if (version > kVersion) {
    throw NewerVersion(fmt::format(
        "{} has format version {}, and this perfwrap reads up to {}: use a newer perfwrap",
        printable(name), version, kVersion));
  }
  // Under a name that we read, these could compute for ever. So a released view never changes.
  for (Statement row =
           prepare("SELECT name, sql FROM sqlite_schema AS own WHERE type != 'index' AND (rootpage "
                   "= 0 OR type != 'table' "
                   "OR EXISTS (SELECT 1 FROM pragma_table_xinfo(own.name) WHERE hidden))");
       row.step();) {
    const auto is_ours = [&](const char* kind) {
      return contains(kReportSchema, fmt::format("CREATE {} {} ", kind, lower_case(row.text(0))));
    };
    // SQLite ends a name at a NUL, and UTF-16 is full of those, so such a name could be any.
    const bool may_be_ours =
        is_ours("TABLE") || is_ours("VIEW") || row.text(0).find('\0') != std::string::npos;
    if (may_be_ours && !contains(kReportSchema, row.text(1) + ";"))
      throw Error(fmt::format("{} is refused: its {} is not as perfwrap makes it", printable(name),
                              printable(row.text(0))));
  }
  return version;
}

void Database::execute(const char* sql) {
  if (sqlite3_exec(handle(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) fail(handle());
}

Statement Database::prepare(std::string_view sql, std::string_view* rest) const {
  sqlite3_stmt* raw = nullptr;
  const char* tail = nullptr;
  if (sqlite3_prepare_v2(handle(), sql.data(), static_cast<int>(sql.size()), &raw, &tail) !=
      SQLITE_OK)
    fail(handle());
  if (rest != nullptr) *rest = sql.substr(tail - sql.data());
  return Statement(raw);
}

Statement Database::inserter(std::string_view table, std::string_view columns) const {
  const Strings marks(split(columns, ',').size(), "?");
  return prepare(fmt::format("INSERT INTO {} ({}) VALUES ({})", table, columns, join(marks, ",")));
}

Strings Database::column(std::string_view sql) const {
  Strings values;
  for (Statement row = prepare(sql); row.step();) values.push_back(row.text(0));
  return values;
}

}  // namespace perfwrap::db
