// Walks over a report's MPI events as they were recorded, holding one block at a time.
#pragma once

#include <map>
#include <vector>

#include "report/db/database.h"
#include "schemas/mpi_segment.h"

namespace perfwrap::db {

class CallEvents {
 public:
  struct Site {
    std::string function;
    bool decoded = false;  // else only its times are known
  };

  // Of one stream, or of all in turn. Throws Error at a damaged block, as next() does.
  explicit CallEvents(const Database& database, std::optional<int64_t> stream = std::nullopt);

  [[nodiscard]] bool done() const { return at_ >= events_.size(); }
  void next();

  [[nodiscard]] const mpi::Event& event() const { return events_[at_]; }
  // Null for a fold.
  [[nodiscard]] const Site* site() const;
  [[nodiscard]] std::optional<int64_t> rank() const { return blocks_.optional_integer(0); }
  [[nodiscard]] int64_t thread() const { return blocks_.integer(1); }
  [[nodiscard]] int64_t stream() const { return blocks_.integer(2); }
  // These two are of a call or a fold.
  [[nodiscard]] int64_t start_ns() const { return blocks_.integer(3) + to_ns(event().start); }
  [[nodiscard]] int64_t end_ns() const {
    return blocks_.integer(3) + to_ns(event().start + event().ticks());
  }
  [[nodiscard]] int64_t to_ns(uint64_t ticks) const;

 private:
  void load();

  Statement blocks_;
  std::map<std::pair<int64_t, int64_t>, Site> sites_;
  std::vector<mpi::Event> events_;
  size_t at_ = 0;
};

}  // namespace perfwrap::db
