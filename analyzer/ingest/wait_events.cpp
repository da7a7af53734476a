#include "analyzer/ingest/wait_events.h"

#include <algorithm>
#include <bit>

namespace perfwrap::ingest {
namespace {

// Far beyond any real time, and far from overflowing.
constexpr int64_t kLatestUs = int64_t{1} << 50;

int32_t narrowed(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, -1, INT32_MAX));
}

// A signal handler's calls end before the wait that they interrupt, which then starts after them.
void append_event(std::vector<WaitEvent>& events, WaitEvent event) {
  if (!events.empty() && event.start_ns < events.back().end_ns) {
    if (event.start_ns < events.back().start_ns) event.cpu_ns = -1;
    event.start_ns = events.back().end_ns;
    event.end_ns = std::max(event.end_ns, event.start_ns);
  }
  events.push_back(event);
}

}  // namespace

void WaitLog::add(const spool::Waits& record, ThreadWaits& thread) {
  thread.is_recorded = true;
  thread.waits = std::max(thread.waits, record.waits);
  thread.wakes = std::max(thread.wakes, record.wakes);
  const size_t count =
      std::min({record.calls.size(), record.channels.size(), record.amounts.size(),
                record.gaps_us.size(), record.lengths_us.size(), record.cpu_us.size(),
                record.gil_held_us.size(), record.gil_waited_us.size(), record.gil_takes.size()});
  int64_t end_us = 0;
  int64_t cpu_us = 0;
  for (size_t i = 0; i < count; ++i) {
    const int64_t start_us = std::clamp<int64_t>(end_us + record.gaps_us[i], 0, kLatestUs);
    end_us = std::clamp(start_us + record.lengths_us[i], start_us, kLatestUs);
    if (record.cpu_us[i] != -1)
      cpu_us = std::clamp<int64_t>(cpu_us + record.cpu_us[i], 0, kLatestUs);
    if (record.calls[i] < 0 || record.calls[i] >= static_cast<int64_t>(waits::Call::Count))
      continue;
    const auto channel = channels.find(record.channels[i]);
    append_event(thread.events, {{start_us * 1000, end_us * 1000},
                                 channel != channels.end() ? channel->second : 0,
                                 record.cpu_us[i] != -1 ? cpu_us * 1000 : -1,
                                 narrowed(record.amounts[i]),
                                 std::max(narrowed(record.gil_held_us[i]), 0),
                                 std::max(narrowed(record.gil_waited_us[i]), 0),
                                 static_cast<uint16_t>(record.gil_takes[i]),
                                 static_cast<waits::Call>(record.calls[i])});
    ++all_events;
  }
}

// Odd periods go first, then every other one of the rest, and the first stays.
void WaitLog::thin(size_t most, const std::vector<ThreadWaits*>& threads) {
  for (int stride = 1; all_events > most && bursts.size() > 1 && stride < 64; ++stride) {
    std::erase_if(bursts, [&](const auto& burst) {
      return std::countr_zero(static_cast<uint64_t>(burst.first)) < stride &&
             burst.first != bursts.begin()->first;
    });
    std::map<int64_t, int64_t> starts;  // by end
    for (const auto& [period, burst] : bursts) starts[burst.end_ns] = burst.start_ns;
    all_events = 0;
    for (ThreadWaits* thread : threads) {
      std::erase_if(thread->events, [&](const WaitEvent& event) {
        const auto next = starts.lower_bound(event.start_ns);
        return next == starts.end() || next->second > event.end_ns;
      });
      thread->events.shrink_to_fit();
      all_events += thread->events.size();
    }
  }
}

void append_waits(ThreadWaits& row, const ThreadWaits& life) {
  row.is_recorded = row.is_recorded || life.is_recorded;
  row.waits += life.waits;
  row.wakes += life.wakes;
  for (const WaitEvent& event : life.events) append_event(row.events, event);
}

}  // namespace perfwrap::ingest
