#include "analyzer/waits/roles.h"

#include "analyzer/mpi/call_kind.h"
#include "analyzer/roles/groups.h"
#include "analyzer/waits/leaders.h"
#include "analyzer/waits/main_share.h"
#include "analyzer/waits/pauses.h"
#include "analyzer/waits/role_names.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

// With fewer, a thread's samples say nothing about it.
constexpr int kSamplesOfHabit = 3;

struct Habits {
  Weights chains;  // seconds, by the chain of the user's functions
  double seconds = 0;
  int samples = 0;
  int fork_line = 0;  // where the outermost of the user's functions forked its process, if known
  std::set<std::pair<int, uint64_t>> inputs, outputs;  // channels, with their nodes
  std::vector<int> threads;

  void add(const Habits& other) {
    for (const auto& [chain, own_s] : other.chains) chains[chain] += own_s;
    seconds += other.seconds;
    samples += other.samples;
    inputs.insert(other.inputs.begin(), other.inputs.end());
    outputs.insert(other.outputs.begin(), other.outputs.end());
    threads.insert(threads.end(), other.threads.begin(), other.threads.end());
  }

  [[nodiscard]] bool feeds(const Habits& other) const {
    return std::ranges::any_of(other.inputs, [&](auto& input) { return outputs.contains(input); });
  }

  // Unless one is the next stage of the other, or they were forked in different places.
  [[nodiscard]] bool may_be_like(const Habits& other) const {
    return feeds(other) == other.feeds(*this) &&
           (fork_line == other.fork_line || fork_line == 0 || other.fork_line == 0);
  }

  [[nodiscard]] double in_common_with(const Habits& other) const {
    double share = 0;
    for (const auto& [chain, own_s] : chains) {
      if (const auto same = other.chains.find(chain); same != other.chains.end())
        share += std::min(own_s / seconds, same->second / other.seconds);
    }
    return share;
  }
};

class RoleFinder {
 public:
  RoleFinder(const Measurements& model, const ById<ThreadId, std::vector<Sample>>& samples,
             const Graph& graph)
      : model_(model), recording_(model.recording), samples_(samples), graph_(graph) {
    roles_.of.resize(recording_.threads.size());
    roles_.is_member.resize(recording_.threads.size());
    roles_.master_of.resize(recording_.threads.size());
    roles_.pauses = find_pauses(model);
    std::map<std::pair<int, int>, int> chains;
    for (PathId id = 0; id < count_of(model.paths.list); ++id) {
      const CallPath& path = model.paths.list[id];
      const int above = path.caller != kNone ? chain_of_[path.caller] : kNone;
      chain_of_.push_back(
          path.is_own && path.owner == id
              ? chains.try_emplace({above, model.stacks.function_of[path.frame]}, count_of(chains))
                    .first->second
              : above);
    }
    for (const MpiStream& stream : recording_.streams) {
      for (const auto& [number, call] : stream.sites) {
        if (call.total.calls > kSamplesOfHabit && traits_of(call.site.function).synchronises)
          in_lockstep_.insert(stream.thread);
      }
    }
  }

  Roles find() {
    std::map<std::string, std::vector<int>> by_shape;
    const std::set<int> leaders = find_leaders(model_);
    for (ThreadId thread = 0; thread < count_of(recording_.threads); ++thread) {
      const Thread& own = recording_.threads[thread];
      facts_.push_back(member_of(recording_, {thread}));
      if (only_stands_by(recording_, own)) continue;
      if (const ThreadId starter = starter_of(recording_, thread);
          own.runtime() && starter != kNone && starter < thread && !recording_.is_main(thread)) {
        const ThreadId above = roles_.master_of[starter];
        roles_.master_of[thread] = above != kNone ? above : starter;
      } else if (can_be_member(thread)) {
        // Without stacks, only its place among the workers tells a producer from its consumers.
        const bool leads =
            leaders.contains(own.process) ||
            (samples_[thread].empty() && model_.workers.role_of[thread] == Role::Coordinator);
        // Nor can anything but its idleness tell a server that was forked beside a pool.
        const Account& account = model_.ledger.threads[thread];
        const bool idles = graph_.bursts.empty() && samples_[thread].empty() &&
                           account.runnable_s() < kSlightShare * account.alive_s();
        by_shape[fmt::format("{} {} {}", shape_of(thread), leads, idles)].push_back(thread);
      }
    }
    std::vector<Habits> groups;
    for (const auto& [shape, threads] : by_shape) {
      for (const auto& [entry, alike] :
           split_by(threads, facts_, [&](int at) { return model_.entries[at]; }))
        std::ranges::move(cluster(alike), std::back_inserter(groups));
    }
    add_mains_to_their_threads(groups);
    for (const Habits& group : groups) add_role(group.threads, false);
    add_teams();
    for (ThreadId thread = 0; thread < count_of(recording_.threads); ++thread) {
      const ThreadId other =
          recording_.is_main(thread) ? served_by(thread) : starter_of(recording_, thread);
      if (roles_.of[thread] == kNone && other != kNone) roles_.of[thread] = roles_.of[other];
    }
    name_roles(model_, samples_, leaders, roles_);
    return std::move(roles_);
  }

 private:
  [[nodiscard]] std::string shape_of(ThreadId thread) const {
    const Process& process = recording_.process_of(thread);
    int depth = 0;
    for (ProcessId above = process.parent; above != kNone && !process.rank;
         above = recording_.processes[above].parent)
      ++depth;
    return fmt::format("{} {} {} {}", command_shape(recording_, process), process.world_size, depth,
                       recording_.is_main(thread) ? "" : thread_shape(recording_, thread));
  }

  // A framework's worker may keep its main thread for messages, and run the user's tasks in
  // another. That one, or kNone.
  [[nodiscard]] ThreadId served_by(ThreadId main) const {
    const auto work_of = [&](ThreadId thread, bool is_plumbing) {
      double seconds = 0;
      for (const Sample& sample : samples_[thread]) {
        if (sample.kind != Sample::kWaiting && !sample.is_import &&
            sample.is_plumbing == is_plumbing)
          seconds += sample.seconds;
      }
      return seconds;
    };
    const std::vector<int>& threads = recording_.process_of(main).threads;
    if (model_.workers.role_of[main] != Role::Worker || threads.size() < 2 ||
        work_of(main, true) <= work_of(main, false) + model_.ledger.threads[main].in[kSpinning])
      return kNone;
    const auto runs_tasks = [&](ThreadId thread) {
      return thread != main && std::ranges::any_of(samples_[thread], [&](const Sample& sample) {
               return model_.paths.list[model_.paths.of_stack[sample.stack]].has_own &&
                      !sample.is_plumbing;
             });
    };
    const auto found = std::ranges::find_if(threads, runs_tasks);
    return found != threads.end() ? ThreadId(*found) : ThreadId();
  }

  // Of a thread that the program has started. A client may be seen only where it waits.
  [[nodiscard]] bool runs_own_code(ThreadId thread) const {
    return !recording_.is_main(thread) &&
           std::ranges::any_of(samples_[thread], [&](const Sample& sample) {
             return model_.paths.list[model_.paths.of_stack[sample.stack]].has_own;
           });
  }

  // Passing messages is its job, if its process does nothing else, as that of Python's Manager.
  [[nodiscard]] bool is_server(ThreadId thread) const {
    const ThreadId main = recording_.process_of(thread).threads[0];
    return model_.workers.is_active[thread] && !model_.workers.is_active[main] &&
           model_.workers.role_of[main] == Role::Worker &&
           model_.ledger.threads[thread].cpu_s() > kSlightShare * model_.wall_s() &&
           std::ranges::none_of(recording_.process_of(thread).threads,
                                [&](ThreadId each) { return runs_own_code(each); });
  }

  [[nodiscard]] bool can_be_member(ThreadId thread) const {
    if (model_.workers.role_of[thread] == Role::Launcher ||
        std::ranges::binary_search(roles_.pauses, int{thread}) ||
        catalog::is_frameworks_daemon(recording_.process_of(thread).program()))
      return false;
    if (recording_.is_main(thread)) return served_by(thread) == kNone;
    if (runs_own_code(thread) || is_server(thread)) return true;
    const Account& account = model_.ledger.threads[thread];
    return !mostly_passes_messages(samples_[thread]) &&
           ((model_.workers.is_active[thread] && !recording_.process_of(thread).rank) ||
            account.runnable_s() > kSlightShare * model_.wall_s());
  }

  // A forked process keeps its parent's frames.
  [[nodiscard]] int fork_line_of(ThreadId thread) const {
    if (!recording_.is_main(thread) || !recording_.process_of(thread).forked_only) return 0;
    int line = 0;
    for (const Sample& sample : samples_[thread]) {
      PathId at = model_.paths.of_stack[sample.stack];
      if (model_.paths.list[at].is_cut || model_.paths.list[at].python != kNone) continue;
      for (; at != kNone; at = model_.paths.list[at].caller) {
        const CallPath& path = model_.paths.list[at];
        if (path.is_own) line = static_cast<int>(recording_.frames[path.frame].place.line);
      }
      if (line != 0) break;
    }
    return line;
  }

  [[nodiscard]] Habits habits_of(ThreadId thread) const {
    Habits habits{.fork_line = fork_line_of(thread), .threads = {thread}};
    for (const Sample& sample : samples_[thread]) {
      const int chain = chain_of_[model_.paths.of_stack[sample.stack]];
      if (!sample.is_own_work()) continue;
      habits.chains[chain] += sample.seconds;
      habits.seconds += sample.seconds;
      ++habits.samples;
    }
    for (const WaitEvent& event : recording_.threads[thread].waits.events) {
      if (event.call == waits::Call::Read && event.amount != 0)
        habits.inputs.emplace(recording_.process_of(thread).node, event.channel);
      if (event.call == waits::Call::Write)
        habits.outputs.emplace(recording_.process_of(thread).node, event.channel);
    }
    return habits;
  }

  [[nodiscard]] std::vector<Habits> cluster(const std::vector<int>& threads) const {
    std::vector<Habits> all;
    all.reserve(threads.size());
    for (const ThreadId thread : threads) all.push_back(habits_of(thread));
    std::ranges::stable_sort(all, std::greater(), &Habits::samples);
    std::vector<Habits> groups;
    for (const Habits& each : all) {
      const auto likeness = [&](const Habits& group) {
        const bool are_peers =
            (in_lockstep_.contains(each.threads[0]) && in_lockstep_.contains(group.threads[0])) ||
            std::ranges::any_of(each.inputs,
                                [&](auto& input) { return group.inputs.contains(input); });
        return std::tuple(are_peers ? 1 : each.in_common_with(group), each.may_be_like(group),
                          group.threads.size());
      };
      const auto best = std::ranges::max_element(groups, {}, likeness);
      if (best != groups.end() && (std::get<0>(likeness(*best)) >= kLeastInCommon ||
                                   (each.samples < kSamplesOfHabit && each.may_be_like(*best)))) {
        best->add(each);
      } else {
        groups.push_back(each);
      }
    }
    return groups;
  }

  // Those of several processes stay a role, since they also wait for each other as such.
  void add_mains_to_their_threads(std::vector<Habits>& groups) const {
    std::map<int, Habits*> mains;  // by process
    for (Habits& group : groups) {
      const Thread& first = recording_.threads[group.threads[0]];
      if (group.threads.size() == 1 && recording_.is_main(group.threads[0]) && !first.uses_mpi)
        mains[first.process] = &group;
    }
    for (Habits& group : groups) {
      if (group.threads.empty() || recording_.is_main(group.threads[0])) continue;
      const auto main = mains.find(recording_.threads[group.threads[0]].process);
      if (main == mains.end() || !main->second->may_be_like(group) ||
          !takes_share_of(model_, samples_, graph_, main->second->threads[0], group.threads))
        continue;
      group.add(std::exchange(*main->second, {}));
      mains.erase(main);
    }
    std::erase_if(groups, [](const Habits& group) { return group.threads.empty(); });
  }

  // However little work a team gets, the program was meant to give it some.
  [[nodiscard]] bool has_own_regions(const std::vector<int>& team) const {
    const auto was_in_one = [&](ThreadId thread) {
      return std::ranges::any_of(samples_[thread], [&](const Sample& sample) {
        return model_.paths.list[model_.paths.of_stack[sample.stack]].region != kNone;
      });
    };
    return recording_.threads[team[0]].runtime()->is_openmp &&
           std::ranges::any_of(team, [&](ThreadId thread) {
             return was_in_one(thread) || was_in_one(roles_.master_of[thread]);
           });
  }

  // A parent that waits for a signal looks asleep, and so at work, unless a call or a line of
  // Python shows a sleep of its own.
  [[nodiscard]] bool only_oversees(ThreadId thread) const {
    const Account& account = model_.ledger.threads[thread];
    return model_.workers.role_of[thread] == Role::Coordinator &&
           account.runnable_s() + account.in[kOnStorage] < kSlightShare * account.in[kAsleep] &&
           std::ranges::count(graph_.threads[thread].waits, Wait::kSleep, &Wait::kind) == 0 &&
           std::ranges::none_of(samples_[thread], [&](const Sample& sample) {
             return model_.paths.list[model_.paths.of_stack[sample.stack]].python != kNone;
           });
  }

  // A library's threads may work too little to be sampled at it, but are seen where they wait.
  [[nodiscard]] bool only_pass_messages(const std::vector<int>& threads) const {
    int seen = 0;
    for (const ThreadId thread : threads) {
      if (is_server(thread)) return false;
      for (const Sample& sample : samples_[thread]) {
        if (recording_.is_main(thread) || !sample.is_plumbing ||
            model_.paths.list[model_.paths.of_stack[sample.stack]].has_own)
          return false;
        ++seen;
      }
    }
    return seen > 0;
  }

  void add_role(const std::vector<int>& threads, bool is_team) {
    JobRole role{.members = threads, .is_team = is_team};
    std::ranges::sort(role.members, {},
                      [&](int thread) { return std::pair(recording_.is_main(thread), thread); });
    double importing_s = 0;
    double spinning_s = 0;
    for (const ThreadId thread : threads) {
      spinning_s += is_team ? 0 : model_.ledger.threads[thread].in[kSpinning];
      role.alive_s += model_.ledger.threads[thread].alive_s();
      for (const auto& [window, index] : model_.ledger.slice_index[thread])
        role.busy_s += busy_s_of(*model_.slice(thread, window));
      for (const Sample& sample : samples_[thread]) {
        if (sample.kind == Sample::kWaiting) continue;
        (sample.is_import ? importing_s : role.stacks[sample.stack]) += sample.seconds;
      }
    }
    const bool has_worker = std::ranges::any_of(threads, [&](int thread) {
      return model_.workers.is_active[thread] || recording_.threads[thread].uses_mpi;
    });
    if (only_pass_messages(threads) ||
        std::ranges::all_of(threads, [&](int thread) { return only_oversees(thread); }))
      return;
    // An interpreter's start is all the work of a parent that only waits.
    const bool works =
        role.busy_s - importing_s + spinning_s > kSlightShare * model_.wall_s() ||
        (role.busy_s > 0 && works_throughout(recording_, threads) &&
         std::ranges::any_of(threads,
                             [&](int thread) {
                               return count_of(graph_.threads[thread].waits) > kSamplesOfHabit;
                             }) &&
         !is_team && (!role.stacks.empty() || runs_own_code(threads[0])));
    if (!works && !(is_team ? has_own_regions(threads) : has_worker)) return;
    role.is_server = std::ranges::any_of(threads, [&](int thread) { return is_server(thread); });
    Group group{threads};
    fill_slots(group, facts_);
    role.slots = std::move(group.slots);
    for (const ThreadId thread : threads) {
      roles_.of[thread] = count_of(roles_.list);
      roles_.is_member[thread] = true;
    }
    roles_.list.push_back(std::move(role));
  }

  void add_teams() {
    // By their masters' role and their runtime: a program may use both OpenMP and a BLAS's threads.
    std::map<std::pair<int, std::string_view>, std::vector<int>> teams;
    for (ThreadId thread = 0; thread < count_of(recording_.threads); ++thread) {
      if (const ThreadId master = roles_.master_of[thread]; master != kNone)
        teams[{roles_.of[master], recording_.threads[thread].runtime()->name}].push_back(thread);
    }
    for (const auto& [key, threads] : teams) add_role(threads, true);
  }

  const Measurements& model_;
  const Recording& recording_;
  const ById<ThreadId, std::vector<Sample>>& samples_;
  const Graph& graph_;
  std::vector<int> chain_of_;  // by path
  std::set<int> in_lockstep_;  // threads that take part in collectives all along
  std::vector<Member> facts_;  // by thread
  Roles roles_;
};

}  // namespace

double busy_s_of(const Slice& slice) {
  const Account& account = slice.account;
  const double queued_share = account.cpu_s() > 0 ? account.runnable_s() / account.cpu_s() : 1;
  return slice.useful_s() * queued_share + account.in[kAsleep] + account.in[kOnStorage];
}

Roles find_roles(const Measurements& model, const ById<ThreadId, std::vector<Sample>>& samples,
                 const Graph& graph) {
  return RoleFinder(model, samples, graph).find();
}

}  // namespace perfwrap::model
