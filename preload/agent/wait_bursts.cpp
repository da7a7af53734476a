#include "preload/agent/wait_bursts.h"

#include "preload/agent/pace.h"

namespace perfwrap::agent {
namespace {

// A writer that takes this long has died, or is stopped.
constexpr int64_t kLongestWriterNs = 200 * kMillisecond;
constexpr size_t kMostChannels = 1 << 16;

int64_t to_us(int64_t ns) {
  return ns / 1000;
}

}  // namespace

WaitBursts::WaitBursts(Output& output, waits::Log& log, const MpiStreams& streams,
                       std::optional<int64_t> start_epoch_ns)
    : output_(output),
      log_(log),
      clock_(streams.clock()),
      is_on_(start_epoch_ns.has_value()),
      run_start_ns_(now_ns() - std::max<int64_t>(
                                   now_ns(CLOCK_REALTIME) - start_epoch_ns.value_or(INT64_MAX), 0)),
      next_period_ns_(run_start_ns_) {
  // The log was open before the agent came.
  plan_period();
  burst_ = {.period = period_, .start_ns = run_start_ns_};
}

// A watcher's periods come between the others, at the same times on all nodes.
void WaitBursts::plan_period() {
  const int64_t elapsed_ns = now_ns() - run_start_ns_;
  while (wait_period_start_ns(period_ + 1) <= elapsed_ns) ++period_;
  const int64_t watchers_ns = (elapsed_ns / kWatchedPeriodNs + 1) * kWatchedPeriodNs;
  next_period_ns_ = run_start_ns_ + std::min(wait_period_start_ns(period_ + 1),
                                             is_watched_ ? watchers_ns : INT64_MAX);
}

void WaitBursts::set_watched(bool is_watched) {
  if (std::exchange(is_watched_, is_watched) != is_watched && now_ns() < next_period_ns_)
    plan_period();
}

void WaitBursts::add_thread(int64_t thread, uint32_t slot) {
  if (slot == 0 || slot >= waits::kSlots || by_slot_[slot] != nullptr) return;
  Waiter& waiter = waiters_[thread];
  waiter.record.thread = thread;
  waiter.slots.push_back(slot);
  by_slot_[slot] = &waiter;
}

void WaitBursts::forget_thread(int64_t thread) {
  const auto found = waiters_.find(thread);
  if (found == waiters_.end()) return;
  write(found->second);
  if (!found->second.counts.calls.empty()) count(found->second, now_ns());
  for (const uint32_t slot : found->second.slots) {
    by_slot_[slot] = nullptr;
    for (auto& calls : log_.counts[slot]) calls = 0;
    log_.is_taken[slot] = false;
  }
  waiters_.erase(found);
}

int64_t WaitBursts::id_of(uint64_t channel) {
  if (channel == 0) return 0;
  if (channels_.size() >= kMostChannels) channels_.clear();
  const auto [known, is_new] = channels_.try_emplace(channel, last_channel_id_ + 1);
  if (is_new) output_.add(spool::WaitChannel{++last_channel_id_, as_signed(channel)});
  return known->second;
}

void WaitBursts::take(const waits::Event& event) {
  Waiter* waiter = by_slot_[event.slot % waits::kSlots];
  if (waiter == nullptr || !output_.has_room()) return;
  spool::Waits& record = waiter->record;
  if (record.calls.empty()) waiter->last_end_us = waiter->last_cpu_us = 0;
  const int64_t start_us = to_us(clock_.time_ns(event.start));
  const int64_t end_us = std::max(to_us(clock_.time_ns(event.end)), start_us);
  const int64_t cpu_us = to_us(as_signed(event.cpu_ns));
  if (event.call == waits::Call::Sleep) {
    ++sleeps_;
    slept_us_ += end_us - start_us;
  }
  record.calls.push_back(static_cast<int64_t>(event.call));
  record.channels.push_back(id_of(event.channel));
  record.amounts.push_back(event.amount != waits::kUncounted ? int64_t{event.amount} : -1);
  record.gaps_us.push_back(start_us - std::exchange(waiter->last_end_us, end_us));
  record.lengths_us.push_back(end_us - start_us);
  record.cpu_us.push_back(event.cpu_ns != 0 ? cpu_us - std::exchange(waiter->last_cpu_us, cpu_us)
                                            : -1);
  record.gil_held_us.push_back(to_us(clock_.span_ns(event.gil_held)));
  record.gil_waited_us.push_back(to_us(clock_.span_ns(event.gil_waited)));
  record.gil_takes.push_back(event.gil_takes);
}

bool WaitBursts::has_seen_sleeps() const {
  return sleeps_ > 2 && 20 * slept_us_ > to_us(now_ns() - run_start_ns_);
}

void WaitBursts::drain(uint64_t until) {
  if (!is_on_) return;
  if (until - read_ > waits::kRingEvents) read_ = until;  // the job has overwritten the log
  for (; read_ != until; ++read_) {
    const waits::Event& event = log_.ring[read_ % waits::kRingEvents];
    if (event.stamp.load(std::memory_order_acquire) == static_cast<uint32_t>(read_ + 1)) {
      take(event);
    } else {
      if (stuck_since_ns_ == 0) stuck_since_ns_ = now_ns();
      if (now_ns() - stuck_since_ns_ < kLongestWriterNs) break;
    }
    stuck_since_ns_ = 0;
  }
  log_.read = read_;
  if (now_ns() >= next_period_ns_) start_period();
  log_.granted = std::min<int64_t>(allowed_events_ - waits::kMostUnread, as_signed(read_));
}

void WaitBursts::write_burst() {
  const uint64_t closed = log_.closed;
  burst_.end_ns = closed != 0 ? clock_.time_ns(closed) : now_ns();
  if (burst_.end_ns > std::exchange(written_end_ns_, burst_.end_ns) + kMillisecond / 10 &&
      output_.has_room())
    output_.add(burst_);
}

void WaitBursts::start_period() {
  write_burst();
  const bool was_open = log_.closed == 0;
  // The numbers of a watcher's periods are odd, so that an analysis gives those up first.
  constexpr int64_t kFirstOfWatchers = 1001;
  const int64_t before = period_;
  plan_period();
  burst_.period = period_ != before
                      ? period_
                      : kFirstOfWatchers + (now_ns() - run_start_ns_) / kWatchedPeriodNs * 2;
  allowed_events_ = output_.has_room() ? as_signed(read_) + wait_events(std::ssize(waiters_)) : 0;
  log_.granted = std::min<int64_t>(allowed_events_ - waits::kMostUnread, as_signed(read_));
  burst_.start_ns = was_open ? burst_.end_ns : now_ns();
  if (was_open || !output_.has_room()) return;
  log_.opened = mpi::read_ticks();
  log_.closed = 0;
}

spool::Numbers WaitBursts::counts_of(const Waiter& waiter) const {
  spool::Numbers counts(waits::kCountedClasses);
  for (const uint32_t slot : waiter.slots) {
    for (size_t kind = 0; kind < counts.size(); ++kind)
      counts[kind] += static_cast<int64_t>(log_.counts[slot][kind] << 8 >> 8);
  }
  return counts;
}

void WaitBursts::count(Waiter& waiter, int64_t now_ns) {
  spool::Numbers calls = counts_of(waiter);
  spool::CallCounts& last = waiter.counts;
  if (last.calls.empty() && std::ranges::max(calls) == 0) return;
  if (calls == last.calls) return;
  // A run of equal counts is written as its first and last.
  if (last.time_ns < counted_ns_)
    output_.add(spool::CallCounts{waiter.record.thread, counted_ns_, last.calls});
  last = {waiter.record.thread, now_ns, std::move(calls)};
  output_.add(last);
}

void WaitBursts::count(int64_t now_ns, int64_t interval_ns) {
  if (!is_on_ || now_ns - counted_ns_ < interval_ns) return;
  for (auto& [thread, waiter] : waiters_) count(waiter, now_ns);
  counted_ns_ = now_ns;
}

void WaitBursts::write(Waiter& waiter) {
  spool::Waits& record = waiter.record;
  const spool::Numbers counts = counts_of(waiter);
  for (int kind = 0; kind < waits::kCountedClasses; ++kind)
    (kind < waits::kWakingClasses ? record.wakes : record.waits) += counts[kind];
  const int64_t calls = 1 + record.waits + record.wakes;
  if (std::exchange(waiter.written_calls, calls) != calls || !record.calls.empty())
    output_.add(record);
  record = {.thread = record.thread};
}

void WaitBursts::write() {
  if (!is_on_) return;
  for (auto& [thread, waiter] : waiters_) write(waiter);
  write_burst();
}

}  // namespace perfwrap::agent
