#include "analyzer/model/profile.h"
#include "analyzer/store/write.h"
#include "common/clock.h"

namespace perfwrap::store {
namespace {

void write_frames(const Database& database, const Recording& recording) {
  Statement frames = database.inserter("frames");
  for (int id = 0; id < count_of(recording.frames); ++id) {
    const Frame& frame = recording.frames[id];
    const bool native = frame.module != kNone;
    frames.insert(id, native ? "native" : "python", unless_empty(frame.place.function),
                  unless_empty(frame.place.file), only_if(frame.place.line > 0, frame.place.line),
                  native ? unless_empty(recording.modules[frame.module].path) : std::nullopt,
                  only_if(native, frame.offset));
  }
  Statement stacks = database.inserter("stacks");
  for (int id = 0; id < count_of(recording.stacks); ++id)
    stacks.insert(id, unless_negative(recording.stacks[id].caller), recording.stacks[id].frame);
}

void write_sightings(const Database& database, const Recording& recording) {
  struct Run {
    int64_t start_ns = 0, end_ns = 0, samples = 0;
    double weight_s = 0;
  };
  Statement samples = database.inserter("stack_samples");
  Statement storage = database.inserter("storage_waits");
  for (int thread = 0; thread < count_of(recording.threads); ++thread) {
    std::map<const Sighting*, Run> runs;
    std::map<int, double> by_mount;
    recording.each_sighting(thread, [&](const Round& round, const Sighting& seen) {
      if (seen.mount != kNone) by_mount[seen.mount] += round.weight_s;
      if (seen.stack == kNone) return;
      Run& run = runs.try_emplace(&seen, Run{round.time_ns}).first->second;
      run = {run.start_ns, round.time_ns, run.samples + 1, run.weight_s + round.weight_s};
    });
    for (const auto& [seen, run] : runs) {
      samples.insert(thread, to_seconds(run.start_ns), to_seconds(run.end_ns), run.samples,
                     run.weight_s, seen->stack, state_name(seen->state),
                     only_if(seen->has(spool::kHoldsGil) || seen->has(spool::kWaitsForGil),
                             seen->has(spool::kWaitsForGil) ? "waits" : "holds"));
    }
    for (const auto& [index, waited_s] : by_mount) {
      const spool::Mount& mount = recording.mounts[index];
      storage.insert(thread, mount.point, mount.type, mount.source, mount.exact, waited_s);
    }
  }
}

void write_native_samples(const Database& database, const Recording& recording) {
  Statement rows = database.inserter("native_samples");
  for (int thread = 0; thread < count_of(recording.threads); ++thread) {
    for (const NativeSpan& span : recording.threads[thread].native) {
      std::map<int, int> counts;
      for (const int frame : span.frames) ++counts[frame];
      for (const auto& [frame, count] : counts)
        rows.insert(thread, to_seconds(span.end_ns), unless_negative(frame), count, span.period_ns);
    }
  }
}

}  // namespace

void write_stacks(const Database& database, const model::Model& model) {
  write_frames(database, model.recording);
  write_sightings(database, model.recording);
  write_native_samples(database, model.recording);
  Statement profile = database.inserter("thread_profile");
  for (const model::ProfileRow& row : model::make_profile(model))
    profile.insert(row.thread, row.frame, row.cpu_s, row.samples);
}

}  // namespace perfwrap::store
