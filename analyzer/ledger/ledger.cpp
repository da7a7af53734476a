#include "analyzer/ledger/ledger.h"

#include <algorithm>

#include "analyzer/ledger/activities.h"
#include "analyzer/ledger/gil.h"
#include "analyzer/ledger/spin.h"
#include "analyzer/ledger/thread_time.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// /proc/stat counts in steps of 10 ms and a quota's period is 100 ms, so shorter windows would be
// noise.
constexpr double kShortestWindowS = 0.25;
constexpr double kLeastWindows = 12;
// Of its time. A helper that wakes now and then wants a CPU for less.
constexpr double kBeyondHelperShare = 0.05;
// A large job gets fewer windows, so that its threads have about this many slices together.
constexpr double kSliceBudget = 128'000;

double sum_over(const NodeWindow& window, const CpuSet& set, double CpuUse::*part) {
  double total_s = 0;
  for (const int cpu : set) total_s += cpu < count_of(window.cpus) ? window.cpus[cpu].*part : 0;
  return total_s;
}

void add_threads(const Recording& recording, const CallPaths& paths,
                 const ById<NodeId, Allocation>& allocations, Ledger& ledger) {
  for (int index = 0; index < count_of(recording.threads); ++index) {
    const NodeId node = recording.process_of(index).node;
    const SampledActivities sampled(recording, paths, index, ledger.windows);
    std::map<int, int>& places = ledger.slice_index.emplace_back();
    for (auto& [at, part] : slice_thread(recording, index, ledger.windows)) {
      part.slice.sampled_spinning_s = sampled.spinning_s(at, part.slice.account);
      NodeWindow& window = ledger.nodes[node][at];
      if (part.slice.mask == nullptr || part.slice.mask->empty())
        part.slice.mask = &allocations[node].cpus;
      const CpuSet& mask = *part.slice.mask;
      for (const auto& [seen_on, cpu_s] : part.cpu_s) {
        const bool known = mask.contains(seen_on);
        for (const int cpu : mask) {
          if (cpu >= count_of(window.cpus) || (known && cpu != seen_on)) continue;
          window.cpus[cpu].job_s += known ? cpu_s : cpu_s / mask.size();
        }
      }
      places[at] = count_of(window.slices);
      window.slices.push_back(part.slice);
    }
  }
}

// And sums each thread's slices, which are then final.
void add_activities(const Recording& recording, const CallPaths& paths, Ledger& ledger) {
  ledger.threads.resize(recording.threads.size());
  ledger.activities.resize(recording.threads.size());
  std::map<std::pair<int, int>, double> busy_cpus;  // by process and window
  for (const auto& node : ledger.nodes) {
    for (int window = 0; window < count_of(node); ++window) {
      for (const Slice& slice : node[window].slices) {
        const ProcessId process = recording.threads[slice.thread].process;
        if (recording.processes[process].threads.size() > 1)
          busy_cpus[{process, window}] += slice.account.cpu_s() / ledger.windows.length_s;
      }
    }
  }
  for (ThreadId thread = 0; thread < count_of(recording.threads); ++thread) {
    const SampledActivities sampled(recording, paths, thread, ledger.windows);
    for (const auto& [window, index] : ledger.slice_index[thread]) {
      Slice& slice = ledger.nodes[recording.process_of(thread).node][window].slices[index];
      const auto cpus = busy_cpus.find({recording.threads[thread].process, window});
      sampled.divide(window, slice,
                     cpus != busy_cpus.end() && cpus->second > 1 + kBeyondHelperShare);
      ledger.threads[thread].add(slice.account);
      ledger.activities[thread].add(slice.activities);
    }
  }
}

// What the processes' own totals show beyond their threads and the children that were seen.
ById<NodeId, double> find_unseen_cpu(const Recording& recording) {
  ById<NodeId, double> unseen_s(recording.nodes.size());
  std::vector<double> below_s(recording.processes.size());
  for (int i = count_of(recording.processes) - 1; i >= 0; --i) {
    const int twin = recording.processes[i].twin;
    const int parent = recording.processes[i].parent;
    const Process& process = recording.processes[twin != kNone ? twin : i];
    double seen_s = 0;
    for (const ThreadId thread : process.threads)
      seen_s += to_seconds(recording.threads[thread].totals().cpu_ns);
    const double own_s = std::max(seen_s, to_seconds(process.totals.cpu_ns));
    const double children_s = std::max(below_s[i], to_seconds(process.totals.children_cpu_ns));
    if (twin == kNone) unseen_s[process.node] += own_s - seen_s + children_s - below_s[i];
    if (parent != kNone) below_s[parent] += own_s + children_s;
  }
  return unseen_s;
}

struct ObservedWindow {
  double observed_s = 0, agent_s = 0;
  std::map<int, CpuUse> cpus;
};

std::vector<ObservedWindow> observe(const std::vector<spool::CpuSample>& series,
                                    const Windows& windows) {
  std::vector<ObservedWindow> observed(windows.count);
  for (size_t i = 1; i < series.size(); ++i) {
    const spool::CpuSample& from = series[i - 1];
    const spool::CpuSample& to = series[i];
    if (from.cpus != to.cpus) continue;  // a CPU came or went
    windows.spread(from.time_ns, to.time_ns, [&](int window, double share) {
      observed[window].observed_s += share * to_seconds(to.time_ns - from.time_ns);
      observed[window].agent_s += share * to_seconds(to.agent_cpu_ns - from.agent_cpu_ns);
      for (size_t at = 0; at < to.cpus.size(); ++at) {
        CpuUse& use = observed[window].cpus[static_cast<int>(to.cpus[at])];
        use.idle_s += share * static_cast<double>(to.idle_ms[at] - from.idle_ms[at]) / 1e3;
        use.taken_s += share * static_cast<double>(to.taken_ms[at] - from.taken_ms[at]) / 1e3;
      }
    });
  }
  return observed;
}

// Where several agents watched one node, each window takes the one that saw most of it.
void add_cpu_use(const Recording& recording, NodeId node, const Windows& windows, double unseen_s,
                 std::vector<NodeWindow>& ledger) {
  std::vector<ObservedWindow> best(windows.count);
  std::vector<double> agents_s(windows.count);
  for (const Agent& agent : recording.agents) {
    if (agent.node != node) continue;
    std::vector<ObservedWindow> observed = observe(agent.cpu_samples, windows);
    for (int at = 0; at < windows.count; ++at) {
      agents_s[at] += observed[at].agent_s;
      if (observed[at].observed_s > best[at].observed_s) best[at] = std::move(observed[at]);
    }
  }
  double others_s = 0;
  for (int at = 0; at < windows.count; ++at) {
    NodeWindow& window = ledger[at];
    window.observed_s = best[at].observed_s;
    double rest_s = -agents_s[at];
    for (const auto& [cpu, seen] : best[at].cpus) {
      if (cpu < 0 || cpu >= count_of(window.cpus)) continue;
      CpuUse& use = window.cpus[cpu];
      use.idle_s = std::clamp(seen.idle_s, 0.0, window.observed_s);
      use.taken_s = std::clamp(seen.taken_s, 0.0, window.observed_s - use.idle_s);
      use.rest_s = window.observed_s - use.idle_s - use.taken_s - use.job_s;
      rest_s += use.rest_s;
    }
    window.others_s = std::max(rest_s, 0.0);
    others_s += window.others_s;
  }
  // The job's own unseen lives must not be blamed on others.
  const double foreign_share = others_s > unseen_s ? 1 - unseen_s / others_s : 0;
  for (NodeWindow& window : ledger) window.others_s *= foreign_share;
}

void add_throttling(const Recording& recording, Ledger& ledger) {
  for (int index = 0; index < count_of(recording.cgroups); ++index) {
    const Cgroup& cgroup = recording.cgroups[index];
    for (size_t i = 1; i < cgroup.samples.size(); ++i) {
      const spool::CgroupSample& from = cgroup.samples[i - 1];
      const spool::CgroupSample& to = cgroup.samples[i];
      const auto grown = [&](int64_t spool::CgroupSample::*total) {
        return std::max(static_cast<double>(to.*total) - static_cast<double>(from.*total), 0.0);
      };
      ledger.windows.spread(from.time_ns, to.time_ns, [&](int window, double share) {
        Throttling& throttling = ledger.nodes[cgroup.node][window].throttling[index];
        throttling.throttled_s += share * grown(&spool::CgroupSample::throttled_ns) / 1e9;
        throttling.periods += share * grown(&spool::CgroupSample::periods);
        throttling.throttled_periods += share * grown(&spool::CgroupSample::throttled_periods);
      });
    }
  }
}

// Moves up to `amount_s` of these slices' unexplained queueing to `cause`, each in proportion.
// Returns how much it moved.
double blame(const std::vector<Slice*>& slices, double amount_s, State cause) {
  double queued_s = 0;
  for (const Slice* slice : slices) queued_s += slice->account.in[kBehindOwn];
  if (queued_s <= 0 || amount_s <= 0) return 0;
  const double share = std::min(amount_s / queued_s, 1.0);
  for (Slice* slice : slices) {
    slice->account.in[cause] += share * slice->account.in[kBehindOwn];
    slice->account.in[kBehindOwn] *= 1 - share;
  }
  return share * queued_s;
}

// A second of queueing is charged to a cause if a second of CPU time was withheld by it.
void split_queueing(const Recording& recording, const std::vector<bool>& is_busy,
                    const Allocation& allocation, NodeWindow& window) {
  std::map<CpuSet, std::vector<Slice*>> by_mask;
  std::map<int, std::vector<Slice*>> by_cgroup;
  for (Slice& slice : window.slices) {
    by_mask[*slice.mask].push_back(&slice);
    for (const CgroupId cgroup : recording.process_of(slice.thread).cgroups)
      by_cgroup[cgroup].push_back(&slice);
  }
  for (const auto& [cgroup, throttling] : window.throttling) {
    blame(by_cgroup[cgroup], throttling.throttled_s, kThrottled);
  }
  CpuSet pinned;  // on which the job has placed busy threads
  for (const auto& [mask, slices] : by_mask) {
    if (mask.size() < allocation.cpus.size() &&
        std::ranges::any_of(slices, [&](const Slice* each) { return is_busy[each->thread]; }))
      pinned.add(mask);
  }
  const auto count_busy = [&](const std::vector<Slice*>& slices) {
    return std::ranges::count_if(slices, [](const Slice* each) {
      return each->account.runnable_s() > kBeyondHelperShare * each->account.alive_s();
    });
  };
  double idle_left_s = window.idle_s(allocation.cpus);
  double others_left_s = window.others_s;
  for (const auto& [mask, slices] : by_mask) {
    // Threads that have a CPU each gain nothing from one that is another's, while that one waits.
    const bool is_crowded = count_busy(slices) > mask.size();
    const CpuSet others = allocation.cpus.without(mask);
    const double out_of_reach_s = window.idle_s(is_crowded ? others : others.without(pinned));
    idle_left_s -= blame(slices, std::min(out_of_reach_s, idle_left_s), kMasked);
    others_left_s -= blame(slices, std::min(window.others_on(mask), others_left_s), kBehindOthers);
  }
}

AllocationAccount account_for(const Allocation& allocation, const std::vector<NodeWindow>& windows,
                              double wall_s, double unseen_s) {
  AllocationAccount account{.job_s = std::max(unseen_s, 0.0)};
  for (const NodeWindow& window : windows) {
    account.job_s += sum_over(window, allocation.cpus, &CpuUse::job_s);
    account.idle_s += window.idle_s(allocation.cpus);
    account.others_s += window.others_on(allocation.cpus);
    account.taken_s += sum_over(window, allocation.cpus, &CpuUse::taken_s);
  }
  // The sources overlap a little. The less exact a figure is, the later it gets its share.
  account.unattributed_s = allocation.cpus.size() * wall_s;
  for (double* part : {&account.job_s, &account.idle_s, &account.others_s, &account.taken_s}) {
    *part = std::min(*part, account.unattributed_s);
    account.unattributed_s -= *part;
  }
  return account;
}

}  // namespace

double NodeWindow::idle_s(const CpuSet& set) const {
  return sum_over(*this, set, &CpuUse::idle_s);
}

std::vector<double> NodeWindow::others_by_cpu() const {
  double rest_s = 0;
  for (const CpuUse& use : cpus) rest_s += std::max(use.rest_s, 0.0);
  std::vector<double> placed_s;
  placed_s.reserve(cpus.size());
  for (const CpuUse& use : cpus)
    placed_s.push_back(use.rest_s > 0 ? others_s * use.rest_s / rest_s : 0);
  return placed_s;
}

double NodeWindow::others_on(const CpuSet& set) const {
  return std::clamp(sum_over(*this, set, &CpuUse::rest_s), 0.0, others_s);
}

int count_windows(const Recording& recording, int most_windows) {
  const double wall_s = to_seconds(std::max<int64_t>(recording.wall_ns, 1));
  double threads = 1;  // alive, on average
  for (const Thread& thread : recording.threads)
    threads += std::clamp(to_seconds(thread.end_ns() - thread.start_ns()) / wall_s, 0.0, 1.0);
  const double most =
      std::max(std::min<double>(kSliceBudget / threads, most_windows), kLeastWindows);
  return static_cast<int>(std::clamp(wall_s / kShortestWindowS, 1.0, most));
}

Ledger make_ledger(const Recording& recording, const CallPaths& paths,
                   const ById<NodeId, Allocation>& allocations, int most_windows) {
  const double wall_s = to_seconds(std::max<int64_t>(recording.wall_ns, 1));
  Ledger ledger;
  ledger.windows.count = count_windows(recording, most_windows);
  ledger.windows.length_s = wall_s / ledger.windows.count;
  for (const Node& node : recording.nodes) {
    NodeWindow empty;
    empty.cpus.resize(node.cpus.empty() ? 0 : node.cpus.back().id + 1);
    ledger.nodes.emplace_back(ledger.windows.count, empty);
  }
  add_threads(recording, paths, allocations, ledger);
  add_throttling(recording, ledger);
  ledger.unseen_cpu_s = find_unseen_cpu(recording);

  std::vector<bool> is_busy;
  for (const Thread& thread : recording.threads)
    is_busy.push_back(to_seconds(thread.totals().cpu_ns) > kBeyondHelperShare * wall_s);
  double inferred_spinning_s = 0;
  double inferred_gil_s = 0;
  for (NodeId node = 0; node < count_of(recording.nodes); ++node) {
    add_cpu_use(recording, node, ledger.windows, ledger.unseen_cpu_s[node], ledger.nodes[node]);
    for (NodeWindow& window : ledger.nodes[node]) {
      inferred_spinning_s += find_spinning(recording, window);
      inferred_gil_s += infer_gil_waits(recording, window, ledger.windows.length_s);
      split_queueing(recording, is_busy, allocations[node], window);
    }
    ledger.allocations.push_back(
        account_for(allocations[node], ledger.nodes[node], wall_s, ledger.unseen_cpu_s[node]));
  }
  add_activities(recording, paths, ledger);
  Account total;
  for (const Account& account : ledger.threads) total.add(account);
  ledger.spinning_inferred = 2 * inferred_spinning_s > total.in[kSpinning];
  ledger.gil_inferred = 2 * inferred_gil_s > total.in[kOnGil];
  return ledger;
}

}  // namespace perfwrap::model
