// Collectives that some of their members have come to. They are joined by their sequence numbers.
#pragma once

#include <functional>
#include <memory>

#include "analyzer/mpi/open_calls.h"

namespace perfwrap::model {

// A call that waits for a collective. One that another member of the crew holds has a ticket.
struct Waiter {
  int process = kNone;
  int64_t end_ns = 0;
  SharedCall call{};
  int64_t ticket = kNone;
};

// One member's part in one collective.
struct Joining {
  StreamId stream;
  int comm = kNone;
  int32_t sequence = 0;
  mpi::Id function{};
  int root = kNone;
  Arrival arrival{};
};

class Collectives {
 public:
  using Tell = std::function<void(const Waiter&, const PeerNews&)>;

  // Each waiter is told once.
  Collectives(const Replay& replay, const Communicators& communicators, Tell tell);
  Collectives(const Collectives&) = delete;
  Collectives& operator=(const Collectives&) = delete;
  ~Collectives() { give_up(); }

  // One that does not block stays open until its stream has finished it.
  void join(const Joining& joining, std::optional<Waiter> waiter);
  void finish(const Joining& joining, std::optional<Waiter> waiter);
  void give_up();

 private:
  struct Open;
  struct OfCommunicator {
    const std::vector<int>* members = nullptr;
    std::map<int32_t, std::shared_ptr<Open>> open;  // by sequence number
  };

  const Replay& replay_;
  Tell tell_;
  std::vector<CallTraits> traits_;  // by function, once it is needed
  std::vector<OfCommunicator> communicators_;
  std::map<std::tuple<int, int, int32_t>, std::shared_ptr<Open>> unfinished_;
};

}  // namespace perfwrap::model
