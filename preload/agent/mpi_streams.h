// Empties the MPI segments of the job's threads into the spool.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/file.h"
#include "preload/agent/output.h"
#include "schemas/call_block.h"
#include "schemas/journal.h"

namespace perfwrap::agent {

// Converts ticks of the cycle counter to CLOCK_MONOTONIC, more exactly the longer it runs.
class TickClock {
 public:
  void calibrate();
  [[nodiscard]] int64_t time_ns(uint64_t ticks) const;
  [[nodiscard]] int64_t span_ns(uint64_t ticks) const;
  [[nodiscard]] double ns_per_tick() const { return ns_per_tick_; }

 private:
  struct Reading {
    uint64_t ticks;
    int64_t ns;
  };
  static Reading read();
  Reading first_ = read(), last_ = first_;
  double ns_per_tick_ = 1;
};

class MpiStream {
 public:
  MpiStream(Output& output, const TickClock& clock, Mapping mapping, int64_t id, int64_t thread,
            std::string directory);

  void drain();
  // Writes the calls drained so far, and the totals that have changed.
  void write();
  // Once the thread is gone: takes the fold that it left open as well.
  void finish();

  // The time in MPI so far, with the call under way.
  [[nodiscard]] uint64_t mpi_ticks() const;
  // Among untimed polls, it is true as often as the thread is inside one.
  [[nodiscard]] bool is_in_call() const;
  [[nodiscard]] const mpi::Header& header() const { return *header_; }
  [[nodiscard]] size_t size() const { return mapping_.size(); }
  [[nodiscard]] bool is_valid() const;

 private:
  void take(std::span<const mpi::Event> events);
  spool::MpiCalls finish_block();
  void write_calls();
  void write_site(uint32_t index);

  Output& output_;
  const TickClock& clock_;
  Mapping mapping_;
  mpi::Header* header_;
  uint64_t capacity_, tail_ = 0;
  std::string directory_;
  spool::MpiStream record_;
  mpi::CallBlockWriter block_;
  // The same calls as one fold, which takes the block's place if there is no room for that.
  struct Summary {
    uint64_t start = 0, end = 0, calls = 0, ticks = 0;
  } summary_;
  std::vector<spool::MpiTotal> totals_;
};

class MpiStreams {
 public:
  MpiStreams(Output& output, journal::Journal& journal, std::string journal_path)
      : output_(output), journal_(journal), journal_path_(std::move(journal_path)) {}

  void open(int serial, int pid, int64_t process, int64_t thread);
  // A thread takes over a segment, in which earlier ones had spent this long.
  void reuse(int serial, int64_t thread, uint64_t earlier_ticks);
  // As a thread ends. Its segment may serve another.
  void leave(int64_t thread) { users_.erase(thread); }
  // As a process ends, or starts another program.
  void close_of(int64_t process);
  void drain();
  void write();
  void calibrate() { clock_.calibrate(); }
  [[nodiscard]] const TickClock& clock() const { return clock_; }

  [[nodiscard]] int64_t mpi_ns(int64_t thread) const;
  [[nodiscard]] bool is_in_call(int64_t thread) const;
  [[nodiscard]] int64_t span_ns(uint64_t ticks) const { return clock_.span_ns(ticks); }
  [[nodiscard]] int64_t opened() const { return last_id_; }
  [[nodiscard]] bool empty() const { return segments_.empty(); }
  [[nodiscard]] int64_t unmeasured_receives() const { return unmeasured_receives_; }
  [[nodiscard]] int64_t undescribed_communicators() const { return undescribed_communicators_; }

 private:
  struct Segment {
    std::unique_ptr<MpiStream> stream;
    int64_t process = 0;
  };
  struct User {
    int serial = 0;
    uint64_t earlier_ticks = 0;
  };
  template <class Condition>
  void close_if(Condition condition);
  [[nodiscard]] const MpiStream* stream_of(int64_t thread) const;

  Output& output_;
  journal::Journal& journal_;
  std::string journal_path_;
  TickClock clock_;
  std::map<int, Segment> segments_;  // by serial
  std::map<int64_t, User> users_;    // by thread
  int64_t last_id_ = 0, unmeasured_receives_ = 0, undescribed_communicators_ = 0;
};

}  // namespace perfwrap::agent
