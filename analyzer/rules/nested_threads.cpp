// nested-threads: each worker runs its own BLAS, OpenMP or torch pool.

#include <algorithm>
#include <cmath>
#include <set>

#include "analyzer/ledger/occupancy.h"
#include "analyzer/ledger/spin.h"
#include "analyzer/rules/advice.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/rule.h"
#include "analyzer/site/ascend.h"

namespace perfwrap::rules {
namespace {

// A runtime's new threads spin for a moment even if they never get work.
constexpr double kNestedShareOfTime = 0.15;

struct Nesting {
  double time_s = 0;  // summed over nodes; all that follows is weighted by it
  double threads = 0, workers = 0, cpus = 0;
  model::Account account;
  double time_slices = 0, yielding_s = 0;
  Weights runnable_s;  // by inner thread
};

// Threads of a library's own pool, whose master also leads the workers as an OpenMP team. The two
// pools take turns at the work, and each spins on the CPUs while the other works.
std::set<ThreadId> rivals_of_openmp(const Model& model) {
  std::set<ThreadId> masters;
  std::set<ThreadId> rivals;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    const ThreadId master = model.roles.master_of[thread];
    if (master == kNone || !model.workers.is_active[master]) continue;
    if (!model.recording.threads[thread].runtime()->is_openmp) {
      rivals.insert(thread);
    } else if (model.workers.is_active[thread] &&
               model.workers.worker_of[thread] != model.workers.worker_of[master]) {
      masters.insert(master);
    }
  }
  std::erase_if(rivals,
                [&](ThreadId each) { return !masters.contains(model.roles.master_of[each]); });
  return rivals;
}

// Windows in which two or more workers had several busy threads each, and the CPUs did not suffice.
Nesting measure(const Situation& situation, const std::set<ThreadId>& rivals) {
  const Model& model = situation.model;
  const double length_s = model.ledger.windows.length_s;
  Nesting nesting;
  model.each_window([&](NodeId node, const model::NodeWindow& window) {
    std::map<int, std::vector<const model::Slice*>> by_worker;
    double demand = 0;
    for (const model::Slice& slice : window.slices) {
      const ThreadId owner =
          rivals.contains(slice.thread) ? model.roles.master_of[slice.thread] : slice.thread;
      if (!model.workers.is_active[owner]) continue;
      by_worker[model.workers.worker_of[owner]].push_back(&slice);
      demand += slice.account.runnable_s() / length_s;
    }
    const int workers =
        std::min(model::measure_occupancy(model, node, window).busy_workers, count_of(by_worker));
    const double cpus = situation.usable_cpus(node);
    if (workers < 2 || demand < std::max<double>(cpus, workers) + 0.5) return;
    nesting.time_s += length_s;
    nesting.threads += length_s * demand;
    nesting.workers += length_s * workers;
    nesting.cpus += length_s * cpus;
    for (const auto& [worker, slices] : by_worker) {
      for (const model::Slice* slice : slices) {
        nesting.account.add(slice->account);
        nesting.time_slices += slice->time_slices;
        if (model::yields_constantly(*slice)) nesting.yielding_s += slice->account.runnable_s();
        const Thread& thread = model.recording.threads[slice->thread];
        const bool is_inner = model.workers.list[worker].kind == model::WorkerKind::Thread
                                  ? slices.size() > 1 && thread.runtime()
                                  : !model.recording.is_main(slice->thread);
        if (is_inner) nesting.runnable_s[slice->thread] += slice->account.runnable_s();
      }
    }
  });
  std::erase_if(nesting.runnable_s, [&](const auto& each) {
    return model::mostly_passes_messages(model.samples[each.first]);
  });
  return nesting;
}

Fix nesting_fix(const Situation& situation, const Thread& inner, int threads, bool is_rival) {
  const Model& model = situation.model;
  const Process& process = model.recording.processes[inner.process];
  const std::string each = count_text(threads, "thread");
  Text advice = phrase("Give {} {}.", is_rival ? inner.runtime()->name : "each worker", each);
  const Fix own =
      advice_on(model, {inner.process}, Topic::InnerThreads, threads, model.workers.list.size());
  if (!own.advice.empty()) return after(advice, own);
  const auto runtime = inner.runtime();
  if (!runtime)
    return {
        phrase("Give each worker {}, with the setting that the program or that library has for it.",
               each)};
  const std::string count = std::to_string(threads);
  Variables env = {{runtime->variable, count}};
  for (const std::string_view name : split(catalog::kBlasThreadVariables, ' ')) {
    if (runtime->is_openmp && process.setting(name)) env.emplace(name, count);
  }
  const auto& roles = model.workers.role_of;
  for (size_t thread = 0; thread < roles.size(); ++thread) {
    // One thread everywhere would starve a learner.
    if (!is_rival && roles[thread] == model::Role::Coordinator &&
        model.recording.threads[thread].runtime() &&
        model.ledger.threads[thread].runnable_s() > kNestedShareOfTime * model.wall_s()) {
      advice += " " + advice_on(model, {inner.process}, Topic::ParentsThreads).advice;
      break;
    }
  }
  return situation.run_with(advice, env);
}

// Ascend's compilers come and go within seconds, so they are judged by the setting.
Answer of_compilers(const Model& model) {
  std::map<int, std::set<std::string>> devices;  // by node
  std::map<int, int> one_worker;
  for (const ProcessId process : model.workers.processes) {
    const site::Site site(model.recording, process);
    if (!site::is_ascend(site)) continue;
    devices[site.process.node].insert(site::ascend_device(site.process));
    one_worker.emplace(site.process.node, process);
  }
  for (const auto& [node, process] : one_worker) {
    const site::Risks risks =
        site::compiler_risks({model.recording, process}, count_of(devices[node]));
    if (!risks.empty()) return Found{.note = site::as_finding(risks)};
  }
  return Clear{};
}

Answer nested_threads(const Situation& situation) {
  const Model& model = situation.model;
  const std::set<ThreadId> rivals = rivals_of_openmp(model);
  const Nesting nesting = measure(situation, rivals);
  if (nesting.time_s < kNestedShareOfTime * model.wall_s() || nesting.runnable_s.empty())
    return of_compilers(model);
  const ThreadId busiest = largest(nesting.runnable_s).first;
  const Thread& inner = model.recording.threads[busiest];
  const auto runtime = inner.runtime();
  const auto mean = [&](double sum) { return static_cast<int>(std::lround(sum / nesting.time_s)); };
  const std::string source = runtime ? std::string(runtime->name) + " " : "";
  const model::Account& account = nesting.account;

  Finding finding{
      .summary = phrase(
          "{} pool of {}threads, so {} busy threads compete for {}.",
          rivals.contains(busiest) ? "Beside OpenMP's threads runs a" : "Each worker runs its own",
          source, mean(nesting.threads), count_text(nesting.cpus / nesting.time_s, "CPU")),
      .basis = Basis::Modelled,
      .fix = nesting_fix(situation, inner, std::max(mean(nesting.cpus) / mean(nesting.workers), 1),
                         rivals.contains(busiest))};
  if (!inner.start_library.empty())
    finding.evidence.push_back(phrase("The threads come from {}.", inner.start_library));
  finding.evidence.push_back(phrase("They queued for a CPU {} of the time.",
                                    percent_text(account.queue_s(), account.alive_s())));
  Finding note = finding;
  note.evidence.emplace_back(
      "It cost this run little, as far as perfwrap can tell; with smaller tasks it costs much.");
  if (nesting.yielding_s > kNestedShareOfTime * account.runnable_s()) {
    finding.evidence.push_back(phrase(
        "They made {:.0f} context switches a second, as threads do that wait for each other: "
        "about {} of their CPU time was spinning.",
        nesting.time_slices / nesting.time_s,
        percent_text(account.in[model::kSpinning], account.cpu_s())));
  } else {
    finding.evidence.emplace_back(
        "Such threads spin while they wait for each other. That cannot be seen from outside, so "
        "the gain is an estimate.");
  }
  finding.focus.threads = threads_most_in(model, model::kBehindOwn);
  return Found{model::with_fitting_teams(), finding, note, {0.5, 2}};
}

}  // namespace

extern const Rule kNestedThreadsRule{nested_threads, kQueueTimes, kFaultOfLaunch,
                                     Rule::kInPlacement};

}  // namespace perfwrap::rules
