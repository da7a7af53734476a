#include "analyzer/stacks/samples.h"

#include "analyzer/stacks/profile.h"
#include "base/clock.h"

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
    using Code = catalog::NativeCode;
    const PathId path = each.stack != kNone ? model.paths.of_stack[each.stack] : PathId();
    const Code code = spins && path != kNone ? native_code_of(model, path) : Code::Work;
    if (code == Code::Work || code == Code::Unreadable)
      add(each.time_ns, each.stack, to_seconds(each.cpu_ns), Sample::kOnCpu);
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

int culprit_of(const Measurements& model, StackId stack) {
  const PathId path = stack != kNone ? model.paths.of_stack[stack] : PathId();
  const PathId culprit = path != kNone ? model.paths.list[path].culprit : PathId();
  return culprit != kNone ? int{model.stacks.function_of[model.paths.list[culprit].frame]} : kNone;
}

}  // namespace perfwrap::model
