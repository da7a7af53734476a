#include "analyzer/waits/background.h"

#include <numeric>

#include "analyzer/waits/components.h"
#include "base/clock.h"
#include "base/error.h"

namespace perfwrap::model {
namespace {

bool ends_by_itself(const Recording& recording, ThreadId thread) {
  const Process& process = recording.process_of(thread);
  if (recording.is_main(thread)) return process.exit_status.value_or(kSignalBase) < kSignalBase;
  return recording.threads[thread].end_announced &&
         recording.threads[thread].end_ns() < recording.threads[process.threads[0]].end_ns();
}

// What a launcher or a script started is the job itself, as is all whose waits are unknown.
bool is_anchor(const Measurements& model, ThreadId thread) {
  const Recording& recording = model.recording;
  const Thread& own = recording.threads[thread];
  if (own.uses_mpi || (!own.waits.is_recorded && model.workers.is_active[thread])) return true;
  if (!recording.is_main(thread)) return false;
  const ThreadId starter = starter_of(recording, thread);
  return starter == kNone || model.workers.role_of[thread] == Role::Launcher ||
         (model.workers.role_of[starter] == Role::Launcher && ends_by_itself(recording, thread));
}

int64_t longest_sleep_ns(const ThreadGraph& thread) {
  int64_t longest_ns = 0;
  int sleeps = 0;
  for (const Wait& wait : thread.waits) {
    if (wait.kind != Wait::kSleep && wait.kind != Wait::kTimeout) continue;
    longest_ns = std::max(longest_ns, wait.length_ns());
    ++sleeps;
  }
  return sleeps > 1 ? longest_ns : 0;
}

// A loop that a timer drives is told to stop within one tick. So one that sleeps twice more has a
// backlog, and one that ends in another kind of wait than its ticks had run out of work.
bool shows_work_from_others(const Recording& recording, const Graph& graph, ThreadId thread,
                            const Wait& wait) {
  const ThreadGraph& waiter = graph.threads[thread];
  const auto is_sleep = [](const Wait& each) { return each.kind == Wait::kSleep; };
  if (&wait == &waiter.waits.back() &&
      recording.threads[wait.waker.thread].end_ns() > recording.threads[thread].end_ns() &&
      std::ranges::count_if(waiter.waits, is_sleep) > kWaitsOfLife)
    return std::ranges::count(waiter.waits, Wait::kTimeout, &Wait::kind) == 0;
  const std::vector<Wait>& awaited = graph.threads[wait.waker.thread].waits;
  if (awaited.size() < 2 || wait.waker.time_ns < awaited.back().end_ns) return false;
  const std::span last_two = std::span(awaited).last(2);
  return last_two[0].start_ns > wait.start_ns && std::ranges::all_of(last_two, is_sleep);
}

void join_by_waits(const Measurements& model, const Graph& graph, Components& components) {
  struct Tie {
    double waited_s = 0;
    int waits = 0;
    bool hands_over_work = false;
  };
  std::vector<int64_t> sleeps_ns;
  for (const ThreadGraph& thread : graph.threads) sleeps_ns.push_back(longest_sleep_ns(thread));
  std::map<std::pair<int, int>, Tie> ties;
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
    for (const Wait& wait : graph.threads[thread].waits) {
      if (wait.kind != Wait::kWoken) continue;
      Tie& tie = ties[{components.of(thread), components.of(wait.waker.thread)}];
      ++tie.waits;
      tie.hands_over_work |= shows_work_from_others(model.recording, graph, thread, wait);
      // A thread that is told to stop first finishes its sleep. And its own last wait is for that.
      if (&wait != &graph.threads[thread].waits.back() || sleeps_ns[thread] == 0)
        tie.waited_s +=
            to_seconds(std::max<int64_t>(wait.length_ns() - sleeps_ns[wait.waker.thread], 0));
    }
  }
  for (const auto& [pair, tie] : ties) {
    if (tie.waits > kWaitsOfLife || tie.hands_over_work ||
        tie.waited_s > kSlightShare * model.wall_s())
      components.join(pair.first, pair.second);
  }
  std::map<std::pair<int, int>, int> messages;
  for (const Edge& edge : graph.edges) {
    if (++messages[{edge.from.thread, edge.to.thread}] > kWaitsOfLife)
      components.join(edge.from.thread, edge.to.thread);
  }
}

}  // namespace

ById<ThreadId, bool> find_background(const Measurements& model, const Roles& roles,
                                     const Graph& graph) {
  const Recording& recording = model.recording;
  const int count = count_of(recording.threads);
  ById<ThreadId, bool> is_background(count);
  if (graph.bursts.empty()) return is_background;
  Components components(count);
  for (ThreadId thread = 0; thread < count; ++thread) {
    if (is_anchor(model, thread)) components.join(0, thread);
    if (roles.master_of[thread] != kNone) components.join(roles.master_of[thread], thread);
    if (roles.is_member[thread]) components.join(roles.list[roles.of[thread]].members[0], thread);
  }
  join_by_waits(model, graph, components);

  // The work is done when nearly all of the job's own has been.
  const Windows& windows = model.ledger.windows;
  std::vector<double> busy_s(windows.count + 1);
  for (ThreadId thread = 0; thread < count; ++thread) {
    if (components.of(thread) != components.of(0) || !roles.is_member[thread]) continue;
    for (const auto& [window, index] : model.ledger.slice_index[thread])
      busy_s[window + 1] += busy_s_of(*model.slice(thread, window));
  }
  std::partial_sum(busy_s.begin(), busy_s.end(), busy_s.begin());
  const bool has_work = busy_s.back() > kSlightShare * model.wall_s();
  const auto done = std::ranges::lower_bound(busy_s, (1 - kSlightShare) * busy_s.back());
  const int64_t done_ns = windows.start_ns(static_cast<int>(done - busy_s.begin()) - 1);

  std::set<int> finished;  // components that came to an end of their own
  for (ThreadId thread = 0; thread < count; ++thread) {
    const bool is_early = recording.threads[thread].end_ns() < done_ns;
    if (has_work ? is_early && ends_by_itself(recording, thread) : roles.is_member[thread])
      finished.insert(components.of(thread));
  }
  Weights cpu_s;  // by component
  for (ThreadId thread = 0; thread < count; ++thread)
    cpu_s[components.of(thread)] += model.ledger.threads[thread].cpu_s();
  for (ThreadId thread = 0; thread < count; ++thread) {
    const int component = components.of(thread);
    is_background[thread] =
        component != components.of(0) && !finished.contains(component) &&
        cpu_s[component] <= std::max(cpu_s[components.of(0)], model.wall_s() / 4);
  }
  return is_background;
}

}  // namespace perfwrap::model
