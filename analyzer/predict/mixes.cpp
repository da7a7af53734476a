#include "analyzer/predict/mixes.h"

#include "analyzer/predict/team_work.h"

namespace perfwrap::model {
namespace {

Sample::Kind sampled_as(const Step& step) {
  if (step.kind == Step::kRun) return Sample::kOnCpu;
  if (step.purpose == Purpose::Sleep) return Sample::kSleeping;
  return step.purpose == Purpose::Storage ? Sample::kAtStorage : Sample::kWaiting;
}

// The innermost of the user's functions: only the master has the callers of a parallel region.
int owner_of(const Model& model, StackId stack) {
  const PathId owner = model.paths.list[model.paths.of_stack[stack]].owner;
  const FrameId frame = owner != kNone ? model.paths.list[owner].frame : FrameId();
  return frame != kNone ? int{model.stacks.function_of[frame]} : kNone;
}

Weights by_owner(const Model& model, const Weights& stacks) {
  Weights functions;
  for (const auto& [stack, seconds] : stacks) functions[owner_of(model, stack)] += seconds;
  return functions;
}

}  // namespace

int Mixer::kin_of(ThreadId thread) const {
  return 2 * model_.roles.of[thread] + (model_.roles.is_member[thread] ? 1 : 0);
}

int Mixer::add(ThreadId thread, const Step& step, int context) {
  const auto [found, is_new] =
      ids_.try_emplace({{kin_of(thread), sampled_as(step)}, context}, count_of(stacks_));
  if (is_new) stacks_.emplace_back();
  const std::vector<Sample>& samples = model_.samples[thread];
  for (auto at = std::ranges::lower_bound(samples, step.start_ns, {}, &Sample::time_ns);
       at != samples.end() && at->time_ns < step.end_ns; ++at) {
    // A wait with a time-out sleeps, too.
    if (at->kind == sampled_as(step) ||
        (step.purpose == Purpose::Sleep && at->kind == Sample::kWaiting &&
         model_.graph.burst_at(at->time_ns) != nullptr))
      stacks_[found->second][at->stack] += at->seconds;
  }
  return found->second;
}

const Mixer::TeamMixes& Mixer::team_mixes(ThreadId master) {
  const auto [found, is_new] = teams_.try_emplace(kin_of(master));
  if (!is_new) return found->second;
  std::map<int, std::vector<ThreadId>> teams;  // by master, who comes first
  for (ThreadId thread = 0; thread < count_of(model_.samples); ++thread) {
    const ThreadId own = model_.roles.master_of[thread];
    if (own == kNone || kin_of(own) != kin_of(master)) continue;
    if (teams[own].empty()) teams[own].push_back(own);
    teams[own].push_back(thread);
  }
  const TeamRegions* regions = model_.regions_of(master);
  const auto is_serial = [&](ThreadId thread, const Sample& sample) {
    return regions != nullptr && model_.roles.master_of[thread] == kNone &&
           regions->serial_paths.contains(model_.paths.of_stack[sample.stack]);
  };
  Weights serial;
  Weights busiest;
  Weights others;  // their mean
  for (auto& [own, team] : teams) {
    const auto shared_s = [&](ThreadId thread) {
      double serial_s = 0;
      for (const Sample& sample : model_.samples[thread])
        serial_s += sample.kind == Sample::kOnCpu && is_serial(thread, sample) ? sample.seconds : 0;
      const Account& account = model_.ledger.threads[thread];
      return account.cpu_s() - account.in[kSpinning] - serial_s;
    };
    const ThreadId lead = *std::ranges::max_element(team, {}, shared_s);
    for (const ThreadId thread : team) {
      for (const Sample& sample : model_.samples[thread]) {
        // What the master does while its team sleeps has steps of its own.
        if (sample.kind != Sample::kOnCpu ||
            works_.of(own, model_.ledger.windows.at(sample.time_ns)) == nullptr)
          continue;
        if (is_serial(thread, sample)) {
          serial[sample.stack] += sample.seconds;
        } else {
          (thread == lead ? busiest : others)[sample.stack] +=
              sample.seconds / (thread == lead ? 1 : count_of(team) - 1);
        }
      }
    }
  }
  Weights own_functions = by_owner(model_, busiest);
  Weights shared_functions = by_owner(model_, others);
  for (auto& [stack, seconds] : busiest) {
    const int function = owner_of(model_, stack);
    seconds *= 1 - std::min(shared_functions[function] / own_functions[function], 1.0);
  }
  if (regions == nullptr) serial = busiest;
  const int first = count_of(stacks_);
  stacks_.insert(stacks_.end(), {others, serial, busiest});
  return found->second = {first, first + 1, first + 2};
}

int Mixer::of_team(ThreadId master, TeamPart part) {
  const TeamMixes& mixes = team_mixes(master);
  return part == TeamPart::Together ? mixes.together
         : part == TeamPart::Serial ? mixes.serial
                                    : mixes.uneven;
}

std::vector<Mix> Mixer::finish() {
  std::map<Family, Weights> families;
  for (ThreadId thread = 0; thread < count_of(model_.samples); ++thread) {
    for (const Sample& sample : model_.samples[thread]) {
      if (sample.kind != Sample::kWaiting)
        families[{kin_of(thread), sample.kind}][sample.stack] += sample.seconds;
    }
  }
  for (const auto& [key, id] : ids_) {
    if (stacks_[id].empty()) stacks_[id] = families[key.first];
  }
  std::vector<Mix> mixes;
  for (const Weights& stacks : stacks_) {
    double total_s = 0;
    for (const auto& [stack, seconds] : stacks) total_s += seconds;
    Mix& mix = mixes.emplace_back();
    for (const auto& [stack, seconds] : stacks) {
      if (seconds > 0) mix.emplace_back(stack, seconds / total_s);
    }
  }
  return mixes;
}

}  // namespace perfwrap::model
