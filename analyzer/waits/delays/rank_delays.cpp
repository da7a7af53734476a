#include "analyzer/waits/delays/rank_delays.h"

#include <cmath>
#include <set>

#include "base/clock.h"

namespace perfwrap::model {
namespace {

// Of all the waiting. A root that holds the others up for less is one straggler among them.
constexpr double kLeaderShare = 0.6;

const RankWaits& waits_of(const Model& model, const TeamMember& member) {
  return model.mpi.ranks.at(member.process);
}

std::set<std::pair<std::string, int64_t>> places_of(const Model& model, ProcessId process) {
  std::set<std::pair<std::string, int64_t>> places;
  for (const MpiStream& stream : model.recording.streams) {
    if (model.recording.threads[stream.thread].process != process) continue;
    for (const auto& [number, call] : stream.sites)
      places.emplace(call.site.function, call.site.offset);
  }
  return places;
}

// The one rank with which all the others exchange their messages.
int find_hub(const Model& model, const Team& team) {
  std::map<int, std::set<int>> partners;
  for (const auto& [pair, link] : model.mpi.links) {
    if (link.messages == 0) continue;
    partners[pair.first].insert(pair.second);
    partners[pair.second].insert(pair.first);
  }
  int hub = kNone;
  int spokes = 0;
  for (int index = 0; index < count_of(team.members); ++index) {
    const size_t count = partners[team.members[index].process].size();
    if (count == 1) ++spokes;
    if (count > 1 && count + 1 == team.members.size()) hub = index;
  }
  if (hub == kNone || spokes + 1 != count_of(team.members)) return kNone;
  double waiting_s = 0;
  double by_messages_s = 0;
  for (const TeamMember& member : team.members) {
    waiting_s += waits_of(model, member).total.waiting_s;
    for (const MpiWindow& window : waits_of(model, member).windows)
      by_messages_s += window.by_messages_s;
  }
  // The middle of a chain of three looks the same, but makes every call that an end does.
  const auto hubs = places_of(model, team.members[hub].process);
  const auto spokes_own = places_of(model, team.members[hub == 0 ? 1 : 0].process);
  const bool is_chain =
      spokes == 2 && std::includes(hubs.begin(), hubs.end(), spokes_own.begin(), spokes_own.end());
  return 2 * by_messages_s >= waiting_s && !is_chain ? hub : kNone;
}

int find_leading_root(const Model& model, const Team& team) {
  double waiting_s = 0;
  std::vector<double> leading_s;
  for (const TeamMember& member : team.members) {
    waiting_s += waits_of(model, member).total.waiting_s / static_cast<double>(team.members.size());
    double& own_s = leading_s.emplace_back();
    for (const MpiWindow& window : waits_of(model, member).windows) own_s += window.leading_s;
  }
  const auto most = std::max_element(leading_s.begin(), leading_s.end());
  return *most > 0 && *most >= kLeaderShare * waiting_s ? static_cast<int>(most - leading_s.begin())
                                                        : kNone;
}

// From the start of the launcher until the last rank has come to MPI_Finalize.
using Span = std::pair<int64_t, int64_t>;

Span span_of(const Model& model, const Team& team) {
  const Recording& recording = model.recording;
  Span span{0, 0};
  for (const Process& process : recording.processes) {
    if (process.threads.empty() || !process.is_user_launcher()) continue;
    // A shell that ends by becoming the launcher was there before.
    const int64_t start_ns =
        std::max(recording.threads[process.threads[0]].start_ns(), process.program().time_ns);
    if (start_ns <= team.start_ns) span.first = std::max(span.first, start_ns);
  }
  for (const TeamMember& member : team.members)
    span.second = std::max(span.second, waits_of(model, member).end_ns);
  return span;
}

// What ran before the launcher, such as a mesher, is the job's serial part.
void add_prelude(TeamWindows& part, int window, int64_t launch_ns) {
  const Model& model = part.model;
  const double before_s = model.ledger.windows.overlap_s(window, 0, launch_ns);
  const Slice* busiest = nullptr;
  for (size_t node = 0; node < model.ledger.nodes.size() && before_s > 0; ++node) {
    for (const Slice& slice : model.ledger.nodes[node][window].slices) {
      if (model.workers.role_of[slice.thread] == Role::Launcher ||
          model.recording.process_of(slice.thread).rank)
        continue;
      if (busiest == nullptr || slice.useful_s() > busiest->useful_s()) busiest = &slice;
    }
  }
  if (busiest == nullptr) return;
  const double serial_s = std::min(before_s, busiest->useful_s());
  part.costs[window][kForFeeder].wall_s += serial_s;
  part.costs[window][kForFeeder].cpu_s += serial_s;
  part.blame(kForFeeder, busiest->thread, kNone, serial_s);
}

void add_window(TeamWindows& part, int window, int hub, Span span) {
  const Model& model = part.model;
  const Team& team = part.team;
  const std::vector<MemberTime>& members = part.members[window];
  const Windows& windows = model.ledger.windows;
  auto& costs = part.costs[window];
  // A hub is meant to wait for the others.
  const double peers = part.size() - (hub != kNone ? 1 : 0);
  MpiTime mean;
  double outside_s = 0;
  double least_for_hub_s = windows.length_s;
  double least_unsplit_s = INFINITY;
  double most_storage_s = 0;
  double most_queue_s = 0;
  for (int index = 0; index < count_of(members); ++index) {
    const RankWaits& waits = waits_of(model, team.members[index]);
    const MpiWindow& own = waits.windows[window];
    const double starting_s = windows.overlap_s(window, span.first, waits.start_ns);
    costs[kInStart].wall_s += std::max(starting_s - members[index].storage_s, 0.0) / part.size();
    costs[kInStart].cpu_s += members[index].useful_s * starting_s / windows.length_s;
    outside_s += std::max(windows.length_s - own.time.total_s() + own.time.file_s, 0.0);
    most_storage_s = std::max(most_storage_s, members[index].storage_s);
    most_queue_s = std::max(most_queue_s, members[index].account.queue_s());
    if (index == hub) continue;
    mean.add(own.time, 1 / peers);
    if (waits.finalized)
      mean.waiting_s += windows.overlap_s(window, waits.end_ns, span.second) / peers;
    least_unsplit_s = std::min(least_unsplit_s, own.time.unsplit_s);
    least_for_hub_s = std::min(least_for_hub_s, own.by_messages_s);
  }
  // A rank that polls or synchronises for longer than another was waiting, for whomever.
  mean.waiting_s += std::max(mean.unsplit_s - least_unsplit_s, 0.0);
  // A rank is late by what it does outside MPI. Beyond that it was held up by messages itself.
  double waiting_s = std::min(mean.waiting_s, outside_s * (part.size() - 1) / part.size());
  // One that has lost its CPU inside a call holds the others up, and no data moves meanwhile.
  const double transfer_s =
      std::max(mean.transfer_s + mean.waiting_s - waiting_s - 2 * most_queue_s, 0.0);
  costs[kInTransfer].wall_s += transfer_s;
  for (const MemberTime& time : members) {
    costs[kInTransfer].cpu_s += std::min(
        time.useful_s - time.account.in[kWorking] - time.account.in[kInKernel], transfer_s);
  }
  const double for_storage_s =
      std::clamp(most_storage_s - costs[kForStorage].wall_s, 0.0, waiting_s);
  costs[kForStorage].wall_s += for_storage_s;
  waiting_s -= for_storage_s;
  if (team.leader != kNone) {
    const MemberTime& leader = members[team.leader];
    const MpiWindow& own = waits_of(model, team.members[team.leader]).windows[window];
    const double alone_s = std::min({std::max(own.leading_s, hub != kNone ? least_for_hub_s : 0),
                                     leader.useful_s + leader.account.in[kAsleep]});
    const double serial_s = std::min(alone_s, waiting_s * part.size() / (part.size() - 1));
    costs[kForFeeder] = {serial_s, serial_s};
    waiting_s = std::max(waiting_s - serial_s, 0.0);
    part.blame(kForFeeder, team.members[team.leader].threads[0], kNone, serial_s);
  }
  if (hub == kNone) {
    costs[kForPeer].wall_s += waiting_for_work_s(model, team, members, window, waiting_s);
  } else {
    costs[kForPeer].wall_s += std::max(waiting_s - most_queue_s, 0.0);
  }
}

}  // namespace

void add_rank_delays(TeamWindows& part) {
  Team& team = part.team;
  const int hub = find_hub(part.model, team);
  team.leader = hub != kNone ? hub : find_leading_root(part.model, team);
  const Span span = span_of(part.model, team);
  TeamMember& last = *std::max_element(
      team.members.begin(), team.members.end(), [&](const auto& a, const auto& b) {
        return waits_of(part.model, a).end_ns < waits_of(part.model, b).end_ns;
      });
  const auto unsplit_s = [&](const TeamMember& member) {
    return waits_of(part.model, member).total.unsplit_s;
  };
  TeamMember& least =
      *std::min_element(team.members.begin(), team.members.end(),
                        [&](const auto& a, const auto& b) { return unsplit_s(a) < unsplit_s(b); });
  for (TeamMember& member : team.members) {
    const double excess_s = unsplit_s(member) - unsplit_s(least);
    member.waited_s = waits_of(part.model, member).total.waiting_s + excess_s;
    member.caused_s += waits_of(part.model, member).caused_s;
    least.caused_s += excess_s;
    const RankWaits& waits = waits_of(part.model, member);
    const double finalizing_s = waits.finalized ? to_seconds(span.second - waits.end_ns) : 0;
    member.waited_s += finalizing_s;
    last.caused_s += finalizing_s;
  }
  for (const auto& [window, members] : part.members) {
    add_window(part, window, hub, span);
    add_prelude(part, window, span.first);
  }
}

}  // namespace perfwrap::model
