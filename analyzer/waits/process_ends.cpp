#include "analyzer/waits/process_ends.h"

#include "analyzer/waits/inference.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// How long a thread may take to be gone after its end.
constexpr int64_t kTearDownNs = 100 * kMillisecond;

using Ends = std::multimap<int64_t, ThreadId>;  // of main threads

struct Below {
  Ends children, descendants;
};

// A program's buffered output is written as it ends, inside the C library, where no wrapper sees
// it. It may have been started through a shell or a wrapper.
bool explain_by_last_output(const Recording& recording, const Ends& descendants, Wait& wait) {
  const auto next = descendants.lower_bound(wait.end_ns - kCallSlackNs);
  if (wait.through != Through::Pipe || next == descendants.end() ||
      next->first - wait.end_ns > std::min(kTearDownNs, wait.length_ns() / 4) ||
      recording.threads[next->second].start_ns() > wait.end_ns)
    return false;
  wait = {wait, Wait::kWoken, Through::Pipe, {next->second, std::min(next->first, wait.end_ns)}};
  wait.is_inferred = true;
  return true;
}

// The end of a process closes its pipes, which is how many libraries wait for one.
void explain_by_closing(const Ends& children, Wait& wait) {
  auto child = children.upper_bound(wait.end_ns);
  if (child == children.begin() ||
      (--child)->first < std::max(wait.start_ns, wait.end_ns - kTearDownNs))
    return;
  wait = {wait, Wait::kWoken, Through::Join, {child->second, child->first}};
  wait.is_inferred = wait.is_remote = true;
}

}  // namespace

// A parent that was seen blocked when its child ended, in no known wait, has waited for that child.
void infer_unwrapped_joins(const Recording& recording, Graph& graph) {
  std::map<int, std::multimap<int64_t, ThreadId>> ends;  // by the parent's thread
  for (const Process& process : recording.processes) {
    if (process.threads.empty()) continue;
    const ThreadId child = process.threads[0];
    if (const ThreadId parent = starter_of(recording, child); parent != kNone)
      ends[parent].emplace(recording.threads[child].end_ns(), child);
  }
  for (const auto& [parent, children] : ends) {
    const Thread& own = recording.threads[parent];
    const std::vector<Round>& rounds = recording.agent_of(parent).rounds;
    const auto seen_ns = [&](const StateSample& seen) {
      return seen.round < count_of(rounds) ? rounds[seen.round].time_ns : INT64_MAX;
    };
    const auto is_blocked = [](const StateSample& seen) {
      return seen.state == spool::State::OnWorker || seen.state == spool::State::Asleep;
    };
    std::vector<Wait> found;
    for (const auto& [end_ns, child] : children) {
      const auto next = std::ranges::lower_bound(own.state_samples, end_ns, {}, seen_ns);
      const auto first =
          std::find_if_not(std::reverse_iterator(next), own.state_samples.rend(), is_blocked)
              .base();
      const auto event = first_after(own.waits.events, end_ns - 1);
      const TimeSpan* burst = graph.burst_at(end_ns);
      if (first == next || burst == nullptr || own.uses_mpi ||
          (event != own.waits.events.end() && event->start_ns < end_ns))
        continue;
      const int64_t start_ns =
          std::max({seen_ns(*first), burst->start_ns, recording.threads[child].start_ns(),
                    event != own.waits.events.begin() ? event[-1].end_ns : 0});
      found.push_back(
          {{start_ns, end_ns}, Wait::kWoken, Through::Join, {child, end_ns}, kNone, true});
    }
    std::ranges::copy(found, std::back_inserter(graph.threads[parent].waits));
  }
}

void infer_waits_for_ends(const Recording& recording, Graph& graph) {
  std::map<int, Below> below;  // by each process that has such waits
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
    if (std::ranges::count(graph.threads[thread].waits, Wait::kOutside, &Wait::kind) > 0)
      below[recording.threads[thread].process];
  }
  for (const Process& process : recording.processes) {
    for (ProcessId above = process.parent; above != kNone && !process.threads.empty();
         above = recording.processes[above].parent) {
      const auto own = below.find(above);
      if (own == below.end()) continue;
      const Ends::value_type end(recording.threads[process.threads[0]].end_ns(),
                                 process.threads[0]);
      own->second.descendants.insert(end);
      if (above == process.parent) own->second.children.insert(end);
    }
  }
  for (const auto& [process, ends] : below) {
    for (const ThreadId thread : recording.processes[process].threads) {
      for (Wait& wait : graph.threads[thread].waits) {
        if (wait.kind == Wait::kOutside &&
            !explain_by_last_output(recording, ends.descendants, wait))
          explain_by_closing(ends.children, wait);
      }
    }
  }
}

}  // namespace perfwrap::model
