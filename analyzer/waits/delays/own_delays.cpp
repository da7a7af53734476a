#include "analyzer/waits/delays/own_delays.h"

#include "analyzer/waits/delays/dispatch.h"
#include "analyzer/waits/delays/teams.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

// What the kernel needs to fork a process, copy the pages that it touches, and take it down again.
constexpr double kForkS = 0.003, kForkSPerByte = 0.2e-9;

}  // namespace

OwnDelays::OwnDelays(TeamWindows& part)
    : part_(part), model_(part.model), feeders_(find_feeders(part.model, part.team)) {
  const Recording& recording = model_.recording;
  for (const TeamMember& member : part.team.members) {
    for (const ThreadId thread : member.threads) {
      const bool is_first =
          part.team.of_threads ? thread == member.threads[0] && recording.threads[thread].lives == 1
                               : recording.threads[thread].process == member.process &&
                                     recording.process_of(thread).lives == 1;
      start_of_[thread] = is_first || !part.restarts() ? kInStart : kInRestart;
    }
  }
  if (part.restarts()) find_warm_up();
  add_starts();
  if (!part.team.of_ranks) add_dispatch();
  add_waits();
}

// A library's worker first calls the user's set-up, and then, further down, task after task. A line
// is set-up if it lies above the last that calls the user, and no worker came back to it from
// there.
void OwnDelays::find_warm_up() {
  const Recording& recording = model_.recording;
  const auto line_of = [&](FrameId frame) { return recording.frames[frame].place.line; };
  int task_line = 0;
  for (const auto& [thread, delay] : start_of_) {
    for (const StateSample& seen : recording.threads[thread].state_samples) {
      const StackFacts& facts = model_.stacks.of(seen);
      if (facts.entry == kNone || facts.user_frame == kNone ||
          !catalog::is_library_file(recording.frames[facts.entry].place.file))
        continue;
      task_line = std::max(task_line, line_of(facts.entry));
      warms_up_[facts.entry] = true;
    }
  }
  for (const auto& [thread, delay] : start_of_) {
    bool has_worked = false;
    for (const StateSample& seen : recording.threads[thread].state_samples) {
      const int entry = model_.stacks.of(seen).entry;
      if (entry == kNone) continue;
      has_worked = has_worked || line_of(entry) >= task_line;
      if (has_worked) warms_up_.erase(entry);
    }
  }
}

std::optional<Delay> OwnDelays::starting(ThreadId thread, const StateSample& sample) const {
  const StackFacts& facts = model_.stacks.of(sample);
  if (!facts.importing && !warms_up_.contains(facts.entry)) return std::nullopt;
  const auto found = start_of_.find(thread);
  return found != start_of_.end() ? found->second : kInStart;
}

void OwnDelays::add_starts() {
  const Recording& recording = model_.recording;
  const Windows& windows = model_.ledger.windows;
  for (const auto& [index, life] : start_of_) {
    const ThreadId thread = index;
    const Thread& own = recording.threads[thread];
    if (!part_.team.of_threads && !recording.is_main(thread)) continue;
    // All before MPI_Init has returned counts as a rank's start anyway.
    const auto rank =
        part_.team.of_ranks ? model_.mpi.ranks.find(own.process) : model_.mpi.ranks.end();
    const int64_t counts_from_ns =
        rank != model_.mpi.ranks.end() ? rank->second.start_ns : INT64_MIN;
    const auto add = [&](Delay delay, int window, double wall_s, double cpu_s) {
      if (!part_.members.contains(window)) return;
      part_.costs[window][delay].wall_s += wall_s / part_.size();
      part_.costs[window][delay].cpu_s += cpu_s;
    };
    double seen_s = 0;
    recording.each_state_sample(thread, [&](const Round& round, const StateSample& sample) {
      const auto delay = starting(thread, sample);
      if (!delay || sample.state == spool::State::OnStorage) return;
      part_.blame(*delay, thread, sample.stack, round.weight_s / part_.size());
      seen_s += round.weight_s;
      if (round.time_ns < counts_from_ns) return;
      const auto half_ns = static_cast<int64_t>(round.weight_s * 0.5e9);
      windows.spread(round.time_ns - half_ns, round.time_ns + half_ns,
                     [&](int window, double share) {
                       add(*delay, window, share * round.weight_s,
                           sample.state == spool::State::Runnable ? share * round.weight_s : 0);
                     });
    });
    if (life != kInRestart || part_.team.of_threads) continue;
    const auto bytes = static_cast<double>(
        std::max<int64_t>(recording.process_of(thread).totals.peak_memory_bytes, 0));
    const double fork_s = (kForkS + kForkSPerByte * bytes) * static_cast<double>(own.lives);
    const double kernel_s = forking_s_[thread] =
        std::min(model_.ledger.threads[thread].in[kInKernel], fork_s);
    // The parent pays too: after each fork, every page that it writes is copied or unprotected.
    if (const int parent = recording.process_of(thread).parent;
        parent != kNone && !recording.processes[parent].threads.empty()) {
      const int forker = recording.processes[parent].threads[0];
      forking_s_[forker] =
          std::min(forking_s_[forker] + fork_s, model_.ledger.threads[forker].in[kInKernel]);
    }
    const double unseen_s =
        kernel_s *
        std::max(1 - seen_s / std::max(model_.ledger.threads[thread].alive_s(), 1e-9), 0.0);
    windows.spread(own.start_ns(), own.end_ns(), [&](int window, double share) {
      add(kInRestart, window, share * unseen_s, share * unseen_s);
    });
  }
}

double OwnDelays::forking_share(ThreadId thread) const {
  const auto found = forking_s_.find(thread);
  if (found == forking_s_.end() || found->second <= 0) return 0;
  return std::min(found->second / model_.ledger.threads[thread].cpu_s(),
                  1 - dispatch_share(thread));
}

double OwnDelays::dispatch_share(ThreadId thread) const {
  const auto found = dispatch_shares_.find(thread);
  return found != dispatch_shares_.end() ? found->second : 0;
}

void OwnDelays::add_dispatch() {
  Dispatch dispatch = measure_dispatch(model_, part_.team, feeders_, forking_s_);
  part_.team.messages = dispatch.messages;
  dispatch_shares_ = std::move(dispatch.shares);
  for (const auto& [window, members] : part_.members) {
    Cost& cost = part_.costs[window][kInTransfer];
    double all_s = 0;
    double dispatch_s = 0;
    for (const auto& [thread, share] : dispatch_shares_) {
      const Slice* slice = model_.slice(thread, window);
      if (slice == nullptr) continue;
      all_s += slice->account.cpu_s();
      dispatch_s += share * slice->account.cpu_s();
      if (start_of_.contains(thread)) cost.wall_s += share * slice->account.cpu_s() / part_.size();
      part_.blame(kInTransfer, thread, kNone, share * slice->account.cpu_s());
    }
    cost.cpu_s += dispatch_s;
    if (dispatch_s <= 0) continue;
    // Members queue behind that work as much as behind any other. Without it they need not queue
    // for longer than the rest takes on the CPUs that they have now.
    const double rest_s = model_.ledger.windows.length_s * (1 - dispatch_s / all_s);
    for (size_t i = 0; i < members.size(); ++i) {
      const double own_s =
          members[i].account.cpu_s() * (1 - dispatch_share(part_.team.members[i].threads[0]));
      const double queue_s = members[i].queue_s;
      cost.wall_s +=
          std::max(queue_s * dispatch_s / all_s, queue_s - std::max(rest_s - own_s, 0.0)) /
          part_.size();
    }
  }
}

void OwnDelays::add_waits() {
  for (const auto& [window, members] : part_.members) {
    for (const MemberTime& time : members)
      part_.costs[window][kForStorage].wall_s += time.storage_s / part_.size();
    // Threads with little to do can wait for the GIL and hold nothing up, so each counts by its
    // work.
    double weighted_s = 0;
    double cpu_s = 0;
    const auto add = [&, at = window](ThreadId thread) {
      const Slice* slice = model_.slice(thread, at);
      if (slice == nullptr) return;
      const double own_s = slice->account.cpu_s() * (1 - dispatch_share(thread));
      weighted_s += own_s * slice->account.in[kOnGil] * (1 - dispatch_share(thread));
      cpu_s += slice->account.cpu_s();
      part_.blame(kForGil, thread, kNone, slice->account.in[kOnGil]);
    };
    for (const auto& [thread, delay] : start_of_) {
      add(thread);
      if (const Slice* slice = model_.slice(thread, window))
        part_.blame(kForStorage, thread, kNone, slice->account.in[kOnStorage] / part_.size());
    }
    for (const ThreadId thread : feeders_) {
      if (part_.team.of_threads &&
          model_.recording.threads[thread].process == part_.team.members[0].process)
        add(thread);
    }
    if (cpu_s > 0) part_.costs[window][kForGil].wall_s += weighted_s / cpu_s;
  }
}

// Issuing a request takes no longer than serving it, so more kernel time than waiting is other
// work.
void OwnDelays::add_storage_work() const {
  for (const auto& [window, members] : part_.members) {
    auto& costs = part_.costs[window];
    if (part_.team.messages > 0 || part_.restarts() || costs[kForMemory].wall_s > 0) continue;
    for (const MemberTime& time : members) {
      const double kernel_s = std::min(time.account.in[kInKernel], time.storage_s);
      costs[kForStorage].wall_s += kernel_s / part_.size();
      costs[kForStorage].cpu_s += kernel_s;
    }
  }
}

}  // namespace perfwrap::model
