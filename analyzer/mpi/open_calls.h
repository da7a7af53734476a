// What the replay in matching.cpp keeps until the other half turns up. Each piece is shared by all
// that still wait for it, and settles itself when the last lets go: so whatever is given up, at a
// fold or at the end, is reported too.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "analyzer/mpi/matching.h"

namespace perfwrap::model {

struct Replay {
  const Recording& recording;
  MatchListener& listener;
  std::vector<bool> has_folds;  // by process
};

class OpenCall {
 public:
  OpenCall(const Replay& replay, ProcessId process, const MatchedCall& call)
      : replay_(replay), process_(process), call_(call) {}
  OpenCall(const OpenCall&) = delete;
  OpenCall& operator=(const OpenCall&) = delete;
  ~OpenCall();

  // It needs one more peer. Each of the next two answers one such need.
  void expect() { ++expected_; }
  // A peer that came only after the call had ended was not needed.
  void peer_came(ProcessId process, int64_t time_ns, WaitPattern pattern);
  // The peer's own call was folded, so it was short: it came shortly before this one ended.
  void peer_was_folded(ProcessId process, int64_t bytes, WaitPattern pattern);

  [[nodiscard]] int process() const { return process_; }
  [[nodiscard]] const MatchedCall& call() const { return call_; }
  [[nodiscard]] std::optional<int64_t> clock_error_ns(int peer) const {
    return model::clock_error_ns(replay_.recording, process_, peer);
  }

 private:
  const Replay& replay_;
  int process_;
  MatchedCall call_;
  int expected_ = 0;
  int late_sender_ = kNone;
};
using SharedCall = std::shared_ptr<OpenCall>;

// When a receiver entered MPI: to post the receive, for the call before the last, and to complete
// it.
using Entries = std::array<int64_t, 3>;

// A send that may wait for its receiver, and the call in which it would.
struct Rendezvous {
  Rendezvous() = default;
  Rendezvous(const Rendezvous&) = delete;
  Rendezvous& operator=(const Rendezvous&) = delete;
  ~Rendezvous();

  SharedCall sender;
  int64_t bytes = 0;
  int receiver = kNone;  // once matched
  Entries entries{};
};

// One collective on one communicator.
struct OpenCollective {
  OpenCollective(const Replay& of, const Communicator& on, const CallTraits& what, int root_process)
      : replay(of), members(*on.members), traits(what), root(root_process) {}
  OpenCollective(const OpenCollective&) = delete;
  OpenCollective& operator=(const OpenCollective&) = delete;
  ~OpenCollective();

  const Replay& replay;
  const std::vector<int>& members;
  const CallTraits& traits;
  int root;
  bool agrees = true;  // all called the same function
  std::vector<Arrival> arrivals;
  std::vector<SharedCall> waiters;
};

}  // namespace perfwrap::model
