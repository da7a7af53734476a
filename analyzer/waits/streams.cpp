#include "analyzer/waits/streams.h"

#include "base/clock.h"
#include "catalog/system.h"

namespace perfwrap::model {
namespace {

// From the last sample before to the first after.
int64_t most_queued_ns(const Thread& thread, TimeSpan span) {
  const auto time_of = &spool::ThreadSample::time_ns;
  const auto first = std::ranges::upper_bound(thread.samples, span.start_ns, {}, time_of);
  const auto last = std::ranges::lower_bound(thread.samples, span.end_ns, {}, time_of);
  return (last != thread.samples.end() ? *last : thread.totals()).queue_ns -
         (first != thread.samples.begin() ? first[-1].queue_ns : 0);
}

}  // namespace

// How many bytes were in it when the burst began, at the least. Nothing if they cannot be
// counted.
std::optional<int64_t> StreamMatcher::backlog_of(const ChannelUses& writes,
                                                 const ChannelUses& reads) const {
  const auto is_uncounted = [](const ChannelUse& use) { return use.event->amount < 0; };
  if (writes.empty() || std::ranges::any_of(writes, is_uncounted) ||
      std::ranges::any_of(reads, is_uncounted))
    return std::nullopt;
  int64_t missing = 0;
  int64_t backlog = 0;
  auto write = writes.begin();
  for (const ChannelUse& read : reads) {
    if (read.event->end_ns > burst_.end_ns) continue;
    for (; write != writes.end() && write->order() < read.order(); ++write)
      missing -= write->event->amount;
    backlog = std::max(backlog, missing += read.event->amount);
  }
  for (; write != writes.end(); ++write) missing -= write->event->amount;
  // Between nodes the clocks may disagree, but a stream is empty when it starts.
  return burst_.start_ns == 0 && missing <= 0 ? 0 : backlog;
}

void StreamMatcher::match_stream(const ChannelUses& writes, const ChannelUses& reads) {
  if (reads.empty() && writes.empty()) return;
  const uint64_t key = (reads.empty() ? writes : reads)[0].event->channel;
  const Through through = through_of(key);
  const std::optional<int64_t> backlog = backlog_of(writes, reads);
  std::vector<int64_t> written{backlog.value_or(0)};  // before each write
  for (const ChannelUse& write : writes) written.push_back(written.back() + write.event->amount);
  std::vector<int64_t> read_bytes;  // after each read
  bool was_empty = burst_.start_ns == 0;
  for (const ChannelUse& read : reads) {
    read_bytes.push_back((read_bytes.empty() ? 0 : read_bytes.back()) + read.event->amount);
    const auto last = backlog
                          ? std::ranges::lower_bound(written, read_bytes.back()) - written.begin()
                          : std::ranges::upper_bound(writes, read.order(), {}, &ChannelUse::order) -
                                writes.begin();
    if (last > 0 && last <= count_of(writes) && read.event->amount != 0) {
      Moment source = writes[last - 1].start();
      source.time_ns = std::min(source.time_ns, read.event->end_ns);
      const bool may_be_held = through == Through::Socket && last > 1 &&
                               writes[last - 2].event + 1 == writes[last - 1].event &&
                               writes[last - 1].event->amount < catalog::kLargestSegmentBytes;
      sources_[read.event] = {source, channel_, may_be_held};
      if (may_be_held && awaits_held_message(read, source)) continue;
      if (Wait* wait = depend(read, source, through, true)) {
        wait->is_remote =
            recording_.process_of(source.thread).node != recording_.process_of(read.thread).node;
        was_empty = was_empty || wait->length_ns() >= kShortestWaitNs;
      }
    } else if (!backlog || read.event->amount == 0 || read.event->end_ns > burst_.end_ns) {
      add_unmatched(read, through);
    }
  }
  for (size_t i = 0; i < writes.size(); ++i) {
    const int64_t room = through == Through::Pipe ? waits::kPipeBytes : catalog::kSocketBytes;
    const auto frees = std::ranges::lower_bound(read_bytes, written[i + 1] - room);
    const bool is_counted = backlog && written[i + 1] > room && frees != read_bytes.end();
    // A burst does not show how full a channel is whose reader never waits.
    const auto before =
        std::ranges::upper_bound(reads, writes[i].event->start_ns, {}, &ChannelUse::order);
    int64_t unread =
        written[i + 1] - (before != reads.begin() ? read_bytes[before - reads.begin() - 1] : 0);
    if (through == Through::Socket)
      unread += unread / std::max(writes[i].event->amount, 1) * (room / catalog::kSocketMessages);
    const Fill fill = !was_empty                      ? Fill::Unknown
                      : !backlog || 2 * unread > room ? Fill::MaybeFull
                                                      : Fill::HasRoom;
    match_write(writes[i], reads, is_counted ? &reads[frees - read_bytes.begin()] : nullptr, fill);
  }
}

// A write is also slow when the reader that it has woken takes its CPU.
void StreamMatcher::match_write(const ChannelUse& write, const ChannelUses& reads,
                                const ChannelUse* freeing, Fill fill) {
  const bool may_be_full = fill != Fill::HasRoom;
  const WaitEvent& event = *write.event;
  const auto next = std::ranges::upper_bound(reads, event.start_ns + 1, {}, &ChannelUse::order);
  const auto end = std::ranges::upper_bound(reads, event.end_ns + 1, {}, &ChannelUse::order);
  const Through through = through_of(event.channel);
  int64_t copies_from_ns = event.start_ns;
  if (const ChannelUse* last = event.amount < 0 && end - next > 1 ? &end[-1] : freeing;
      last != nullptr && last != std::to_address(next) && await_streaming(write, *last))
    return;
  if (may_be_full && event.length_ns() >= kShortestWaitNs && next != end &&
      (next->event->start_ns > event.start_ns || fill == Fill::Unknown)) {
    // A large message then streams, and a small one gets room after one read or many.
    const ChannelUse& reader = event.amount > waits::kPipeBytes ? *next : end[-1];
    Wait& wait = add_wait(write, Wait::kWoken, through, reader.start());
    if (&reader == &*next && event.amount > waits::kPipeBytes)
      wait.end_ns = std::min(wait.end_ns, reader.event->start_ns);
    wait.for_room = true;
    copies_from_ns = wait.end_ns;
  } else if (may_be_full && event.end_ns > burst_.end_ns) {
    return add_unmatched(write, through);
  } else if (freeing != nullptr && freeing->event->start_ns < event.start_ns) {
    depend(write, freeing->start(), through);
  }
  if (!reads.empty())
    graph_.threads[write.thread].hand_overs.push_back({copies_from_ns, event.end_ns});
}

// A message that is larger than its channel is over only when the reader has taken all but its end.
// Returns whether that has happened. The copying counts as if it came first.
bool StreamMatcher::await_streaming(const ChannelUse& write, const ChannelUse& last_read) {
  const WaitEvent& event = *write.event;
  const int64_t read_ns = last_read.event->start_ns;
  if (last_read.thread == write.thread || read_ns <= event.start_ns || read_ns >= event.end_ns ||
      event.end_ns > burst_.end_ns || event.start_ns < burst_.start_ns ||
      (event.amount >= 0 && event.amount <= waits::kPipeBytes))
    return false;
  // No copy is slower than a nanosecond a byte.
  const int64_t copied_ns =
      event.start_ns + std::min<int64_t>(std::max(event.amount, 0), (read_ns - event.start_ns) / 2);
  graph_.threads[write.thread].hand_overs.push_back({event.start_ns, copied_ns});
  Wait& wait = add_wait(write, Wait::kWoken, through_of(event.channel), last_read.start());
  wait.start_ns = copied_ns;
  wait.for_room = true;
  return true;
}

// TCP keeps a small write that follows another until the reader acknowledges that one, and a
// reader that has no answer yet puts that off. Returns whether this has happened.
bool StreamMatcher::awaits_held_message(const ChannelUse& use, Moment source) {
  const TimeSpan way{std::max(source.time_ns, use.event->start_ns), use.event->end_ns};
  if (way.length_ns() < catalog::kShortestDelayedAckNs ||
      2 * most_queued_ns(recording_.threads[use.thread], way) > way.length_ns())
    return false;
  Wait& wait = add_wait(use, Wait::kWoken, Through::Socket, source);
  wait.is_remote = wait.is_held_back = true;
  return true;
}

// What made a descriptor ready shows in the reads that follow.
void StreamMatcher::match_poll(const ChannelUse& poll, std::span<const WaitEvent> later) {
  const Source* first = nullptr;
  Through through = Through::Unknown;
  for (const WaitEvent& event : later) {
    if (event.call == waits::Call::Poll || event.call == waits::Call::TimedOut ||
        (first != nullptr && event.start_ns > poll.event->end_ns + kMillisecond))
      break;
    const auto source = sources_.find(&event);
    if (source == sources_.end() || source->second.time_ns > poll.event->end_ns ||
        (first != nullptr && first->time_ns <= source->second.time_ns))
      continue;
    first = &source->second;
    through = through_of(event.channel);
  }
  if (first == nullptr) return add_unmatched(poll, through);
  channel_ = first->channel;
  if (!(first->may_be_held && awaits_held_message(poll, *first)) &&
      first->time_ns >= poll.event->start_ns)
    depend(poll, *first, through);
  channel_ = kNone;
}

}  // namespace perfwrap::model
