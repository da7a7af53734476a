// Who waited for whom, within the bursts. Every edge points forward in time, so there is no cycle.
#pragma once

#include <array>

#include "analyzer/ledger/measurements.h"

namespace perfwrap::model {

struct Moment {
  ThreadId thread;
  int64_t time_ns = 0;
};

enum class Through : uint8_t {
  Pipe,
  Socket,
  Semaphore,
  Condition,
  Barrier,
  Lock,
  Join,
  Polling,
  Spinning,
  Mpi,
  Device,
  Unknown
};
// As report.db has them.
inline constexpr std::array<const char*, 12> kThroughNames = {
    "pipe", "socket",  "semaphore", "condition", "barrier", "lock",
    "join", "polling", "spinning",  "mpi",       "device",  "unknown"};

struct Wait : TimeSpan {
  enum Kind : uint8_t {
    kWoken,    // by `waker`
    kForLock,  // which `waker` let go. Who gets a lock next is for the replay to decide
    kSleep,
    kTimeout,
    kOutside,  // nothing in the job was seen to end it
    kIdle,     // it leads up to another wait, or lasts beyond the burst, and takes no time itself
  };

  Kind kind = kOutside;
  Through through = Through::Unknown;
  Moment waker{};
  int channel = kNone;
  bool is_inferred = false;
  bool for_room = false;      // in a queue that is full
  bool after_miss = false;    // a sleep after a call that found nothing
  bool is_remote = false;     // the way from the waker takes real time, and is no wait for a CPU
  bool is_held_back = false;  // its message, by TCP, until the one before it was acknowledged
  bool is_absence = false;    // between two of the lives that were folded into its thread
  float spin = 0;             // the CPUs that it keeps busy
  float poll_s = 0;           // from one look to the next, if it polls by sleeping
  int64_t due_ns = 0;         // when a sleep was to end, if that is known

  [[nodiscard]] bool is_for_others() const {
    return kind == kWoken || kind == kForLock || kind == kIdle;
  }
};

// What came in time, and would have been waited for had it not.
struct Edge {
  Moment from, to;
  int channel = kNone;
  bool carries_data = false;
};

// From the start of its send to the end of its receive.
struct Message {
  Moment sent, received;
};

// None leaves before all have arrived.
struct Meeting {
  std::vector<Moment> arrivals, leavers;
  PW_FIELDS(arrivals, leavers)
};

struct Hold : TimeSpan {
  int lock = kNone;
  bool is_shared = false;  // with other readers
};

// Each list is in order.
struct ThreadGraph {
  std::vector<Wait> waits;  // never overlapping
  std::vector<Hold> holds;
  std::vector<TimeSpan> hand_overs;  // in calls that move messages

  // Null if it was not waiting then.
  [[nodiscard]] const Wait* wait_at(int64_t time_ns) const;
};

struct Graph {
  std::vector<TimeSpan> bursts;
  ById<ThreadId, ThreadGraph> threads;
  std::vector<Edge> edges;
  std::vector<Meeting> meetings;
  std::vector<Message> messages;  // of MPI
  int channels = 0;               // locks are among them

  // Null outside them.
  [[nodiscard]] const TimeSpan* burst_at(int64_t time_ns) const;
  // Sorts the lists, and trims waits that overlap.
  void put_in_order();
};

// Of a list in order: the first that ends after this time.
template <class Spans>
auto first_after(Spans& spans, int64_t time_ns) {
  return std::ranges::upper_bound(spans, time_ns, {}, &TimeSpan::end_ns);
}

// Those that touch or overlap become one.
std::vector<TimeSpan> joined(std::vector<TimeSpan> spans);

// A channel, with the process or node in which its number holds.
using ChannelKey = std::pair<int, uint64_t>;
ChannelKey channel_key(const Recording& recording, ThreadId thread, uint64_t channel);
Through through_of(uint64_t channel);

// The thread that started this one, or its process. kNone if that is not of the job.
ThreadId starter_of(const Recording& recording, ThreadId thread);

}  // namespace perfwrap::model
