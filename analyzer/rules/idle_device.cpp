// idle-device: a GPU has nothing to do, while the CPU prepares its next piece of work.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "analyzer/site/devices.h"
#include "base/clock.h"
#include "catalog/devices.h"

namespace perfwrap::rules {
namespace {

struct IdleDevice {
  model::DeviceUse device;
  ProcessId process;
  double busy_share = 0;
  TimeSpan span;
};

// A context that is only kept open, as each worker of a pool may keep one, feeds nothing.
bool gives_work(const Model& model, const IdleDevice& idle) {
  int lead = 0;  // of the samples that show any load
  for (const spool::GpuSample& sample : idle.device.gpu->samples) {
    if (sample.time_ns > idle.span.start_ns && sample.time_ns <= idle.span.end_ns)
      lead += sample.busy_percent > 0 ? 1 : -1;
  }
  if (idle.busy_share > model::kSlightShare || lead > 0) return true;
  double calling_s = 0;
  for (const ThreadId thread : model.recording.processes[idle.process].threads) {
    for (const model::Sample& sample : model.samples[thread]) {
      if (model.paths.list[model.paths.of_stack[sample.stack]].awaits_device)
        calling_s += sample.seconds;
    }
  }
  return calling_s > model::kSlightShare * model.wall_s();
}

bool mostly_copy(const Model& model, const Weights& stacks) {
  return 2 * model::share_through(model, stacks,
                                  [](const Frame& frame) {
                                    return catalog::copies_with_device(frame.place.function);
                                  }) >
         1;
}

bool call_driver(const Model& model, const Weights& stacks) {
  return model::share_through(model, stacks, [&](const Frame& frame) {
           return frame.module != kNone &&
                  catalog::is_device_driver(model.recording.modules[frame.module].path);
         }) > model::kSlightShare;
}

Answer of_device(const Situation& situation, const IdleDevice& idle) {
  const Model& model = situation.model;
  const double steady_s = to_seconds(idle.span.length_ns());
  for (const model::Pace& pace : situation.paces) {
    // What it waits beyond the time that the device is busy goes to copying.
    const model::Change removal = model::with_devices_at(1, model::scaled(pace.share, 0));
    const model::Picked picked = model::pick(situation.trace, pace.share);
    const double for_kernels_s =
        std::min(model::pick(situation.trace, pace.share * model::for_device()).seconds,
                 idle.busy_share * steady_s);
    const double saved_s = situation.saved_s_by(removal);
    if (2 * for_kernels_s > picked.seconds || saved_s < kFaultOfProgram * steady_s) continue;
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
                     twice_text(situation.trace, pace)},
        .basis = Basis::UpperBound,
        .fix = advice_on(model, subject_of(model, pace.role, &picked.stacks),
                         mostly_copy(model, picked.stacks) ? Topic::FewerCopies : Topic::FeedDevice,
                         2 * model.roles.list[pace.role].size()),
        .focus = {model.roles.list[pace.role].members},
        .where = where};
    if (!call_driver(model, picked.stacks)) return Found{removal, finding};
    // Fewer and larger kernels also take the device less time.
    const model::Change with_its_kernels = model::with_devices_at(0, model::scaled(pace.share, 0));
    return Found{removal, finding, std::nullopt,
                 situation.doubt_between(removal, with_its_kernels)};
  }
  return Clear{};
}

Answer idle_device(const Situation& situation) {
  const Model& model = situation.model;
  std::optional<IdleDevice> idlest;
  bool is_unmeasured = false;
  for (ProcessId process = 0; process < count_of(model.devices); ++process) {
    for (const model::DeviceUse& device : model.devices[process]) {
      if (device.gpu == nullptr) {
        is_unmeasured = true;
        continue;
      }
      const TimeSpan span = model.steps ? model.steps->steady : model::span_of_use(*device.gpu);
      const auto busy = model::busy_share(*device.gpu, span.start_ns, span.end_ns);
      is_unmeasured = is_unmeasured || !busy;
      const IdleDevice own{device, process, busy.value_or(0), span};
      if (busy && gives_work(model, own) && (!idlest || *busy < idlest->busy_share)) idlest = own;
    }
  }
  if (!idlest && is_unmeasured)
    return CannotJudge{"the load of the job's devices was not measured"};
  if (!idlest || 1 - idlest->busy_share < kPartOfAnyProgram) return Clear{};
  return of_device(situation, *idlest);
}

}  // namespace

extern const Rule kIdleDeviceRule{idle_device, kOfProgram, kPartOfAnyProgram};

}  // namespace perfwrap::rules
