#include "analyzer/waits/polls.h"

#include <cmath>

#include "analyzer/waits/inference.h"
#include "base/clock.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

bool is_timer(const Wait& wait) {
  return wait.kind == Wait::kSleep || wait.kind == Wait::kTimeout;
}

int64_t asked_ns(const Wait& wait) {
  return wait.due_ns - wait.start_ns;
}

// Times that count as the same differ by at most this part. One that is given as a deadline has
// lost the microseconds since that was computed.
constexpr int64_t kAlikeDivisor = 25;

// Whether both are known to have asked for about as long, or to have asked for different times.
std::optional<bool> ask_alike(const Wait& first, const Wait& second) {
  if (first.due_ns == 0 || second.due_ns == 0) return std::nullopt;
  return kAlikeDivisor * std::abs(asked_ns(second) - asked_ns(first)) <= asked_ns(first);
}

// Polls keep their interval, or back off: each asks for more than the last, up to some limit.
bool are_regular(std::span<const Wait> waits) {
  const Wait* before = nullptr;
  int steps = 0;
  int growing = 0;
  for (const Wait& wait : waits) {
    if (!is_timer(wait)) continue;
    if (before != nullptr && ask_alike(*before, wait) == false) {
      const bool has_only_grown = growing == steps && asked_ns(wait) > asked_ns(*before);
      if (!has_only_grown) return false;
      ++growing;
    }
    steps += std::exchange(before, &wait) != nullptr ? 1 : 0;
  }
  return steps > 1 || (steps == 1 && growing == 0);
}

// Whether its loop sleeps before it first looks. Sleeps of work are like the polls only by chance.
bool sleeps_first(std::span<const Wait> waits) {
  int lead = 0;
  for (size_t i = 1; i < waits.size(); ++i) {
    if (is_timer(waits[i - 1]) && !waits[i - 1].after_miss && waits[i].after_miss)
      lead += ask_alike(waits[i - 1], waits[i]) == false ? -1 : 1;
  }
  return lead > 0;
}

// Whether a sleep is the end of a piece of work, after which polls begin at once.
bool is_before_polls(std::span<const Wait> from_it, bool sleeps_first) {
  if (from_it.size() < 2 || from_it[0].after_miss) return false;
  const bool differs = ask_alike(from_it[0], from_it[1]) == false;
  if (from_it[1].after_miss) return differs || !sleeps_first;
  return differs && from_it.size() > 2 && ask_alike(from_it[1], from_it[2]) == true;
}

// Likewise, whether it is the start of the work that they have found.
bool is_after_polls(std::span<const Wait> up_to_it) {
  const auto it = up_to_it.rbegin();
  return up_to_it.size() > 2 && !it[0].after_miss && ask_alike(it[1], it[0]) == false &&
         ask_alike(it[2], it[1]) == true;
}

// A loop that does nothing but look and sleep has found nothing before each sleep. Those that no
// sample fell into are known by the time that they asked for.
void mark_sleeps_of_loops(const Measurements& model, ThreadId thread, ThreadGraph& own) {
  std::map<int64_t, int> votes;
  const auto votes_for = [&](const Wait& wait) -> int& {
    const int64_t slack_ns = asked_ns(wait) / kAlikeDivisor;
    const auto near = votes.lower_bound(asked_ns(wait) - slack_ns);
    return near != votes.end() && near->first <= asked_ns(wait) + slack_ns ? near->second
                                                                           : votes[asked_ns(wait)];
  };
  model.recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
    const PathId path =
        seen.blocked_stack != kNone ? model.paths.of_stack[seen.blocked_stack] : PathId();
    const Wait* wait = path != kNone ? own.wait_at(round.time_ns) : nullptr;
    if (wait != nullptr && wait->kind == Wait::kSleep && asked_ns(*wait) > 0)
      votes_for(*wait) += model.paths.list[path].marker == CallMarker::Poll ? 1 : -1;
  });
  for (Wait& wait : own.waits) {
    if (wait.kind == Wait::kSleep && asked_ns(wait) > 0 && votes_for(wait) > 0)
      wait.after_miss = true;
  }
}

// A thread has finished a piece of work, which took this long.
struct Finish {
  Moment when;
  int64_t length_ns = 0;
};

// Sleeps with next to nothing between them, as positions among a thread's waits.
struct Run {
  ThreadId thread;
  size_t first = 0, last = 0;
};

class Polls {
 public:
  Polls(const Measurements& model, const Roles& roles, Graph& graph)
      : model_(model),
        roles_(roles),
        graph_(graph),
        edges_to_(graph.threads.size()),
        gives_ns_(graph.threads.size()) {
    for (const Edge& edge : graph.edges) gives_ns_[edge.from.thread].insert(edge.from.time_ns);
    for (const ThreadGraph& thread : graph.threads) {
      for (const Wait& wait : thread.waits) {
        if (wait.kind == Wait::kWoken) gives_ns_[wait.waker.thread].insert(wait.waker.time_ns);
      }
    }
    for (const Edge& edge : graph.edges) edges_to_[edge.to.thread].push_back(edge);
    for (auto& edges : edges_to_)
      std::ranges::sort(edges, {}, [](const Edge& edge) { return edge.to.time_ns; });
  }

  void find() {
    // By role, and by the length of their sleeps.
    std::map<std::pair<int, long>, std::vector<Run>> kinds;
    for (ThreadId thread = 0; thread < count_of(graph_.threads); ++thread) {
      if (catalog::is_frameworks_daemon(model_.recording.process_of(thread).program())) continue;
      for (const Run& run : runs_of(thread)) {
        const int role = roles_.of[thread] != kNone ? int{roles_.of[thread]} : -2 - thread;
        kinds[{role, at(run, run.first).after_miss ? 0 : std::lround(std::log2(shortest_ns(run)))}]
            .push_back(run);
      }
    }
    std::erase_if(kinds, [&](const auto& kind) {
      return std::ranges::none_of(kind.second, [&](const Run& run) { return is_telling(run); });
    });
    if (kinds.empty()) return;
    find_finishes();
    for (const auto& [kind, runs] : kinds) judge(runs);
    for (const auto& [thread, wait] : found_) {
      std::vector<Wait>& waits = graph_.threads[thread].waits;
      for (auto old = first_after(waits, wait.start_ns);
           old != waits.end() && old->start_ns < wait.end_ns; ++old)
        old->channel = kReplaced;
    }
    for (ThreadGraph& thread : graph_.threads)
      std::erase_if(thread.waits, [](const Wait& wait) { return wait.channel == kReplaced; });
    for (const auto& [thread, wait] : found_) graph_.threads[thread].waits.push_back(wait);
    graph_.put_in_order();
  }

 private:
  static constexpr int kReplaced = -2;

  [[nodiscard]] const Wait& at(const Run& run, size_t position) const {
    return graph_.threads[run.thread].waits[position];
  }

  [[nodiscard]] int64_t shortest_ns(const Run& run) const {
    int64_t least_ns = INT64_MAX;
    for (size_t i = run.first; i <= run.last; ++i) {
      const Wait& wait = at(run, i);
      if (is_timer(wait))
        least_ns = std::min(least_ns, asked_ns(wait) > 0 ? asked_ns(wait) : wait.length_ns());
    }
    return least_ns;
  }

  // A single sleep may be anything.
  [[nodiscard]] bool is_telling(const Run& run) const {
    return at(run, run.first).after_miss ||
           are_regular({&at(run, run.first), run.last - run.first + 1});
  }

  [[nodiscard]] bool leads_to_work(const Run& run) const {
    const std::vector<Wait>& waits = graph_.threads[run.thread].waits;
    const auto next =
        std::find_if(waits.begin() + static_cast<ptrdiff_t>(run.last) + 1, waits.end(),
                     [](const Wait& wait) { return wait.kind != Wait::kForLock; });
    return next != waits.end() &&
           cpu_ns_between(run.thread, waits[run.last], *next).value_or(0) > kCallSlackNs;
  }

  // The clock is not read at a call that comes just after another.
  [[nodiscard]] std::optional<int64_t> cpu_ns_at(ThreadId thread, const Wait& wait) const {
    const std::vector<WaitEvent>& events = model_.recording.threads[thread].waits.events;
    for (auto at = first_after(events, wait.start_ns); at != events.end(); --at) {
      if (at->start_ns < wait.start_ns - kCallSlackNs) break;
      if (at->cpu_ns >= 0) return at->cpu_ns;
      if (at == events.begin()) break;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<int64_t> cpu_ns_between(ThreadId thread, const Wait& first,
                                                      const Wait& second) const {
    const auto from_ns = cpu_ns_at(thread, first);
    const auto to_ns = cpu_ns_at(thread, second);
    return from_ns && to_ns ? std::optional(*to_ns - *from_ns) : std::nullopt;
  }

  [[nodiscard]] bool hands_over(ThreadId thread, int64_t from_ns, int64_t until_ns) const {
    if (gives_ns_[thread].lower_bound(from_ns) != gives_ns_[thread].upper_bound(until_ns))
      return true;
    const auto edge = std::ranges::lower_bound(edges_to_[thread], from_ns, {},
                                               [](const Edge& each) { return each.to.time_ns; });
    return edge != edges_to_[thread].end() && edge->to.time_ns <= until_ns;
  }

  [[nodiscard]] std::vector<Run> runs_of(ThreadId thread) const {
    const std::vector<Wait>& waits = graph_.threads[thread].waits;
    const std::vector<Hold>& holds = graph_.threads[thread].holds;
    const bool starts_asleep = sleeps_first(waits);
    std::vector<Run> runs;
    for (size_t i = 0; i < waits.size(); ++i) {
      // Who sleeps under a lock keeps the others from bringing anything.
      const auto hold = std::ranges::upper_bound(holds, waits[i].start_ns, {}, &TimeSpan::start_ns);
      const bool is_locked = hold != holds.begin() && hold[-1].end_ns >= waits[i].end_ns;
      if (!is_timer(waits[i]) || (is_locked && waits[i].kind == Wait::kSleep)) continue;
      const Wait* before = !runs.empty() ? &waits[runs.back().last] : nullptr;
      const bool goes_on =
          before != nullptr &&
          !is_before_polls(std::span(waits).subspan(runs.back().last), starts_asleep) &&
          !is_after_polls(std::span(waits).subspan(runs.back().first, i + 1 - runs.back().first)) &&
          std::all_of(before + 1, &waits[i],
                      [](auto& each) { return each.kind == Wait::kForLock; }) &&
          cpu_ns_between(thread, *before, waits[i]).value_or(waits[i].start_ns - before->end_ns) <
              std::min(before->length_ns() / 4, kCallSlackNs) &&
          graph_.burst_at(before->end_ns) == graph_.burst_at(waits[i].start_ns) &&
          !hands_over(thread, before->end_ns, waits[i].start_ns);
      if (!goes_on) runs.push_back({thread, i, i});
      runs.back().last = i;
    }
    return runs;
  }

  // Work ends at a thread's next call. Its own single sleeps are work too.
  void find_finishes() {
    for (ThreadId thread = 0; thread < count_of(graph_.threads); ++thread) {
      const Thread& own = model_.recording.threads[thread];
      int64_t free_from_ns = own.start_ns();
      const WaitEvent* before = nullptr;
      for (const WaitEvent& event : own.waits.events) {
        const TimeSpan* burst = graph_.burst_at(event.start_ns);
        const bool sleeps = event.call == waits::Call::Sleep;
        const bool sleeps_on = sleeps && before != nullptr && before->call == event.call &&
                               event.start_ns - before->end_ns <= kCallSlackNs;
        const int64_t length_ns = burst != nullptr && !sleeps_on
                                      ? event.start_ns - std::max(free_from_ns, burst->start_ns)
                                      : 0;
        if (length_ns > kCallSlackNs) finishes_.push_back({{thread, event.start_ns}, length_ns});
        free_from_ns = sleeps && !sleeps_on ? event.start_ns : event.end_ns;
        before = &event;
      }
      finishes_.push_back({{thread, own.end_ns()}, own.end_ns() - own.start_ns()});
    }
    std::ranges::sort(finishes_, {}, [](const Finish& each) { return each.when.time_ns; });
  }

  [[nodiscard]] std::span<const Finish> finishes_in(int64_t from_ns, int64_t until_ns) const {
    const auto time_of = [](const Finish& each) { return each.when.time_ns; };
    return {std::ranges::lower_bound(finishes_, from_ns, {}, time_of),
            std::ranges::upper_bound(finishes_, std::max(from_ns, until_ns), {}, time_of)};
  }

  // What may have ended a wait of which this sleep is the last: a message that came during it and
  // was taken right after, or else the longest piece of work that ended then.
  [[nodiscard]] std::optional<Moment> cause_of(ThreadId thread, const Wait& sleep) const {
    const auto& edges = edges_to_[thread];
    const auto edge = std::ranges::lower_bound(edges, sleep.end_ns, {},
                                               [](const Edge& each) { return each.to.time_ns; });
    // Between a look and a sleep, and again after it, a thread may have to wait for the GIL.
    const bool needs_gil = sleep.after_miss && model_.ledger.threads[thread].in[kOnGil] > 0;
    const int64_t slack_ns = needs_gil ? std::llround(2e9 * catalog::kGilTurnS) : kCallSlackNs;
    if (edge != edges.end() && edge->to.time_ns < sleep.end_ns + slack_ns + sleep.length_ns() &&
        edge->from.time_ns <= sleep.end_ns + (needs_gil ? slack_ns : 0)) {
      if (edge->from.time_ns >= sleep.start_ns - slack_ns) return edge->from;
      // Open MPI takes a message in during one probe, and shows it only to the next.
      if (sleep.after_miss && model_.recording.threads[thread].uses_mpi) return edge->from;
    }
    const Finish* longest = nullptr;
    for (const Finish& each :
         finishes_in(sleep.start_ns - kCallSlackNs, sleep.end_ns + kCallSlackNs)) {
      if (each.when.thread == thread ||
          (roles_.of[each.when.thread] == roles_.of[thread] && roles_.of[thread] != kNone &&
           !roles_.is_member[each.when.thread]))
        continue;
      if (longest == nullptr || each.length_ns > longest->length_ns) longest = &each;
    }
    return longest != nullptr ? std::optional(longest->when) : std::nullopt;
  }

  // They poll if a failed call shows it. Or if they sleep any number of times, and the last sleeps
  // have a cause much more often than the others do, or have one and lead to work.
  void judge(const std::vector<Run>& runs) {
    double telling = 0;
    double explained = 0;
    double after_miss = 0;
    double working = 0;
    double by_chance = 0;
    double others = 0;
    double irregular = 0;
    Weights lengths;
    for (const Run& run : runs) {
      ++lengths[static_cast<int>(run.last - run.first)];
      irregular += run.first != run.last && !is_telling(run) ? 1 : 0;
      if (!is_telling(run)) continue;
      ++telling;
      const bool has_cause = cause_of(run.thread, at(run, run.last)).has_value();
      explained += has_cause ? 1 : 0;
      working += has_cause && leads_to_work(run) ? 1 : 0;
      after_miss += at(run, run.last).after_miss ? 1 : 0;
      for (size_t i = run.first; i < run.last; ++i, ++others)
        by_chance += cause_of(run.thread, at(run, i)) ? 1 : 0;
    }
    const bool varies = 10 * largest(lengths).second < 9 * count_of(runs);
    const bool has_causes =
        explained / telling - by_chance / std::max(others, 1.0) >= 0.5 || 4 * working > 3 * telling;
    if (2 * after_miss <= telling && !(varies && has_causes && irregular < telling)) return;
    // Where runs of several are rare, the single sleeps are something else.
    for (const Run& run : runs) {
      if (is_telling(run) || varies) add(run, 2 * explained > telling);
    }
  }

  // `is_for_job` is whether most runs like it were seen to wait for another thread.
  void add(const Run& run, bool is_for_job) {
    const Wait& first = at(run, run.first);
    const Wait& last = at(run, run.last);
    const std::optional<Moment> cause = cause_of(run.thread, last);
    const TimeSpan* burst = graph_.burst_at(last.end_ns);
    const bool is_cut = burst != nullptr && last.end_ns + kCallSlackNs >= burst->end_ns;
    if (!cause && !is_cut && !(is_for_job && is_telling(run))) return;
    Wait wait{{first.start_ns, last.end_ns},
              cause ? Wait::kWoken : Wait::kIdle,
              last.through == Through::Lock ? Through::Lock : Through::Polling,
              cause.value_or(Moment{})};
    wait.is_inferred = wait.is_remote = true;
    const auto sleeps = std::count_if(&first, &last + 1, is_timer);
    wait.poll_s = static_cast<float>(
        to_seconds(ask_alike(first, last) != false ? wait.length_ns() / sleeps : last.length_ns()));
    wait.spin = static_cast<float>(cpu_ns_between(run.thread, first, last).value_or(0)) /
                static_cast<float>(wait.length_ns());
    found_.emplace_back(run.thread, wait);
    // It may have been waiting for all of that role.
    for (const Finish& each : finishes_in(wait.start_ns, wait.end_ns)) {
      if (cause && each.when.thread != cause->thread && each.when.thread != run.thread &&
          roles_.of[each.when.thread] == roles_.of[cause->thread] &&
          each.when.time_ns < wait.end_ns)
        graph_.edges.push_back({each.when, {run.thread, wait.end_ns}});
    }
  }

  const Measurements& model_;
  const Roles& roles_;
  Graph& graph_;
  ById<ThreadId, std::vector<Edge>> edges_to_;
  ById<ThreadId, std::set<int64_t>> gives_ns_;
  std::vector<Finish> finishes_;
  std::vector<std::pair<ThreadId, Wait>> found_;
};

}  // namespace

void infer_polls(const Measurements& model, const Roles& roles, Graph& graph) {
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread)
    mark_sleeps_of_loops(model, thread, graph.threads[thread]);
  Polls(model, roles, graph).find();
}

}  // namespace perfwrap::model
