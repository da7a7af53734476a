// The journal: one file in tmpfs for each node and step, mapped by the agent and by every process
// of the job there. Processes post what sampling would miss: starts, ends and changes of CPU mask.
//
// Sharing one file makes a new process cheap, and a child of fork or vfork can post at once. A
// writer claims a slot with one compare-and-swap and never waits. One that dies mid-write costs
// that slot and nothing else. Slots have no order: the agent sorts by time. All zeros is the valid
// empty state. Posting is async-signal-safe. The agent trusts no length or text in here.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "schemas/wait_log.h"

namespace perfwrap::journal {

// Files are named <directory>/<kPrefix><run id>.<scope>, and MPI segments add ".<serial>".
inline constexpr const char* kDirectory = "/dev/shm";
inline constexpr const char* kSpareDirectory = "/tmp";  // where that one is too small to share
inline constexpr const char* kPrefix = "perfwrap.";
inline constexpr const char* kMarksScope = "marks";  // of the file that takes lines of marks

enum class Kind : uint32_t {
  Exec,
  Fork,
  ThreadStart,
  MaskChange,
  ThreadEnd,
  ProcessEnd,
  MpiSegment,
  MpiSegmentReused,
  AboutToKill,
  ChildKilled
};
enum class MaskCall : uint32_t { SchedSetaffinity, PthreadSetaffinity, PthreadAttribute };

using Mask = std::array<uint64_t, 16>;
using Name = std::array<char, 48>;

struct Totals {
  uint64_t cpu_ns, queue_ns, slices, kernel_ns;
  uint64_t read_bytes, written_bytes, writes, storage_read_bytes, storage_written_bytes;
  uint64_t voluntary_switches, mpi_ticks;
};

struct Event {
  Kind kind;
  int32_t pid, parent_pid, tid;
  // Fork, ThreadStart: the creating thread. MaskChange: the thread changed. MpiSegment and
  // MpiSegmentReused: the serial. ProcessEnd: the exit status. ChildKilled: the child.
  int32_t other;
  MaskCall call;
  // ThreadEnd, ProcessEnd: the agent is to read queue time and I/O, if it still can. They stand
  // only in /proc, where a process with several threads must not open files: one of the others may
  // count on getting the lowest free descriptor.
  uint32_t needs_reading;
  int32_t signal;          // that killed it
  uint64_t pid_namespace;  // pids mean nothing outside it
  uint64_t time_ns;        // CLOCK_MONOTONIC
  // Exec: cpu_ns alone. ThreadEnd: the thread's. ProcessEnd: cpu_ns of all threads there ever were.
  // MpiSegmentReused: the mpi_ticks of the threads that had the segment before.
  Totals totals;
  uint64_t children_cpu_ns, peak_memory_bytes;  // ProcessEnd
  Mask mask;                                    // Exec, Fork, ThreadStart, MaskChange
  Name library;           // ThreadStart: who called pthread_create. MaskChange: who changed it.
  Name start_library;     // ThreadStart: where the thread's function lives
  uint64_t start_offset;  // and where in it
  uint64_t handle;     // Exec, Fork, ThreadStart: pthread_self(), by which CPython knows the thread
  uint32_t wait_slot;  // likewise: its number in the wait log
};

struct ExecEvent {
  Event event;
  uint32_t arguments_size, settings_size;
  uint32_t arguments_cut, has_ipc_lock;
  int64_t lockable_bytes;
  std::array<char, 256> executable;
  std::array<char, 1536> arguments;  // each ends with a NUL
  std::array<char, 1792> settings;   // NAME=value, likewise
};

// The numbers are those of marks/perfwrap.h.
enum class MarkKind : uint32_t { Step, Begin, End, Work, Count };

struct Mark {
  MarkKind kind;
  int32_t pid, tid;
  uint64_t pid_namespace, time_ns;
  double amount;
  std::array<char, 64> name;
};

template <class Slot, uint32_t Size>
class Pool {
 public:
  static constexpr uint32_t kSize = Size;

  // Copies `slot` into the first free place from `first` on, or counts it as dropped when the pool
  // is full. Returns how many places it tried. Searching from the start keeps the few pages in use
  // warm, in every process.
  uint32_t post(const Slot& slot, uint32_t first = 0) {
    for (uint32_t tried = 1; tried <= Size; ++tried) {
      const uint32_t i = (first + tried - 1) % Size;
      uint8_t expected = kFree;
      if (states_[i].load(std::memory_order_relaxed) == kFree &&
          states_[i].compare_exchange_strong(expected, kWriting, std::memory_order_acquire)) {
        slots_[i] = slot;
        states_[i].store(kReady, std::memory_order_release);
        return tried;
      }
    }
    count_as_dropped();
    return Size;
  }

  void count_as_dropped() { dropped_.fetch_add(1, std::memory_order_relaxed); }

  // For the one reader.
  template <class Visit>
  void drain(Visit visit) {
    for (uint32_t i = 0; i < Size; ++i) {
      if (states_[i].load(std::memory_order_acquire) != kReady) continue;
      visit(slots_[i]);
      states_[i].store(kFree, std::memory_order_release);
    }
  }

  [[nodiscard]] uint64_t dropped() const { return dropped_.load(std::memory_order_relaxed); }

 private:
  static constexpr uint8_t kFree = 0, kWriting = 1, kReady = 2;
  std::atomic<uint64_t> dropped_;
  std::array<std::atomic<uint8_t>, Size> states_;
  std::array<Slot, Size> slots_;
};

// Pids that are equal in their low 20 bits count as one.
class PidSet {
 public:
  // False if it was there already.
  bool insert(int32_t pid) { return (word(pid).fetch_or(bit(pid)) & bit(pid)) == 0; }
  void erase(int32_t pid) { word(pid).fetch_and(~bit(pid)); }

 private:
  std::atomic<uint32_t>& word(uint32_t pid) { return words_[pid / 32 % words_.size()]; }
  static uint32_t bit(uint32_t pid) { return 1U << pid % 32; }
  std::array<std::atomic<uint32_t>, (1 << 20) / 32> words_;
};

// Set in Journal::joins by an agent that is about to end. A process that then joins starts a new
// one.
inline constexpr uint32_t kClosed = 1U << 31;

struct Journal {
  std::atomic<uint32_t> doorbell;  // futex on which the agent sleeps
  std::atomic<uint32_t> flushes_asked;
  std::atomic<uint32_t> flushes_done;  // futex on which an ending task waits
  // Of those that wait for that reading. The agent allows only so many, which bounds its work and
  // the job's waits.
  std::atomic<uint32_t> readings_asked, readings_allowed;
  std::atomic<uint32_t> readings_done;  // futex
  std::atomic<uint32_t> joins;          // counts programs started, plus kClosed
  std::atomic<int32_t> agent_pid;       // 0 while it starts, -1 if it could not
  std::atomic<uint64_t> agent_pid_namespace;
  std::atomic<int32_t> founder_pid;  // of the process that started the agent, if the shim did
  std::atomic<uint32_t> has_keeper;  // a child of the founder, which must not wait for it
  std::atomic<uint32_t> was_locked;  // by its agent, which is therefore dead if it is not now
  std::atomic<uint32_t> marks_claimed, marks_posted;
  std::atomic<uint32_t> command_ended;      // set by the launcher, for its own agent
  std::atomic<uint32_t> segments_wanted;    // whether or not they could be made; gives the serials
  std::atomic<uint32_t> filters_installed;  // by seccomp, each of which silenced the shim
  std::atomic<uint32_t> settings_dropped;   // that did not fit in an ExecEvent
  std::atomic<uint64_t> segment_bytes;
  Pool<Event, 2048> events;
  Pool<ExecEvent, 288> execs;
  Pool<Mark, 4096> marks;  // apart, so that a flood of them displaces nothing
  PidSet tracer_chosen;    // processes that have called PR_SET_PTRACER, through us or themselves
  waits::Log waits;
};

}  // namespace perfwrap::journal
