// Messages in flight. MPI delivers those of one sender, receiver, communicator and tag in order.
#pragma once

#include <memory>
#include <unordered_map>

#include "analyzer/mpi/open_calls.h"

namespace perfwrap::model {

struct Channel {
  int sender = kNone, receiver = kNone, comm = kNone, tag = 0;
  bool operator==(const Channel&) const = default;

  struct Hash {
    size_t operator()(const Channel& channel) const {
      uint64_t hash = 0;
      for (const int part : {channel.sender, channel.receiver, channel.comm, channel.tag}) {
        hash = (hash + static_cast<uint32_t>(part)) * 0x9e3779b97f4a7c15;
      }
      return hash >> 16;
    }
  };
};

// One end of a message.
struct MessageEnd {
  bool is_send = false;
  int64_t start_ns = 0, end_ns = 0, bytes = 0;
  std::shared_ptr<Rendezvous> rendezvous;  // of a send that can wait
  // Of a receive: the call that completed it, and a probe before that.
  SharedCall call, probe;
  Entries entries{};
  int64_t folded_until_ns = INT64_MIN;  // sends from before then may have been received unseen
};

class Channels {
 public:
  explicit Channels(const Replay& replay) : replay_(replay) {}
  Channels(const Channels&) = delete;
  Channels& operator=(const Channels&) = delete;
  ~Channels() { give_up(INT64_MAX); }

  void add(const Channel& channel, MessageEnd&& end);
  void give_up(int64_t before_ns);

 private:
  // All sends or all receives.
  struct Queue {
    std::vector<MessageEnd> ends;
    size_t first = 0;
  };

  [[nodiscard]] bool has_folds(const Channel& channel) const {
    return replay_.has_folds[channel.sender] || replay_.has_folds[channel.receiver];
  }
  MessageEnd pop(Queue& queue);
  void match(const Channel& channel, const MessageEnd& send, const MessageEnd& receive) const;
  void give_up(const Channel& channel, const MessageEnd& end) const;

  const Replay& replay_;
  std::unordered_map<Channel, Queue, Channel::Hash> queues_;
  size_t waiting_ = 0, tidy_at_ = 0;
};

}  // namespace perfwrap::model
