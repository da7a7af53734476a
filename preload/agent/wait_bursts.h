// Opens the bursts of the wait log, and empties that into the spool.
#pragma once

#include <map>
#include <optional>

#include "preload/agent/mpi_streams.h"

namespace perfwrap::agent {

class WaitBursts {
 public:
  // Without the run's start, in ns since the epoch, it records nothing. `streams` lends its clock.
  WaitBursts(Output& output, waits::Log& log, const MpiStreams& streams,
             std::optional<int64_t> start_epoch_ns);

  void add_thread(int64_t thread, uint32_t slot);
  // Once its events have been drained.
  void forget_thread(int64_t thread);

  // What to drain. It is asked before the journal is read, so that each event's thread is known.
  [[nodiscard]] uint64_t claimed() const { return log_.claimed; }
  void drain(uint64_t until);
  void write();
  // Notes the threads' counts, if the last time was this long ago.
  void count(int64_t now_ns, int64_t interval_ns);
  void set_watched(bool is_watched);
  // When the next burst may begin.
  [[nodiscard]] int64_t due_ns() const { return is_on_ ? next_period_ns_ : INT64_MAX; }
  // Whether sleeps are a part of the job's work: several, and for a twentieth of its time.
  [[nodiscard]] bool has_seen_sleeps() const;
  [[nodiscard]] int64_t unfollowed_threads() const { return log_.slots_refused; }

 private:
  struct Waiter {
    std::vector<uint32_t> slots;  // one for each program that it has run
    spool::Waits record;
    int64_t last_end_us = 0, last_cpu_us = 0, written_calls = 0;
    spool::CallCounts counts;  // as last written
  };

  void take(const waits::Event& event);
  int64_t id_of(uint64_t channel);
  [[nodiscard]] spool::Numbers counts_of(const Waiter& waiter) const;
  void count(Waiter& waiter, int64_t now_ns);
  void write(Waiter& waiter);
  void write_burst();
  void plan_period();
  void start_period();

  Output& output_;
  waits::Log& log_;
  const TickClock& clock_;
  bool is_on_;
  int64_t run_start_ns_, next_period_ns_;
  spool::WaitBurst burst_;
  int64_t period_ = -1;  // of the schedule, without those for a watcher
  bool is_watched_ = false;
  int64_t written_end_ns_ = 0, counted_ns_ = 0;
  int64_t allowed_events_ = waits::kMostUnread;  // in all
  int64_t stuck_since_ns_ = 0, last_channel_id_ = 0, sleeps_ = 0, slept_us_ = 0;
  uint64_t read_ = 0;
  std::map<int64_t, Waiter> waiters_;  // by thread
  std::array<Waiter*, waits::kSlots> by_slot_{};
  std::unordered_map<uint64_t, int64_t> channels_;
};

}  // namespace perfwrap::agent
