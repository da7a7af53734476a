// Fills the table call_chunks while the calls are being matched, so that they are never all in
// memory. Another thread packs and inserts them, so `rows` is its until finish().
#pragma once

#include <exception>
#include <future>

#include "analyzer/mpi/matching.h"

#include "report/timeline/call.h"
#include "report/write/call_rows.h"
#include "report/write/detail.h"

namespace perfwrap::db {

class CallChunkWriter : public model::MatchListener {
 public:
  CallChunkWriter(CallRows& rows, const Recording& recording, const Detail& detail);

  [[nodiscard]] std::string orders() const override { return orders_; }
  void on_progress(int64_t time_ns) override { reached_ns_ = time_ns; }
  void on_call(const model::MatchedCall& call) override;
  void on_fold(int stream, int64_t start_ns, int64_t end_ns, int64_t calls, int64_t inside_ns,
               bool are_polls) override;

  // Adds the calls that never ended, and writes what is left. Throws any failure so far.
  void finish(const Recording& recording);

 private:
  // The calls of one bin between two bursts. Their waiting is a fold of its own.
  struct Folds {
    timeline::Call moving, waiting;
  };
  struct Stream {
    Bursts bursts;
    std::map<int64_t, Folds> folds;  // by bin
    // A call that was matched long after its time would stretch a chunk over all those between.
    std::vector<timeline::Call> in_order, out_of_order;
    int64_t written_until_ns = INT64_MIN, last_end_ns = INT64_MIN;
  };

  void hear(const timeline::Call& call);
  void start_batch();
  // The rest is for the other thread.
  void add(timeline::Call call);
  void fold(const timeline::Call& call);
  void end_folds_before(int64_t bin, Stream& stream);
  void keep(const timeline::Call& call);
  void hand_over(std::vector<timeline::Call>& calls);

  void write(std::span<const timeline::Call> calls);

  CallRows& rows_;
  std::string orders_;
  // How far the replay has come, and had when the calls began to be heard, and those of the batch.
  int64_t reached_ns_ = INT64_MIN, heard_from_ns_ = INT64_MIN, settled_ns_ = INT64_MIN;
  std::vector<Stream> streams_;
  size_t calls_in_chunk_;
  std::exception_ptr failure_;  // calls are reported from destructors, which must not throw
  std::vector<timeline::Call> heard_, batch_;
  std::future<void> writing_;
};

}  // namespace perfwrap::db
