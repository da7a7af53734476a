#include "analyzer/waits/spin_waits.h"

#include <numeric>

namespace perfwrap::model {
namespace {

// Of the busiest on a node, so many may be the one that is waited for.
constexpr size_t kMostSuspects = 16;

// From half way to the sample before, to half way to the one after.
std::vector<TimeSpan> runs_of_spinning(const Measurements& model, const Thread& thread,
                                       Through through) {
  std::vector<TimeSpan> runs;
  const std::vector<CpuStack>& samples = thread.cpu_stacks;
  for (size_t i = 0; i < samples.size(); ++i) {
    const StackId stack = samples[i].stack;
    const PathId path = stack != kNone ? model.paths.of_stack[stack] : PathId();
    if (through == Through::Device ? path == kNone || !model.paths.list[path].awaits_device
                                   : !spins_by_itself(model, stack))
      continue;
    const int64_t time_ns = samples[i].time_ns;
    const TimeSpan span{
        i > 0 ? std::midpoint(samples[i - 1].time_ns, time_ns) : time_ns - samples[i].cpu_ns,
        i + 1 < samples.size() ? std::midpoint(time_ns, samples[i + 1].time_ns) : time_ns};
    if (runs.empty() || runs.back().end_ns != span.start_ns) runs.push_back(span);
    runs.back().end_ns = span.end_ns;
  }
  return runs;
}

// What the bursts hold of those, between the waits that are known.
std::vector<Wait> waits_of(const Measurements& model, const Graph& graph, ThreadId thread,
                           Through through) {
  std::vector<Wait> found;
  const Thread& own = model.recording.threads[thread];
  const std::vector<Wait>& known = graph.threads[thread].waits;
  const auto add = [&](TimeSpan span) {
    if (span.length_ns() > 0) found.push_back({span, Wait::kOutside, through, {}, kNone, true});
  };
  for (const TimeSpan& run : runs_of_spinning(model, own, through)) {
    for (auto burst = first_after(graph.bursts, run.start_ns);
         burst != graph.bursts.end() && burst->start_ns < run.end_ns; ++burst) {
      TimeSpan left{std::max({run.start_ns, burst->start_ns, own.start_ns()}),
                    std::min({run.end_ns, burst->end_ns, own.end_ns()})};
      for (auto wait = first_after(known, left.start_ns);
           wait != known.end() && wait->start_ns < left.end_ns; ++wait)
        add({std::exchange(left.start_ns, wait->end_ns), wait->start_ns});
      add(left);
    }
  }
  return found;
}

// A wait is over by the time that its thread wakes another, though no sample may fall in between.
std::vector<Wait> cut_at(const std::set<int64_t>& wakes_ns, const std::vector<Wait>& waits) {
  std::vector<Wait> pieces;
  for (const Wait& wait : waits) {
    pieces.push_back(wait);
    for (auto wake = wakes_ns.upper_bound(wait.start_ns);
         wake != wakes_ns.end() && *wake < wait.end_ns; ++wake) {
      pieces.back().end_ns = *wake;
      pieces.emplace_back(wait).start_ns = *wake;
    }
  }
  return pieces;
}

class Wakers {
 public:
  Wakers(const Measurements& model, const Roles& roles, const Graph& graph)
      : model_(model), roles_(roles), graph_(graph) {}

  // One that ran, or else slept; of the same process if there is one; and the busiest of those.
  Moment of(ThreadId thread, const Wait& wait) {
    const Recording& recording = model_.recording;
    const int64_t last_ns = wait.end_ns - std::min(wait.length_ns() / 2, period_of(thread));
    Moment best;
    std::tuple<bool, bool, bool> best_rank;
    for (const ThreadId other : suspects(recording.process_of(thread).node, last_ns)) {
      const Wait* own = graph_.threads[other].wait_at(last_ns);
      const std::tuple rank(own == nullptr, own != nullptr && !own->is_for_others(),
                            recording.threads[other].process == recording.threads[thread].process);
      if (other == thread || recording.threads[other].end_ns() < wait.start_ns ||
          recording.threads[other].start_ns() > wait.end_ns ||
          (best.thread != kNone && rank <= best_rank))
        continue;
      best_rank = rank;
      const Wait* next = graph_.threads[other].wait_at(wait.end_ns - 1);
      best = {other, next != nullptr && next->is_for_others()
                         ? next->start_ns
                         : std::min(wait.end_ns, recording.threads[other].end_ns())};
    }
    return best;
  }

 private:
  [[nodiscard]] int64_t period_of(ThreadId thread) const {
    return model_.recording.threads[thread].cpu_stacks.back().cpu_ns;
  }

  const std::vector<ThreadId>& suspects(NodeId node, int64_t time_ns) {
    const int window = model_.ledger.windows.at(time_ns);
    const auto [found, is_new] = suspects_.try_emplace({node, window});
    if (!is_new) return found->second;
    std::multimap<double, ThreadId, std::greater<>> by_work;
    for (const Slice& slice : model_.ledger.nodes[node][window].slices) {
      if (roles_.is_member[slice.thread] && roles_.master_of[slice.thread] == kNone)
        by_work.emplace(busy_s_of(slice), slice.thread);
    }
    for (const auto& [busy_s, thread] : by_work) {
      if (found->second.size() < kMostSuspects) found->second.push_back(thread);
    }
    return found->second;
  }

  const Measurements& model_;
  const Roles& roles_;
  const Graph& graph_;
  std::map<std::pair<int, int>, std::vector<ThreadId>> suspects_;  // by node and window
};

}  // namespace

bool keeps_gil_from_others(const Measurements& model, ThreadId thread) {
  if (model.ledger.threads[thread].in[kSpinning] <= 0) return false;
  return std::ranges::any_of(model.recording.process_of(thread).threads, [&](ThreadId other) {
    return other != thread &&
           model.ledger.threads[other].in[kOnGil] > kSlightShare * model.wall_s();
  });
}

void infer_spin_waits(const Measurements& model, const Roles& roles, Graph& graph) {
  std::vector<ThreadId> spinners;
  std::map<int, std::set<int64_t>> wakes_ns;  // by thread
  const auto spins = [&](ThreadId thread) {
    const Account& account = model.ledger.threads[thread];
    return account.in[kSpinning] > kSlightShare * account.cpu_s() &&
           roles.master_of[thread] == kNone;
  };
  for (const ThreadGraph& thread : graph.threads) {
    for (const Wait& wait : thread.waits) {
      if (wait.kind == Wait::kWoken && spins(wait.waker.thread))
        wakes_ns[wait.waker.thread].insert(wait.waker.time_ns);
    }
  }
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
    if (!spins(thread)) continue;
    std::vector<Wait> found =
        cut_at(wakes_ns[thread], waits_of(model, graph, thread, Through::Spinning));
    for (Wait& wait : found) wait.kind = Wait::kIdle;
    std::ranges::copy(waits_of(model, graph, thread, Through::Device), std::back_inserter(found));
    std::ranges::copy(found, std::back_inserter(graph.threads[thread].waits));
    if (!found.empty()) spinners.push_back(thread);
  }
  if (spinners.empty()) return;
  graph.put_in_order();
  Wakers wakers(model, roles, graph);
  for (const ThreadId thread : spinners) {
    for (Wait& wait : graph.threads[thread].waits) {
      if (wait.through != Through::Spinning) continue;
      wait.waker = wakers.of(thread, wait);
      wait.kind = wait.waker.thread != kNone ? Wait::kWoken : Wait::kOutside;
      wait.is_inferred = wait.is_remote = true;
    }
  }
}

}  // namespace perfwrap::model
