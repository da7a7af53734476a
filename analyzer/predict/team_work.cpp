#include "analyzer/predict/team_work.h"

namespace perfwrap::model {

namespace {

// Of a thread's samples of one kind in a window, or over the run if the window has few.
template <class Test>
double share_of_samples(const Model& model, ThreadId thread, int window, Sample::Kind kind,
                        Test test) {
  const std::vector<Sample>& all = model.samples[thread];
  const auto at = [&](int edge) {
    return std::ranges::lower_bound(all, model.ledger.windows.start_ns(edge), {}, &Sample::time_ns);
  };
  double count = 0;
  double passed = 0;
  const auto add = [&](std::span<const Sample> samples) {
    for (const Sample& sample : samples) {
      count += sample.kind == kind ? 1 : 0;
      passed += sample.kind == kind && test(model.paths.of_stack[sample.stack]) ? 1 : 0;
    }
  };
  add({at(window), at(window + 1)});
  if (count < kTellingSamples) add(all);
  return passed / std::max(count, 1.0);
}

// For the rest of its team, and not for a lock.
double waiting_of(const Model& model, const Slice& slice, int window) {
  const double seen = share_of_samples(
      model, slice.thread, window, Sample::kWaiting,
      [&](PathId path) { return model.paths.list[path].activity == Activity::Locking; });
  // Samples of a blocked thread are few. One that runs mostly in locks also sleeps on them.
  const bool fights = 2 * slice.activities[Activity::Locking] > slice.account.cpu_s();
  return slice.account.in[kSpinning] + (fights ? 0 : 1 - seen) * slice.account.in[kOnLock];
}

// Whether it is of a team whose first thread still works at its part of a region.
bool sleeps_through_region(const Model& model, ThreadId thread, int window) {
  const ThreadId master = model.roles.master_of[thread];
  const TeamRegions* regions = model.regions_of(master);
  return regions != nullptr && regions->members.contains(thread) &&
         2 * share_of_samples(model, master, window, Sample::kOnCpu, [&](PathId path) {
           return model.paths.list[path].region != kNone && !regions->serial_paths.contains(path);
         }) > 1;
}

TeamWork work_of(const Model& model, const Slice& master, int window,
                 const std::vector<const Slice*>& others) {
  const TeamRegions* regions = model.regions_of(master.thread);
  TeamWork work{.queue_s = master.account.queue_s(), .threads = count_of(others) + 1};
  work.waiting_s = waiting_of(model, master, window);
  if (regions != nullptr) {
    work.serial_s =
        master.useful_s() *
        share_of_samples(model, master.thread, window, Sample::kOnCpu,
                         [&](PathId path) { return regions->serial_paths.contains(path); });
    // Samples are few. It has waited for whatever another has done beyond its own share.
    for (const Slice* slice : others) {
      const double room_s =
          master.useful_s() + work.waiting_s + master.account.queue_s() - slice->useful_s();
      work.serial_s = std::min(work.serial_s, std::max(room_s, 0.0));
    }
    const double fork_join_s = regions->sum_s(&Region::fork_join_s);
    work.fork_join_share =
        fork_join_s / std::max(fork_join_s + regions->sum_s(&Region::imbalance_s), 1e-9);
  }
  const double own_s = master.useful_s() - work.serial_s;
  double most_s = own_s;
  double all_s = own_s;
  for (const Slice* slice : others) {
    most_s = std::max(most_s, slice->useful_s());
    all_s += slice->useful_s();
    work.queue_s += slice->account.queue_s();
  }
  work.together_s = (all_s - most_s) / (work.threads - 1) * work.threads;
  // A library's first thread has its caller's work on top of its share.
  (regions == nullptr && most_s == own_s ? work.serial_s : work.uneven_s) =
      std::max(all_s - work.together_s, 0.0);
  return work;
}

}  // namespace

TeamWorks::TeamWorks(const Model& model) {
  std::map<std::pair<int, int>, std::vector<const Slice*>> teams;  // by master and window
  for (ThreadId thread = 0; thread < count_of(model.roles.master_of); ++thread) {
    const ThreadId master = model.roles.master_of[thread];
    if (master == kNone) continue;
    for (const auto& [window, index] : model.ledger.slice_index[thread]) {
      const Slice* slice = model.slice(thread, window);
      if (slice->account.runnable_s() > kSlightShare * model.ledger.windows.length_s ||
          sleeps_through_region(model, thread, window))
        teams[{master, window}].push_back(slice);
    }
  }
  for (const auto& [key, slices] : teams) {
    if (const Slice* own = model.slice(key.first, key.second))
      works_[key] = work_of(model, *own, key.second, slices);
  }
}

const TeamWork* TeamWorks::of(ThreadId master, int window) const {
  const auto found = works_.find({master, window});
  return found != works_.end() ? &found->second : nullptr;
}

void add_team_steps(const TeamWork& work, double share, Step like, Mixer& mixer, Lane& lane) {
  const TimeSpan whole = like;
  like.end_ns = like.start_ns;
  const auto add = [&](TeamPart part, double cpu_s, int threads) {
    const double of_time = work.wall_s() > 0 ? cpu_s / threads / work.wall_s() : 0;
    like.team = part;
    like.id = mixer.of_team(lane.thread, part);
    like.seconds = static_cast<float>(share * cpu_s);
    like.width = static_cast<float>(threads);
    like.start_ns = like.end_ns;
    like.end_ns = part == TeamPart::Together
                      ? whole.end_ns
                      : like.start_ns +
                            static_cast<int64_t>(of_time * static_cast<double>(whole.length_ns()));
    if (cpu_s > 0 || part == TeamPart::Together) lane.steps.push_back(like);
  };
  add(TeamPart::Serial, work.serial_s, 1);
  like.gil_share = like.gil_takes = 0;
  add(TeamPart::Uneven, work.uneven_s, 1);
  add(TeamPart::Together, work.together_s, work.threads);
}

}  // namespace perfwrap::model
