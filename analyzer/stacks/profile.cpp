#include "analyzer/stacks/profile.h"

#include "catalog/python.h"

namespace perfwrap::model {
namespace {

struct Counts {
  std::map<int, Weights> by_function;
  std::map<int, int64_t> samples;
  double total = 0;

  void add(const Measurements& model, FrameId frame, double weight) {
    total += weight;
    if (frame == kNone) return;
    by_function[model.stacks.function_of[frame]][frame] += weight;
    ++samples[model.stacks.function_of[frame]];
  }
};

int frame_to_show(const Measurements& model, StackId stack) {
  const Recording& recording = model.recording;
  const StackFacts& facts = model.stacks.facts[stack];
  int at = stack;
  for (int depth = facts.depth; depth > 0 && facts.user_frame != kNone;
       --depth, at = recording.stacks[at].caller) {
    const SourcePlace& place = recording.frames[recording.stacks[at].frame].place;
    if (!catalog::is_library_file(place.file) && catalog::is_named_function(place.function))
      return recording.stacks[at].frame;
  }
  return recording.stacks[stack].frame;
}

}  // namespace

std::vector<ProfileRow> make_profile(const Measurements& model) {
  const Recording& recording = model.recording;
  std::vector<ProfileRow> rows;
  for (int index = 0; index < count_of(recording.threads); ++index) {
    const Thread& thread = recording.threads[index];
    Counts counts;
    recording.each_state_sample(index, [&](const Round& round, const StateSample& seen) {
      if (seen.stack == kNone || seen.state != spool::State::Runnable ||
          seen.has(spool::kInMpiCall))
        return;
      counts.add(model, frame_to_show(model, seen.stack), round.weight_s);
    });
    const bool is_python = (thread.totals().flags & spool::kGilSeen) != 0 || counts.total > 0;
    for (const NativeSpan& span : thread.native) {
      for (const FrameId frame : span.frames) {
        const catalog::NativeCode code =
            frame != kNone ? recording.native_code_at(frame) : catalog::NativeCode::Work;
        const bool in_mpi = thread.uses_mpi && (code == catalog::NativeCode::Mpi ||
                                                code == catalog::NativeCode::Pause ||
                                                code == catalog::NativeCode::Yield);
        if (!is_python && !in_mpi) counts.add(model, frame, static_cast<double>(span.period_ns));
      }
    }
    const Account& account = model.ledger.threads[index];
    const double cpu_s =
        account.cpu_s() - account.in[kInMpi] - (is_python ? 0 : account.in[kInKernel]);
    for (const auto& [function, lines] : counts.by_function) {
      ProfileRow row{index, largest(lines).first, 0, counts.samples[function]};
      for (const auto& [frame, weight] : lines)
        row.cpu_s += counts.total > 0 ? cpu_s * weight / counts.total : 0;
      rows.push_back(row);
    }
  }
  return rows;
}

}  // namespace perfwrap::model
