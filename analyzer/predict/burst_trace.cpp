#include "analyzer/predict/burst_trace.h"

#include <cmath>

#include "analyzer/predict/burst_marks.h"
#include "analyzer/predict/losses.h"
#include "analyzer/predict/shares.h"
#include "analyzer/predict/thread_clocks.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// More hand-overs of the GIL within one step would only slow the replay.
constexpr int kMostGilTakes = 8;

// When a rank had started MPI.
int64_t start_end_ns(const Model& model, ThreadId thread) {
  const Thread& own = model.recording.threads[thread];
  if (const auto rank = model.mpi.ranks.find(own.process); rank != model.mpi.ranks.end())
    return rank->second.start_ns;
  return own.start_ns();
}

class LaneTracer {
 public:
  LaneTracer(const Model& model, const TeamWorks& teams, Mixer& mixer, const ThreadMarks& marks,
             const Part& burst, TimeSpan members, const Account& account, Lane& lane)
      : model_(model),
        teams_(teams),
        mixer_(mixer),
        marks_(marks),
        members_(members),
        account_(account),
        lane_(lane),
        clocks_(model, lane.thread, marks.life, marks.idle),
        burst_ns_(burst.length_ns()),
        now_ns_(marks.life.start_ns),
        started_ns_(start_end_ns(model, lane.thread)) {}

  // `spinners_share` is of the time for which others in its process hold the GIL.
  void trace(bool is_restarted, double spinners_share) {
    measure_hidden_time(spinners_share);
    for (const Step& mark : marks_.marks) {
      go_to(mark.end_ns);
      lane_.steps.push_back(mark);
      holds_ += mark.kind == Step::kTake ? 1 : mark.kind == Step::kRelease ? -1 : 0;
      if (is_restarted && mark.purpose == Purpose::Launch && mark.kind == Step::kAwait &&
          (mark.is_starting || model_.recording.threads[lane_.thread].lives > 1)) {
        born_at_ = count_of(lane_.steps);
      } else if (mark.is_input && !mark.is_from_child && born_at_ != kNone) {
        // From its birth until it first takes a task, it was getting ready for that.
        for (Step& step : std::span(lane_.steps).subspan(std::exchange(born_at_, kNone)))
          step.is_starting = true;
      }
    }
    go_to(marks_.life.end_ns);
  }

 private:
  // Between its calls a thread also queues, which the replay brings back by itself, and waits in
  // ways that are not wrapped, which stay as they are.
  void measure_hidden_time(double spinners_share) {
    // The account of a thread that was killed ends at its last sample, and its calls go on.
    const TimeSpan accounted{marks_.life.start_ns,
                             std::clamp(model_.recording.threads[lane_.thread].end_ns(),
                                        marks_.life.start_ns, marks_.life.end_ns)};
    const double off_s = clocks_.active_s(accounted) - clocks_.cpu_s(accounted);
    const double gil_s = std::max(clocks_.gil_waited_s(accounted), account_.in[kOnGil]);
    const double hidden_s = std::max(off_s - account_.queue_s() - gil_s - account_.in[kSpinning],
                                     std::min(off_s, account_.in[kOnStorage]));
    // A spinner's lane takes no GIL, so the replay would not bring those waits back.
    if (off_s > 0) behind_spinner_share_ = spinners_share * std::min(gil_s / off_s, 1.0);
    if (hidden_s <= 0 || off_s <= 0) return;
    hidden_share_ = std::min(hidden_s / off_s, 1.0);
    double slept_s = 0;
    for (const Wait& wait : marks_.idle)
      slept_s += wait.kind == Wait::kSleep || wait.through == Through::Polling
                     ? to_seconds(wait.length_ns())
                     : 0;
    hidden_as_ = 3 * account_.in[kOnStorage] > hidden_s            ? Purpose::Storage
                 : 2 * (account_.in[kAsleep] - slept_s) > hidden_s ? Purpose::Sleep
                                                                   : Purpose::Outside;
    overseer_ = !model_.roles.is_member[lane_.thread] && hidden_as_ != Purpose::Storage &&
                hidden_s > std::min(kSlightShare * model_.wall_s(), to_seconds(burst_ns_) / 2);
  }

  void go_to(int64_t until_ns) {
    const std::vector<TimeSpan>& hand_overs = model_.graph.threads[lane_.thread].hand_overs;
    while (now_ns_ < until_ns) {
      while (next_idle_ < marks_.idle.size() && marks_.idle[next_idle_].end_ns <= now_ns_)
        ++next_idle_;
      const Wait* wait = next_idle_ < marks_.idle.size() ? &marks_.idle[next_idle_] : nullptr;
      TimeSpan span{now_ns_, until_ns};
      if (wait != nullptr && wait->start_ns <= now_ns_) {
        span.end_ns = std::min(until_ns, wait->end_ns);
        if (!wait->is_for_others()) add_wait(span, *wait);
      } else {
        if (wait != nullptr) span.end_ns = std::min(until_ns, wait->start_ns);
        const auto moving = first_after(hand_overs, now_ns_);
        const bool moves = moving != hand_overs.end() && moving->start_ns <= now_ns_;
        if (moving != hand_overs.end())
          span.end_ns = std::min(span.end_ns, moves ? moving->end_ns : moving->start_ns);
        add_work(span, moves ? Purpose::HandOver : Purpose::Work);
      }
      now_ns_ = span.end_ns;
    }
  }

  // Steps that differ in length by less than about four times may be alike.
  [[nodiscard]] int context_of(TimeSpan span, double seconds) const {
    return clocks_.context(span) * 64 + std::ilogb(1 + seconds * 1e4) / 2;
  }

  [[nodiscard]] Step step_at(TimeSpan span, Step::Kind kind, Purpose purpose) const {
    Step step{span, kind, purpose};
    step.is_starting = span.start_ns < started_ns_;
    step.is_locked = holds_ > 0;
    return step;
  }

  void add_timed(Step step, double seconds, int context) {
    if (seconds <= 0) return;
    step.seconds = static_cast<float>(seconds);
    step.id = mixer_.add(lane_.thread, step, context);
    lane_.steps.push_back(step);
  }

  void add_wait(TimeSpan span, const Wait& wait) {
    Step rest =
        step_at(span, Step::kRest, wait.kind == Wait::kOutside ? Purpose::Outside : Purpose::Sleep);
    rest.is_spinning = wait.through == Through::Spinning;
    rest.is_for_device = wait.through == Through::Device;
    add_timed(rest, to_seconds(span.length_ns()), context_of(wait, to_seconds(wait.length_ns())));
  }

  void add_work(TimeSpan whole, Purpose purpose) {
    const Windows& windows = model_.ledger.windows;
    const int context = context_of(whole, clocks_.cpu_s(whole));
    const bool is_long = to_seconds(whole.length_ns()) > windows.length_s;
    for (TimeSpan span{whole.start_ns, whole.start_ns}; span.end_ns < whole.end_ns;) {
      span.start_ns = span.end_ns;
      const int window = windows.at(span.start_ns + 1);
      const int64_t window_end_ns = windows.start_ns(window + 1);
      span.end_ns = is_long && window_end_ns > span.start_ns ? std::min(window_end_ns, whole.end_ns)
                                                             : whole.end_ns;
      Step run = step_at(span, Step::kRun, purpose);
      run.gil_share = static_cast<float>(clocks_.gil_share(span));
      // After a call that takes no time, it has the GIL back before a waiter is awake.
      run.gil_takes = static_cast<uint8_t>(
          std::clamp(clocks_.gil_takes(span), 0, run.gil_share < 1 ? kMostGilTakes : 1));
      const TeamWork* team = purpose == Purpose::Work ? teams_.of(lane_.thread, window) : nullptr;
      if (team != nullptr) {
        add_team_work(*team, run, {windows.start_ns(window), window_end_ns});
        continue;
      }
      const double cpu_s = clocks_.cpu_s(span);
      add_timed(run, cpu_s, context);
      add_timed(step_at(span, Step::kRest, Purpose::PollDelay),
                behind_spinner_share_ * (to_seconds(span.length_ns()) - cpu_s), context);
      if (overseer_ && span.end_ns > members_.start_ns && span.start_ns < members_.end_ns) continue;
      add_timed(step_at(span, Step::kRest, purpose == Purpose::Work ? hidden_as_ : purpose),
                hidden_share_ * (to_seconds(span.length_ns()) - cpu_s), context);
    }
  }

  void add_team_work(const TeamWork& team, const Step& run, TimeSpan window) {
    const TimeSpan seen{std::max(window.start_ns, marks_.life.start_ns),
                        std::min(window.end_ns, marks_.life.end_ns)};
    const double seen_s = std::max(clocks_.active_s(seen), to_seconds(run.length_ns()));
    const double active_s =
        seen_s * to_seconds(window.length_ns()) / std::max(to_seconds(seen.length_ns()), seen_s);
    const double share = to_seconds(run.length_ns()) / active_s;
    add_team_steps(team, share, run, mixer_, lane_);
    const double rest_s = std::max(active_s - team.queue_s - team.wall_s(), 0.0);
    const double for_team_s = std::min(rest_s, team.waiting_s);
    Step rest = step_at(run, Step::kRest, Purpose::ForPeers);
    rest.team = TeamPart::Uneven;
    rest.seconds = static_cast<float>(share * for_team_s * (1 - team.fork_join_share));
    if (rest.seconds > 0) lane_.steps.push_back(rest);
    rest.purpose = Purpose::HandOver;
    rest.team = TeamPart::Together;
    rest.seconds = static_cast<float>(share * for_team_s * team.fork_join_share);
    if (rest.seconds > 0) lane_.steps.push_back(rest);
    add_timed(step_at(run, Step::kRest, hidden_as_), share * (rest_s - for_team_s), 0);
  }

  const Model& model_;
  const TeamWorks& teams_;
  Mixer& mixer_;
  const ThreadMarks& marks_;
  TimeSpan members_;        // from the first one's start to the last one's end
  const Account& account_;  // within the burst
  Lane& lane_;
  const ThreadClocks clocks_;
  int64_t burst_ns_, now_ns_, started_ns_;
  size_t next_idle_ = 0;
  int holds_ = 0, born_at_ = kNone;
  bool overseer_ = false;    // it is no member, and waits in hidden ways for as long as those run
  double hidden_share_ = 0;  // of its time off the CPUs between calls
  double behind_spinner_share_ = 0;  // likewise
  Purpose hidden_as_ = Purpose::Outside;
};

// Of the CPU time of the other threads in its process, for a thread that waits for the GIL.
double spinning_share_beside(const Account& own, Account process) {
  process.add(own, -1);
  return own.in[kOnGil] > 0 && process.cpu_s() > 0
             ? std::clamp(process.in[kSpinning] / process.cpu_s(), 0.0, 1.0)
             : 0;
}

}  // namespace

PartTrace trace_burst(const Model& model, const Part& burst, const TeamWorks& teams, Mixer& mixer) {
  std::map<int, int> seat_of;
  Machine machine = measure_machine(model, burst, seat_of);
  std::map<int, Account> accounts;
  std::map<int, Account> processes;  // without their teams
  Account all;
  each_slice(model, burst, [&](const Slice& slice, double share) {
    all.add(slice.account, share);
    accounts[slice.thread].add(slice.account, share);
    if (model.roles.master_of[slice.thread] == kNone)
      processes[model.recording.threads[slice.thread].process].add(slice.account, share);
  });
  std::vector<int> threads;
  for (const auto& [thread, seat] : seat_of) {
    const Thread& own = model.recording.threads[thread];
    if (model.roles.master_of[thread] == kNone && own.start_ns() < burst.end_ns &&
        own.end_ns() > burst.start_ns)
      threads.push_back(thread);
  }
  BurstMarks marks = mark_burst(model, burst, threads);
  PartTrace trace{.part = &burst, .gates = marks.gates, .locks = marks.locks};
  TimeSpan members{burst.end_ns, burst.start_ns};
  for (const auto& [thread, own] : marks.threads) {
    if (model.roles.is_member[thread])
      members = {std::min(members.start_ns, own.life.start_ns),
                 std::max(members.end_ns, own.life.end_ns)};
  }
  const Share is_restarted = in_threads(restarted_threads(model));
  std::map<int, int> gils;  // by process
  for (const auto& [thread, own] : marks.threads) {
    Lane& lane = trace.lanes.emplace_back(Lane{thread, seat_of[thread]});
    const ProcessId process = model.recording.threads[thread].process;
    const Account& account = accounts[thread];
    LaneTracer(model, teams, mixer, own, burst, members, account, lane)
        .trace(is_restarted(lane, {}) > 0, spinning_share_beside(account, processes[process]));
    for (const Wait& wait : own.idle) {
      machine.seats[lane.seat].spinning +=
          wait.spin * to_seconds(wait.length_ns()) / to_seconds(burst.length_ns());
    }
    // One that gives way as it spins takes little of a CPU that others want, which stays a fixed
    // loss. So does one that takes turns at the GIL. Any other competes in the replay.
    if (2 * account.cpu_s() * all.runnable_s() < all.cpu_s() * account.runnable_s() ||
        4 * account.in[kOnGil] > account.cpu_s())
      lane.stop_spinning();
    if (lane.spins()) {
      double& spinning = machine.seats[lane.seat].spinning;
      spinning = std::max(spinning - account.in[kSpinning] / to_seconds(burst.length_ns()), 0.0);
    }
    if (std::ranges::none_of(lane.steps, [](const Step& step) { return step.gil_share > 0; }))
      continue;
    const auto [gil, is_new] = gils.try_emplace(process, trace.locks);
    trace.locks += is_new ? 1 : 0;
    lane.gil = gil->second;
  }
  trace.lanes.push_back({.steps = std::move(marks.closing)});
  measure_losses(model, trace, std::move(machine));
  return trace;
}

}  // namespace perfwrap::model
