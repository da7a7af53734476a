#include "analyzer/ledger/memory.h"

#include "base/clock.h"

namespace perfwrap::model {
namespace {

Shortage shortage_in(const std::vector<spool::MemorySample>& samples, int64_t from_ns,
                     int64_t until_ns) {
  Shortage shortage;
  const auto first = std::ranges::lower_bound(samples, from_ns, {}, &spool::MemorySample::time_ns);
  for (size_t i = std::max<size_t>(first - samples.begin(), 1);
       i < samples.size() && samples[i - 1].time_ns < until_ns; ++i) {
    const spool::MemorySample& from = samples[i - 1];
    const spool::MemorySample& to = samples[i];
    const double inside_s =
        to_seconds(std::min(to.time_ns, until_ns)) - to_seconds(std::max(from.time_ns, from_ns));
    const double share =
        to.time_ns > from.time_ns ? inside_s / to_seconds(to.time_ns - from.time_ns) : 1;
    const auto grown = [&](int64_t spool::MemorySample::*total) {
      return from.*total >= 0 && to.*total > from.*total
                 ? share * static_cast<double>(to.*total - from.*total)
                 : 0;
    };
    if (shortage.oom_kills == 0) {
      shortage.kill_from_ns = from.time_ns;
      shortage.kill_until_ns = to.time_ns;
    }
    shortage.reclaims += grown(&spool::MemorySample::reclaims);
    shortage.swap_ins += grown(&spool::MemorySample::swap_ins);
    shortage.oom_kills += grown(&spool::MemorySample::oom_kills);
    if (to.stall_ns >= 0)
      shortage.stall_s = shortage.stall_s.value_or(0) + grown(&spool::MemorySample::stall_ns) / 1e9;
  }
  return shortage;
}

}  // namespace

std::vector<Shortage> find_shortages(const Recording& recording, int64_t from_ns,
                                     int64_t until_ns) {
  std::vector<Shortage> shortages;
  for (int index = 0; index < count_of(recording.cgroups); ++index) {
    const Cgroup& cgroup = recording.cgroups[index];
    if (cgroup.memory_samples.empty()) continue;
    Shortage& shortage =
        shortages.emplace_back(shortage_in(cgroup.memory_samples, from_ns, until_ns));
    shortage.node = cgroup.node;
    shortage.cgroup = index;
  }
  for (const Agent& agent : recording.agents) {
    shortages.emplace_back(shortage_in(agent.memory_samples, from_ns, until_ns)).node = agent.node;
  }
  // Version 1 counts a kill only in the victim's own group, which need not be the one with the
  // limit.
  for (Shortage& group : shortages) {
    if (group.cgroup == kNone || group.oom_kills > 0 ||
        recording.cgroups[group.cgroup].limits.version != 1)
      continue;
    for (const Shortage& node : shortages) {
      if (node.cgroup != kNone || node.node != group.node || node.oom_kills <= 0) continue;
      const double reclaims = shortage_in(recording.cgroups[group.cgroup].memory_samples,
                                          node.kill_from_ns, node.kill_until_ns)
                                  .reclaims;
      if (reclaims > 0)
        group = {group.node,     group.cgroup, group.reclaims,    0,
                 node.oom_kills, std::nullopt, node.kill_from_ns, node.kill_until_ns};
    }
  }
  return shortages;
}

// The kernel kills the largest, and only its log says which that was.
std::vector<MemoryStall> measure_memory_stalls(const Recording& recording, const Windows& windows) {
  // A second. A program that merely streams files through a full page cache has none.
  constexpr double kLeastFaults = 5;
  std::vector<double> faults(windows.count);
  for (const Thread& thread : recording.threads) {
    for (size_t i = 1; i < thread.samples.size(); ++i) {
      const spool::ThreadSample& before = thread.samples[i - 1];
      const double grown = static_cast<double>(thread.samples[i].major_faults) -
                           static_cast<double>(before.major_faults);
      if (grown > 0)
        windows.spread(before.time_ns, thread.samples[i].time_ns,
                       [&](int at, double share) { faults[at] += share * grown; });
    }
  }
  std::vector<MemoryStall> stalls(windows.count);
  for (int at = 0; at < windows.count; ++at) {
    for (const Shortage& each :
         find_shortages(recording, windows.start_ns(at), windows.start_ns(at + 1))) {
      if (each.reclaims + each.swap_ins <= 0) continue;
      stalls[at].is_paging = faults[at] >= kLeastFaults * windows.length_s;
      // A node's stalls may be another job's.
      if (stalls[at].is_paging || each.cgroup != kNone)
        stalls[at].stall_s = std::max(stalls[at].stall_s, each.stall_s.value_or(0));
    }
  }
  return stalls;
}

int find_oom_victim(const Recording& recording, const Shortage& shortage) {
  int victim = kNone;
  for (int index = 0; index < count_of(recording.processes) && shortage.oom_kills > 0; ++index) {
    const Process& process = recording.processes[index];
    if (process.node != shortage.node || process.threads.empty() || process.totals.cpu_ns >= 0)
      continue;  // it exited
    const int64_t end_ns = recording.threads[process.threads[0]].end_ns();
    const bool is_limited =
        shortage.cgroup == kNone || std::ranges::count(process.cgroups, int{shortage.cgroup}) > 0;
    if (is_limited && end_ns >= shortage.kill_from_ns - kSecond &&
        end_ns <= shortage.kill_until_ns + kSecond &&
        (victim == kNone ||
         process.totals.peak_memory_bytes > recording.processes[victim].totals.peak_memory_bytes)) {
      victim = index;
    }
  }
  return victim;
}

std::optional<CounterColumns> find_counter_columns(const Thread& thread) {
  const Strings& events = thread.counter_events;
  const auto counts_misses = [](const std::string& name) {
    return name.ends_with("CM") || contains(name, "CACHE-MISSES");
  };
  const CounterColumns columns{std::ranges::find(events, "PAPI_TOT_CYC") - events.begin(),
                               std::ranges::find(events, "PAPI_TOT_INS") - events.begin(),
                               std::ranges::find_if(events, counts_misses) - events.begin()};
  if (std::max({columns.cycles, columns.instructions, columns.misses}) == count_of(events))
    return std::nullopt;
  return columns;
}

}  // namespace perfwrap::model
