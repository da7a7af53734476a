// A thin owner of SQLite's handles. Every failure is an Error.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.h"
#include "base/id.h"
#include "base/text.h"

struct sqlite3;
struct sqlite3_stmt;

namespace perfwrap::db {

// The database has reached its limit, or its disk is full.
class DatabaseFull : public Error {
 public:
  using Error::Error;
};

struct Blob {
  std::string_view bytes;
};

class Statement {
 public:
  explicit Statement(sqlite3_stmt* handle);

  // True while there is a row.
  bool step();

  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  [[nodiscard]] std::string text(int column) const;
  [[nodiscard]] std::string_view blob(int column) const;
  [[nodiscard]] std::optional<int64_t> optional_integer(int column) const;

  // The row's columns, in order. NULL leaves a value as it is.
  template <class... Values>
  void read(Values&... values) const {
    int column = 0;
    (read_one(column++, values), ...);
  }

  // Binds the next parameters. An empty optional is NULL, and so is an id of kNone.
  template <class... Values>
  Statement& bind(const Values&... values) {
    (bind_one(values), ...);
    return *this;
  }
  // Makes it ready for other parameters.
  void reset();

  [[nodiscard]] sqlite3_stmt* handle() const { return handle_.get(); }

 private:
  template <class T>
  void read_one(int column, T& value) const {
    if (is_null(column)) return;
    if constexpr (requires { value.has_value(); }) {
      read_one(column, value.emplace());
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = text(column);
    } else if constexpr (std::is_floating_point_v<T>) {
      value = real(column);
    } else {
      value = static_cast<T>(integer(column));
    }
  }

  template <class Kind>
  void bind_one(Id<Kind> id) {
    id != kNone ? bind_integer(id) : bind_null();
  }
  template <class T>
  void bind_one(const T& value) {
    if constexpr (requires { value.has_value(); }) {
      value ? bind_one(*value) : bind_null();
    } else if constexpr (std::is_integral_v<T>) {
      bind_integer(static_cast<int64_t>(value));
    } else if constexpr (std::is_floating_point_v<T>) {
      bind_real(value);
    } else if constexpr (std::is_same_v<T, Blob>) {
      bind_blob(value.bytes);
    } else {
      bind_text(value);
    }
  }
  void bind_null();
  void bind_integer(int64_t value);
  void bind_real(double value);
  void bind_text(std::string_view value);
  void bind_blob(std::string_view value);

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
  int bound_ = 0;
};

class Database {
 public:
  // Each table and index takes a page at the least.
  static constexpr int kUsualPageBytes = 4096, kLeastPageBytes = 512;

  // A new, empty report. Writing past `most_bytes` throws DatabaseFull, and spoils it.
  static Database create(const std::string& path, std::optional<int64_t> most_bytes = std::nullopt,
                         int page_bytes = kUsualPageBytes);
  // Read-only. Refuses what is not a report, or is one of a newer version, and shows an older one
  // in today's format. Threads may share it, each with statements of its own.
  static Database open(const std::string& path);
  // The same in two steps, for a file that is still to be filled. `name` is for messages.
  static Database open_empty(const std::string& path);
  // Returns the format version.
  int64_t vet(const std::string& name) const;

  void execute(const char* sql);
  // If `rest` is given, it gets what follows the first statement.
  [[nodiscard]] Statement prepare(std::string_view sql, std::string_view* rest = nullptr) const;
  // `columns` has commas between them.
  [[nodiscard]] Statement inserter(std::string_view table, std::string_view columns) const;
  // The first column of each row, with "" for NULL.
  [[nodiscard]] Strings column(std::string_view sql) const;

  [[nodiscard]] sqlite3* handle() const { return handle_.get(); }

 private:
  Database(const std::string& path, int flags);
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace perfwrap::db
