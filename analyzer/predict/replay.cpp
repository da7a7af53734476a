#include "analyzer/predict/replay.h"

#include <cmath>
#include <numeric>

#include "analyzer/predict/cpus.h"
#include "base/clock.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

// A damaged recording can have a burst of any length.
constexpr double kMostTurns = 10'000;

struct Position {
  int lane = kNone, step = 0;
};

// A thread that polls sees its work at its next look. One look came as the recorded wait ended.
double until_look_s(const Step& step, double waited_s) {
  const double recorded_s = to_seconds(step.length_ns());
  // The margin keeps the recorded delay, also one of nothing or of more than an interval.
  const double margin_s = step.poll_s / 100;
  const double longest_s = std::max(step.seconds + margin_s, step.poll_s - margin_s);
  const double looks = std::floor((waited_s + longest_s - recorded_s) / step.poll_s);
  return std::max(recorded_s + looks * step.poll_s - waited_s, 0.0);
}

class Engine {
 public:
  explicit Engine(const PartTrace& part)
      : part_(part),
        cpus_(*part.machine),
        runners_(part.lanes.size()),
        gates_(part.gates),
        locks_(part.locks),
        // The ledger does not say when the GIL was wanted, so there nobody is made to drop it.
        turn_s_(part.part->is_burst
                    ? std::max(catalog::kGilTurnS, to_seconds(part.part->length_ns()) / kMostTurns)
                    : INFINITY) {
    int steps = 0;
    for (int lane = count_of(part.lanes) - 1; lane >= 0; --lane) {
      runners_[lane].first_record = steps;
      steps += count_of(part.lanes[lane].steps);
      ready_.push_back(lane);
      for (const Step& step : part.lanes[lane].steps) {
        if (step.kind == Step::kSignal) ++gates_[step.id].missing;
      }
    }
    records_.resize(steps);
  }

  double run() {
    const int last = count_of(runners_) - 1;
    while (true) {
      while (!ready_.empty()) {
        const int lane = ready_.back();
        ready_.pop_back();
        go_on(lane);
      }
      if (runners_[last].at == count_of(part_.lanes[last].steps)) return now_s_;
      const double cpu_event_s = cpus_.next_event_s();
      if (!timers_.empty() && timers_.top().first <= cpu_event_s) {
        now_s_ = timers_.top().first;
        ready_.push_back(timers_.top().second);
        timers_.pop();
      } else if (std::isfinite(cpu_event_s)) {
        now_s_ = cpu_event_s;
        if (const int lane = cpus_.take_event(); lane != kNone) ready_.push_back(lane);
      } else if (!break_deadlock()) {
        return now_s_;
      }
    }
  }

  void add_path(std::vector<PathLink>& path) const {
    const size_t first = path.size();
    const int last = count_of(runners_) - 1;
    for (Position at{last, runners_[last].at - 1}; at.step >= 0;) {
      const Record& record = record_at(at);
      const Position before =
          record.cause.lane != kNone ? record.cause : Position{at.lane, at.step - 1};
      const double seconds = record.end_s - (before.step >= 0 ? record_at(before).end_s : 0);
      const Lane& lane = part_.lanes[at.lane];
      if (seconds > 0)
        path.push_back({&part_, &lane, &lane.steps[at.step], seconds * part_.weight});
      at = before;
    }
    std::reverse(path.begin() + static_cast<ptrdiff_t>(first), path.end());
  }

 private:
  struct Runner {
    int at = 0, first_record = 0;
    bool has_begun = false;  // its step
    bool is_blocked = false, holds_gil = false, spins = false;
    // A run alternates between pieces without the GIL and with it, and ends with the latter.
    int pieces_left = 0;
    double piece_left_s = 0, blocked_since_s = 0;
    int next_waiter = kNone;
    std::vector<int> locks;  // that it holds
  };
  struct Waiters {
    int first = kNone, last = kNone;
  };
  struct Gate : Waiters {
    int missing = 0;
  };
  struct Lock : Waiters {
    int holders = 0;
    int woken = kNone;       // the waiter that is on its way to take it
    bool is_shared = false;  // by readers
    double taken_s = 0;
  };
  struct Record {
    double end_s = 0;
    Position cause;  // that ended its wait
  };

  [[nodiscard]] const Record& record_at(Position at) const {
    return records_[runners_[at.lane].first_record + at.step];
  }
  [[nodiscard]] const Step& step_of(int lane) const {
    return part_.lanes[lane].steps[runners_[lane].at];
  }

  void block(int lane, Waiters& waiters) {
    Runner& own = runners_[lane];
    own.is_blocked = true;
    own.blocked_since_s = now_s_;
    own.next_waiter = kNone;
    (waiters.first == kNone ? waiters.first : runners_[waiters.last].next_waiter) = lane;
    waiters.last = lane;
  }

  void wake_first(Waiters& waiters, int waker) {
    const int lane = waiters.first;
    Runner& own = runners_[lane];
    waiters.first = own.next_waiter;
    own.is_blocked = false;
    const Step& step = step_of(lane);
    if (step.kind == Step::kRun) return ready_.push_back(lane);
    if (waker != kNone) {
      const bool is_over = step_of(waker).kind != Step::kAwait;
      records_[own.first_record + own.at].cause = {waker, runners_[waker].at - (is_over ? 0 : 1)};
    }
    if (step.seconds <= 0) return ready_.push_back(lane);
    const double waited_s = now_s_ - own.blocked_since_s;
    timers_.emplace(now_s_ + (step.poll_s > 0 ? until_look_s(step, waited_s) : step.seconds), lane);
  }

  // Returns whether it got the lock at once.
  bool take(int lane, Lock& lock, bool is_shared = false) {
    if (lock.woken == lane) lock.woken = kNone;
    if ((lock.holders > 0 && !(is_shared && lock.is_shared)) ||
        (lock.woken != kNone && step_of(lock.woken).start_ns < step_of(lane).start_ns)) {
      block(lane, lock);
      return false;
    }
    ++lock.holders;
    lock.is_shared = is_shared;
    lock.taken_s = now_s_;
    return true;
  }

  // What the takers pass on is awaited in the recorded order, so the lock goes in that order too.
  void put_earliest_first(Waiters& waiters) {
    int* earliest = &waiters.first;
    int before_earliest = kNone;
    for (int at = waiters.first; at != waiters.last; at = runners_[at].next_waiter) {
      if (step_of(runners_[at].next_waiter).start_ns >= step_of(*earliest).start_ns) continue;
      earliest = &runners_[at].next_waiter;
      before_earliest = at;
    }
    if (before_earliest == kNone) return;
    const int lane = *earliest;
    *earliest = std::exchange(runners_[lane].next_waiter, waiters.first);
    waiters.first = lane;
    if (waiters.last == lane) waiters.last = before_earliest;
  }

  // The waiter that is woken asks again, and may find that another was quicker, as it was in the
  // run.
  void release(int lane, Lock& lock) {
    if (--lock.holders > 0 || lock.first == kNone) return;
    put_earliest_first(lock);
    // A reader does not go in alone, so then all ask again.
    const bool wakes_all = step_of(lock.first).is_shared;
    if (!wakes_all) lock.woken = lock.first;
    do {
      runners_[lock.first].has_begun = false;
      wake_first(lock, lane);
    } while (wakes_all && lock.first != kNone);
  }

  void release_all(int lane) {
    for (const int lock : std::exchange(runners_[lane].locks, {})) release(lane, locks_[lock]);
  }

  // It goes straight to the first that waits.
  void drop_gil(int lane) {
    if (!std::exchange(runners_[lane].holds_gil, false)) return;
    Lock& gil = locks_[part_.lanes[lane].gil];
    gil.holders = gil.first != kNone ? 1 : 0;
    gil.taken_s = now_s_;
    if (gil.first != kNone) wake_first(gil, kNone);
  }

  // How long the holder may still run before it is asked to drop the GIL.
  [[nodiscard]] double turn_left_s(const Lock& gil) const {
    if (gil.first == kNone) return turn_s_;
    return turn_s_ - (now_s_ - std::max(runners_[gil.first].blocked_since_s, gil.taken_s));
  }

  // Returns whether the run is over.
  bool go_on_running(int lane, const Step& step, bool begins) {
    Runner& own = runners_[lane];
    const Lane& shape = part_.lanes[lane];
    const double share = shape.gil != kNone ? step.gil_share : 0;
    const int takes = share > 0 ? std::max<int>(step.gil_takes, 1) : 1;
    if (begins) own.pieces_left = 2 * takes;
    while (own.piece_left_s <= 0) {
      if (own.pieces_left == 0) return true;
      const bool needs_gil = --own.pieces_left % 2 == 0;
      own.piece_left_s = step.seconds * (needs_gil ? share : 1 - share) / takes;
      if (!needs_gil && (own.piece_left_s > 0 || step.gil_takes > 0)) drop_gil(lane);
    }
    double cpu_s = own.piece_left_s;
    double width = step.width;
    if (own.pieces_left % 2 == 0) {
      Lock& gil = locks_[shape.gil];
      if (own.holds_gil && turn_left_s(gil) < 1e-9) drop_gil(lane);
      if (!std::exchange(own.holds_gil, true) && !take(lane, gil)) return false;
      cpu_s = std::min(cpu_s, std::max(turn_left_s(gil), 1e-9));
      width = std::min(width, 1.0);
    }
    own.piece_left_s -= cpu_s;
    cpus_.start(now_s_, lane, shape, cpu_s, width, step.weight);
    return false;
  }

  // Returns whether it is over at once.
  bool begin(int lane, const Step& step) {
    bool is_over = true;
    if (step.kind == Step::kRest && step.seconds > 0) {
      timers_.emplace(now_s_ + step.seconds, lane);
      is_over = false;
    } else if (step.kind == Step::kAwait && gates_[step.id].missing > 0) {
      // Who it waits for may need its locks.
      release_all(lane);
      block(lane, gates_[step.id]);
      is_over = false;
    } else if (step.kind == Step::kSignal && --gates_[step.id].missing == 0) {
      while (gates_[step.id].first != kNone) wake_first(gates_[step.id], lane);
    } else if (step.kind == Step::kTake && std::ranges::count(runners_[lane].locks, step.id) == 0) {
      is_over = take(lane, locks_[step.id], step.is_shared);
      if (is_over) runners_[lane].locks.push_back(step.id);
    } else if (step.kind == Step::kRelease && !step.is_kept &&
               std::erase(runners_[lane].locks, step.id) > 0) {
      release(lane, locks_[step.id]);
    }
    if (is_over) return true;
    drop_gil(lane);
    runners_[lane].spins = step.is_spinning;
    if (step.is_spinning) cpus_.spin(now_s_, part_.lanes[lane], 1);
    return false;
  }

  void go_on(int lane) {
    Runner& own = runners_[lane];
    for (; own.at < count_of(part_.lanes[lane].steps); ++own.at, own.has_begun = false) {
      const Step& step = step_of(lane);
      const bool begins = !std::exchange(own.has_begun, true);
      if (step.kind == Step::kRun ? !go_on_running(lane, step, begins)
                                  : begins && !begin(lane, step))
        return;
      if (std::exchange(own.spins, false)) cpus_.spin(now_s_, part_.lanes[lane], -1);
      records_[own.first_record + own.at].end_s = now_s_;
      if (own.at + 1 == count_of(part_.lanes[lane].steps)) release_all(lane);
    }
    drop_gil(lane);
  }

  // Locks may be taken in another order than they were, and clocks may disagree. What waited at
  // the earliest place in the recording goes on.
  bool break_deadlock() {
    int earliest = kNone;
    for (int lane = 0; lane < count_of(runners_); ++lane) {
      if (runners_[lane].is_blocked && step_of(lane).kind != Step::kRun &&
          (earliest == kNone || step_of(lane).end_ns < step_of(earliest).end_ns))
        earliest = lane;
    }
    if (earliest == kNone) return false;
    const Step& step = step_of(earliest);
    if (step.kind == Step::kTake) {
      ++locks_[step.id].holders;
      runners_[locks_[step.id].first].locks.push_back(step.id);
      wake_first(locks_[step.id], kNone);
      return true;
    }
    gates_[step.id].missing = 0;
    while (gates_[step.id].first != kNone) wake_first(gates_[step.id], kNone);
    return true;
  }

  const PartTrace& part_;
  Cpus cpus_;
  std::vector<Runner> runners_;
  std::vector<Gate> gates_;
  std::vector<Lock> locks_;
  std::vector<Record> records_;
  std::vector<int> ready_;
  MinHeap<std::pair<double, int>> timers_;
  double now_s_ = 0, turn_s_;
};

// The CPUs cannot be done before the GPU is.
void wait_for_devices(const Trace& trace, Outcome& outcome) {
  for (size_t at = 0; at < trace.devices_s.size(); ++at) {
    const DeviceLoad& load = trace.model->device_loads[at];
    const double more_s = std::max(trace.devices_s[at] - outcome.seconds_of(load), 0.0);
    outcome.wall_s += more_s;
    for (int window = load.first_window; window < load.end_window; ++window)
      outcome.windows_s[window] += more_s / load.windows();
  }
}

}  // namespace

double Outcome::seconds_of(const DeviceLoad& load) const {
  return std::accumulate(windows_s.begin() + load.first_window, windows_s.begin() + load.end_window,
                         0.0);
}

double replay_part(const PartTrace& part, std::vector<PathLink>* path) {
  Engine engine(part);
  const double seconds = engine.run();
  if (path != nullptr) engine.add_path(*path);
  return seconds;
}

Outcome replay(const Trace& trace, std::vector<PathLink>* path) {
  const Windows& windows = trace.model->ledger.windows;
  Outcome outcome{.windows_s = std::vector<double>(windows.count)};
  std::vector<PathLink> links;
  for (const PartTrace& part : trace.parts) {
    links.clear();
    outcome.wall_s += part.weight * replay_part(part, &links);
    if (path != nullptr) path->insert(path->end(), links.begin(), links.end());
    for (const PathLink& link : links) {
      const int64_t from_ns = link.step->takes_time() ? link.step->start_ns : link.step->end_ns;
      windows.spread(part.part->place_of(from_ns), part.part->place_of(link.step->end_ns),
                     [&](int at, double share) { outcome.windows_s[at] += share * link.seconds; });
    }
  }
  wait_for_devices(trace, outcome);
  trace.each_step([&](const PartTrace& part, const Lane&, const Step& step) {
    if (step.kind == Step::kRun) outcome.cpu_s += part.part->weight * step.seconds;
  });
  // No change makes a run vanish altogether.
  outcome.wall_s = std::max(outcome.wall_s, 1e-3 * trace.model->wall_s());
  return outcome;
}

Outcome replay_with(Trace trace, const Change& change) {
  change(trace);
  return replay(trace);
}

}  // namespace perfwrap::model
