// A user's own SQL, which may read and do nothing else.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "base/text.h"
#include "report/db/database.h"

namespace perfwrap::db {

// A blob comes as its bytes in hexadecimal.
using Value = std::variant<std::monostate, int64_t, double, std::string>;

class Query {
 public:
  using Change = std::function<std::string(const std::string&)>;

  // Throws Error unless `sql` is one statement that only reads. `database` must outlive the query.
  // Each text that it returns passes through `change`, if that is given.
  Query(const Database& database, const std::string& sql, Change change = nullptr);

  [[nodiscard]] Strings columns() const;
  std::optional<std::vector<Value>> next_row();

 private:
  Statement statement_;
  Change change_;
};

}  // namespace perfwrap::db
