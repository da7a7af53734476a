#include "analyzer/roles/workers.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analyzer/ingest/thresholds.h"
#include "analyzer/mpi/worlds.h"
#include "analyzer/roles/groups.h"
#include "analyzer/roles/thread_pools.h"
#include "analyzer/roles/worker_names.h"
#include "analyzer/roles/wrappers.h"
#include "base/figures.h"

namespace perfwrap::model {
namespace {

// What wanted a CPU for less than a third of its life mostly sleeps.
constexpr int64_t kSleeperDivisor = 3;

// Processes that replaced each other in one place of a pool.
struct Slot {
  std::vector<int> processes;
  int pool = 0;
};

bool is_one_of_many(const Process& process, std::string_view size_variables) {
  return parse_integer(process.setting(size_variables).value_or("")).value_or(0) > 1;
}

class WorkerFinder {
 public:
  WorkerFinder(const Recording& recording, const StackIndex& stacks,
               const std::vector<int>& entries)
      : recording_(recording), stacks_(stacks), entries_(entries) {
    const size_t threads = recording.threads.size();
    result_.worker_of.assign(threads, kNone);
    result_.role_of.assign(threads, Role::Helper);
    result_.is_active.assign(threads, false);
    for (const Process& process : recording.processes)
      processes_.push_back(member_of(recording, process.threads));
    is_wrapper_ = find_wrappers(recording, processes_);
    for (int i = 0; i < count_of(recording.threads); ++i)
      threads_.push_back(member_of(recording, {i}));
  }

  Workers run() {
    std::vector<Slot> slots = busy_slots();
    remove_waiting_parents(slots);
    remove_coordinators(slots);
    for (const Slot& slot : slots) add_process_worker(slot);
    if (result_.list.size() == 1 && recording_.processes[result_.list[0].process].world_size <= 1) {
      split_into_threads();
    }
    name_workers(recording_, stacks_, result_.list);
    for (int i = 0; i < count_of(result_.list); ++i) assign(i);
    return std::move(result_);
  }

 private:
  void set_role(ProcessId process, Role role) {
    for (const ThreadId thread : recording_.processes[process].threads)
      result_.role_of[thread] = role;
  }

  // A program may start each of its workers through a shell or a wrapper of its own.
  [[nodiscard]] ProcessId origin_of(const Process& process) const {
    const Process* below = &process;
    while (!process.rank && below->parent != kNone &&
           (is_shells_child(recording_, *below) || is_wrapper_[below->parent]) &&
           recording_.processes[below->parent].parent != kNone)
      below = &recording_.processes[below->parent];
    return below->parent;
  }

  using Groups = std::map<std::tuple<int, int, std::string>, Group>;  // by node, parent and shape

  // Children of one Python differ in nothing but the function that they were started to run.
  void split_by_entry(Groups& groups) const {
    for (const auto& [key, group] : std::exchange(groups, {})) {
      const auto entry_of = [&](ProcessId process) {
        return entries_[recording_.processes[process].threads[0]];
      };
      for (auto& [entry, members] : split_by(group.members, processes_, entry_of)) {
        const auto& [node, parent, shape] = key;
        groups[{node, parent, fmt::format("{} {}", shape, entry)}].members = std::move(members);
      }
    }
  }

  [[nodiscard]] bool is_starving_pool(const Group& group) const {
    const Process& first = recording_.processes[group.members[0]];
    if (lasting_slots(group, processes_) < 2 || catalog::is_shell(first.program())) return false;
    std::vector<int> mains;
    for (const ProcessId process : group.members)
      mains.push_back(recording_.processes[process].threads[0]);
    if (member_of(recording_, mains).life_ns() * kHelperDivisor < recording_.wall_ns) return false;
    return first.forked_only ||
           (entries_[mains[0]] != kNone && works_throughout(recording_, mains));
  }

  // A pool's idle members are workers too: they may be starving.
  std::vector<Slot> busy_slots() {
    Groups groups;
    std::vector<bool> has_matlab_below(processes_.size());
    std::vector<bool> has_launcher_below(processes_.size());
    for (int i = count_of(processes_) - 1; i >= 0; --i) {
      const Process& process = recording_.processes[i];
      const bool matlab = catalog::is_matlab_worker(process.program());
      const bool launches = catalog::launcher_of(process.program()) != catalog::Launcher::None ||
                            (has_launcher_below[i] && catalog::is_shell(process.program()));
      if (process.parent != kNone) {
        if (matlab || has_matlab_below[i]) has_matlab_below[process.parent] = true;
        if (launches) has_launcher_below[process.parent] = true;
      }
      if (launches || is_wrapper_[i]) {
        set_role(i, Role::Launcher);
      } else if (!process.threads.empty() && !catalog::is_frameworks_daemon(process.program()) &&
                 !(matlab && has_matlab_below[i])) {  // a start script
        const std::string shape = process.rank ? fmt::format("rank {}", *process.rank)
                                               : command_shape(recording_, process);
        groups[{process.node, origin_of(process), shape}].members.push_back(i);
      }
    }
    split_by_entry(groups);
    int64_t busiest_ns = 0;
    for (auto& [key, group] : groups) {
      std::ranges::sort(group.members);
      fill_slots(group, processes_);
      if (!recording_.processes[group.members[0]].rank) drop_passing_slots(group, processes_);
      busiest_ns = std::max(busiest_ns, group.demand_ns);
    }
    const std::vector<World> worlds = find_worlds(recording_);
    std::map<int, int> world_of;
    for (int world = 0; world < count_of(worlds); ++world) {
      for (const auto& [rank, process] : worlds[world].processes) world_of[process] = world;
    }
    std::map<std::pair<int, std::string>, int> pools;  // a step's tasks are one, on all its nodes
    std::vector<Slot> slots;
    for (const auto& [key, group] : groups) {
      const Process& first = recording_.processes[group.members[0]];
      // A pool behind a busy parent is a pool, however little it gets to do.
      if (!first.rank && !catalog::is_matlab_worker(first.program()) && !is_starving_pool(group) &&
          !is_busy(group, busiest_ns)) {
        continue;
      }
      const auto [pool, added] = pools.try_emplace({origin_of(first), std::get<2>(key)},
                                                   count_of(worlds) + count_of(pools));
      for (const std::vector<int>& slot : group.slots)
        slots.push_back({slot, first.rank ? world_of[slot[0]] : pool->second});
    }
    std::ranges::sort(slots, {}, &Slot::processes);
    return slots;
  }

  [[nodiscard]] bool only_imports(ThreadId thread) const {
    int importing = 0;
    int working = 0;
    recording_.each_state_sample(thread, [&](const Round&, const StateSample& seen) {
      if (seen.state == spool::State::Runnable)
        ++(stacks_.of(seen).importing ? importing : working);
    });
    return importing > 2 * working;
  }

  // A process on its own that mostly sleeps is a helper too, though its start-up may weigh in a
  // short run.
  [[nodiscard]] bool is_busy(const Group& group, int64_t busiest_ns) const {
    const Member& first = processes_[group.members[0]];
    const int64_t life_ns = first.life_ns();
    if (group.members.size() > 1 || recording_.processes[group.members[0]].lives > 1 ||
        3 * first.demand_ns > 2 * life_ns)
      return group.demand_ns * kHelperDivisor >= busiest_ns;
    const std::vector<int>& threads = recording_.processes[group.members[0]].threads;
    if (!works_throughout(recording_, threads) || only_imports(threads[0]))
      return group.demand_ns >= busiest_ns;
    return group.demand_ns * (first.demand_ns * kSleeperDivisor < life_ns ? 2 : kHelperDivisor) >=
           busiest_ns;
  }

  [[nodiscard]] int64_t demand_ns(const Slot& slot) const {
    int64_t total_ns = 0;
    for (const ProcessId process : slot.processes) total_ns += processes_[process].demand_ns;
    return total_ns;
  }

  // For each process, the slots that descend from it.
  [[nodiscard]] std::vector<std::vector<int>> slots_below(const std::vector<Slot>& slots) const {
    std::vector<std::vector<int>> below(processes_.size());
    for (int slot = 0; slot < count_of(slots); ++slot) {
      for (int above = recording_.processes[slots[slot].processes[0]].parent; above != kNone;
           above = recording_.processes[above].parent) {
        below[above].push_back(slot);
      }
    }
    return below;
  }

  // A pool's member that only runs a simulator and waits for it gives that its place. One that
  // hands it work, step by step, still has a part in the job.
  void remove_waiting_parents(std::vector<Slot>& slots) {
    const auto below = slots_below(slots);
    for (Slot& slot : slots) {
      const int first = slot.processes[0];
      if (below[first].size() != 1 || recording_.processes[first].rank) continue;
      Slot& child = slots[below[first][0]];
      if (demand_ns(slot) * kSleeperDivisor >= demand_ns(child)) continue;
      child.pool = slot.pool;
      for (const ProcessId process : slot.processes) {
        const Thread& main = recording_.threads[recording_.processes[process].threads[0]];
        set_role(process,
                 main.waits.wakes > kWaitsOfLife * main.lives ? Role::Coordinator : Role::Launcher);
      }
      slot.processes.clear();
    }
    std::erase_if(slots, [](const Slot& slot) { return slot.processes.empty(); });
  }

  // As each process of distributed training is, whatever loaders it has below it.
  [[nodiscard]] bool is_numbered_peer(const Process& process) const {
    const auto number = [](const Process& each) { return each.setting(catalog::kTrainingRank); };
    return is_one_of_many(process, catalog::kTrainingSize) && number(process) &&
           !catalog::is_shell(process.program()) &&
           (process.parent == kNone ||
            catalog::is_shell(recording_.processes[process.parent].program()) ||
            number(recording_.processes[process.parent]) != number(process));
  }

  void remove_coordinators(std::vector<Slot>& slots) {
    const auto below = slots_below(slots);
    const auto coordinates = [&](int index) {
      const Process& process = recording_.processes[index];
      if (process.world_size > 1 || is_numbered_peer(process) ||
          catalog::is_frameworks_daemon(process.program()))
        return false;
      return below[index].size() >= 2 ||
             (below[index].size() == 1 && catalog::is_shell(process.program()));
    };
    for (int i = 0; i < count_of(processes_); ++i) {
      const Process& process = recording_.processes[i];
      if (coordinates(i) && catalog::launcher_of(process.program()) == catalog::Launcher::None) {
        set_role(i, catalog::is_shell(process.program()) ? Role::Launcher : Role::Coordinator);
      }
    }
    std::erase_if(
        slots, [&](const Slot& slot) { return std::ranges::any_of(slot.processes, coordinates); });
  }

  void add_process_worker(const Slot& slot) {
    const Process& first = recording_.processes[slot.processes[0]];
    Worker worker{.process = slot.processes[0], .pool = slot.pool, .team = slot.pool};
    if (first.rank) worker.kind = WorkerKind::Rank;
    if (catalog::is_matlab_worker(first.program())) {
      worker.kind = WorkerKind::Matlab;
      worker.pool = worker.team = -1;  // each has a start script of its own for a parent
    }
    for (const ProcessId process : slot.processes) {
      const std::vector<int>& threads = recording_.processes[process].threads;
      worker.threads.insert(worker.threads.end(), threads.begin(), threads.end());
    }
    result_.list.push_back(std::move(worker));
  }

  // In a job of one process, a pool of threads is what the user calls its workers.
  void split_into_threads() {
    const Worker whole = result_.list[0];
    const ThreadPools found = find_thread_pools(recording_, whole.threads, entries_, threads_);
    if (found.pools.empty()) return;
    for (const ThreadId thread : found.coordinators) result_.role_of[thread] = Role::Coordinator;
    result_.list.clear();
    for (int team = 0; team < count_of(found.pools); ++team) {
      for (const std::vector<int>& slot : found.pools[team]) {
        result_.list.push_back({"", WorkerKind::Thread, whole.process, slot, 0, team});
      }
    }
    std::ranges::sort(result_.list, {}, &Worker::threads);
  }

  void assign(int index) {
    const Worker& worker = result_.list[index];
    // Threads that replace each other are judged together.
    std::map<std::string, Group> groups;
    for (const ThreadId thread : worker.threads) {
      result_.worker_of[thread] = index;
      result_.role_of[thread] = Role::Worker;
      const bool is_main = recording_.is_main(thread);
      groups[is_main ? "/" : thread_shape(recording_, thread)].members.push_back(thread);
    }
    int64_t busiest_ns = 0;
    for (auto& [shape, group] : groups) {
      fill_slots(group, threads_);
      busiest_ns = std::max(busiest_ns, group.demand_ns);
    }
    for (const auto& [shape, group] : groups) {
      for (const std::vector<int>& slot : group.slots) {
        const bool active = member_of(recording_, slot).demand_ns * kHelperDivisor >= busiest_ns;
        for (const ThreadId thread : slot) result_.is_active[thread] = active;
      }
    }
    const auto is_relived = [&](ThreadId thread) { return recording_.threads[thread].lives > 1; };
    const std::vector<int>& lives =
        worker.kind == WorkerKind::Thread ? worker.threads : groups["/"].members;
    if (lives.size() > 1 || std::ranges::any_of(lives, is_relived)) {
      const Member all = member_of(recording_, lives);
      result_.restarted[index] = {all.start_ns, all.end_ns};
    }
    for (const ThreadId thread : worker.threads) {
      const ProcessId process = recording_.threads[thread].process;
      if (result_.is_active[thread] && listed_.insert(process).second)
        result_.processes.push_back(process);
    }
  }

  const Recording& recording_;
  const StackIndex& stacks_;
  const std::vector<int>& entries_;
  std::vector<Member> processes_, threads_;
  std::set<int> listed_;  // in result_.processes
  ById<ProcessId, bool> is_wrapper_;
  Workers result_;
};

}  // namespace

Workers find_workers(const Recording& recording, const StackIndex& stacks,
                     const std::vector<int>& entries) {
  return WorkerFinder(recording, stacks, entries).run();
}

bool is_distributed(const Process& process) {
  return process.world_size > 1 || is_one_of_many(process, catalog::kTrainingSize) ||
         is_one_of_many(process, catalog::kMpiSize);
}

PoolShape pool_shape(const Recording& recording, const Workers& workers) {
  std::map<int, std::vector<int>> threads;  // by pool
  std::map<int, int> sizes;
  PoolShape shape;
  for (const Worker& worker : workers.list) {
    threads[worker.pool].insert(threads[worker.pool].end(), worker.threads.begin(),
                                worker.threads.end());
    shape.workers = std::max(shape.workers, ++sizes[worker.pool]);
  }
  Group like_largest;
  std::vector<Member> lives;
  for (const auto& [pool, members] : threads) {
    if (sizes[pool] != shape.workers) continue;
    like_largest.members.push_back(count_of(lives));
    lives.push_back(member_of(recording, members));
  }
  fill_slots(like_largest, lives);
  shape.pools = count_of(like_largest.slots);
  return shape;
}

std::string workers_text(const Workers& workers, int count) {
  const auto all_are = [&](WorkerKind kind) {
    return !workers.list.empty() &&
           std::ranges::count(workers.list, kind, &Worker::kind) == count_of(workers.list);
  };
  if (all_are(WorkerKind::Matlab)) return count_text(count, "MATLAB worker");
  if (all_are(WorkerKind::Thread)) return count_text(count, "worker thread");
  return count_text(count, "worker");
}

}  // namespace perfwrap::model
