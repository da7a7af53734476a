#include "analyzer/waits/delays/rounds.h"

#include <numeric>
#include <utility>

#include "base/clock.h"

namespace perfwrap::model {
namespace {

using spool::State;

// A feeder that is this busy sets the pace even while some members work.
constexpr double kSaturatedShare = 0.8;
// A thread that wakes less often than this, each second, is no producer that sleeps between items.
constexpr double kLeastWakings = 2, kWakingsOfAnyThread = 10;

struct Seen {
  int thread = kNone;
  int member = kNone;  // kNone for a feeder
  const StateSample* sample = nullptr;
};

bool is_running(const StateSample& sample) {
  return sample.state == State::Runnable || sample.state == State::OnStorage ||
         sample.has(spool::kWaitsForGil);
}

class Judge {
 public:
  Judge(TeamWindows& part, const OwnDelays& own)
      : part_(part), own_(own), model_(part.model), recording_(part.model.recording) {}

  RoundTallies run() {
    std::map<int, std::vector<Seen>> by_agent;
    for (int member = 0; member < count_of(part_.team.members); ++member) {
      for (const ThreadId thread : part_.team.members[member].threads)
        by_agent[recording_.process_of(thread).agent].push_back({thread, member});
    }
    spans_agents_ = by_agent.size() > 1;
    for (const ThreadId thread : own_.feeders()) {
      if (const auto found = by_agent.find(recording_.process_of(thread).agent);
          found != by_agent.end())
        found->second.push_back({thread});
    }
    for (const auto& [agent, threads] : by_agent) judge_agent(recording_.agents[agent], threads);
    for (auto& [window, shares] : tallies_.waiting_share) {
      for (size_t member = 0; member < shares.size(); ++member) {
        shares[member] =
            watched_s_[window][member] > 0 ? shares[member] / watched_s_[window][member] : 0;
      }
    }
    return std::move(tallies_);
  }

 private:
  enum class Status : uint8_t { Elsewhere, Absent, Waiting, Working };

  void judge_agent(const Agent& agent, const std::vector<Seen>& threads) {
    std::vector<std::vector<Seen>> rounds(agent.rounds.size());
    std::vector<Status> nobody(part_.team.members.size(), Status::Elsewhere);
    for (const Seen& each : threads) {
      if (each.member != kNone) nobody[each.member] = Status::Absent;
      // A runtime's threads spin on after their process has gone back to waiting.
      if (!part_.team.of_threads && recording_.threads[each.thread].runtime()) continue;
      recording_.each_state_sample(each.thread, [&](const Round& round, const StateSample& sample) {
        rounds[&round - agent.rounds.data()].push_back({each.thread, each.member, &sample});
      });
    }
    for (size_t i = 0; i < rounds.size(); ++i) {
      window_ = model_.ledger.windows.at(agent.rounds[i].time_ns);
      if (part_.members.contains(window_)) judge_round(agent.rounds[i], rounds[i], nobody);
    }
  }

  [[nodiscard]] double busy_share(ThreadId thread) const {
    const Slice* slice = model_.slice(thread, window_);
    if (slice == nullptr || slice->account.alive_s() <= 0) return 0;
    return (slice->account.runnable_s() + slice->account.in[kOnStorage] +
            slice->account.in[kOnGil]) /
           slice->account.alive_s();
  }

  [[nodiscard]] bool sleeps_between_items(const Seen& feeder) const {
    const Thread& thread = recording_.threads[feeder.thread];
    return feeder.sample->state == State::Asleep && !model_.stacks.of(*feeder.sample).in_plumbing &&
           static_cast<double>(thread.totals().slices) >=
               kWakingsOfAnyThread +
                   kLeastWakings * to_seconds(thread.end_ns() - thread.start_ns());
  }

  void judge_round(const Round& round, const std::vector<Seen>& seen, std::vector<Status> status) {
    std::vector<Seen> peers;
    const Seen* feeder = nullptr;
    const Seen* sleeper = nullptr;
    bool may_wait_outside = false;
    for (const Seen& each : seen) {
      const StateSample& sample = *each.sample;
      if (each.member == kNone) {
        if (is_running(sample) &&
            (feeder == nullptr || busy_share(each.thread) > busy_share(feeder->thread)))
          feeder = &each;
        if (sleeps_between_items(each)) sleeper = &each;
      } else if (is_running(sample) || sample.state == State::Asleep) {
        if (std::exchange(status[each.member], Status::Working) != Status::Working)
          peers.push_back(each);
      } else if (status[each.member] != Status::Working) {
        status[each.member] = Status::Waiting;
        may_wait_outside = may_wait_outside || (sample.has(spool::kMayWaitOutside) &&
                                                !model_.stacks.of(sample).in_pool_call);
      }
    }
    if (!peers.empty() && feeder != nullptr && busy_share(feeder->thread) < kSaturatedShare)
      feeder = nullptr;
    std::vector<double>& waiting_s = tallies_.waiting_share[window_];
    waiting_s.resize(status.size());
    watched_s_[window_].resize(status.size());
    std::map<std::optional<Delay>, std::vector<int>> waiters;  // by why they are not there
    for (int member = 0; member < count_of(status); ++member) {
      if (status[member] == Status::Elsewhere) continue;
      watched_s_[window_][member] += round.weight_s;
      if (status[member] == Status::Working) continue;
      waiting_s[member] += round.weight_s;
      waiters[status[member] == Status::Absent ? absence_of(member, round.time_ns) : std::nullopt]
          .push_back(member);
    }
    for (const auto& [absence, members] : waiters) {
      const double seconds = round.weight_s * count_of(members);
      if (feeder != nullptr) {
        charge_feeder(*feeder, absence, seconds);
      } else if (!peers.empty() && absence != kInStart) {
        charge_peers(peers, members, round.weight_s, sleeper != nullptr && !may_wait_outside);
      } else if (sleeper != nullptr && !absence && !may_wait_outside) {
        charge(kForFeeder, sleeper, seconds);
        tallies_.for_sleeper_s += seconds;
      } else if (absence == kForPeer) {
        charge(spans_agents_ && round.time_ns < part_.team.end_ns ? kForPeer : kUnexplained,
               nullptr, seconds);
      } else {
        charge(sleeper != nullptr || has_sleeping_main(seen) ? kUnexplained
                                                             : absence.value_or(kUnexplained),
               nullptr, seconds);
      }
    }
  }

  // Such as `sleep` between two commands of a script.
  [[nodiscard]] bool has_sleeping_main(const std::vector<Seen>& seen) const {
    return std::any_of(seen.begin(), seen.end(), [&](const Seen& each) {
      return each.sample->state == State::Asleep && recording_.is_main(each.thread) &&
             !model_.stacks.of(*each.sample).in_plumbing;
    });
  }

  // kInStart: not yet started. kInRestart: between two lives. kForPeer: ended.
  [[nodiscard]] std::optional<Delay> absence_of(int index, int64_t time_ns) const {
    const TeamMember& member = part_.team.members[index];
    if (time_ns >= member.end_ns) return kForPeer;
    const Thread& first = recording_.threads[member.threads[0]];
    const int64_t first_end_ns = first.lives == 1 ? first.end_ns() : first.start_ns();
    return time_ns < first_end_ns ? kInStart : part_.restarts() ? kInRestart : kUnexplained;
  }

  // Without Python stacks. An interpreter that works before its pool starts may only be starting
  // itself; a compiled program is not, if it is found in its own binary or its pool is of threads.
  bool runs_own_code(int index) {
    const auto [known, is_new] = runs_own_code_.try_emplace(index);
    const spool::Program& program = recording_.process_of(index).program();
    if (!is_new || catalog::is_interpreter(program)) return known->second;
    int own = 0;
    int all = 0;
    for (const NativeSpan& span : recording_.threads[index].native) {
      for (const FrameId frame : span.frames) {
        const ModuleId module = frame != kNone ? recording_.frames[frame].module : kNone;
        ++all;
        own += module != kNone && recording_.modules[module].path == program.executable ? 1 : 0;
      }
    }
    return known->second = all > 0 ? 2 * own > all : part_.team.of_threads;
  }

  void charge(Delay delay, const Seen* by, double seconds) {
    tallies_.windows[window_].by_cause[delay] += seconds;
    if (by != nullptr) part_.blame(delay, by->thread, by->sample->stack, seconds / part_.size());
  }

  void charge_feeder(const Seen& feeder, std::optional<Delay> absence, double seconds) {
    const StateSample& sample = *feeder.sample;
    const StackFacts& facts = model_.stacks.of(sample);
    if (sample.state == State::OnStorage) return charge(kForStorage, &feeder, seconds);
    if (facts.importing)
      return charge(absence == kInRestart ? kInRestart : kInStart, &feeder, seconds);
    if (absence == kInStart &&
        (sample.stack != kNone ? facts.in_plumbing : !runs_own_code(feeder.thread)))
      return charge(kInStart, &feeder, seconds);
    if (absence == kInRestart) {
      // Without stacks, a fork shows as kernel time.
      const Account& account = model_.ledger.threads[feeder.thread];
      if (sample.stack != kNone ? facts.in_plumbing : account.in[kInKernel] > account.in[kWorking])
        return charge(kInRestart, &feeder, seconds);
    }
    const double dispatch = absence ? 0 : own_.dispatch_share(feeder.thread);
    charge(kInTransfer, nullptr, dispatch * seconds);
    const double forking = own_.forking_share(feeder.thread);
    charge(kInRestart, nullptr, forking * seconds);
    charge(kForFeeder, nullptr, (1 - dispatch - forking) * seconds);
    part_.blame(kForFeeder, feeder.thread, dispatch > 0 && facts.in_plumbing ? kNone : sample.stack,
                seconds / part_.size());
  }

  void charge_peers(const std::vector<Seen>& peers, const std::vector<int>& waiters,
                    double weight_s, bool beside_sleeper) {
    const double each_s = weight_s * count_of(waiters) / count_of(peers);
    double for_peers_s = 0;
    for (const Seen& peer : peers) {
      const auto starting = own_.starting(peer.thread, *peer.sample);
      if (peer.sample->state == State::OnStorage || starting) {
        charge(peer.sample->state == State::OnStorage ? kForStorage : *starting, &peer, each_s);
        continue;
      }
      const double dispatch =
          peer.sample->state == State::Asleep ? 0 : own_.dispatch_share(peer.thread);
      charge(kInTransfer, nullptr, dispatch * each_s);
      charge(kForPeer, &peer, (1 - dispatch) * each_s);
      part_.team.members[peer.member].caused_s += (1 - dispatch) * each_s;
      for_peers_s += (1 - dispatch) * each_s;
    }
    for (const int member : waiters)
      part_.team.members[member].waited_s += for_peers_s / count_of(waiters);
    if (beside_sleeper) tallies_.windows[window_].beside_sleeper_s += for_peers_s;
  }

  TeamWindows& part_;
  const OwnDelays& own_;
  const Model& model_;
  const Recording& recording_;
  RoundTallies tallies_;
  std::map<int, std::vector<double>> watched_s_;  // by window and member
  std::map<int, bool> runs_own_code_;
  int window_ = 0;
  bool spans_agents_ = false;
};

}  // namespace

double Tally::total_s() const {
  return std::accumulate(by_cause.begin(), by_cause.end(), 0.0);
}

void Tally::add(const Tally& other) {
  for (size_t delay = 0; delay < kDelayCount; ++delay) by_cause[delay] += other.by_cause[delay];
  beside_sleeper_s += other.beside_sleeper_s;
}

RoundTallies tally_rounds(TeamWindows& part, const OwnDelays& own) {
  return Judge(part, own).run();
}

}  // namespace perfwrap::model
