#include "analyzer/roles/groups.h"

#include <bitset>

#include "base/clock.h"
#include "base/weights.h"
#include "catalog/devices.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

struct SlotSums {
  int64_t life_ns = 0, demand_ns = 0;
};

SlotSums sums_of(const std::vector<int>& slot, const std::vector<Member>& facts) {
  SlotSums sums;
  for (const int member : slot) {
    sums.life_ns += facts[member].life_ns();
    sums.demand_ns += facts[member].demand_ns;
  }
  return sums;
}

// A slot that is filled for less is passing.
int64_t lasting_life_ns(const Group& group, const std::vector<Member>& facts) {
  int64_t longest_ns = 0;
  for (const std::vector<int>& slot : group.slots)
    longest_ns = std::max(longest_ns, sums_of(slot, facts).life_ns);
  return longest_ns / kHelperDivisor;
}

}  // namespace

bool serves_device(const Thread& thread) {
  return catalog::is_device_driver(thread.start_library) ||
         catalog::is_device_collectives_library(thread.start_library);
}

bool only_stands_by(const Recording& recording, const Thread& thread) {
  if (serves_device(thread)) return true;
  // A BLAS's threads spin for a moment when they are made, and then sleep until they are first
  // used.
  const auto runtime = thread.runtime();
  const Thread& main = recording.threads[recording.processes[thread.process].threads[0]];
  // Those moments add up if processes are short.
  return runtime && !runtime->is_openmp && thread.waits.is_recorded && thread.waits.waits <= 1 &&
         thread.totals().cpu_ns <=
             std::min(catalog::kLongestFirstSpinNs, (main.end_ns() - main.start_ns()) / 3);
}

Member member_of(const Recording& recording, const std::vector<int>& threads) {
  Member member;
  for (const int index : threads) {
    const Thread& thread = recording.threads[index];
    member.start_ns = std::min(member.start_ns, thread.start_ns());
    member.end_ns = std::max(member.end_ns, thread.end_ns());
    if (!only_stands_by(recording, thread))
      member.demand_ns += thread.totals().cpu_ns + thread.totals().queue_ns;
    const int64_t absent_ns = thread.absent_until(thread.samples.size() - 1);
    member.absent_ns = index == threads[0] ? absent_ns : std::min(member.absent_ns, absent_ns);
  }
  return member;
}

double launch_share(const Recording& recording, const Process& process) {
  if (process.forked_only || process.programs.size() < 2) return 0;
  const Member all = member_of(recording, process.threads);
  const int64_t launch_ns =
      process.program().time_ns - std::max(process.programs.end()[-2].time_ns, all.start_ns);
  const int64_t demand_ns = all.demand_ns / process.lives;
  return demand_ns > 0 ? std::clamp(to_seconds(launch_ns) / to_seconds(demand_ns), 0.0, 1.0) : 0;
}

void fill_slots(Group& group, const std::vector<Member>& facts) {
  std::ranges::stable_sort(group.members, {}, [&](int index) { return facts[index].start_ns; });
  std::vector<int64_t> demands;
  std::set<std::pair<int64_t, size_t>> taken;  // until when, and which
  std::set<size_t> free;
  for (const int index : group.members) {
    while (!taken.empty() && taken.begin()->first <= facts[index].start_ns)
      free.insert(taken.extract(taken.begin()).value().second);
    const size_t slot = free.empty() ? group.slots.size() : free.extract(free.begin()).value();
    taken.emplace(facts[index].end_ns, slot);
    if (slot == group.slots.size()) {
      group.slots.emplace_back();
      demands.push_back(0);
    }
    group.slots[slot].push_back(index);
    demands[slot] += facts[index].demand_ns;
    group.demand_ns = std::max(group.demand_ns, demands[slot]);
  }
}

std::map<int, std::vector<int>> split_by(const std::vector<int>& members,
                                         const std::vector<Member>& facts,
                                         const std::function<int(int)>& key_of) {
  std::map<int, std::vector<int>> parts;
  for (const int member : members) parts[key_of(member)].push_back(member);
  if (parts.size() < 2 || !parts.contains(kNone)) return parts;
  const std::vector<int> unseen = parts.extract(kNone).mapped();
  const auto load_of = [&](int member) {
    return static_cast<double>(facts[member].demand_ns) /
           static_cast<double>(std::max<int64_t>(facts[member].life_ns(), 1));
  };
  Weights sizes;
  Weights loads;  // of the busiest of each
  for (const auto& [key, part] : parts) {
    sizes[key] = count_of(part);
    loads[key] = load_of(std::ranges::max(part, {}, load_of));
  }
  const int most = largest(sizes).first;
  const auto [busiest, highest_load] = largest(loads);
  for (const int member : unseen) {
    const double load = load_of(member);
    const bool stands_out = load > 2 * loads[most] && 2 * load > highest_load;
    parts[stands_out ? busiest : most].push_back(member);
  }
  return parts;
}

void drop_passing_slots(Group& group, const std::vector<Member>& facts) {
  const int64_t lasting_ns = lasting_life_ns(group, facts);
  std::erase_if(group.slots, [&](const std::vector<int>& slot) {
    const auto [life_ns, demand_ns] = sums_of(slot, facts);
    return life_ns < lasting_ns && demand_ns < group.demand_ns / kHelperDivisor;
  });
}

int lasting_slots(const Group& group, const std::vector<Member>& facts) {
  const int64_t lasting_ns = lasting_life_ns(group, facts);
  return static_cast<int>(std::ranges::count_if(group.slots, [&](const std::vector<int>& slot) {
    return sums_of(slot, facts).life_ns >= lasting_ns;
  }));
}

bool is_daemons_child(const Recording& recording, const Process& process) {
  return process.parent != kNone &&
         catalog::is_frameworks_daemon(recording.processes[process.parent].program());
}

bool is_shells_child(const Recording& recording, const Process& process) {
  if (process.parent == kNone) return false;
  const std::vector<spool::Program>& programs = recording.processes[process.parent].programs;
  auto then = programs.end() - 1;
  if (!process.threads.empty()) {
    const int64_t born_ns = recording.threads[process.threads[0]].start_ns();
    while (then != programs.begin() && then->time_ns > born_ns && !catalog::is_shell(*then)) --then;
  }
  return catalog::is_shell(*then);
}

std::string command_shape(const Recording& recording, const Process& process) {
  return is_daemons_child(recording, process) ? process.program().executable
                                              : perfwrap::command_shape(process.program());
}

// A runtime such as the JVM starts its own threads and the user's from one function.
std::string thread_shape(const Recording& recording, ThreadId id) {
  const Thread& thread = recording.threads[id];
  if (thread.runtime()) return thread.start_library;
  // Python names a thread for its function from 3.14 on, but only once it runs.
  const bool is_pythons = catalog::is_interpreter_file(thread.start_library);
  // One that ended before its name was read most likely had that which it had inherited.
  const std::string& name = thread.name.empty()
                                ? recording.threads[recording.process_of(id).threads[0]].name
                                : thread.name;
  return thread.start_library + " " + std::to_string(thread.start_offset) +
         (is_pythons ? "" : " " + without_digits(name));
}

// An idle pool runs only when it starts and when it ends.
bool works_throughout(const Recording& recording, const std::vector<int>& threads) {
  constexpr int64_t kParts = 6;
  const Member all = member_of(recording, threads);
  std::bitset<kParts> ran;
  for (const int index : threads) {
    const auto& samples = recording.threads[index].samples;
    for (size_t i = 1; i < samples.size(); ++i) {
      if (samples[i].cpu_ns > samples[i - 1].cpu_ns)
        ran.set((samples[i].time_ns - all.start_ns) / ((all.end_ns - all.start_ns) / kParts + 1));
    }
  }
  return 2 * ran.count() > kParts;
}

}  // namespace perfwrap::model
