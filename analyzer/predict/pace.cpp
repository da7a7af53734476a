#include "analyzer/predict/pace.h"

#include "analyzer/predict/program_changes.h"

namespace perfwrap::model {
namespace {

// Each costs a replay.
constexpr size_t kMostSuspects = 6;

// A framework that runs the main loop has phases, which one call of the user's would lump together.
PathId library_phase_of(const Model& model, StackId stack) {
  return model.steps ? library_stall_in(model, model.steps->phases, stack) : PathId();
}

// The user's function that answers for a stack, or such a phase. kNone stands for all the rest of a
// role's work, and so for code without a name, which may be other functions in each role.
int own_culprit(const Model& model, StackId stack) {
  if (const PathId phase = library_phase_of(model, stack); phase != kNone)
    return model.stacks.function_of[model.paths.list[phase].frame];
  const CallPath& path = model.paths.list[model.paths.of_stack[stack]];
  if (path.culprit == kNone) return kNone;
  const CallPath& culprit = model.paths.list[path.culprit];
  return culprit.is_own && !model.recording.frames[culprit.frame].place.function.empty()
             ? culprit_of(model, stack)
             : kNone;
}

struct Suspect {
  RoleId role;
  int function = kNone;
  double path_s = 0, member_s = 0;  // on the critical path, and of each member
};

std::vector<Suspect> find_suspects(const Trace& trace, const std::vector<PathLink>& path) {
  const Model& model = *trace.model;
  const Share works = at_work();
  std::map<std::pair<int, int>, std::pair<double, double>> by_mix;  // and role
  const auto entry = [&](const Lane& lane, const Step& step) -> std::pair<double, double>* {
    return works(lane, step) > 0 && model.roles.is_member[lane.thread] &&
                   !model.is_background[lane.thread]
               ? &by_mix[{model.roles.of[lane.thread], step.id}]
               : nullptr;
  };
  for (const PathLink& link : path) {
    if (auto* seconds = entry(*link.lane, *link.step)) seconds->first += link.seconds;
  }
  trace.each_step([&](const PartTrace& part, const Lane& lane, const Step& step) {
    if (auto* seconds = entry(lane, step)) seconds->second += part.weight * step.seconds;
  });
  std::map<std::pair<int, int>, Suspect> suspects;
  for (const auto& [key, seconds] : by_mix) {
    const auto add = [&, role = key.first, own = seconds](int function, double share) {
      Suspect& suspect =
          suspects.try_emplace({role, function}, Suspect{role, function}).first->second;
      suspect.path_s += share * own.first;
      suspect.member_s += share * own.second / model.roles.list[role].size();
    };
    if (key.second == kNone || (*trace.mixes)[key.second].empty()) {
      add(kNone, 1);
      continue;
    }
    for (const auto& [stack, share] : (*trace.mixes)[key.second]) {
      if (!model.stacks.facts[stack].importing) add(own_culprit(model, stack), share);
    }
  }
  std::vector<Suspect> list;
  list.reserve(suspects.size());
  for (const auto& [key, suspect] : suspects) list.push_back(suspect);
  std::ranges::stable_sort(list, std::greater(), [&](const Suspect& each) {
    const int cpus = std::min(model.roles.list[each.role].size(), model.cpus());
    return each.path_s + each.member_s * model.roles.list[each.role].size() / std::max(cpus, 1);
  });
  list.resize(std::min(list.size(), kMostSuspects));
  return list;
}

bool mostly_awaits_device(const Trace& trace, const Share& share) {
  return std::ranges::count(trace.model->waiting.edges, Through::Device, &RoleEdge::through) > 0 &&
         pick(trace, share * for_device()).seconds > pick(trace, share * off_device()).seconds;
}

bool mostly_awaits_unknown(const Trace& trace, const Share& share) {
  return 2 * pick(trace, share * for_purpose(Purpose::Outside) * off_device()).seconds >
         pick(trace, share).seconds;
}

}  // namespace

std::optional<HotSpot> spot_of(const Model& model, const Picked& picked) {
  Weights functions;
  double sampled_s = 0;
  Weights stacks = picked.stacks;
  std::erase_if(stacks, [&](const auto& each) { return model.stacks.facts[each.first].importing; });
  for (const auto& [stack, seconds] : stacks) {
    functions[own_culprit(model, stack)] += seconds;
    sampled_s += seconds;
  }
  if (sampled_s <= 0 || 4 * sampled_s < picked.seconds) return std::nullopt;
  const int function = largest(functions).first;
  std::erase_if(stacks,
                [&](const auto& each) { return own_culprit(model, each.first) != function; });
  auto spot = hottest_in_stacks(model, stacks);
  if (const PathId phase = library_phase_of(model, largest(stacks).first); phase != kNone) {
    const CallPath& path = model.paths.list[phase];
    spot = {model.recording.frames[model.paths.list[path.owner].frame].place, "",
            model.recording.frames[path.frame].qualified_name(), 1};
  }
  // One of many functions inside a library would tell its user nothing.
  if (!spot || (function == kNone && 2 * spot->share < 1)) return std::nullopt;
  spot->share *= largest(functions).second / sampled_s;
  return spot;
}

bool fills_cpus(const Trace& trace, const Outcome& outcome) {
  double cpus = 0;
  for (const PartTrace& part : trace.parts) {
    double own = 0;
    for (const CpuPool& pool : part.machine->pools) {
      if (part.machine->seats[pool.members[0].seat].runnable >= kSlightShare ||
          pool.members.size() > 1)
        own += pool.quota > 0 ? std::min(pool.quota, pool.cpus) : pool.cpus;
    }
    cpus = std::max(cpus, own);
  }
  return kWorthwhileGain * kWorthwhileGain * outcome.cpu_s > cpus * outcome.wall_s;
}

Paces find_paces(const Trace& trace) {
  const Model& model = *trace.model;
  std::vector<PathLink> path;
  const double wall_s = replay(trace, &path).wall_s;
  std::multimap<double, Pace, std::greater<>> by_score;
  std::set<int> tried;
  for (const Suspect& suspect : find_suspects(trace, path)) {
    if (!by_score.empty() &&
        suspect.member_s * model.roles.list[suspect.role].size() < kSlightShare * wall_s)
      continue;
    if (suspect.function != kNone && !tried.insert(suspect.function).second) continue;
    // A function that is made faster is so for all who call it.
    const Share callers = suspect.function != kNone ? at_work() : of_role(model, suspect.role);
    const auto is_in_it = [&](StackId stack) {
      return !model.stacks.facts[stack].importing && own_culprit(model, stack) == suspect.function;
    };
    const double unsampled = suspect.function == kNone ? 1 : 0;
    const Share share = callers * in_stacks(trace, is_in_it, unsampled);
    const Outcome outcome = replay_with(trace, scaled(share, 0.5));
    // Two that hold the job up equally gain nothing alone.
    const double score = wall_s / outcome.wall_s + kSlightShare * suspect.path_s / wall_s;
    by_score.emplace(score,
                     Pace{suspect.role, share,
                          spot_of(model, pick_in_stacks(trace, callers, is_in_it, unsampled)),
                          wall_s / outcome.wall_s, fills_cpus(trace, outcome),
                          mostly_awaits_device(trace, share), mostly_awaits_unknown(trace, share)});
  }
  Paces paces;
  for (auto& [score, pace] : by_score) paces.push_back(std::move(pace));
  return paces;
}

bool may_be_awaited(const Trace& trace, const Pace& pace) {
  const Share unknown = unknown_waits_beside(trace, pace.share);
  return pick(trace, unknown).seconds > kSlightShare * trace.model->wall_s() &&
         replay(trace).wall_s / replay_with(trace, scaled(pace.share + unknown, 0.5)).wall_s >
             kWorthwhileGain * pace.twice_gain;
}

}  // namespace perfwrap::model
