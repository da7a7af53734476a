#include "analyzer/stacks/samples.h"

#include "base/clock.h"
#include "catalog/symbols.h"

namespace perfwrap::model {

std::vector<Sample> samples_of(const Measurements& model, ThreadId thread) {
  const Thread& own = model.recording.threads[thread];
  std::vector<Sample> samples;
  const auto add = [&](int64_t time_ns, StackId stack, double seconds, Sample::Kind kind) {
    const PathId path = stack != kNone ? model.paths.of_stack[stack] : PathId();
    if (path == kNone || (model.paths.list[path].in_mpi && kind == Sample::kOnCpu)) return;
    const StackFacts& facts = model.stacks.facts[stack];
    samples.push_back({time_ns, stack, seconds, kind, facts.importing, facts.in_plumbing});
  };
  const bool spins = model.ledger.threads[thread].in[kSpinning] > 0;
  for (const CpuStack& each : own.cpu_stacks) {
    const PathId path = each.stack != kNone ? model.paths.of_stack[each.stack] : PathId();
    if (path != kNone && model.paths.list[path].awaits_device) {
      add(each.time_ns, each.stack, to_seconds(each.cpu_ns), Sample::kWaiting);
    } else if (!spins || path == kNone || model.paths.list[path].activity != Activity::Spinning) {
      add(each.time_ns, each.stack, to_seconds(each.cpu_ns), Sample::kOnCpu);
    }
  }
  model.recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
    using spool::State;
    if (seen.state != State::Runnable) {
      add(round.time_ns, seen.fullest_stack(), round.weight_s,
          seen.state == State::Asleep      ? Sample::kSleeping
          : seen.state == State::OnStorage ? Sample::kAtStorage
                                           : Sample::kWaiting);
    } else if (own.cpu_stacks.empty() && !seen.has(spool::kInMpiCall)) {
      add(round.time_ns, seen.stack, round.weight_s, Sample::kOnCpu);
    }
  });
  std::ranges::stable_sort(samples, {}, &Sample::time_ns);
  return samples;
}

bool mostly_passes_messages(const std::vector<Sample>& samples) {
  double lead_s = 0;
  for (const Sample& sample : samples) {
    if (sample.kind != Sample::kWaiting)
      lead_s += sample.is_plumbing ? sample.seconds : -sample.seconds;
  }
  return lead_s > 0;
}

bool spins_by_itself(const Measurements& model, StackId stack) {
  const PathId id = stack != kNone ? model.paths.of_stack[stack] : PathId();
  if (id == kNone) return false;
  const CallPath& path = model.paths.list[id];
  if (path.activity != Activity::Spinning || path.in_mpi || path.awaits_device) return false;
  if (path.entry == kNone) return path.has_own;
  // Else a runtime's team has been given work, and is replayed as a whole. A stack that ends within
  // the C library does not tell.
  bool shows_caller = path.has_own;
  for (PathId at = id; at != path.owner; at = model.paths.list[at].caller) {
    const FrameId frame = model.paths.list[at].frame;
    const ModuleId module = frame != kNone ? model.recording.frames[frame].module : ModuleId();
    if (module == kNone) continue;
    const std::string& file = model.recording.modules[module].path;
    if (catalog::runtime_in(base_name(file))) return false;
    shows_caller = shows_caller || !catalog::is_c_library(file);
  }
  return shows_caller;
}

int culprit_of(const Measurements& model, StackId stack) {
  const PathId path = stack != kNone ? model.paths.of_stack[stack] : PathId();
  const PathId culprit = path != kNone ? model.paths.list[path].culprit : PathId();
  return culprit != kNone ? int{model.stacks.function_of[model.paths.list[culprit].frame]} : kNone;
}

}  // namespace perfwrap::model
