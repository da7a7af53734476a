// Replays all ranks' MPI calls side by side, and joins each with its other half: a receive with its
// send, a collective with the same one on the other ranks. It holds only what is still unmatched.
//
// Collectives are joined by their sequence numbers, and messages in the order of their channel. A
// fold breaks that order, so around one a match must also be possible in time.
#pragma once

#include <span>

#include "analyzer/mpi/call_kind.h"
#include "analyzer/mpi/communicators.h"
#include "schemas/wait_pattern.h"

namespace perfwrap::model {

// Polls that found nothing, with next to nothing between them.
struct PollRun {
  int64_t start_ns = 0, end_ns = 0;
  int64_t inside_ns = 0, calls = 0;
  uint32_t site = 0;  // of the first
  int64_t awake_ns = 0;
};

struct MatchedCall {
  StreamId stream;
  uint32_t site = 0;
  const CallTraits* traits = nullptr;
  int64_t start_ns = 0, end_ns = 0;
  // The last peer that it needed came then. Without one, this is when it began to wait.
  int64_t came_ns = 0;
  int late = kNone;  // that peer's process, if known
  WaitPattern pattern = WaitPattern::LateSender;
  // Some of what it needed was not found, so the rest of the call may be waiting too.
  bool unmatched = false;
  int64_t bytes = 0;  // that it was given or, for a receive, got
  int peer = kNone;   // the process that it sent to or received from, or its root
  PollRun polls{};    // that led up to it, and so waited for the same

  [[nodiscard]] int64_t waits_from_ns() const {
    return polls.calls > 0 ? polls.start_ns : start_ns;
  }
  // Within the call itself.
  [[nodiscard]] int64_t waited_until_ns() const { return std::max(came_ns, start_ns); }
};

struct Arrival {
  ProcessId process;
  int64_t start_ns = 0, end_ns = 0;
  bool has_data = false;
};

class MatchListener {
 public:
  MatchListener() = default;
  MatchListener(const MatchListener&) = delete;
  MatchListener& operator=(const MatchListener&) = delete;
  virtual ~MatchListener() = default;

  // Without them, only a sample of the collectives is matched, which is much faster.
  [[nodiscard]] virtual bool wants_messages() const { return true; }
  [[nodiscard]] virtual bool wants_calls_between(int64_t /*from_ns*/, int64_t /*to_ns*/) const {
    return true;
  }
  // For the like listener in each helper of a crew.
  [[nodiscard]] virtual std::string orders() const { return ""; }
  // Now and then: how far all streams have come. Only calls that waited long start earlier.
  virtual void on_progress(int64_t /*time_ns*/) {}
  // Each call once, in no particular order.
  virtual void on_call(const MatchedCall& /*call*/) {}
  // After a fold that may hide messages, which one of polls does not.
  virtual void on_hidden_calls(int64_t /*calls*/) {}
  virtual void on_fold(int /*stream*/, int64_t /*start_ns*/, int64_t /*end_ns*/, int64_t /*calls*/,
                       int64_t /*inside_ns*/, bool /*are_polls*/) {}
  virtual void on_send(int /*sender*/, int /*receiver*/, int64_t /*bytes*/) {}
  // Of streams without folds, whose order is certain.
  virtual void on_message(const Arrival& /*send*/, const Arrival& /*receive*/) {}
  // Once all members have come, with the earliest first. `root` is a process, or kNone.
  virtual void on_collective(const CallTraits& /*traits*/, std::span<const Arrival> /*arrivals*/,
                             int /*root*/) {}
};

// How far a process had come when its recording ended.
struct Progress {
  std::map<int, int32_t> last_collective;  // by communicator
  std::map<int, int64_t> open_receives;    // by the process that they are from; kNone is any
  StreamId last_stream;
  uint32_t last_site = 0;
  int64_t last_end_ns = 0;
  bool folded = false;
  PW_FIELDS(last_collective, open_receives, last_stream, last_site, last_end_ns, folded)
};

// The result is indexed by process. In a crew all members call it, each for the streams that it
// holds, and their listeners together hear what a single one would.
std::vector<Progress> match_calls(const Recording& recording, const Communicators& communicators,
                                  MatchListener& listener);

// How far apart two processes' clocks may be. Nothing if only their wall clocks relate them.
std::optional<int64_t> clock_error_ns(const Recording& recording, int a, int b);

}  // namespace perfwrap::model
