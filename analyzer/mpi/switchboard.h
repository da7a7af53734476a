// Takes each half of a message or collective to where the others come. That is this process, unless
// a crew shares the replay: then a message goes to the member that holds its receiver, the
// collectives go to all members in turn, and a ticket brings the answer back.
#pragma once

#include "analyzer/mpi/channels.h"
#include "analyzer/mpi/collectives.h"

namespace perfwrap::model {

class Switchboard {
 public:
  Switchboard(const Replay& replay, const Communicators& communicators);

  void send(const Channel& channel, MessageEnd&& end);
  void receive(const Channel& channel, MessageEnd&& end) { channels_.add(channel, std::move(end)); }
  void join(const Communicator& comm, const Joining& joining, SharedCall call) {
    route(Letter::Join, comm, joining, std::move(call));
  }
  void finish(const Communicator& comm, const Joining& joining, SharedCall call) {
    route(Letter::Finish, comm, joining, std::move(call));
  }

  // Whether so much waits for other members that it should go now.
  [[nodiscard]] bool is_full() const;
  // With all members at once. Each says how far it has come, and gets the least of those times.
  int64_t exchange(int64_t reached_ns);
  // Once all have come to their end.
  void give_up();

 private:
  enum class Letter : uint8_t { Send, Received, Join, Finish, News };

  template <class T>
  class Tickets {
   public:
    int64_t add(T value) {
      if (spare_.empty()) spare_.push_back(std::ssize(held_));
      const int64_t ticket = spare_.back();
      spare_.pop_back();
      (ticket == std::ssize(held_) ? held_.emplace_back() : held_[ticket]) = std::move(value);
      return ticket;
    }
    T take(int64_t ticket) {
      spare_.push_back(ticket);
      return std::move(held_[ticket]);
    }

   private:
    std::vector<T> held_;
    std::vector<int64_t> spare_;
  };

  void route(Letter kind, const Communicator& comm, const Joining& joining, SharedCall call);
  template <class... Values>
  void post(int member, Letter kind, const Values&... values);
  void read(int from, WireReader& letters);

  const Recording& recording_;
  Strings outgoing_;  // by member
  size_t outgoing_letters_ = 0;
  Tickets<SharedCall> calls_;
  Tickets<std::shared_ptr<Rendezvous>> sends_;
  Channels channels_;
  Collectives collectives_;
};

}  // namespace perfwrap::model
