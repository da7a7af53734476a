// Fills the table call_chunks while the calls are being matched, so that they are never all in
// memory.
#pragma once

#include <exception>

#include "analyzer/model/mpi/matching.h"
#include "analyzer/store/database.h"
#include "analyzer/timeline/call.h"

namespace perfwrap::store {

class CallChunkWriter : public model::MatchListener {
 public:
  explicit CallChunkWriter(const Database& database);

  void on_call(const model::MatchedCall& call) override;
  void on_fold(int stream, int64_t start_ns, int64_t end_ns, int64_t calls,
               int64_t inside_ns) override;

  // Adds the calls that never ended, and writes what is left. Throws any failure so far.
  void finish(const Recording& recording);

 private:
  struct Stream {
    // A call that was matched long after its time would stretch a chunk over all those between.
    std::vector<timeline::Call> timely, belated;
    int64_t written_until_ns = INT64_MIN, last_end_ns = INT64_MIN;
  };

  void add(timeline::Call call);
  void write(std::vector<timeline::Call>& calls);

  Statement rows_;
  std::vector<Stream> streams_;
  std::exception_ptr failure_;  // calls are reported from destructors, which must not throw
};

}  // namespace perfwrap::store
