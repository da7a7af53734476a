#include "analyzer/predict/burst_marks.h"

#include "analyzer/waits/spin_waits.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// A wake-up that takes so many times as long as the quick ones has queued for a CPU.
constexpr int64_t kSlowWake = 3;
// Such a hold guards a queue's own pointers. It matters only if the lock is held much of the time.
constexpr int64_t kShortHoldNs = 200'000;

bool is_woken(const Wait& wait) {
  return wait.kind == Wait::kWoken || wait.kind == Wait::kForLock;
}

int64_t latency_ns(const Wait& wait) {
  return wait.end_ns - std::max(wait.waker.time_ns, wait.start_ns);
}

bool is_overslept(const Wait& wait) {
  return wait.kind == Wait::kSleep && wait.due_ns > wait.start_ns && wait.due_ns < wait.end_ns;
}

int64_t quick_ns(std::vector<int64_t> delays_ns) {
  std::ranges::sort(delays_ns);
  return delays_ns.empty() ? 0 : delays_ns[delays_ns.size() / 4];
}

struct UsualPoll {
  double delay_s = 0, interval_s = 0;
};

class BurstMarker {
 public:
  BurstMarker(const Model& model, const Part& burst, const std::vector<int>& threads)
      : model_(model), burst_(burst) {
    std::vector<int64_t> latencies_ns;
    std::vector<int64_t> overshoots_ns;
    for (const ThreadId thread : threads) {
      const Thread& own = model.recording.threads[thread];
      ThreadMarks& marks = result_.threads[thread];
      marks.life.start_ns = std::clamp(own.start_ns(), burst.start_ns, burst.end_ns);
      // One that was killed was last sampled before its last call.
      const int64_t end_ns =
          std::max(own.end_ns(), own.waits.events.empty() ? 0 : own.waits.events.back().end_ns);
      marks.life.end_ns = std::clamp(end_ns, marks.life.start_ns, burst.end_ns);
      const std::vector<Wait>& waits = model.graph.threads[thread].waits;
      for (auto at = first_after(waits, marks.life.start_ns);
           at != waits.end() && at->start_ns < marks.life.end_ns; ++at) {
        Wait& wait = marks.idle.emplace_back(*at);
        wait.start_ns = std::max(wait.start_ns, marks.life.start_ns);
        wait.end_ns = std::min(wait.end_ns, marks.life.end_ns);
        if (is_woken(wait) && wait.waker.time_ns > wait.end_ns) wait.kind = Wait::kIdle;
        if (is_woken(wait) && !wait.is_remote && wait.through != Through::Mpi)
          latencies_ns.push_back(latency_ns(wait));
        if (is_overslept(wait)) overshoots_ns.push_back(wait.end_ns - wait.due_ns);
      }
      if (model.is_background[thread]) continue;
      if (model.roles.is_member[thread]) {
        members_.push_back(marks.life);
        for (const Wait& wait : marks.idle) member_calls_.push_back({thread, wait.start_ns});
        const std::vector<TimeSpan>& sends = model.graph.threads[thread].hand_overs;
        for (auto at = first_after(sends, marks.life.start_ns);
             at != sends.end() && at->start_ns < marks.life.end_ns; ++at)
          member_calls_.push_back({thread, at->start_ns});
      }
      if (own.start_ns() > burst.start_ns) life_events_.push_back({thread, marks.life.start_ns});
      if (end_ns < burst.end_ns) life_events_.push_back({thread, marks.life.end_ns});
    }
    std::ranges::stable_sort(life_events_, {}, &Moment::time_ns);
    std::ranges::stable_sort(member_calls_, {}, &Moment::time_ns);
    quick_wake_ns_ = quick_ns(latencies_ns);
    quick_overshoot_ns_ = quick_ns(overshoots_ns);
  }

  BurstMarks mark() {
    for (auto& [thread, own] : result_.threads) add_birth(thread, own);
    for (auto& [thread, own] : result_.threads) add_waits(thread, own);
    add_edges();
    for (auto& [thread, own] : result_.threads) {
      if (!model_.roles.is_member[thread]) release_from_clock(thread, own);
    }
    add_holds();
    add_end();
    for (auto& [thread, own] : result_.threads) {
      // At one moment: what ends a wait, what gives, and then what may have to wait again.
      std::ranges::stable_sort(own.marks, {}, [](const Step& step) {
        const bool gives = step.kind == Step::kSignal || step.kind == Step::kRelease;
        return std::pair(step.end_ns, step.length_ns() > 0 || step.is_starting ? 0 : gives ? 1 : 2);
      });
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool descends_from(ThreadId thread, ThreadId elder) const {
    const Recording& recording = model_.recording;
    const ProcessId own = recording.threads[thread].process;
    ProcessId process = own;
    // Parents come first, unless the recording is damaged.
    while (process > recording.threads[elder].process &&
           recording.processes[process].parent < process)
      process = recording.processes[process].parent;
    return process != own && process == recording.threads[elder].process;
  }

  // Null if the thread has no lane then.
  ThreadMarks* marks_at(Moment moment) {
    const auto found = result_.threads.find(moment.thread);
    return found != result_.threads.end() && moment.time_ns >= burst_.start_ns &&
                   moment.time_ns <= burst_.end_ns
               ? &found->second
               : nullptr;
  }

  // Null unless it waits for another thread at that time.
  static const Wait* awaiting(const ThreadMarks& own, int64_t time_ns) {
    const auto wait = first_after(own.idle, time_ns);
    return wait != own.idle.end() && wait->start_ns < time_ns && wait->is_for_others() ? &*wait
                                                                                       : nullptr;
  }

  void add_signal(Moment from, int gate) {
    ThreadMarks* own = marks_at(from);
    if (own == nullptr) return;
    const Wait* wait = awaiting(*own, from.time_ns);
    const int64_t time_ns = std::clamp(wait != nullptr ? wait->start_ns : from.time_ns,
                                       own->life.start_ns, own->life.end_ns);
    own->marks.push_back({{time_ns, time_ns}, Step::kSignal});
    own->marks.back().id = gate;
  }

  int gate_after(Moment from) {
    add_signal(from, result_.gates);
    return result_.gates++;
  }

  static Step awaits(int gate, TimeSpan span, int64_t latency_ns, Purpose purpose) {
    Step step{span, Step::kAwait, purpose};
    step.id = gate;
    step.seconds = static_cast<float>(to_seconds(latency_ns));
    return step;
  }

  // Or else the start of the burst.
  [[nodiscard]] Moment last_before(const std::vector<Moment>& moments, int64_t time_ns) const {
    const auto next = std::ranges::lower_bound(moments, time_ns, {}, &Moment::time_ns);
    return next != moments.begin() ? next[-1] : Moment{kNone, burst_.start_ns};
  }

  // Any thread of the parent may have forked, and one that was waiting has not.
  Moment starter_at(ThreadId thread, int64_t time_ns) {
    const ThreadId starter = starter_of(model_.recording, thread);
    if (starter == kNone) return last_before(life_events_, time_ns);
    Moment latest{kNone, INT64_MIN};
    const std::vector<int> alone{starter};
    for (const ThreadId each :
         model_.recording.is_main(thread) ? model_.recording.process_of(starter).threads : alone) {
      const ThreadMarks* own = marks_at({each, time_ns});
      if (own == nullptr || own->life.start_ns > time_ns) continue;
      const auto wait = first_after(own->idle, time_ns);
      const int64_t active_ns = std::min(
          wait != own->idle.end() ? std::min(wait->start_ns, time_ns) : time_ns, own->life.end_ns);
      if (active_ns > latest.time_ns) latest = {each, active_ns};
    }
    const Moment other = last_before(life_events_, time_ns);
    return latest.time_ns >= other.time_ns ? latest : other;
  }

  void add_birth(ThreadId thread, ThreadMarks& own) {
    const int64_t born_ns = own.life.start_ns;
    if (born_ns == burst_.start_ns) return;
    const Moment starter = starter_at(thread, born_ns);
    Step step = awaits(gate_after(starter), {born_ns, born_ns}, 0, Purpose::Launch);
    step.is_starting = true;
    own.marks.push_back(step);
    step = {{starter.time_ns, born_ns}, Step::kRest, Purpose::Launch};
    step.is_starting = true;
    step.seconds = static_cast<float>(to_seconds(step.length_ns()));
    if (step.length_ns() > 0) own.marks.push_back(step);
  }

  // Two that end each other's waits within one tick of the clock each waited for the other to come.
  Moment waker_of(ThreadId thread, const Wait& wait) {
    const Moment before{wait.waker.thread, wait.waker.time_ns - 1};
    const Wait* other = model_.graph.threads[before.thread].wait_at(before.time_ns);
    return other != nullptr && other->waker.thread == thread && other->waker.time_ns >= wait.end_ns
               ? Moment{before.thread, other->start_ns}
               : wait.waker;
  }

  void add_waits(ThreadId thread, ThreadMarks& own) {
    double polled_s = 0;
    double intervals_s = 0;
    int polls = 0;
    // The thread that brings what it waits for is then late by its doing.
    const Purpose spinning =
        keeps_gil_from_others(model_, thread) ? Purpose::PollDelay : Purpose::ForPeers;
    for (Wait& wait : own.idle) {
      if (is_overslept(wait))
        wait.end_ns = std::min(wait.end_ns, wait.due_ns + kSlowWake * quick_overshoot_ns_);
      if (!is_woken(wait)) continue;
      const int64_t woken_ns = wait.end_ns - latency_ns(wait);
      if (!wait.is_remote)
        wait.end_ns = std::min(wait.end_ns, woken_ns + kSlowWake * quick_wake_ns_);
      if (wait.kind == Wait::kForLock) continue;
      const bool is_poll = wait.through == Through::Polling;
      polls += is_poll ? 1 : 0;
      polled_s += is_poll ? to_seconds(latency_ns(wait)) : 0;
      intervals_s += wait.poll_s;
      Step step = awaits(gate_after(waker_of(thread, wait)), wait, latency_ns(wait),
                         is_poll                             ? Purpose::PollDelay
                         : wait.through == Through::Join     ? Purpose::Launch
                         : wait.through == Through::Spinning ? spinning
                                                             : Purpose::HandOver);
      step.poll_s = is_poll ? wait.poll_s : 0;
      step.is_for_lock = wait.through == Through::Lock;
      step.is_spinning = wait.through == Through::Spinning;
      step.is_input = !step.is_for_lock && !wait.for_room && wait.through != Through::Join &&
                      wait.through != Through::Barrier;
      step.is_from_child = descends_from(wait.waker.thread, thread);

      own.marks.push_back(step);
      // While both seem to wait, one of them works between two of its samples. And a message that
      // is held back is late however early it was sent.
      if (wait.through == Through::Spinning || wait.is_held_back) {
        own.marks.back().seconds = 0;
        step.kind = Step::kRest;
        step.id = kNone;
        step.is_input = false;
        if (step.seconds > 0) own.marks.push_back(step);
      }
      wakers_[wait.waker.thread].insert(wait.waker.time_ns);
    }
    // A thread that is nearly always woken does not get its inputs by polling.
    if (polls > kSlightShare * count_of(own.marks))
      usual_polls_[thread] = {polled_s / polls, intervals_s / polls};
  }

  void add_await(Moment to, int gate, bool is_input, ThreadId from = kNone) {
    ThreadMarks* own = marks_at(to);
    if (own == nullptr) return;
    const Wait* wait = awaiting(*own, to.time_ns);
    const int64_t time_ns = std::clamp(wait != nullptr ? wait->end_ns : to.time_ns,
                                       own->life.start_ns, own->life.end_ns);
    Step& step = own->marks.emplace_back(awaits(
        gate, {time_ns, time_ns}, model_.recording.threads[to.thread].uses_mpi ? 0 : quick_wake_ns_,
        Purpose::HandOver));
    if (const auto usual = usual_polls_.find(to.thread); is_input && usual != usual_polls_.end()) {
      step.purpose = Purpose::PollDelay;
      step.seconds = static_cast<float>(usual->second.delay_s);
      step.poll_s = static_cast<float>(usual->second.interval_s);
    }
    step.is_input = is_input;
    step.is_from_child = is_input && descends_from(from, to.thread);
  }

  void add_edges() {
    for (const Edge& edge : model_.graph.edges) {
      if (marks_at(edge.from) != nullptr && marks_at(edge.to) != nullptr)
        add_await(edge.to, gate_after(edge.from), edge.carries_data, edge.from.thread);
    }
    for (const Meeting& meeting : model_.graph.meetings) {
      if (marks_at(meeting.arrivals.back()) == nullptr) continue;
      for (const Moment& arrival : meeting.arrivals) add_signal(arrival, result_.gates);
      for (const Moment& leaver : meeting.leavers) add_await(leaver, result_.gates, false);
      ++result_.gates;
    }
  }

  // Launchers and helper threads wait for signals and time-outs for as long as the job runs. Such a
  // wait lasts only as long as the lives that it saw. If it leads to work for another thread, what
  // is left of it after the last thing that a member did stays.
  void release_from_clock(ThreadId thread, ThreadMarks& own) {
    const std::set<int64_t>& wakes = wakers_[thread];
    // What a framework's daemons do by the clock is their own housekeeping.
    const bool may_lead =
        !catalog::is_frameworks_daemon(model_.recording.process_of(thread).program());
    std::vector<Wait> waits;
    for (size_t i = 0; i < own.idle.size(); ++i) {
      Wait& wait = waits.emplace_back(own.idle[i]);
      if (wait.is_for_others() || model_.is_background[thread]) continue;
      const auto wake = wakes.lower_bound(wait.end_ns);
      const int64_t next_ns = i + 1 < own.idle.size() ? own.idle[i + 1].start_ns : own.life.end_ns;
      const bool stays =
          (may_lead && wake != wakes.end() && *wake <= next_ns) || !has_member_at(wait.end_ns);
      Moment event = last_before(life_events_, wait.end_ns);
      if (const Moment call = last_before(member_calls_, wait.end_ns);
          stays && call.time_ns > event.time_ns)
        event = call;
      if (event.time_ns <= wait.start_ns) {
        if (!stays) wait.kind = Wait::kIdle;
        continue;
      }
      Wait rest = wait;
      wait.kind = Wait::kIdle;
      wait.end_ns = rest.start_ns = stays ? event.time_ns : wait.end_ns;
      own.marks.push_back(awaits(gate_after(event), wait, 0, Purpose::Launch));
      if (stays) waits.push_back(rest);
    }
    own.idle = std::move(waits);
  }

  [[nodiscard]] bool has_member_at(int64_t time_ns) const {
    return std::ranges::any_of(members_, [&](const TimeSpan& life) {
      return life.start_ns <= time_ns && time_ns <= life.end_ns;
    });
  }

  // A lock is let go for any wait but a sleep: who waits under it then waits for the same thing.
  template <class Visit>
  void each_hold(Visit visit) {
    for (auto& [thread, own] : result_.threads) {
      const std::vector<Hold>& holds = model_.graph.threads[thread].holds;
      for (auto hold = std::ranges::lower_bound(holds, own.life.start_ns, {}, &TimeSpan::start_ns);
           hold != holds.end() && hold->start_ns < own.life.end_ns; ++hold) {
        const int64_t end_ns = std::min(hold->end_ns, own.life.end_ns);
        int64_t from_ns = hold->start_ns;
        for (auto wait = first_after(own.idle, from_ns);
             wait != own.idle.end() && wait->start_ns < end_ns; ++wait) {
          if (wait->kind == Wait::kSleep || wait->kind == Wait::kForLock) continue;
          if (wait->start_ns > from_ns)
            visit(thread, Hold{{from_ns, wait->start_ns}, hold->lock, hold->is_shared});
          from_ns = wait->end_ns;
        }
        if (end_ns > from_ns) visit(thread, Hold{{from_ns, end_ns}, hold->lock, hold->is_shared});
      }
    }
  }

  // Without the time for which the holder had lost its CPU, which the replay brings back by itself.
  [[nodiscard]] int64_t busy_ns(ThreadId thread, const Hold& hold) const {
    const std::vector<WaitEvent>& events = model_.recording.threads[thread].waits.events;
    auto last = first_after(events, hold.start_ns);
    auto first = last;
    while (first != events.begin() && (first == last || first->cpu_ns < 0)) --first;
    int64_t rested_ns = 0;
    for (; last != events.end() && last->start_ns < hold.end_ns; ++last) {
      if (last->call == waits::Call::Sleep || last->call == waits::Call::Retry)
        rested_ns += last->length_ns();
    }
    if (last == events.end() || first->cpu_ns < 0 || last->cpu_ns < 0 ||
        model_.ledger.threads[thread].in[kOnStorage] > kSlightShare * model_.wall_s())
      return hold.length_ns();
    return std::min(last->cpu_ns - first->cpu_ns + rested_ns, hold.length_ns());
  }

  // Whether another waited for the lock all through this short gap, and none got it.
  [[nodiscard]] bool is_overtaking(TimeSpan gap, const std::set<int>& holders, int lock) const {
    if (gap.length_ns() > kShortHoldNs) return false;
    bool has_waiter = false;
    for (const ThreadId other : holders) {
      const ThreadGraph& own = model_.graph.threads[other];
      const auto next = std::ranges::lower_bound(own.holds, gap.start_ns, {}, &TimeSpan::start_ns);
      if (next != own.holds.end() && next->lock == lock && next->start_ns < gap.end_ns)
        return false;
      const Wait* wait = own.wait_at(gap.start_ns);
      has_waiter =
          has_waiter || (wait != nullptr && wait->channel == lock && wait->end_ns > gap.end_ns);
    }
    return has_waiter;
  }

  void add_holds() {
    std::map<int, int64_t> held_ns;
    std::map<int, std::set<int>> holders;
    each_hold([&](ThreadId thread, const Hold& hold) {
      held_ns[hold.lock] += busy_ns(thread, hold);
      holders[hold.lock].insert(thread);
    });
    std::map<int, int> locks;
    std::map<int, size_t> last_releases;  // by thread, among its marks
    each_hold([&](ThreadId thread, const Hold& hold) {
      ThreadMarks& own = result_.threads[thread];
      // Python wakes a thread by letting go a lock, which that one alone ever takes.
      if (holders[hold.lock].size() == 1 ||
          (busy_ns(thread, hold) < kShortHoldNs && 4 * held_ns[hold.lock] < burst_.length_ns()))

        return;
      Step step = awaits(locks.try_emplace(hold.lock, count_of(locks)).first->second,
                         {hold.start_ns, hold.start_ns}, quick_wake_ns_, Purpose::HandOver);
      if (const auto last = last_releases.find(thread); last != last_releases.end()) {
        Step& release = own.marks[last->second];
        release.is_kept =
            release.id == step.id && release.is_shared == hold.is_shared &&
            is_overtaking({release.end_ns, hold.start_ns}, holders[hold.lock], hold.lock);
      }
      step.kind = Step::kTake;
      step.is_shared = hold.is_shared;
      own.marks.push_back(step);
      last_releases[thread] = own.marks.size();
      step.kind = Step::kRelease;
      step.start_ns = step.end_ns = hold.end_ns;
      own.marks.push_back(step);
    });
    result_.locks = count_of(locks);
  }

  void add_end() {
    int64_t last_ns = burst_.start_ns;
    for (auto& [thread, own] : result_.threads) {
      if (model_.is_background[thread]) continue;
      last_ns = std::max(last_ns, own.life.end_ns);
      add_signal({thread, own.life.end_ns}, result_.gates);
    }
    Step rest{{last_ns, burst_.end_ns}, Step::kRest, Purpose::Launch};
    rest.seconds = static_cast<float>(to_seconds(rest.length_ns()));
    result_.closing = {awaits(result_.gates++, {burst_.end_ns, burst_.end_ns}, 0, Purpose::Launch),
                       rest};
  }

  const Model& model_;
  const Part& burst_;
  BurstMarks result_;
  std::vector<Moment> life_events_;          // births and ends, in order
  std::vector<Moment> member_calls_;         // starts of waits and of sends, in order
  std::vector<TimeSpan> members_;            // their lives
  std::map<int, std::set<int64_t>> wakers_;  // by thread: when it ended a wait
  std::map<int, UsualPoll> usual_polls_;     // by thread
  int64_t quick_wake_ns_ = 0, quick_overshoot_ns_ = 0;
};

}  // namespace

BurstMarks mark_burst(const Model& model, const Part& burst, const std::vector<int>& threads) {
  return BurstMarker(model, burst, threads).mark();
}

}  // namespace perfwrap::model
