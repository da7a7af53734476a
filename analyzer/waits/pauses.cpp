#include "analyzer/waits/pauses.h"

#include "analyzer/roles/groups.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

struct WorkersLives {
  std::set<int64_t> starts_ns;
  std::map<int64_t, ThreadId> ends;
  std::vector<TimeSpan> any_runs;
};

WorkersLives lives_of_workers(const Measurements& model) {
  WorkersLives lives;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    if (!model.workers.is_active[thread]) continue;
    const Process& process = model.recording.process_of(thread);
    const Thread& main = model.recording.threads[process.threads[0]];
    // A script may become its last command.
    const TimeSpan life{std::max(main.start_ns(), process.program().time_ns), main.end_ns()};
    lives.starts_ns.insert(life.start_ns);
    lives.ends.emplace(life.end_ns, process.threads[0]);
    lives.any_runs.push_back(life);
  }
  lives.any_runs = joined(std::move(lives.any_runs));
  return lives;
}

// `until_ns` is when the script pauses next.
void explain(Wait& sleep, int64_t until_ns, const WorkersLives& lives) {
  if (auto end = lives.ends.upper_bound(sleep.end_ns);
      end != lives.ends.begin() && (--end)->first >= sleep.start_ns) {
    sleep = {sleep, Wait::kWoken, Through::Polling, {end->second, end->first}};
    sleep.is_inferred = sleep.is_remote = true;
    return;
  }
  const auto running = first_after(lives.any_runs, sleep.end_ns);
  if (running != lives.any_runs.end() && running->start_ns < sleep.end_ns &&
      lives.starts_ns.lower_bound(sleep.end_ns) == lives.starts_ns.lower_bound(until_ns))
    sleep.kind = Wait::kIdle;
}

// A script that a worker runs is a part of its work.
bool serves_worker(const Measurements& model, const Process* below) {
  for (; below->parent != kNone; below = &model.recording.processes[below->parent]) {
    const std::vector<int>& threads = model.recording.processes[below->parent].threads;
    if (!is_shells_child(model.recording, *below) &&
        std::ranges::any_of(threads, [&](ThreadId each) { return model.workers.is_active[each]; }))
      return true;
  }
  return false;
}

bool is_pause(const Measurements& model, ThreadId thread) {
  const Recording& recording = model.recording;
  const Thread& own = recording.threads[thread];
  if (!is_shells_child(recording, recording.process_of(thread)) ||
      model.workers.is_active[thread] || recording.process_of(thread).threads.size() > 1 ||
      !own.waits.is_recorded || own.waits.waits > own.lives)
    return false;
  double slept_s = 0;
  for (const WaitEvent& event : own.waits.events)
    slept_s += event.call == waits::Call::Sleep ? to_seconds(event.length_ns()) : 0;
  const Account& account = model.ledger.threads[thread];
  return 2 * std::max(slept_s, account.in[kAsleep]) > account.alive_s() &&
         !serves_worker(model, &recording.process_of(thread));
}

}  // namespace

std::vector<int> find_pauses(const Measurements& model) {
  std::vector<int> pauses;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    if (is_pause(model, thread)) pauses.push_back(thread);
  }
  return pauses;
}

void infer_script_polls(const Measurements& model, const std::vector<int>& pauses, Graph& graph) {
  std::map<int, std::map<int64_t, Wait*>> by_script;
  for (const ThreadId thread : pauses) {
    for (Wait& wait : graph.threads[thread].waits) {
      if (wait.kind == Wait::kSleep)
        by_script[starter_of(model.recording, thread)][wait.start_ns] = &wait;
    }
  }
  if (by_script.empty()) return;
  const WorkersLives lives = lives_of_workers(model);
  for (const auto& [script, sleeps] : by_script) {
    for (const auto& [start_ns, sleep] : sleeps) {
      const auto next = sleeps.upper_bound(start_ns);
      explain(*sleep, std::max(next != sleeps.end() ? next->first : INT64_MAX, sleep->end_ns),
              lives);
    }
  }
}

}  // namespace perfwrap::model
