#include "analyzer/ingest/driver_waits.h"

#include "catalog/devices.h"

namespace perfwrap::model {
namespace {

bool is_in_driver(const Recording& recording, StackId stack) {
  for (; stack != kNone; stack = recording.stacks[stack].caller) {
    const ModuleId module = recording.frames[recording.stacks[stack].frame].module;
    if (module != kNone && catalog::is_device_driver(recording.modules[module].path)) return true;
  }
  return false;
}

}  // namespace

Recording without_drivers_as_storage(Recording recording) {
  using spool::State;
  if (std::ranges::none_of(recording.modules, catalog::is_device_driver, &spool::Module::path))
    return recording;
  for (ThreadId id = 0; id < count_of(recording.threads); ++id) {
    Thread& thread = recording.threads[id];
    for (StateSample& seen : thread.state_samples) {
      if (seen.state == State::OnStorage && is_in_driver(recording, seen.blocked_stack))
        seen.state = State::Unknown;
    }
    const std::vector<Round>& rounds = recording.agent_of(id).rounds;
    for (spool::ThreadSample& sample : thread.samples) {
      if (sample.state != State::OnStorage) continue;
      const auto round =
          std::ranges::lower_bound(rounds, sample.time_ns, {}, &Round::time_ns) - rounds.begin();
      const auto next =
          std::ranges::upper_bound(thread.state_samples, round, {}, &StateSample::round);
      if (next != thread.state_samples.begin() && next[-1].state == State::Unknown)
        sample.state = State::Unknown;
    }
  }
  return recording;
}

}  // namespace perfwrap::model
