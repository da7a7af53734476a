#include "analyzer/rules/peers.h"

#include <cmath>

#include "analyzer/predict/thread_clocks.h"
#include "analyzer/roles/groups.h"
#include "base/clock.h"

namespace perfwrap::rules {
namespace {

using model::Lane;
using model::Step;

// Of the members' longer pieces of work. Hand-overs overlap a little.
constexpr double kMostOverlap = 0.2;
constexpr int kShortestChain = 4;

PeerWaits waits_of(const Model& model, RoleId role) {
  PeerWaits waits{role};
  const model::JobRole& own = model.roles.list[role];
  const ThreadId busiest = *std::ranges::max_element(
      own.members, {}, [&](ThreadId thread) { return model.ledger.threads[thread].runnable_s(); });
  for (const model::Blame& blame : model.waiting.blames) {
    if (model.roles.of[blame.thread] != role || blame.through == model::Through::Lock) continue;
    // A chain of waits may lose itself among a pool's helper threads.
    const ThreadId root =
        blame.root != kNone && model.roles.is_member[blame.root] ? blame.root : busiest;
    if (root == blame.thread || model.roles.of[root] != role) continue;
    waits.waited_s[blame.thread] += blame.seconds;
    waits.caused_s[root] += blame.seconds;
  }
  const auto end_of = [&](const std::vector<int>& slot) {
    return model::member_of(model.recording, slot).end_ns;
  };
  const std::vector<int>& last = *std::ranges::max_element(own.slots, {}, end_of);
  for (const std::vector<int>& slot : own.slots) {
    const double early_s = to_seconds(end_of(last) - end_of(slot));
    waits.waited_s[slot.back()] += early_s;
    waits.caused_s[last.back()] += early_s;
  }
  return waits;
}

// A piece of work lasts from one wait for another thread to the next.
std::vector<TimeSpan> pieces_of(const Lane& lane, const model::Share& works) {
  std::vector<TimeSpan> pieces;
  bool is_open = false;
  int64_t last_ns = 0;
  for (const Step& step : lane.steps) {
    // Time in which a thread was idle has no step.
    const bool was_idle = to_seconds(step.start_ns - last_ns) > model::kShortestTaskS;
    last_ns = std::max(last_ns, step.end_ns);
    if (step.kind == Step::kAwait || was_idle) is_open = false;

    if (works(lane, step) == 0 || step.is_starting) continue;
    if (!std::exchange(is_open, true)) pieces.push_back(step);
    pieces.back().end_ns = step.end_ns;
  }
  return pieces;
}

// All that wait in one place may be woken for what only one can have. The others just wait on.
bool is_woken_in_vain(const Model& model, ThreadId thread, const model::Wait& wait) {
  const std::vector<WaitEvent>& events = model.recording.threads[thread].waits.events;
  const auto own = model::first_after(events, wait.end_ns - 1);
  return events.end() - own > 1 && own[1].call == own->call && own[1].channel == own->channel &&
         to_seconds(own[1].start_ns - own->end_ns) < model::kShortestTaskS;
}

// When a member was woken for its next piece of work, however short. In order.
std::vector<int64_t> starts_of(const Model& model, RoleId role) {
  std::set<std::pair<int, int64_t>> leavers;
  for (const model::Meeting& meeting : model.graph.meetings) {
    for (const model::Moment& leaver : meeting.leavers) {
      if (model.roles.of[leaver.thread] == role) leavers.emplace(leaver.thread, leaver.time_ns);
    }
  }
  std::set<std::pair<int, int64_t>> woken = leavers;
  for (const ThreadId thread : model.roles.list[role].members) {
    for (const model::Wait& wait : model.graph.threads[thread].waits) {
      if (wait.kind == model::Wait::kWoken &&
          to_seconds(wait.length_ns()) > model::kShortestTaskS &&
          !is_woken_in_vain(model, thread, wait))
        woken.emplace(thread, wait.end_ns);
    }
  }
  std::vector<int64_t> starts_ns;
  for (const auto& [thread, time_ns] : woken) {
    // One that leaves a meeting only to wait for its turn has not started.
    const model::Wait* next =
        model.graph.threads[thread].wait_at(time_ns + std::llround(model::kShortestTaskS * 1e9));
    const auto left_again = leavers.upper_bound({thread, time_ns});
    if (!leavers.contains({thread, time_ns}) || next == nullptr || !next->is_for_others() ||
        (left_again != leavers.end() &&
         *left_again <= std::pair<int, int64_t>(thread, next->end_ns)))
      starts_ns.push_back(time_ns);
  }
  std::ranges::sort(starts_ns);
  return starts_ns;
}

struct Piece : TimeSpan {
  ThreadId thread;
  double then_idle_s = 0;  // until the thread's next piece
};

// The mean piece of each kind, weighted by the waiting that it caused, or that followed it.
template <class AtWork>
std::optional<model::HotSpot> excess_of(const Model& model, const std::vector<Piece>& pieces,
                                        int members, AtWork mean_at_work) {
  std::array<Weights, 2> stacks;
  std::array<double, 2> totals{};
  for (const Piece& piece : pieces) {
    const std::array<double, 2> weights = {
        to_seconds(piece.length_ns()) * std::max(members - mean_at_work(piece), 0.0),
        piece.then_idle_s};
    const std::vector<model::Sample>& samples = model.samples[piece.thread];
    for (size_t kind = 0; kind < weights.size(); ++kind) {
      totals[kind] += weights[kind];
      for (auto at = std::ranges::lower_bound(samples, piece.start_ns, {}, &model::Sample::time_ns);
           at != samples.end() && at->time_ns < piece.end_ns; ++at) {
        if (at->kind != model::Sample::kWaiting && !at->is_import)
          stacks[kind][at->stack] += weights[kind] * at->seconds;
      }
    }
  }
  if (totals[0] <= 0 || totals[1] <= 0) return std::nullopt;
  for (size_t kind = 0; kind < stacks.size(); ++kind) {
    for (auto& [stack, seconds] : stacks[kind]) seconds /= totals[kind];
  }
  return model::most_excessive(model, stacks[0], stacks[1]);
}

// When members were woken for less than a full piece of work, other than the busiest. In order.
std::vector<int64_t> wakes_for_little(const Model& model, RoleId role, ThreadId busiest,
                                      double full_s) {
  std::vector<int64_t> times_ns;
  for (const ThreadId thread : model.roles.list[role].members) {
    const std::vector<model::Wait>& waits = model.graph.threads[thread].waits;
    for (auto wait = waits.begin(); thread != busiest && wait != waits.end(); ++wait) {
      const auto next = std::find_if(wait + 1, waits.end(), [](const model::Wait& each) {
        return to_seconds(each.length_ns()) > model::kShortestTaskS;
      });
      if (wait->kind == model::Wait::kWoken && next != waits.end() &&
          to_seconds(next->start_ns - wait->end_ns) < full_s)
        times_ns.push_back(wait->end_ns);
      if (next == waits.end()) break;
      wait = next - 1;
    }
  }
  std::ranges::sort(times_ns);
  return times_ns;
}

template <class AtWork>
bool take_turns(const Situation& situation, RoleId role, std::vector<Piece> pieces,
                AtWork mean_at_work) {
  const Model& model = situation.model;
  const int members = count_of(model.roles.list[role].members);
  const model::Picked work = model::pick(situation.trace, model::of_role(model, role));
  if (work.threads.empty()) return false;
  double all_s = 0;
  for (const Piece& piece : pieces) all_s += to_seconds(piece.length_ns());
  // They count by number, since a rare long one is alone because it is long. The shortest are
  // only the calls that hand work over.
  std::erase_if(pieces, [mean_s = all_s / count_of(pieces)](const TimeSpan& piece) {
    return to_seconds(piece.length_ns()) < std::min(mean_s, 2 * model::kShortestTaskS);
  });
  // If one has nearly all the work, the others have too little of each round. Or else they are not
  // even woken: some pools give each task to the worker that was busy last.
  const auto [busiest, most_s] = largest(work.threads);
  const bool is_shared = 2 * most_s < work.seconds * (1 + 1.0 / members);
  const std::vector<int64_t> starts_ns = starts_of(model, role);
  const auto wakes_ns =
      is_shared ? std::vector<int64_t>()
                : wakes_for_little(model, role, busiest, all_s / std::max(count_of(pieces), 1));
  const auto overlaps = [&](TimeSpan piece) {
    const int64_t reach_ns = piece.length_ns() / 4;
    const auto count_near = [](const std::vector<int64_t>& times_ns, TimeSpan span, int64_t by_ns) {
      return std::ranges::upper_bound(times_ns, span.end_ns + by_ns) -
             std::ranges::lower_bound(times_ns, span.start_ns - by_ns);
    };
    return mean_at_work(piece) > 1.5 ||
           count_near(starts_ns, {piece.start_ns, piece.start_ns}, reach_ns) > 1 ||
           count_near(wakes_ns, piece, std::min(reach_ns, kMillisecond)) > 0;
  };
  if (count_of(pieces) < (is_shared ? 1 : model::kHelperDivisor) * std::max(members, 3))
    return false;
  if (static_cast<double>(std::ranges::count_if(pieces, overlaps)) <
      kMostOverlap * count_of(pieces))
    return true;
  // Workers that are starved work one at a time too, but with gaps.
  if (situation.paces.empty() || situation.paces[0].role != role) return false;
  // A round may also have many small tasks side by side, and then a chain of large ones.
  std::ranges::sort(pieces, {}, &TimeSpan::start_ns);
  double chained_s = 0;
  for (auto first = pieces.begin(); first != pieces.end();) {
    const auto end = std::find_if(first, pieces.end(), overlaps);
    for (auto at = first; end - first >= kShortestChain && at != end; ++at)
      chained_s += to_seconds(at->length_ns());
    first = std::find_if_not(end, pieces.end(), overlaps);
  }
  return 2 * chained_s > all_s;
}

void measure_overlap(const Situation& situation, PeerWaits& waits) {
  const model::Share works = model::of_role(situation.model, waits.role);
  std::vector<Piece> pieces;
  for (const model::PartTrace& part : situation.trace.parts) {
    for (const Lane& lane : part.lanes) {
      if (!part.part->is_burst || lane.thread == kNone) continue;
      std::vector<TimeSpan> own = pieces_of(lane, works);
      const auto& ranks = situation.model.mpi.ranks;
      // Ending MPI is no turn.
      if (const auto rank = ranks.find(situation.model.recording.threads[lane.thread].process);
          rank != ranks.end() && rank->second.finalized)
        std::erase_if(own, [&](TimeSpan piece) { return piece.start_ns >= rank->second.end_ns; });
      for (size_t i = 0; i < own.size(); ++i)
        pieces.push_back(
            {own[i], lane.thread,
             i + 1 < own.size() ? to_seconds(own[i + 1].start_ns - own[i].end_ns) : 0});
    }
  }
  std::vector<std::pair<int64_t, int>> changes;
  for (const TimeSpan& piece : pieces) {
    changes.emplace_back(piece.start_ns, 1);
    changes.emplace_back(piece.end_ns, -1);
  }
  std::ranges::sort(changes);
  model::Curve worked;  // by all, until each time
  double total_s = 0;
  int at_work = 0;
  int64_t last_ns = 0;
  for (const auto& [time_ns, change] : changes) {
    total_s += at_work * to_seconds(time_ns - std::exchange(last_ns, time_ns));
    worked.add(to_seconds(time_ns), total_s);
    at_work += change;
  }
  const auto mean_at_work = [worked](TimeSpan span) {
    return (worked.at(to_seconds(span.end_ns)) - worked.at(to_seconds(span.start_ns))) /
           to_seconds(std::max<int64_t>(span.length_ns(), 1));
  };
  const model::JobRole& role = situation.model.roles.list[waits.role];
  waits.excess = excess_of(situation.model, pieces, role.size(), mean_at_work);
  waits.take_turns = take_turns(situation, waits.role, std::move(pieces), mean_at_work);
  waits.late = works * [mean_at_work, members = role.size()](const Lane&, const Step& step) {
    return step.is_starting ? 0 : std::clamp(1 - mean_at_work(step) / members, 0.0, 1.0);
  };
}

}  // namespace

std::optional<PeerWaits> find_peer_waits(const Situation& situation) {
  const Model& model = situation.model;
  std::optional<PeerWaits> worst;
  double worst_s = model::kSlightShare * model.wall_s();
  for (RoleId role = 0; role < count_of(model.roles.list); ++role) {
    const model::JobRole& own = model.roles.list[role];
    if (own.is_team || own.members.size() < 2 || model.is_in_background(role)) continue;
    PeerWaits waits = waits_of(model, role);
    // Lives that follow each other wait by not being there yet.
    double waited_s = own.size() == 1 ? own.busy_s / 2 : 0;
    for (const auto& [thread, seconds] : waits.waited_s) waited_s += seconds / own.size();
    if (waited_s <= worst_s) continue;
    worst_s = waited_s;
    worst = std::move(waits);
  }
  if (worst) measure_overlap(situation, *worst);
  return worst;
}

}  // namespace perfwrap::rules
