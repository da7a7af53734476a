#include "analyzer/mpi/channels.h"

#include "base/clock.h"

namespace perfwrap::model {
namespace {

// About 100 MB. Only lost halves pile up like that.
constexpr size_t kMostWaiting = 1 << 19;

void tell(const MessageEnd& receive, const PeerNews& news) {
  if (receive.call) receive.call->hear(news);
  if (receive.probe) receive.probe->hear(news);
}

}  // namespace

MessageEnd Channels::pop(Queue& queue) {
  MessageEnd end = std::move(queue.ends[queue.first++]);
  --waiting_;
  if (2 * queue.first >= queue.ends.size()) {
    queue.ends.erase(queue.ends.begin(), queue.ends.begin() + static_cast<ptrdiff_t>(queue.first));
    queue.first = 0;
  }
  return end;
}

void Channels::match(const Channel& channel, const MessageEnd& send,
                     const MessageEnd& receive) const {
  tell(receive, {PeerNews::kCame, WaitPattern::LateSender, channel.sender, send.start_ns});
  if (send.rendezvous) {
    send.rendezvous->receiver = channel.receiver;
    send.rendezvous->entries = receive.entries;
  }
  if (!has_folds(channel)) {
    replay_.listener.on_message({channel.sender, send.start_ns, send.end_ns},
                                {channel.receiver, receive.start_ns, receive.end_ns});
  }
}

void Channels::give_up(const Channel& channel, const MessageEnd& end) const {
  if (has_folds(channel))
    tell(end, {PeerNews::kFolded, WaitPattern::LateSender, channel.sender, 0, end.bytes});
}

void Channels::give_up(int64_t before_ns) {
  for (auto each = queues_.begin(); each != queues_.end();) {
    Queue& queue = each->second;
    while (!queue.ends.empty() && queue.ends[queue.first].end_ns < before_ns)
      give_up(each->first, pop(queue));
    each = queue.ends.empty() ? queues_.erase(each) : std::next(each);
  }
}

void Channels::add(const Channel& channel, MessageEnd&& end) {
  const bool may_skip = has_folds(channel);
  const int64_t error_ns =
      may_skip
          ? clock_error_ns(replay_.recording, channel.sender, channel.receiver).value_or(kSecond)
          : 0;
  Queue& queue = queues_[channel];
  while (!queue.ends.empty() && queue.ends[queue.first].is_send != end.is_send) {
    const MessageEnd& other = queue.ends[queue.first];
    const MessageEnd& send = end.is_send ? end : other;
    const MessageEnd& receive = end.is_send ? other : end;
    const bool send_is_stale = send.start_ns < receive.folded_until_ns;
    if (!send_is_stale && (!may_skip || send.start_ns <= receive.end_ns + error_ns)) {
      match(channel, send, receive);
      pop(queue);
      return;
    }
    if (send_is_stale == end.is_send) return give_up(channel, end);
    give_up(channel, pop(queue));
  }
  const int64_t now_ns = end.end_ns;
  queue.ends.push_back(std::move(end));
  // A program that gives each message a tag of its own leaves an empty queue for each.
  if (++waiting_ + queues_.size() < tidy_at_) return;
  give_up(waiting_ > kMostWaiting ? now_ns : INT64_MIN);
  tidy_at_ = 2 * (waiting_ + queues_.size()) + kMostWaiting / 8;
}

}  // namespace perfwrap::model
