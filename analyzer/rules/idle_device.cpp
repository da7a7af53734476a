// idle-device: a GPU has nothing to do, while the CPU prepares its next piece of work.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "analyzer/site/devices.h"
#include "base/clock.h"

namespace perfwrap::rules {
namespace {

struct IdleDevice {
  model::DeviceUse device;
  ProcessId process;
  double busy_share = 0;
};

// A context that is only kept open, as each worker of a pool may keep one, feeds nothing.
bool gives_work(const Model& model, ProcessId process, double busy_share) {
  if (busy_share > model::kSlightShare) return true;
  double calling_s = 0;
  for (const ThreadId thread : model.recording.processes[process].threads) {
    for (const model::Sample& sample : model.samples[thread]) {
      if (model.paths.list[model.paths.of_stack[sample.stack]].awaits_device)
        calling_s += sample.seconds;
    }
  }
  return calling_s > model::kSlightShare * model.wall_s();
}

Answer of_device(const Situation& situation, const IdleDevice& idle, double steady_s) {
  const Model& model = situation.model;
  const auto on_cpu = [&](StackId stack) {
    return !model.paths.list[model.paths.of_stack[stack]].awaits_device;
  };
  const model::Share off_device = model::in_stacks(situation.trace, on_cpu, 1);
  for (const model::Pace& pace : situation.paces) {
    const model::Share share = pace.share * off_device;
    const model::Picked picked = model::pick_in_stacks(situation.trace, pace.share, on_cpu, 1);
    const double saved_s = situation.wall_s * (1 - 1 / situation.gain_of(model::scaled(share, 0)));
    if (2 * picked.seconds < model::pick(situation.trace, pace.share).seconds ||
        saved_s < kFaultOfProgram * steady_s)
      continue;
    const Where where = where_of(model, pace.role, pace.spot);
    if (situation.has_blamed(where)) break;
    const ThreadId member = model.roles.list[pace.role].members[0];
    const bool is_own = model.recording.threads[member].process == idle.process;
    Finding finding{
        .summary = phrase("{} is idle {} of the time, while the CPU runs {}.", idle.device.name(),
                          percent_text(1 - idle.busy_share, 1),
                          pace.spot ? hot_spot_text(*pace.spot) : role_text(model, pace.role)),
        .evidence = {is_own
                         ? phrase("That runs in {}, in the process that gives the device its work.",
                                  role_text(model, pace.role))
                         : phrase(
                               "That runs in {}, and what gives the device its work waits for it.",
                               role_text(model, pace.role)),
                     twice_text(pace)},
        .basis = Basis::UpperBound,
        .fix = advice_on(model, subject_of(model, pace.role, &picked.stacks), Topic::FeedDevice,
                         2 * model.roles.list[pace.role].size()),
        .focus = {model.roles.list[pace.role].members},
        .where = where};
    // The device's own work stays.
    const double left = std::max(1 - (1 - idle.busy_share) * steady_s / saved_s, 0.0);
    return Found{model::scaled(share, left), finding};
  }
  return Clear{};
}

Answer idle_device(const Situation& situation) {
  const Model& model = situation.model;
  const TimeSpan span = model.steps ? model.steps->steady : TimeSpan{0, model.recording.wall_ns};
  std::optional<IdleDevice> idlest;
  bool is_unmeasured = false;
  const auto devices = model::find_devices(model.recording);
  for (ProcessId process = 0; process < count_of(devices); ++process) {
    for (const model::DeviceUse& device : devices[process]) {
      const auto busy = device.gpu != nullptr
                            ? model::busy_share(*device.gpu, span.start_ns, span.end_ns)
                            : std::nullopt;
      is_unmeasured = is_unmeasured || !busy;
      if (busy && gives_work(model, process, *busy) && (!idlest || *busy < idlest->busy_share))
        idlest = {device, process, *busy};
    }
  }
  if (!idlest && is_unmeasured)
    return CannotJudge{"the load of the job's devices was not measured"};
  if (!idlest || 1 - idlest->busy_share < kPartOfAnyProgram) return Clear{};
  return of_device(situation, *idlest, to_seconds(span.length_ns()));
}

}  // namespace

extern const Rule kIdleDeviceRule{idle_device, kOfProgram, kPartOfAnyProgram};

}  // namespace perfwrap::rules
