// One thread's MPI recorder, which writes that thread's segment (schemas/mpi_segment.h).
//
// begin() and end() are the hot path: two reads of the cycle counter and a few stores, with no
// lock, allocation or system call. Totals are exact. The timeline has every call while the thread
// stays under kMaxEventsPerSecond, or bursts for less than half a ring; beyond that, or when the
// ring is full, short calls fold into counted blocks. Nothing ever waits for the agent.
//
// A poll can be quicker than one read of the cycle counter. In a run of quick ones that find
// nothing, the wrappers therefore only count, and time one every few microseconds
// (mpi_polls.cpp). The run becomes one fold, and what the program did between its polls stays
// outside MPI.
//
// After a stretch of kLongStretchNs or more, inside MPI or out, the recorder reads the thread's CPU
// clock. That tells on which side of the call the thread lost its CPU, which /proc cannot: a rank
// that spins in MPI and one that yields there look the same from outside.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "preload/shim/mpi_handles.h"
#include "preload/shim/system.h"
#include "schemas/mpi_functions.h"
#include "schemas/mpi_segment.h"

namespace perfwrap::shim {

struct Payload {
  uint64_t bytes = 0;
  uint32_t comm = 0;
  int32_t peer = mpi::kNoPeer, tag = 0;
};

class Recorder {
 public:
  // On a segment whose capacity is set. Null if there is no room. These four need a Permit.
  static Recorder* on(mpi::Header* header);
  // For the calling thread, which need not be the one that it served before.
  void start_thread();
  void end_thread();
  void destroy();

  // User-space addresses have at most 56 bits, and the table has fewer than 256 rows.
  static uint64_t site_key(mpi::Id function, const void* caller) {
    static_assert(mpi::kFunctionCount <= 256);
    return reinterpret_cast<uint64_t>(caller) << 8 | static_cast<uint64_t>(function);
  }

  uint32_t site(uint64_t key) {
    const uint32_t index = index_[slot(key)];
    if (header_->sites[index].key == key) [[likely]] {
      return index;
    }
    return find_site(key);
  }

  // Likewise, of the call that made a request. A scan of many requests has emptied the cache by the
  // time that one completes, and this spares two loads that would each wait for the one before.
  uint32_t site_of_request(uint64_t key) {
    if (key != request_key_) [[unlikely]] {
      request_site_ = site(key);
      request_key_ = key;
    }
    return request_site_;
  }

  [[gnu::always_inline]] uint64_t begin(uint32_t site, bool is_poll = false) {
    mpi::Header& header = *header_;
    if (poller_count_ != 0) [[unlikely]] {
      settle_polls(mpi::read_ticks());
      if (!is_poll) close_polls();
    }
    header.current_site.set(site);
    const uint64_t start = mpi::read_ticks();
    header.in_call_since.set(start);
    const uint64_t gap = start - header.last_end.get();
    if (gap > long_stretch_ticks_) [[unlikely]] {
      account_off_cpu(gap, false);
    }
    return start;
  }

  [[gnu::always_inline]] void end(uint32_t site, uint64_t start, uint64_t stop, Payload payload) {
    mpi::Header& header = *header_;
    // Counters of two sockets can disagree by a little.
    const uint64_t ticks = stop > start ? stop - start : 0;
    mpi::Site& totals = header.sites[site];
    totals.calls.add(1);
    totals.ticks.add(ticks);
    totals.bytes.add(payload.bytes);
    header.in_call_since.set(0);
    header.ticks_in_mpi.add(ticks);
    if (stop < fold_until_ && ticks < long_call_ticks_) {
      header.fold_calls.add(1);
      header.fold_ticks.add(ticks);
    } else {
      const auto call = [&] {
        return mpi::Event::make(mpi::EventKind::Call, start, ticks, site, payload.bytes,
                                payload.comm, payload.peer, payload.tag);
      };
      // Each call spends event_ticks_ of a budget that time refills.
      const uint64_t spent_until = std::max(budget_spent_until_, start) + event_ticks_;
      const uint64_t head = header.head.get();
      if (fold_until_ == 0 && ticks <= long_stretch_ticks_ && spent_until <= start + burst_ticks_ &&
          head < head_limit_) [[likely]] {
        budget_spent_until_ = spent_until;
        header.ring()[head & ring_mask_] = call();
        header.head.set(head + 1);
      } else {
        keep_or_fold(call());
      }
    }
    header.last_end.set(stop);
  }

  // In place of end(), for a poll.
  void end_poll(uint32_t site, uint64_t start, uint64_t stop, Payload payload, bool is_empty);
  // In place of begin(), after an untimed poll that found something. Returns its likely start.
  uint64_t begin_late(uint32_t site, uint64_t stop, uint64_t bytes);
  // Ends the run of polls. This must come before any other event.
  void close_polls();

  // A message that belongs to the call under way.
  void message(mpi::EventKind kind, uint32_t site, Payload payload) {
    if (fold_until_ != 0) return;
    push(
        mpi::Event::make(kind, 0, 0, site, payload.bytes, payload.comm, payload.peer, payload.tag));
  }
  void members(const Communicator& comm, int first, int stride, int count);

  uint64_t type_size(Word type) { return handles_.type_size(abi.handle(type)); }
  Communicator& communicator(Word comm) { return handles_.communicator(abi.handle(comm), *this); }
  mpi::Header& header() { return *header_; }

  // Memory for the call under way. It is allocated only when a call needs more than any before.
  void* scratch(size_t size) { return size <= scratch_size_ ? scratch_ : grow_scratch(size); }

 private:
  static constexpr uint32_t kIndexBits = 12;
  static uint32_t slot(uint64_t key) { return hash_bits(key, kIndexBits); }

  bool has_room(uint64_t events) {
    const uint64_t needed = header_->head.get() + events;
    if (needed > head_limit_) head_limit_ = header_->tail.get() + ring_mask_ + 1;
    return needed <= head_limit_;
  }

  bool push(const mpi::Event& event) {
    if (!has_room(1)) return false;
    const uint64_t head = header_->head.get();
    header_->ring()[head & ring_mask_] = event;
    header_->head.set(head + 1);
    return true;
  }

  // A site whose polls go untimed.
  struct Poller {
    uint32_t site;
    uint64_t settled_calls, sampled_calls, sampled_at;
    double usual_ticks, next_ticks;  // of a poll: on average, and of those until the next sample
  };
  // Credits the untimed polls up to `now`.
  void settle_polls(uint64_t now);
  Poller* poller_of(uint32_t site);
  void take_sample(Poller& poller, uint64_t stop, uint64_t ticks);
  void drop(Poller& poller);
  void add_polls(uint32_t site, uint64_t start, uint64_t stop, uint64_t calls, uint64_t ticks);
  uint64_t off_cpu_in_polls(uint64_t span, uint64_t calls, double inside);

  [[gnu::cold]] uint32_t find_site(uint64_t key);
  void describe_site(mpi::Site& site, uint64_t key);
  void keep_or_fold(const mpi::Event& call);
  void start_folding(const mpi::Event& call);
  void keep_while_folding(const mpi::Event& call);
  void fold(const mpi::Event& call);
  int64_t read_off_cpu_ns();
  [[gnu::cold]] void account_off_cpu(uint64_t stretch_ticks, bool in_mpi);
  void* grow_scratch(size_t size);

  mpi::Header* header_;
  uint64_t fold_until_;  // 0 while every call is kept
  uint64_t long_call_ticks_, long_stretch_ticks_;
  uint32_t poller_count_, request_site_;
  uint64_t request_key_;
  uint64_t head_limit_, ring_mask_;
  uint64_t budget_spent_until_, event_ticks_, burst_ticks_;
  uint64_t fold_span_ticks_, rate_window_start_, calls_in_window_;
  double ns_per_tick_;
  uint64_t clock_read_ns_, clock_read_cpu_ns_;
  void* scratch_;
  size_t scratch_size_;
  std::array<Poller, 8> pollers_;
  uint64_t sample_span_ticks_, clock_ticks_, last_poll_end_, polls_in_fold_, random_;
  uint32_t quick_polls_;   // timed ones, in a row
  double ticks_per_poll_;  // with what lies between two
  int64_t voluntary_switches_;
  HandleCache handles_;
  std::array<uint16_t, 1U << kIndexBits> index_;
};

}  // namespace perfwrap::shim
