#include "analyzer/waits/delays/pool_delays.h"

#include <set>
#include <utility>

#include "analyzer/waits/delays/rounds.h"

namespace perfwrap::model {
namespace {

// Shares of all the waiting that the rounds saw. With this much of it spent while a feeder slept
// and nobody worked, that feeder sets the pace. With this much unexplained, the work comes from
// outside the job, and a member that has none is not waiting for its peers.
constexpr double kSleeperShare = 0.2, kOutsideShare = 0.4;

// In an OpenMP or BLAS pool the main thread is a member. What only it ever runs is serial. Returns
// that time, and notes it in the team.
double serial_time_of_main(TeamWindows& part) {
  const Model& model = part.model;
  const Recording& recording = model.recording;
  int main = kNone;
  std::set<int> shared;
  double others_s = 0;
  for (const TeamMember& member : part.team.members) {
    const int index = member.threads[0];
    if (recording.is_main(index)) {
      main = index;
      continue;
    }
    if (!recording.threads[index].runtime()) return 0;
    others_s = std::max(others_s, model.ledger.threads[index].in[kWorking]);
    for (const NativeSpan& span : recording.threads[index].native) {
      for (const FrameId frame : span.frames)
        shared.insert(frame != kNone ? model.stacks.function_of[frame] : kNone);
    }
  }
  if (main == kNone || !part.team.of_threads || part.team.members.size() < 2) return 0;
  const Account& account = model.ledger.threads[main];
  double alone = 0;
  double all = 0;
  for (const NativeSpan& span : recording.threads[main].native) {
    for (const FrameId frame : span.frames) {
      if (frame == kNone || recording.native_code_at(frame) == catalog::NativeCode::RuntimeWait)
        continue;
      ++all;
      if (!shared.contains(model.stacks.function_of[frame])) ++alone;
    }
  }
  const double serial_s = all > 0 && !shared.empty()
                              ? account.in[kWorking] * alone / all
                              : std::max(account.in[kWorking] - others_s, 0.0);
  part.blame(kForFeeder, main, kNone, serial_s);
  return serial_s;
}

double mean_waiting_s(const TeamWindows& part, int window, const RoundTallies& tallies) {
  const double length_s = part.model.ledger.windows.length_s;
  const auto shares = tallies.waiting_share.find(window);
  double waiting_s = 0;
  const std::vector<MemberTime>& members = part.members.at(window);
  for (size_t i = 0; i < members.size(); ++i) {
    const double seen_s = shares != tallies.waiting_share.end() ? shares->second[i] * length_s : 0;
    waiting_s +=
        std::clamp(seen_s, length_s - std::max(members[i].most_busy_s, members[i].least_busy_s),
                   length_s - members[i].least_busy_s);
  }
  return waiting_s / part.size();
}

}  // namespace

void add_pool_delays(TeamWindows& part, const OwnDelays& own) {
  const Windows& windows = part.model.ledger.windows;
  RoundTallies tallies = tally_rounds(part, own);
  Tally all;
  Tally within;  // the team's life
  for (const auto& [window, tally] : tallies.windows) {
    all.add(tally);
    if (window > windows.at(part.team.start_ns) && window < windows.at(part.team.end_ns))
      within.add(tally);
  }
  const bool sleeper_leads = tallies.for_sleeper_s > kSleeperShare * all.total_s();
  const bool fed_from_outside =
      within.by_cause[kUnexplained] > kOutsideShare * within.total_s() && part.team.messages == 0;
  double for_peers_s = 0;
  for (const auto& [window, members] : part.members) {
    auto& costs = part.costs[window];
    double spinning_s = 0;
    for (const MemberTime& time : members)
      spinning_s += part.team.spins_for_peers() ? time.account.in[kSpinning] / part.size() : 0;
    // No round sees a spinning thread wait. Those that spin least are the ones waited for.
    for (size_t i = 0; i < members.size() && part.team.spins_for_peers(); ++i) {
      const double own_s = members[i].account.in[kSpinning];
      part.team.members[i].waited_s += own_s;
      part.team.members[i].caused_s += std::max(spinning_s - own_s, 0.0) * part.size();
    }
    const double waiting_s = std::max(mean_waiting_s(part, window, tallies) - spinning_s, 0.0);
    const auto found = tallies.windows.find(window);
    const bool is_over = windows.overlap_s(window, part.team.start_ns, part.team.end_ns) == 0;
    Tally tally = found != tallies.windows.end() && found->second.total_s() > 0 ? found->second
                  : is_over                                                     ? Tally{}
                                                                                : within;
    if (tally.total_s() <= 0) tally.by_cause[kUnexplained] = 1;
    if (sleeper_leads) {
      tally.by_cause[kForFeeder] += tally.beside_sleeper_s;
      tally.by_cause[kForPeer] -= tally.beside_sleeper_s;
    }
    if (fed_from_outside)
      tally.by_cause[kUnexplained] += std::exchange(tally.by_cause[kForPeer], 0);
    for (size_t delay = 0; delay < kDelayCount; ++delay) {
      const double lost_s = waiting_s * tally.by_cause[delay] / tally.total_s();
      costs[delay].wall_s += lost_s;
      if (delay == kForFeeder || delay == kInStart || delay == kInRestart)
        costs[delay].cpu_s += lost_s;
    }
    costs[kForPeer].wall_s = waiting_for_work_s(part.model, part.team, members, window,
                                                costs[kForPeer].wall_s + spinning_s);
    for_peers_s += costs[kForPeer].wall_s;
  }
  // While the main thread is alone, all but that one of the members wait.
  const double others = (part.size() - 1) / part.size();
  const double serial_s = std::min(serial_time_of_main(part) * others, for_peers_s);
  for (const auto& [window, members] : part.members) {
    if (serial_s <= 0) break;
    auto& costs = part.costs[window];
    const double moved_s = costs[kForPeer].wall_s * serial_s / for_peers_s;
    costs[kForPeer].wall_s -= moved_s;
    costs[kForFeeder].wall_s += moved_s / others;
    costs[kForFeeder].cpu_s += moved_s / others;
  }
}

}  // namespace perfwrap::model
