#include "analyzer/roles/wrappers.h"

namespace perfwrap::model {
namespace {

// Those that a process started after its last exec.
struct Children {
  int64_t lives = 0;
  int64_t demand_ns = 0;
};

// A subshell may run several commands. Any other program that starts several is a pool's parent.
bool only_starts(const Recording& recording, const Process& process, int64_t children) {
  if (process.forked_only) return catalog::is_shell(process.program());
  // Folded lives and their children are not cut off at quite the same one.
  const bool has_one_each = 2 * std::abs(children - process.lives) < process.lives;
  if (process.parent == kNone || process.rank || process.threads.size() != 1 || !has_one_each)
    return false;
  const ThreadWaits& calls = recording.threads[process.threads[0]].waits;
  return calls.is_recorded && calls.wakes == 0;
}

}  // namespace

ById<ProcessId, bool> find_wrappers(const Recording& recording,
                                    const std::vector<Member>& processes) {
  ById<ProcessId, Children> children(processes.size());
  for (ProcessId id = 0; id < count_of(processes); ++id) {
    const ProcessId parent = recording.processes[id].parent;
    if (parent == kNone || (!recording.processes[parent].forked_only &&
                            processes[id].start_ns < recording.processes[parent].program().time_ns))
      continue;
    children[parent].lives += recording.processes[id].lives;
    children[parent].demand_ns += processes[id].demand_ns;
  }
  ById<ProcessId, bool> is_wrapper(processes.size());
  for (ProcessId id = 0; id < count_of(processes); ++id) {
    const Process& process = recording.processes[id];
    // Beside a command that is just as short, it has still done little more than start.
    is_wrapper[id] = only_starts(recording, process, children[id].lives) &&
                     (processes[id].demand_ns * kHelperDivisor < children[id].demand_ns ||
                      launch_share(recording, process) * kHelperDivisor > 1);
  }
  return is_wrapper;
}

}  // namespace perfwrap::model
