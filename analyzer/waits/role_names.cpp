#include "analyzer/waits/role_names.h"

#include "base/figures.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

struct Presence {
  double share = 0;
  int depth = 0;
  FrameId frame;
};

// Its stacks begin with the frames that its parent had as it forked, and nothing marks their end.
bool is_native_fork(const Measurements& model, const JobRole& role) {
  return model.recording.is_main(role.members[0]) &&
         model.recording.process_of(role.members[0]).forked_only &&
         std::ranges::none_of(role.stacks, [&](const auto& each) {
           return model.paths.list[model.paths.of_stack[each.first]].python != kNone;
         });
}

// By function: the user's own or, where a role has none, those of Python's libraries.
std::map<int, Presence> functions_of(const Measurements& model, const JobRole& role,
                                     const Weights& stacks) {
  const bool is_fork = is_native_fork(model, role);
  double total_s = 0;
  for (const auto& [stack, seconds] : stacks) total_s += seconds;
  std::map<int, Presence> functions;
  for (const auto& [stack, seconds] : stacks) {
    const CallPath& innermost = model.paths.list[model.paths.of_stack[stack]];
    std::vector<FrameId> frames;
    for (PathId at = model.paths.of_stack[stack]; at != kNone; at = model.paths.list[at].caller) {
      const CallPath& path = model.paths.list[at];
      if (path.frame == kNone) continue;
      const Frame& frame = model.recording.frames[path.frame];
      const std::string& name = frame.place.function;
      const bool counts = innermost.has_own ? path.is_own
                                            : frame.module == kNone &&
                                                  !catalog::is_plumbing_file(frame.place.file) &&
                                                  !catalog::is_support_file(frame.place.file);
      if (counts && !(path.is_helper && is_fork) && catalog::is_telling_function(name))
        frames.push_back(path.frame);
    }
    std::set<int> seen;
    for (int i = 0; i < count_of(frames); ++i) {
      if (!seen.insert(model.stacks.function_of[frames[i]]).second) continue;
      Presence& presence = functions[model.stacks.function_of[frames[i]]];
      presence = {presence.share + seconds / total_s, count_of(frames) - i, frames[i]};
    }
  }
  return functions;
}

// Threads that were never sampled at work are known by where they wait.
Weights telling_stacks(const Measurements& model,
                       const ById<ThreadId, std::vector<Sample>>& samples, const JobRole& role) {
  if (!role.stacks.empty() || model.recording.is_main(role.members[0])) return role.stacks;
  Weights stacks;
  for (const ThreadId thread : role.members) {
    for (const Sample& sample : samples[thread]) stacks[sample.stack] += sample.seconds;
  }
  return stacks;
}

// Ranks that keep in step are one role, though each may have a part of its own.
void drop_functions_of_few(const Measurements& model,
                           const ById<ThreadId, std::vector<Sample>>& samples, const JobRole& role,
                           std::map<int, Presence>& functions) {
  // Of a large role, these first members tell.
  constexpr int kMostAsked = 16;
  const int asked = std::min(count_of(role.members), kMostAsked);
  Weights runners;
  for (const ThreadId thread : std::span(role.members).first(asked)) {
    Weights stacks;
    for (const Sample& sample : samples[thread]) stacks[sample.stack] += sample.seconds;
    for (const auto& [function, presence] : functions_of(model, role, stacks)) ++runners[function];
  }
  std::erase_if(functions, [&](const auto& each) { return 2 * runners[each.first] <= asked; });
}

// The function that its threads were started to run.
std::optional<SourcePlace> own_entry_of(const Measurements& model, const JobRole& role) {
  const FrameId entry = model.entries[role.members[0]];
  if (entry == kNone || role.is_team || model.recording.is_main(role.members[0]))
    return std::nullopt;
  const SourcePlace& place = model.recording.frames[entry].place;
  const bool is_named = !place.function.empty() && !place.function.starts_with('<');
  return is_named && !catalog::is_library_file(place.file) ? std::optional(place) : std::nullopt;
}

std::string word_for(const Measurements& model, const JobRole& role, bool is_leader) {
  const ThreadId first = role.members[0];
  const Process& process = model.recording.process_of(first);
  if (role.is_team) return std::string(model.recording.threads[first].runtime()->name) + " threads";
  if (!model.recording.is_main(first)) return role.size() > 1 ? "threads" : "thread";
  if (process.rank)
    return role.size() > 1 && !is_leader ? "ranks" : fmt::format("rank {}", *process.rank);
  if (role.size() > 1) {
    const bool has_worker = std::ranges::any_of(
        role.members, [&](ThreadId each) { return model.workers.is_active[each]; });
    return has_worker ? "workers" : program_name(process.program()) + " processes";
  }
  if (model.workers.role_of[first] == Role::Coordinator &&
      catalog::calls_it_client(process.program()))
    return "client";
  return process.forked_only ? "worker" : program_name(process.program());
}

// Roles that share a word are told apart by who started them, and then by a number.
void make_names_unique(const Recording& recording, std::map<std::string, int> uses, Roles& roles) {
  std::map<int, JobRole*> by_start;
  for (JobRole& role : roles.list) by_start[role.members[0]] = &role;
  std::map<std::string, int> numbers;
  for (const auto& [thread, role] : by_start) {
    const ThreadId starter = starter_of(recording, thread);
    if (uses[role->name] > 1 && starter != kNone && roles.of[starter] != kNone) {
      const std::string& parent = roles.list[roles.of[starter]].name;
      role->name = fmt::format("{} of {}", role->name == parent ? "child" : role->name, parent);
    }
    if (const int use = ++numbers[role->name]; use > 1) role->name += fmt::format(" ({})", use);
  }
}

}  // namespace

void name_roles(const Measurements& model, const ById<ThreadId, std::vector<Sample>>& samples,
                const std::set<int>& leaders, Roles& roles) {
  std::vector<std::map<int, Presence>> functions;
  std::map<int, int> users;  // by function
  for (const JobRole& role : roles.list) {
    functions.push_back(role.is_team
                            ? std::map<int, Presence>()
                            : functions_of(model, role, telling_stacks(model, samples, role)));
    // A program that only sets the others up is not named for a step of that.
    if (role.size() == 1 && model.recording.is_main(role.members[0]) &&
        !model.recording.process_of(role.members[0]).forked_only) {
      std::erase_if(functions.back(), [&](const auto& each) {
        return each.second.share * role.busy_s < kSlightShare * model.wall_s();
      });
    }
    if (role.size() > 1 && model.recording.threads[role.members[0]].uses_mpi)
      drop_functions_of_few(model, samples, role, functions.back());
    for (const auto& [function, presence] : functions.back())
      users[function] += presence.share > kSlightShare ? 1 : 0;
  }
  std::map<std::string, int> uses;
  for (RoleId id = 0; id < count_of(roles.list); ++id) {
    JobRole& role = roles.list[id];
    const bool is_fork = is_native_fork(model, role);
    const auto rank = [&](const auto& entry) {
      const Presence& each = entry.second;
      const bool has_most = is_fork ? each.share > 1 - kSlightShare : 2 * each.share > 1;
      const int place = is_fork ? each.depth : -each.depth;
      const bool is_own = users[entry.first] <= 1 && 4 * each.share > 1;
      return std::tuple(is_own, has_most, has_most ? place : 0, each.share);
    };
    const auto best = std::ranges::max_element(functions[id], {}, rank);
    const auto name_of = [&](const Presence& each) {
      return without_parameters(model.recording.frames[each.frame].place.function);
    };
    // A thread has no better word than a function that others run too.
    if (best != functions[id].end() &&
        (std::get<0>(rank(*best)) ||
         (std::get<1>(rank(*best)) && !model.recording.is_main(role.members[0]) &&
          !uses.contains(name_of(best->second))))) {
      role.place = model.recording.frames[best->second.frame].place;
      role.name = name_of(best->second);
    } else if (const auto entry = own_entry_of(model, role);
               entry && !uses.contains(without_parameters(entry->function))) {
      role.name = without_parameters(entry->function);
    } else {
      role.name =
          word_for(model, role, leaders.contains(model.recording.threads[role.members[0]].process));
    }
    ++uses[role.name];
  }
  make_names_unique(model.recording, std::move(uses), roles);
}

}  // namespace perfwrap::model
