// What the replay in matching.cpp keeps until the other half turns up. Each piece is shared by all
// that still wait for it, and settles itself when the last lets go: so whatever is given up, at a
// fold or at the end, is reported too.
#pragma once

#include <array>
#include <deque>
#include <utility>

#include "analyzer/mpi/matching.h"

namespace perfwrap::model {

struct Replay;

// What a call has learnt of one peer that it needed.
struct PeerNews {
  enum Kind : uint8_t {
    kNothing,
    kCame,    // then. One that came only after the call had ended was not needed
    kFolded,  // its own call, which was short therefore: it came shortly before this one ended
  };
  Kind kind = kNothing;
  WaitPattern pattern = WaitPattern::LateSender;
  int process = kNone;
  int64_t time_ns = 0, bytes = 0;
};

class OpenCall {
 public:
  // It needs one more peer, of which it then hears.
  void expect() { ++expected_; }
  void hear(const PeerNews& news);

  [[nodiscard]] const MatchedCall& call() const { return call_; }
  [[nodiscard]] std::optional<int64_t> clock_error_ns(int peer) const;

 private:
  friend class SharedCall;
  // Its time and process. The order in which peers are heard of must not matter.
  using Peer = std::pair<int64_t, int>;

  void settle();

  Replay* replay_ = nullptr;
  int process_ = kNone;
  MatchedCall call_;
  int holders_ = 0, expected_ = 0;
  Peer last_{INT64_MIN, kNone}, last_sender_{INT64_MIN, kNone};
};

struct Replay {
  const Recording& recording;
  MatchListener& listener;
  std::vector<bool> has_folds;  // by process
  // Most calls are open for a moment, and the allocator would take a fifth of the time.
  std::deque<OpenCall> calls{};
  std::vector<OpenCall*> spare_calls{};
};

class SharedCall {
 public:
  SharedCall() = default;
  SharedCall(Replay& replay, ProcessId process, const MatchedCall& call);
  SharedCall(const SharedCall& other) : call_(other.call_) {
    if (call_ != nullptr) ++call_->holders_;
  }
  SharedCall(SharedCall&& other) noexcept : call_(std::exchange(other.call_, nullptr)) {}
  SharedCall& operator=(SharedCall other) noexcept {
    std::swap(call_, other.call_);
    return *this;
  }
  ~SharedCall() {
    if (call_ != nullptr && --call_->holders_ == 0) call_->settle();
  }

  explicit operator bool() const { return call_ != nullptr; }
  OpenCall* operator->() const { return call_; }

 private:
  OpenCall* call_ = nullptr;
};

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

}  // namespace perfwrap::model
