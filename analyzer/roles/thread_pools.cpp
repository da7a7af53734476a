#include "analyzer/roles/thread_pools.h"

#include <utility>

#include "base/weights.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

// A producer wants a CPU for this much of its life, and those that it starves for this much of
// that.
constexpr double kProducerShare = 0.6, kStarvingShare = 0.5;
// Of the busiest thread's time. Without stacks, less than this may be heartbeats.
constexpr double kLeastStarvingWork = 0.003;
// A serial program's main thread often has loggers and uploaders beside it.
constexpr double kLeastWorkBesideMain = 0.04;

class PoolFinder {
 public:
  PoolFinder(const Recording& recording, const std::vector<int>& entries,
             const std::vector<Member>& facts)
      : recording_(recording), entries_(entries), facts_(facts) {}

  ThreadPools run(const std::vector<int>& threads) {
    std::map<std::string, std::vector<int>> alike;
    Group mains;
    for (const int index : threads) {
      (recording_.is_main(index) ? mains.members : alike[thread_shape(recording_, index)])
          .push_back(index);
    }
    fill_slots(mains, facts_);
    busiest_ns_ = mains.demand_ns;
    for (const auto& [shape, members] : alike) {
      for (const auto& [entry, part] :
           split_by(members, facts_, [&](ThreadId thread) { return entries_[thread]; }))
        add_group(part, entry);
    }
    for (const Group& group : groups_) busiest_ns_ = std::max(busiest_ns_, group.demand_ns);
    main_is_busiest_ = busiest_ns_ == mains.demand_ns;
    return choose(mains);
  }

 private:
  [[nodiscard]] Group group_of(std::vector<int> members) const {
    Group group{std::move(members)};
    fill_slots(group, facts_);
    drop_passing_slots(group, facts_);
    return group;
  }

  [[nodiscard]] bool wants_cpu(ThreadId thread, double share) const {
    const Member& facts = facts_[thread];
    return static_cast<double>(facts.demand_ns) >= share * static_cast<double>(facts.life_ns());
  }

  // The function in which native samples found these threads most.
  [[nodiscard]] std::string usual_function(const std::vector<int>& threads) const {
    std::map<std::string_view, int> counts;
    for (const ThreadId thread : threads) {
      for (const NativeSpan& span : recording_.threads[thread].native) {
        for (const FrameId frame : span.frames)
          ++counts[frame != kNone ? std::string_view(recording_.frames[frame].place.function) : ""];
      }
    }
    return counts.empty() ? "" : std::string(largest(counts).first);
  }

  // Python and C++ start all threads from one function. There, one thread that is always busy among
  // others that mostly wait is their producer, unless it is seen to do what they do.
  void add_group(const std::vector<int>& members, int entry) {
    const Thread& first = recording_.threads[members[0]];
    const bool is_pythons = catalog::is_interpreter_file(first.start_library);
    std::vector<int> busy;
    std::vector<int> rest;
    for (const ThreadId thread : members)
      (wants_cpu(thread, kProducerShare) ? busy : rest).push_back(thread);
    Group producer = group_of(busy);
    Group waiting = group_of(rest);
    const bool splits = entry == kNone &&
                        (is_pythons || first.start_library.starts_with("libstdc++")) &&
                        producer.slots.size() == 1 && waiting.slots.size() > 1 &&
                        static_cast<double>(waiting.demand_ns) <
                            kStarvingShare * static_cast<double>(producer.demand_ns) &&
                        (is_pythons || usual_function(busy).empty() ||
                         usual_function(busy) != usual_function(rest));
    if (splits) groups_.push_back(std::move(producer));
    groups_.push_back(splits ? std::move(waiting) : group_of(members));
  }

  [[nodiscard]] bool is_busy(const Group& group) const {
    return group.demand_ns * kHelperDivisor >= busiest_ns_;
  }

  // Libraries keep pools that are rightly idle, such as a garbage collector's.
  [[nodiscard]] bool is_starving(const Group& group) const {
    const int first = group.members[0];
    const std::string& library = recording_.threads[first].start_library;
    const bool is_users = catalog::is_interpreter_file(library) ||
                          library.starts_with("libstdc++") ||
                          library == base_name(recording_.process_of(first).program().executable);
    const auto work_ns = static_cast<double>(member_of(recording_, group.members).demand_ns);
    const double least = main_is_busiest_           ? kLeastWorkBesideMain
                         : entries_[first] != kNone ? 0
                                                    : kLeastStarvingWork;
    return is_users && group.slots.size() > 1 && works_throughout(recording_, group.members) &&
           work_ns >= least * static_cast<double>(busiest_ns_);
  }

  [[nodiscard]] ThreadPools choose(const Group& mains) const {
    const bool has_busy_pool = std::ranges::any_of(
        groups_, [&](const Group& group) { return is_busy(group) && group.slots.size() > 1; });
    ThreadPools found{.coordinators = mains.members};
    std::vector<const Group*> singles;
    bool main_is_free = is_busy(mains);
    for (const Group& group : groups_) {
      if (!is_busy(group) && (has_busy_pool || !is_starving(group))) continue;
      // The main thread takes part in OpenMP and BLAS.
      if (recording_.threads[group.members[0]].runtime() && std::exchange(main_is_free, false)) {
        found.pools.push_back(group.slots);
        found.pools.back().push_back(mains.members);
      } else if (group.slots.size() > 1) {
        found.pools.push_back(group.slots);
      } else {
        singles.push_back(&group);
      }
    }
    if (!found.pools.empty()) {
      for (const Group* group : singles)
        found.coordinators.insert(found.coordinators.end(), group->members.begin(),
                                  group->members.end());
      return found;
    }
    if (main_is_free && (singles.size() == 1 || main_is_busiest_)) singles.push_back(&mains);
    for (const Group* group : singles) {
      if (singles.size() > 1) found.pools.push_back(group->slots);
    }
    return found;
  }

  const Recording& recording_;
  const std::vector<int>& entries_;
  const std::vector<Member>& facts_;
  std::vector<Group> groups_;
  int64_t busiest_ns_ = 0;
  bool main_is_busiest_ = false;
};

}  // namespace

ThreadPools find_thread_pools(const Recording& recording, const std::vector<int>& threads,
                              const std::vector<int>& entries, const std::vector<Member>& facts) {
  // OpenMP gives each thread that calls it a team of its own. If several of a pool have one, the
  // teams are parts of those workers, and no pool beside them.
  std::multimap<int, int> teams;  // by the thread that they work for
  std::vector<int> others;
  for (const int index : threads) {
    const int creator = recording.threads[index].creator;
    if (recording.threads[index].runtime() && creator != kNone && !recording.is_main(creator) &&
        !recording.threads[creator].runtime()) {
      teams.emplace(creator, index);
    } else {
      others.push_back(index);
    }
  }
  ThreadPools found = PoolFinder(recording, entries, facts).run(others);
  int slots_with_teams = 0;
  for (auto& pool : found.pools) {
    for (ThreadPools::Slot& slot : pool) {
      const size_t own = slot.size();
      for (size_t i = 0; i < own; ++i) {
        for (auto [at, end] = teams.equal_range(slot[i]); at != end; ++at)
          slot.push_back(at->second);
      }
      slots_with_teams += slot.size() > own ? 1 : 0;
    }
  }
  if (teams.empty() || slots_with_teams > 1) return found;
  return PoolFinder(recording, entries, facts).run(threads);
}

}  // namespace perfwrap::model
