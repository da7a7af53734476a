#include "analyzer/stacks/profile.h"

#include "base/figures.h"
#include "catalog/python.h"
#include "catalog/symbols.h"

namespace perfwrap::model {
namespace {

constexpr size_t kMostBusiest = 3;
// The agent takes stacks of a thread that it has found busy, which can take it this long.
constexpr int64_t kSampledAfterNs = 100'000'000;

// The outermost frame that was found below the cut, or kNone.
FrameId last_before_cut(const CallPaths& paths, PathId id) {
  FrameId frame;
  for (; paths.list[id].marker != CallMarker::Cut; id = paths.list[id].caller)
    frame = paths.list[id].frame;
  return frame;
}

std::vector<BusiestFunction> busiest_of(const FunctionTimes& running, const FunctionTimes& blocked,
                                        const Account& workers) {
  const double whole_s = workers.alive_s();
  std::vector<BusiestFunction> all;
  for (const FunctionTimes* times : {&running, &blocked}) {
    for (const FunctionTime& each : times->sorted())
      all.push_back({each, times == &blocked, whole_s > 0 ? each.seconds / whole_s : 0});
  }
  std::erase_if(all, [](const FunctionTime& each) { return each.samples < kTellingSamples; });
  std::ranges::stable_sort(all, std::greater(), &FunctionTime::seconds);
  all.resize(std::min(all.size(), kMostBusiest));
  while (all.size() > 1 && all.back().seconds < kNotableShare * all[0].seconds) all.pop_back();
  if (!all.empty() && all[0].seconds < kSlightShare * (whole_s - workers.queue_s())) all.clear();
  return all;
}

}  // namespace

std::string entry_name(const Recording& recording, FrameId id) {
  const Frame& frame = recording.frames[id];
  if (frame.module == kNone)
    return catalog::is_import_machinery(frame.place.file) ? "import" : frame.qualified_name();
  const std::string& module = recording.modules[frame.module].path;
  // Python's native modules are known by the name that imports them.
  if (const std::string_view file = base_name(module); frame.place.function.empty())
    return std::string(file.substr(0, file.find(".cpython-")));
  std::string name = catalog::public_name(module, without_parameters(frame.place.function));
  // The arguments of a class's template say nothing about the call.
  const size_t open = name.find('<');
  const size_t close = name.rfind(">::");
  return close != std::string::npos && open < close ? name.erase(open, close + 1 - open) : name;
}

void FunctionTimes::add(PathId id, double seconds, int samples) {
  const auto& paths = model_.paths.list;
  if (id == kNone || paths[id].owner == kNone) return;
  const CallPath& path = paths[id];
  // A thread runtime's waiting is no function's work.
  const FrameId innermost = model_.paths.innermost_frame(id);
  const bool waits = !path.in_mpi && path.activity == Activity::Spinning && innermost != kNone &&
                     model_.recording.native_code_at(innermost) == catalog::NativeCode::RuntimeWait;
  const FrameId frame = waits ? innermost : paths[path.owner].frame;
  Sum& sum = sums_[model_.stacks.function_of[frame]];
  sum.lines[frame] += seconds;
  sum.total.seconds += seconds;
  sum.total.samples += samples;
  if (waits || path.entry == kNone) return;
  auto& [entry, entry_s] = sum.entries[model_.stacks.function_of[paths[path.entry].frame]];
  entry = paths[path.entry].frame;
  entry_s += seconds;
}

std::vector<FunctionTime> FunctionTimes::sorted() const {
  std::vector<FunctionTime> times;
  for (const auto& [function, sum] : sums_) {
    FunctionTime& time = times.emplace_back(sum.total);
    time.frame = largest(sum.lines).first;
    for (const auto& [called, entry] : sum.entries) {
      if (2 * entry.second > time.seconds) time.entry = entry_name(model_.recording, entry.first);
    }
  }
  std::ranges::stable_sort(times, std::greater(), &FunctionTime::seconds);
  return times;
}

Profile make_profile(const Measurements& model) {
  const auto& paths = model.paths.list;
  Profile profile;
  if (paths.empty()) return profile;
  profile.path_s.resize(paths.size());
  FunctionTimes running(model);
  FunctionTimes blocked(model);
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    const Thread& recorded = model.recording.threads[thread];
    const bool was_unwound = !recorded.native.empty() && !recorded.cpu_stacks.empty();
    FunctionTimes own(model);
    for (const PathTime& time : path_times(model, thread)) {
      if (time.path == kNone && time.kind == TimeKind::Cpu && model.workers.is_active[thread] &&
          recorded.totals().cpu_ns < kSampledAfterNs * recorded.lives)
        profile.too_brief_s += time.seconds;
      if (time.path == kNone) continue;
      profile.path_s[time.path] += time.seconds;
      if (time.kind == TimeKind::Queued) continue;
      if (time.kind == TimeKind::Cpu) own.add(time.path, time.seconds, time.samples);
      if (model.workers.is_active[thread])
        (time.kind == TimeKind::Blocked ? blocked : running)
            .add(time.path, time.seconds, time.samples);
      if (!was_unwound || time.kind == TimeKind::Blocked) continue;
      profile.unwound_s += time.seconds;
      if (paths[time.path].is_cut)
        profile.cut_s[last_before_cut(model.paths, time.path)] += time.seconds;
    }
    for (const FunctionTime& time : own.sorted()) profile.rows.push_back({time, thread});
  }
  for (int id = count_of(paths); id-- > 0;) {
    if (paths[id].caller != kNone) profile.path_s[paths[id].caller] += profile.path_s[id];
  }
  profile.busiest = busiest_of(running, blocked, model.workers_account());
  return profile;
}

}  // namespace perfwrap::model
