#include "analyzer/predict/thread_clocks.h"

#include <cmath>
#include <numeric>

#include "analyzer/waits/inference.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

double seconds_in(const std::vector<TimeSpan>& spans, TimeSpan within) {
  int64_t total_ns = 0;
  for (auto span = first_after(spans, within.start_ns);
       span != spans.end() && span->start_ns < within.end_ns; ++span)
    total_ns += std::min(span->end_ns, within.end_ns) - std::max(span->start_ns, within.start_ns);
  return to_seconds(std::max<int64_t>(total_ns, 0));
}

// A thread that is back from a call before a waiter has woken takes the GIL again at once.
bool keeps_gil(const WaitEvent& call, const WaitEvent& next) {
  return call.length_ns() < kCallSlackNs && next.gil_takes > 0 && next.gil_waited_us == 0;
}

}  // namespace

void Curve::add(double x, double y) {
  x_.push_back(x_.empty() ? x : std::max(x, x_.back()));
  y_.push_back(y_.empty() ? y : std::max(y, y_.back()));
}

double Curve::at(double x) const {
  const auto next = std::ranges::upper_bound(x_, x) - x_.begin();
  if (next == count_of(x_)) return y_.empty() ? 0 : y_.back();
  if (next == 0) return y_[0];
  return std::lerp(y_[next - 1], y_[next], (x - x_[next - 1]) / (x_[next] - x_[next - 1]));
}

ThreadClocks::ThreadClocks(const Model& model, ThreadId thread, TimeSpan life,
                           std::span<const Wait> idle) {
  const Thread& own = model.recording.threads[thread];
  const auto first = first_after(own.waits.events, life.start_ns - 1);
  events_ = {first, std::ranges::upper_bound(first, own.waits.events.end(), life.end_ns, {},
                                             &TimeSpan::start_ns)};
  int64_t active_ns = 0;
  int64_t from_ns = life.start_ns;
  active_.add(to_seconds(from_ns), 0);
  for (const Wait& wait : idle) {
    active_ns += wait.start_ns - std::exchange(from_ns, wait.end_ns);
    active_.add(to_seconds(wait.start_ns), to_seconds(active_ns));
    active_.add(to_seconds(wait.end_ns), to_seconds(active_ns));
  }
  active_.add(to_seconds(life.end_ns), to_seconds(active_ns + life.end_ns - from_ns));

  std::array<double, 4> sums{};
  const auto add_sums = [&](int64_t time_ns) {
    gil_held_.add(active_at(time_ns), sums[0]);
    gil_waited_.add(active_at(time_ns), sums[1]);
    gil_takes_.add(active_at(time_ns), sums[2]);
    in_calls_.add(active_at(time_ns), sums[3]);
  };
  if (std::ranges::any_of(events_, &WaitEvent::gil_held_us)) {
    add_sums(life.start_ns);
    bool has_kept = false;
    for (const WaitEvent& event : events_) {
      sums = {sums[0] + event.gil_held_us / 1e6, sums[1] + event.gil_waited_us / 1e6,
              sums[2] + event.gil_takes - (has_kept ? 1 : 0), sums[3]};
      add_sums(event.start_ns);
      has_kept = &event != &events_.back() && keeps_gil(event, *(&event + 1));
      sums[has_kept ? 0 : 3] += active_s(event);
      add_sums(event.end_ns);
    }
  }

  // The clock of a thread that spins counts its waits too, and that of folded lives starts anew.
  const Account& account = model.ledger.threads[thread];
  if (!own.uses_mpi && own.lives == 1 && account.in[kSpinning] <= kSlightShare * account.cpu_s() &&
      std::ranges::any_of(events_, [](const WaitEvent& event) { return event.cpu_ns >= 0; })) {
    read_cpu_clock(own, life, idle, std::llround(model.ledger.windows.length_s * kSecond / 4));
    return;
  }
  const Windows& windows = model.ledger.windows;
  double useful_s = 0;
  cpu_.add(0, 0);
  for (int at = windows.at(life.start_ns); at <= windows.at(life.end_ns); ++at) {
    const Slice* slice = model.slice(thread, at);
    if (slice == nullptr) continue;
    const double alive_s = windows.overlap_s(at, own.start_ns(), own.end_ns());
    if (alive_s > 0)
      useful_s += slice->useful_s() * windows.overlap_s(at, life.start_ns, life.end_ns) / alive_s;
    // The ledger takes nearly all time in MPI as waiting, which is true only on a crowded node.
    const Account& own_time = slice->account;
    if (own.uses_mpi && 4 * own_time.queue_s() < own_time.cpu_s()) {
      const double moving_s = seconds_in(model.graph.threads[thread].hand_overs,
                                         {std::max(windows.start_ns(at), life.start_ns),
                                          std::min(windows.start_ns(at + 1), life.end_ns)});
      useful_s +=
          std::min(moving_s * own_time.cpu_s() / own_time.runnable_s(), slice->mpi_waiting_s);
    }
    cpu_.add(active_at(windows.start_ns(at + 1)), useful_s);
  }
}

void ThreadClocks::read_cpu_clock(const Thread& thread, TimeSpan life, std::span<const Wait> idle,
                                  int64_t margin_ns) {
  Curve polled;
  double polled_s = 0;
  for (const Wait& wait : idle) {
    if (wait.spin <= 0) continue;
    polled.add(to_seconds(wait.start_ns), polled_s);
    polled.add(to_seconds(wait.end_ns), polled_s += wait.spin * to_seconds(wait.length_ns()));
  }
  const auto add = [&](int64_t time_ns, double cpu_s) {
    cpu_.add(active_at(time_ns), cpu_s - polled.at(to_seconds(time_ns)));
  };
  // Before the first reading and after the last, only the agent's samples tell.
  const auto sampled_s = [&](int64_t time_ns) {
    const auto next = std::ranges::lower_bound(thread.samples.begin(), thread.samples.end() - 1,
                                               time_ns, {}, &spool::ThreadSample::time_ns);
    Curve samples;
    for (const auto each : {next - (next != thread.samples.begin() ? 1 : 0), next})
      samples.add(to_seconds(each->time_ns), to_seconds(each->cpu_ns));
    return samples.at(to_seconds(time_ns));
  };
  const auto first = std::ranges::find_if(events_, [](auto& event) { return event.cpu_ns >= 0; });
  add(life.start_ns, std::min(sampled_s(life.start_ns), to_seconds(first->cpu_ns)));
  // Between two readings that are far apart, they tell when the thread ran.
  int64_t read_ns = life.start_ns;
  const auto add_samples = [&](int64_t until_ns) {
    for (auto at = std::ranges::lower_bound(thread.samples, read_ns + margin_ns, {},
                                            &spool::ThreadSample::time_ns);
         at != thread.samples.end() && at->time_ns < until_ns - margin_ns; ++at)
      add(at->time_ns, to_seconds(at->cpu_ns));
  };
  for (const WaitEvent& event : events_) {
    if (event.cpu_ns < 0) continue;
    add_samples(event.start_ns);
    add(event.start_ns, to_seconds(event.cpu_ns));
    read_ns = event.end_ns;
  }
  add_samples(life.end_ns);
  add(life.end_ns, sampled_s(life.end_ns));
}

double ThreadClocks::active_at(int64_t time_ns) const {
  return active_.at(to_seconds(time_ns));
}

double ThreadClocks::over(const Curve& curve, TimeSpan span) const {
  return curve.at(active_at(span.end_ns)) - curve.at(active_at(span.start_ns));
}

double ThreadClocks::active_s(TimeSpan span) const {
  return active_at(span.end_ns) - active_at(span.start_ns);
}

double ThreadClocks::cpu_s(TimeSpan span) const {
  return std::min(over(cpu_, span), to_seconds(span.length_ns()));
}

double ThreadClocks::gil_share(TimeSpan span) const {
  const double held_s = over(gil_held_, span);
  if (held_s <= 0) return 0;
  // A call that is over in the replay may have gone on for as long as its thread had to queue.
  const double away_s = gil_waited_s(span) + over(in_calls_, span);
  const double present_s = to_seconds(span.length_ns()) - away_s;
  // It may have queued with the GIL or without, but has fewer rivals for a CPU while it holds it.
  const double share =
      held_s / std::max(std::midpoint(std::min(cpu_s(span), present_s), present_s), held_s);
  return share > 1 - kSlightShare ? 1 : share;
}

int ThreadClocks::gil_takes(TimeSpan span) const {
  const auto until = [&](int64_t time_ns) {
    return static_cast<int>(std::ceil(gil_takes_.at(active_at(time_ns)) - 1e-3));
  };
  return until(span.end_ns) - until(span.start_ns);
}

int ThreadClocks::context(TimeSpan span) const {
  constexpr int kCalls = static_cast<int>(waits::Call::Count) + 1;
  const auto next = first_after(events_, span.start_ns + span.length_ns() / 2);
  return (next != events_.end() ? static_cast<int>(next->call) + 1 : 0) * kCalls +
         (next != events_.begin() ? static_cast<int>(next[-1].call) + 1 : 0);
}

}  // namespace perfwrap::model
