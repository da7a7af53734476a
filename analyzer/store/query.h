// A user's own SQL, which may read and do nothing else.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "analyzer/store/database.h"
#include "common/text.h"

namespace perfwrap::store {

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

}  // namespace perfwrap::store
