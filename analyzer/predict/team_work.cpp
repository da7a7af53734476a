#include "analyzer/predict/team_work.h"

namespace perfwrap::model {

TeamWorks::TeamWorks(const Model& model) {
  std::map<std::pair<int, int>, std::vector<const Slice*>> teams;  // by master and window
  for (ThreadId thread = 0; thread < count_of(model.roles.master_of); ++thread) {
    const ThreadId master = model.roles.master_of[thread];
    if (master == kNone) continue;
    for (const auto& [window, index] : model.ledger.slice_index[thread]) {
      const Slice* slice = model.slice(thread, window);
      if (slice->account.runnable_s() > kSlightShare * model.ledger.windows.length_s)
        teams[{master, window}].push_back(slice);
    }
  }
  for (auto& [key, slices] : teams) {
    const Slice* own = model.slice(key.first, key.second);
    if (own == nullptr) continue;
    slices.push_back(own);
    TeamWork& work = works_[key];
    double most_s = 0;
    double all_s = 0;
    for (const Slice* slice : slices) {
      most_s = std::max(most_s, slice->useful_s());
      all_s += slice->useful_s();
      work.queue_s += slice->account.queue_s();
    }
    work.threads = count_of(slices);
    work.together_s = (all_s - most_s) / (work.threads - 1) * work.threads;
    work.alone_s = std::max(all_s - work.together_s, 0.0);
    work.waiting_s = own->account.in[kSpinning] + own->account.in[kOnLock];
  }
}

const TeamWork* TeamWorks::of(ThreadId master, int window) const {
  const auto found = works_.find({master, window});
  return found != works_.end() ? &found->second : nullptr;
}

void add_team_steps(const TeamWork& work, double share, Step like, Mixer& mixer, Lane& lane) {
  const int64_t end_ns = like.end_ns;
  const double alone_share = work.wall_s() > 0 ? work.alone_s / work.wall_s() : 0;
  like.team = mixer.is_uneven(lane.thread) ? TeamPart::Uneven : TeamPart::Serial;
  like.id = mixer.of_team(lane.thread, like.team);
  like.seconds = static_cast<float>(share * work.alone_s);
  like.end_ns =
      like.start_ns + static_cast<int64_t>(alone_share * static_cast<double>(like.length_ns()));
  lane.steps.push_back(like);
  like.team = TeamPart::Together;
  like.id = mixer.of_team(lane.thread, like.team);
  like.seconds = static_cast<float>(share * work.together_s);
  like.width = static_cast<float>(work.threads);
  like.start_ns = std::exchange(like.end_ns, end_ns);
  like.gil_share = like.gil_takes = 0;
  lane.steps.push_back(like);
}

}  // namespace perfwrap::model
