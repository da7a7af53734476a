#include "analyzer/waits/closed_streams.h"

namespace perfwrap::model {
namespace {

using waits::Call;

// The read that ended the wait with no bytes, itself or after a poll. Null if there is none.
const WaitEvent* end_of_stream(const std::vector<WaitEvent>& events, const Wait& wait) {
  auto call = first_after(events, wait.end_ns - 1);
  if (call != events.end() && call->call == Call::Poll) ++call;
  return call != events.end() && call->call == Call::Read && call->amount == 0 ? &*call : nullptr;
}

}  // namespace

void infer_closers(const Recording& recording, const Roles& roles, Graph& graph) {
  std::map<ChannelKey, std::vector<std::pair<ThreadId, Wait*>>> ended;
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
    for (Wait& wait : graph.threads[thread].waits) {
      if (wait.kind != Wait::kOutside || !roles.is_member[thread]) continue;
      if (const WaitEvent* read = end_of_stream(recording.threads[thread].waits.events, wait))
        ended[channel_key(recording, thread, read->channel)].emplace_back(thread, &wait);
    }
  }
  if (ended.empty()) return;
  std::map<ChannelKey, std::map<int64_t, ThreadId>> writers;  // by the time of each write
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
    for (const WaitEvent& event : recording.threads[thread].waits.events) {
      if (event.call != Call::Write) continue;
      const ChannelKey key = channel_key(recording, thread, event.channel);
      if (ended.contains(key)) writers[key][event.start_ns] = thread;
    }
  }
  for (const auto& [key, writes] : writers) {
    for (const auto& [reader, wait] : ended[key]) {
      const auto after = writes.upper_bound(wait->end_ns);
      if (after == writes.begin()) continue;
      const ThreadId writer = std::prev(after)->second;
      const int64_t closed_ns = std::min(wait->end_ns, recording.threads[writer].end_ns());
      // If it was gone before, another has held the stream open.
      if (writer == reader || closed_ns < wait->start_ns) continue;
      *wait = {*wait, Wait::kWoken, through_of(key.second), {writer, closed_ns}, wait->channel};
      wait->is_inferred = wait->is_remote = true;
    }
  }
}

}  // namespace perfwrap::model
