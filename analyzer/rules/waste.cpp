#include "analyzer/rules/waste.h"

#include "analyzer/rules/role_words.h"

namespace perfwrap::rules {

double Waste::share_in(const Model& model, const PathTest& test) const {
  double all_s = 0;
  double passed_s = 0;
  for (const auto& [stack, seconds] : picked.stacks) {
    all_s += seconds;
    passed_s += test(model.paths.of_stack[stack]) ? seconds : 0;
  }
  return all_s > 0 ? passed_s / all_s : 0;
}

bool has_any(const Model& model, std::initializer_list<Activity> activities) {
  double total_s = 0;
  for (const ActivityTimes& times : model.ledger.activities) {
    for (const Activity activity : activities) total_s += times[activity];
  }
  return total_s > model::kSlightShare * model.wall_s();
}

PathTest doing(const Model& model, std::initializer_list<Activity> activities) {
  return [&model, wanted = std::set(activities)](PathId path) {
    return wanted.contains(model.paths.list[path].activity);
  };
}

PathTest with_whole_calls(const Model& model, const PathTest& test) {
  const auto call_of = [&model](PathId id) {
    const model::CallPath& path = model.paths.list[id];
    return path.has_own && path.entry != kNone
               ? std::pair<int, int>(model.paths.list[path.entry].caller,
                                     model.stacks.function_of[model.paths.list[path.entry].frame])
               : std::pair(kNone, kNone);
  };
  std::map<std::pair<int, int>, double> lead_s;  // of the time that passes over that which does not
  for (const std::vector<model::Sample>& samples : model.samples) {
    for (const model::Sample& sample : samples) {
      const PathId path = model.paths.of_stack[sample.stack];
      if (call_of(path).first != kNone)
        lead_s[call_of(path)] += test(path) ? sample.seconds : -sample.seconds;
    }
  }
  return [call_of, test, lead_s = std::move(lead_s)](PathId path) {
    const auto found = lead_s.find(call_of(path));
    return test(path) || (found != lead_s.end() && found->second > 0);
  };
}

std::optional<Waste> find_waste(const Situation& situation, const PathTest& test) {
  const Model& model = situation.model;
  const auto passes = [&](StackId stack) { return test(model.paths.of_stack[stack]); };
  Waste waste{model::in_stacks(situation.trace, passes)};
  waste.picked = model::pick_in_stacks(
      situation.trace, [](auto&, auto&) { return 1.0; }, passes);
  waste.role = main_role(model, waste.picked.threads);
  if (situation.is_slight(waste.picked) || waste.role == kNone) return std::nullopt;
  // What a library's own thread does, such as a logger's, it does for the user's calls.
  model::Picked of_user = waste.picked;
  std::erase_if(of_user.stacks, [&](const auto& each) {
    return !model.paths.list[model.paths.of_stack[each.first]].has_own;
  });
  waste.spot = model::spot_of(model, of_user);
  if (!waste.spot) waste.spot = model::spot_of(model, waste.picked);
  return waste;
}

Text spends_text(const Model& model, const Waste& waste) {
  double own_s = 0;
  double alive_s = 0;
  int threads = 0;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    const ThreadId master = model.roles.master_of[thread];
    const ThreadId lane = master != kNone ? master : thread;
    if (model.roles.of[lane] != waste.role || !model.roles.is_member[thread]) continue;
    own_s += waste.picked.threads.contains(thread) ? waste.picked.threads.at(thread) : 0;
    alive_s += model.ledger.threads[thread].alive_s();
    ++threads;
  }
  const std::string share = percent_text(std::min(own_s, alive_s), alive_s);
  const char* whole = threads > 1 ? "the workers' time" : "the run";
  return phrase("{} {} of {}",
                waste.spot ? fault_text(model, waste.role, waste.spot) + " spends"
                           : role_does(model, waste.role, "spend"),
                share, whole);
}

bool has_parallel_threads(const Model& model) {
  const Windows& windows = model.ledger.windows;
  double parallel_s = 0;
  model.each_window([&](NodeId, const model::NodeWindow& window) {
    Weights processes;
    for (const model::Slice& slice : window.slices)
      processes[model.recording.threads[slice.thread].process] += slice.account.cpu_s();
    if (!processes.empty())
      parallel_s += std::max(largest(processes).second - windows.length_s, 0.0);
  });
  return parallel_s > kFaultOfProgram * model.wall_s();
}

Answer clear_unless_it_gains(const Situation& situation, const model::Change& change) {
  if (situation.gain_of(change) < model::kWorthwhileGain) return Clear{};
  return CannotJudge{"the run is too short to show what OpenMP's threads sleep for"};
}

Answer clear_if_sampled(const Model& model) {
  if (model.recording.has_running_stacks()) return Clear{};
  return CannotJudge{"there are no native stacks to show what running threads do"};
}

}  // namespace perfwrap::rules
