#include "analyzer/waits/delays/member_time.h"

namespace perfwrap::model {

std::vector<MemberTime> measure_members(const Model& model, const Team& team, int window) {
  std::vector<MemberTime> times;
  const double length_s = model.ledger.windows.length_s;
  for (const TeamMember& member : team.members) {
    struct Life {
      double alive_s = 0, least_s = 0, most_s = 0, storage_s = 0, queue_s = 0;
    };
    std::map<int, Life> lives;
    MemberTime& time = times.emplace_back();
    for (const ThreadId thread : member.threads) {
      const Slice* slice = model.slice(thread, window);
      if (slice == nullptr) continue;
      const Account& account = slice->account;
      time.account.add(account);
      time.useful_s += slice->useful_s();
      double busy_s =
          account.runnable_s() + account.in[kAsleep] + account.in[kOnStorage] + account.in[kOnGil];
      if (team.spins_for_peers()) busy_s -= account.in[kSpinning];
      const Thread& own = model.recording.threads[thread];
      const int outer = team.has_inner_teams && own.runtime() ? own.creator : thread;
      Life& life = lives[team.of_threads ? outer : int{own.process}];
      life = {std::max(life.alive_s, account.alive_s()), std::max(life.least_s, busy_s),
              life.most_s + busy_s, std::max(life.storage_s, account.in[kOnStorage]),
              std::max(life.queue_s, account.queue_s() - account.in[kThrottled])};
    }
    for (const auto& [key, life] : lives) {
      time.least_busy_s = std::min(time.least_busy_s + life.least_s, length_s);
      time.most_busy_s = std::min(time.most_busy_s + std::min(life.most_s, life.alive_s), length_s);
      time.storage_s += life.storage_s;
      time.queue_s += life.queue_s;
    }
  }
  return times;
}

double waiting_for_work_s(const Model& model, const Team& team,
                          const std::vector<MemberTime>& members, int window, double waiting_s) {
  double most_queue_s = 0;
  double most_work_s = 0;
  double work_s = 0;
  for (size_t i = 0; i < members.size(); ++i) {
    const MemberTime& time = members[i];
    const NodeId node = model.recording.processes[team.members[i].process].node;
    most_queue_s =
        std::max(most_queue_s, time.queue_s + model.ledger.nodes[node][window].most_taken_s());
    const double threads = std::max(time.account.alive_s() / model.ledger.windows.length_s, 1.0);
    const double own_s = (time.useful_s + time.account.in[kAsleep]) / threads;
    most_work_s = std::max(most_work_s, own_s);
    work_s += own_s / static_cast<double>(members.size());
  }
  // Work that is uneven over the whole window shows in CPU time, however the CPUs were shared.
  return std::clamp(std::max(waiting_s - most_queue_s, most_work_s - work_s), 0.0,
                    std::max(waiting_s, 0.0));
}

bool TeamWindows::restarts() const {
  // Two pools in a row are two phases of a program.
  constexpr double kLeastLives = 2.5;
  double lives = 0;
  for (const TeamMember& member : team.members) lives += static_cast<double>(member.lives);
  return lives >= kLeastLives * size();
}

void TeamWindows::blame(Delay delay, ThreadId thread, StackId stack, double seconds) const {
  if (seconds <= 0) return;
  team.threads[delay][thread] += seconds;
  if (stack != kNone) team.stacks[delay][stack] += seconds;
}

}  // namespace perfwrap::model
