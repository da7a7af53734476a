#include "analyzer/waits/regions.h"

#include <tuple>

#include "analyzer/stacks/path_times.h"
#include "base/clock.h"
#include "base/figures.h"
#include "catalog/activities.h"

namespace perfwrap::model {
namespace {

// For each moment that the first thread spends starting or ending a region, it waits about as long
// for the others to hear of the start, and again to hear of their end.
constexpr double kForkJoinFactor = 3;
// Of a team. With fewer, a cause that takes a tenth of the time is expected in under eight.
constexpr int kTellingOfWaits = 80;

using Start = std::tuple<std::string, std::string, int>;  // a region's file, function and line

struct Tally {
  double wall_s = 0, serial_s = 0, runtime_s = 0;  // of the first threads
  double waking_s = 0;   // the part of runtime_s that is in the kernel, below the region's body
  double dealing_s = 0;  // and the part that the body calls, without ever waiting there
  double work_s = 0, locks_s = 0, locking_cpu_s = 0;  // of all, each divided by its team's size
};

class RegionFinder {
 public:
  RegionFinder(const Measurements& model, TeamRegions& teams)
      : model_(model), paths_(model.paths.list), teams_(teams) {}

  // The team's first thread comes first.
  void add_team(const std::vector<ThreadId>& team) {
    teams_.masters.push_back(team[0]);
    teams_.members.insert(team.begin() + 1, team.end());
    teams_.threads = std::max(teams_.threads, count_of(team));
    for (const ThreadId thread : team) {
      const Account& account = model_.ledger.threads[thread];
      asleep_lead_s_ += account.in[kOnLock] - account.in[kSpinning];
      samples_ += count_of(model_.recording.threads[thread].cpu_stacks);
      for (const PathTime& time : path_times(model_, thread)) {
        if (time.path != kNone) times_.push_back({time, thread == team[0], count_of(team)});
      }
      for (const CpuStack& sample : model_.recording.threads[thread].cpu_stacks)
        note_wait(sample.stack);
    }
  }

  // Returns whether the regions were seen to run the program's own code.
  bool find() {
    double own_s = 0;
    double library_s = 0;
    double unplaced_s = 0;
    for (const Seen& each : times_) {
      const CallPath& path = paths_[each.path];
      if (path.openmp_caller != kNone) note_call(path);
      if (!is_work(each)) continue;
      // Large local arrays cut a stack short of its region.
      if (!each.is_master && path.is_cut && path.has_own && path.region == kNone)
        unplaced_s += each.seconds;
      if (!each.is_master || path.in_openmp)
        (path.region != kNone ? own_s : library_s) += each.seconds;
      Place& place = places_[place_of(path)];
      (each.is_master ? place.master_s : place.others_s) += each.seconds;
      place.samples += each.is_master ? each.samples : 0;
    }
    if (own_s <= library_s || unplaced_s > kSlightShare * own_s) return false;
    teams_.has_too_few_samples = asleep_lead_s_ > 0 && samples_ < kTellingOfWaits;
    for (const auto& [call, start] : start_of_call_) starts_.insert(start);
    std::map<Start, Tally> tallies;
    for (const Seen& each : times_) add(each, tallies[region_of(paths_[each.path])]);
    for (const ThreadId master : teams_.masters) {
      for (const CpuStack& sample : model_.recording.threads[master].cpu_stacks) {
        if (!forks_or_joins(sample.stack)) continue;
        const CallPath& path = paths_[model_.paths.of_stack[sample.stack]];
        Tally& tally = tallies[region_of(path)];
        tally.runtime_s += to_seconds(sample.cpu_ns);
        if (path.region == kNone) continue;
        if (path.in_kernel) {
          tally.waking_s += to_seconds(sample.cpu_ns);
        } else if (!is_below_loop(sample.stack) && may_deal_work(path)) {
          tally.dealing_s += to_seconds(sample.cpu_ns);
        }
      }
    }
    for (const auto& [start, tally] : tallies) add_region(start, tally);
    std::ranges::stable_sort(teams_.regions, std::greater(), &Region::wall_s);
    return !teams_.regions.empty();
  }

 private:
  struct Seen : PathTime {
    bool is_master = false;
    int threads = 0;
  };
  struct Place {
    double master_s = 0, others_s = 0;
    int samples = 0;  // of the first threads
  };

  [[nodiscard]] bool is_work(const Seen& each) const {
    const Activity activity = paths_[each.path].activity;
    return each.kind == TimeKind::Cpu && activity != Activity::Spinning &&
           activity != Activity::Locking;
  }

  [[nodiscard]] Start start_at(PathId path) const {
    const Frame& frame = model_.recording.frames[paths_[path].frame];
    const SourcePlace& place = frame.place;
    if (place.function.empty() && frame.module != kNone)
      return {"", std::string(base_name(model_.recording.modules[frame.module].path)), 0};
    return {place.file, without_parameters(place.function), place.line};
  }

  // A function that ends with its region jumps to the runtime, and is then not in the stack.
  void note_call(const CallPath& path) {
    const Start call = start_at(path.openmp_caller);
    Start& start = start_of_call_.try_emplace(call, call).first->second;
    if (path.region == kNone) return;
    const Start body = start_at(path.region);
    if (std::get<1>(body) != std::get<1>(call) && (start == call || body < start)) start = body;
  }

  // A region's body, with the function of the user's that it calls from that line.
  [[nodiscard]] std::tuple<int, int, int> place_of(const CallPath& path) const {
    if (path.region == kNone) return {kNone, kNone, 0};
    const FrameId body = paths_[path.region].frame;
    const bool calls = path.owner != path.region;
    return {model_.stacks.function_of[body],
            calls ? int{model_.stacks.function_of[paths_[path.owner].frame]} : kNone,
            calls ? model_.recording.frames[body].place.line : 0};
  }

  // Only the first thread has the call that begins a region. Its body follows that in the source.
  [[nodiscard]] Start region_of(const CallPath& path) const {
    if (path.openmp_caller != kNone) {
      const auto found = start_of_call_.find(start_at(path.openmp_caller));
      return found != start_of_call_.end() ? found->second : start_at(path.openmp_caller);
    }
    if (path.region == kNone) return {};
    Start body = start_at(path.region);
    const auto& [file, function, line] = body;
    const Start* found = nullptr;
    for (const Start& each : starts_) {
      const auto& [own_file, own_function, own_line] = each;
      if (own_file == file && own_function == function && (found == nullptr || own_line <= line))
        found = &each;
    }
    return found != nullptr ? *found : Start{file, function, 0};
  }

  void add(const Seen& each, Tally& tally) {
    const CallPath& path = paths_[each.path];
    const Place& place = places_[place_of(path)];
    const bool is_outside = path.region == kNone && path.openmp_caller == kNone;
    if (each.is_master) tally.wall_s += each.seconds;
    if (each.is_master && (is_outside || (is_work(each) && place.samples >= kTellingSamples &&
                                          place.others_s <= kSlightShare * place.master_s))) {
      tally.serial_s += each.seconds;
      teams_.serial_paths.insert(each.path);
    } else if (path.activity == Activity::Locking && !is_outside) {
      tally.locks_s += each.seconds / each.threads;
      if (each.kind == TimeKind::Cpu) tally.locking_cpu_s += each.seconds / each.threads;
    } else if (path.activity != Activity::Spinning && path.region != kNone) {
      tally.work_s += each.seconds / each.threads;
    }
  }

  // A runtime's loop has no name, and may be long. So all below the call that led to a pause is
  // taken as waiting.
  void note_wait(StackId stack) {
    const Recording& recording = model_.recording;
    if (stack == kNone || paths_[model_.paths.of_stack[stack]].activity != Activity::Spinning)
      return;
    bool is_loop = paths_[model_.paths.of_stack[stack]].marker == CallMarker::Spin;
    for (; recording.stacks[stack].caller != kNone; stack = recording.stacks[stack].caller) {
      const FrameId frame = recording.stacks[stack].frame;
      const catalog::NativeCode code = recording.native_code_at(frame);
      is_loop =
          is_loop || recording.frames[frame].follows_pause || code == catalog::NativeCode::Yield;
      if (code != catalog::NativeCode::RuntimeWait) continue;
      if (is_loop) calls_of_loops_.insert(recording.stacks[recording.stacks[stack].caller].frame);
      return;
    }
  }

  // Whether it is the runtime's own work. Counting the threads at a barrier is.
  [[nodiscard]] bool forks_or_joins(StackId stack) const {
    if (stack == kNone) return false;
    const CallPath& path = paths_[model_.paths.of_stack[stack]];
    if (!path.in_openmp || path.activity != Activity::Spinning) return false;
    if (catalog::awaits_tasks(called_function(path))) return false;
    return path.marker == CallMarker::SharedLine ||
           (path.in_kernel && !yields(model_.paths.of_stack[stack])) || !is_below_loop(stack);
  }

  [[nodiscard]] const std::string& called_function(const CallPath& path) const {
    static const std::string kUnknown;
    return path.entry != kNone ? model_.recording.frames[paths_[path.entry].frame].place.function
                               : kUnknown;
  }

  // GNU's runtime jumps on from its named functions to those without a name.
  [[nodiscard]] bool may_deal_work(const CallPath& path) const {
    return called_function(path).empty() || catalog::deals_work(called_function(path));
  }

  [[nodiscard]] bool is_below_loop(StackId stack) const {
    for (; stack != kNone; stack = model_.recording.stacks[stack].caller) {
      if (calls_of_loops_.contains(model_.recording.stacks[stack].frame)) return true;
    }
    return false;
  }

  [[nodiscard]] bool yields(PathId path) const {
    const FrameId frame = model_.paths.innermost_frame(path);
    return frame != kNone && model_.recording.native_code_at(frame) == catalog::NativeCode::Yield;
  }

  void add_region(const Start& start, const Tally& tally) {
    if (tally.wall_s <= 0) return;
    Region region{{std::get<1>(start), std::get<0>(start), std::get<2>(start)}};
    double left_s = tally.wall_s;
    const auto take = [&](double seconds) {
      seconds = std::min(seconds, left_s);
      left_s -= seconds;
      return seconds / count_of(teams_.masters);
    };
    region.serial_s = take(tally.serial_s);
    region.work_s = take(tally.work_s);
    // Letting go of a lock wakes a sleeper too, through code without a name. Those sleeps are too
    // short for samples, but the kernel's work for them shows.
    const double for_locks_s = std::min(tally.waking_s, kForkJoinFactor * tally.locking_cpu_s);
    region.locks_s = take(std::max(tally.locks_s, kForkJoinFactor * for_locks_s));
    region.fork_join_s = take(kForkJoinFactor * (tally.runtime_s - for_locks_s));
    region.imbalance_s = take(left_s);
    region.deals_work = 2 * tally.dealing_s > tally.runtime_s;
    teams_.regions.push_back(region);
  }

  const Measurements& model_;
  const ById<PathId, CallPath>& paths_;
  TeamRegions& teams_;
  std::vector<Seen> times_;
  double asleep_lead_s_ = 0;  // over the time that they spin
  int samples_ = 0;
  std::map<Start, Start> start_of_call_;
  std::set<Start> starts_;
  std::set<int> calls_of_loops_;  // frames
  std::map<std::tuple<int, int, int>, Place> places_;
};

}  // namespace

double TeamRegions::sum_s(double Region::*part) const {
  double total_s = 0;
  for (const Region& region : regions) total_s += region.*part;
  return total_s;
}

const Region& TeamRegions::worst(double Region::*part) const {
  return *std::ranges::max_element(regions, {}, part);
}

std::vector<TeamRegions> find_regions(const Measurements& model, const Roles& roles) {
  std::map<int, std::map<int, std::vector<ThreadId>>> by_role;  // and by first thread
  for (ThreadId thread = 0; thread < count_of(roles.master_of); ++thread) {
    const ThreadId master = roles.master_of[thread];
    const auto runtime = model.recording.threads[thread].runtime();
    if (master == kNone || !runtime || !runtime->is_openmp || roles.of[master] == kNone) continue;
    std::vector<ThreadId>& team = by_role[roles.of[master]][master];
    if (team.empty()) team.push_back(master);
    // LLVM's runtime keeps helpers that never run.
    if (model.ledger.threads[thread].runnable_s() > kSlightShare * model.ledger.windows.length_s)
      team.push_back(thread);
  }
  std::vector<TeamRegions> all;
  for (const auto& [role, teams] : by_role) {
    TeamRegions found{role};
    RegionFinder finder(model, found);
    for (const auto& [master, team] : teams) finder.add_team(team);
    if (found.threads == 1) {
      const auto idle = std::ranges::count(roles.master_of, found.masters[0]);
      found.threads = std::min(static_cast<int>(idle) + 1, model.cpus());
    }
    if (finder.find()) all.push_back(std::move(found));
  }
  return all;
}

}  // namespace perfwrap::model
