#include "analyzer/predict/machine.h"

#include "analyzer/waits/components.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// Spinning costs nothing on a CPU that nobody else wants, and in full once this many threads lack
// one.
constexpr double kCrowdedThreads = 0.5;

double cpus_in(const Machine& machine, NodeId node, const CpuSet& mask) {
  double cpus = std::max(mask.size(), 1);
  if (const auto taken = machine.taken.find(node); taken != machine.taken.end()) {
    for (const int cpu : mask) cpus -= cpu < count_of(taken->second) ? taken->second[cpu] : 0;
  }
  return std::max(cpus, kSlightShare);
}

CgroupId tightest_quota(const Recording& recording, const Process& process) {
  CgroupId tightest;
  for (const CgroupId each : process.cgroups) {
    const double quota = recording.cgroups[each].quota();
    if (quota > 0 && (tightest == kNone || quota < recording.cgroups[tightest].quota()))
      tightest = each;
  }
  return tightest;
}

void fill_pool(const Recording& recording, const Machine& machine, CpuPool& pool) {
  const auto seat = [&](const CpuPool::Member& member) -> const Seat& {
    return machine.seats[member.seat];
  };
  std::ranges::stable_sort(pool.members, {}, [&](auto& each) { return seat(each).mask.size(); });
  CpuSet all;
  double runnable = 1e-9;
  for (auto member = pool.members.begin(); member != pool.members.end(); ++member) {
    const Seat& own = seat(*member);
    const auto wider = std::find_if(member + 1, pool.members.end(), [&](const auto& other) {
      return std::ranges::includes(seat(other).mask, own.mask);
    });
    if (wider != pool.members.end()) member->wider = static_cast<int>(wider - pool.members.begin());
    member->cpus = cpus_in(machine, own.node, own.mask);
    all.add(own.mask);
    runnable += own.runnable;
    pool.losses.move_towards(own.losses, own.runnable / runnable);
    if (const auto quota = machine.quotas.find(own.cgroup); quota != machine.quotas.end()) {
      pool.quota += std::any_of(pool.members.begin(), member,
                                [&](auto& other) { return seat(other).cgroup == own.cgroup; })
                        ? 0
                        : quota->second;
      pool.period_s = static_cast<double>(recording.cgroups[own.cgroup].limits.period_us) / 1e6;
    }
  }
  pool.cpus = cpus_in(machine, seat(pool.members[0]).node, all);
  const double usable = pool.quota > 0 ? std::min(pool.quota, pool.cpus) : pool.cpus;
  pool.crowding = std::clamp((runnable - usable) / kCrowdedThreads, 0.0, 1.0);
  pool.losses.to_spinning *= pool.crowding;
}

void measure_others(const Model& model, const Part& part, Machine& machine) {
  const Windows& windows = model.ledger.windows;
  std::map<int, Throttling> throttling;
  windows.spread(part.start_ns, part.end_ns - 1, [&](int at, double share) {
    for (NodeId node = 0; node < count_of(model.ledger.nodes); ++node) {
      const NodeWindow& window = model.ledger.nodes[node][at];
      const std::vector<double> others_s = window.others_by_cpu();
      std::vector<double>& taken = machine.taken[node];
      taken.resize(others_s.size());
      for (size_t cpu = 0; cpu < taken.size(); ++cpu)
        taken[cpu] += share * std::min(others_s[cpu] / windows.length_s, 1.0);
      for (const auto& [cgroup, each] : window.throttling) {
        throttling[cgroup].periods += share * each.periods;
        throttling[cgroup].throttled_periods += share * each.throttled_periods;
      }
    }
  });
  // While a group is throttled, what it got is all that it could get: others may share its quota.
  for (auto& [cgroup, cpus] : machine.quotas) {
    const Throttling& seen = throttling[cgroup];
    const double share =
        seen.periods > 0 ? std::min(seen.throttled_periods / seen.periods, 1.0) : 0;
    const double quota = model.recording.cgroups[cgroup].quota();
    cpus = std::max({cpus, share * cpus + (1 - share) * quota, kSlightShare * quota});
  }
}

}  // namespace

void Losses::move_towards(const Losses& other, double share) {
  for (const auto part : {&Losses::to_spinning, &Losses::to_scheduler, &Losses::to_waking})
    this->*part += share * (other.*part - this->*part);
}

void Seat::add(const Seat& other) {
  runnable += other.runnable;
  spinning += other.spinning;
  spinning_in_teams += other.spinning_in_teams;
  losses.move_towards(other.losses, runnable > 0 ? other.runnable / runnable : 1);
}

CpuPool::Supply CpuPool::allot(std::span<Demand> demands) const {
  double threads = 0;
  double allowed = 0;
  for (size_t at = 0; at < members.size(); ++at) {
    Demand& own = demands[at];
    const double most = members[at].cpus;
    const double wanted = own.wanted_inside + own.threads;
    own.cpus =
        own.threads > 0
            ? std::min(own.threads, std::max(most - own.used_inside, most * own.threads / wanted))
            : 0;
    threads += own.threads;
    allowed += own.cpus;
    if (members[at].wider != kNone) {
      demands[members[at].wider].used_inside += own.used_inside + own.cpus;
      demands[members[at].wider].wanted_inside += wanted;
    }
    own.used_inside = own.wanted_inside = 0;
  }
  const double ideal = std::min(allowed, cpus);
  // The more threads queue, the less often is a CPU overlooked.
  return {allowed, ideal, threads > 1 ? std::max(ideal - 1, 0.0) * ideal / threads : 0};
}

void Machine::arrange(const Recording& recording) {
  Components components(seats.size());
  std::map<std::pair<int, int>, int> first_on;  // by node and CPU
  std::map<int, int> first_in;                  // by cgroup
  for (int at = 0; at < count_of(seats); ++at) {
    // A launcher's wide mask would join all the ranks of a node, which makes a replay slow.
    if (seats[at].runnable < kSlightShare) continue;
    for (const int cpu : seats[at].mask)
      components.join(first_on.try_emplace({seats[at].node, cpu}, at).first->second, at);
    if (quotas.contains(seats[at].cgroup))
      components.join(first_in.try_emplace(seats[at].cgroup, at).first->second, at);
  }
  pools.clear();
  std::vector<int> pool_of(seats.size(), kNone);
  for (int at = 0; at < count_of(seats); ++at) {
    int& pool = pool_of[components.of(at)];
    if (pool == kNone) pool = count_of(pools);
    pools.resize(std::max<size_t>(pools.size(), pool + 1));
    pools[pool].members.push_back({at});
  }
  for (CpuPool& pool : pools) fill_pool(recording, *this, pool);
}

Machine measure_machine(const Model& model, const Part& part, std::map<int, int>& seat_of) {
  const Recording& recording = model.recording;
  const double length_s = to_seconds(part.length_ns());
  std::map<int, std::map<const CpuSet*, double>> masks;  // by thread
  each_slice(model, part, [&](const Slice& slice, double share) {
    masks[slice.thread][slice.mask] += share * (slice.account.runnable_s() + 1e-9);
  });
  Machine machine;
  std::map<std::tuple<int, int, CpuSet>, int> seats;
  const auto lane_of = [&](ThreadId thread) {
    return model.roles.master_of[thread] != kNone ? model.roles.master_of[thread] : thread;
  };
  std::map<int, CpuSet> reach;  // of each lane, which holds a whole team
  for (const auto& [thread, own] : masks) {
    if (lane_of(thread) == thread || largest(own).second > kSlightShare * length_s)
      reach[lane_of(thread)].add(*largest(own).first);
  }
  for (const auto& [thread, own] : masks) {
    const Process& process = recording.process_of(thread);
    const Seat seat{process.node, reach[lane_of(thread)], tightest_quota(recording, process)};
    const auto [found, is_new] =
        seats.try_emplace({seat.node, seat.cgroup, seat.mask}, count_of(seats));
    if (is_new) machine.seats.push_back(seat);
    seat_of[thread] = found->second;
  }
  std::set<int> in_teams;
  for (const auto& [thread, own] : masks) {
    // Spinning that was only inferred is a runtime's.
    if (lane_of(thread) != thread || model.ledger.spinning_inferred)
      in_teams.insert({thread, lane_of(thread)});
  }
  each_slice(model, part, [&](const Slice& slice, double share) {
    Seat& seat = machine.seats[seat_of[slice.thread]];
    const double spinning = share * (slice.account.cpu_s() - slice.useful_s()) / length_s;
    seat.runnable += share * slice.account.runnable_s() / length_s;
    seat.spinning += spinning;
    if (in_teams.contains(slice.thread))
      seat.spinning_in_teams += share * slice.account.in[kSpinning] / length_s;
    if (seat.cgroup != kNone)
      machine.quotas[seat.cgroup] += share * slice.account.cpu_s() / length_s;
  });
  measure_others(model, part, machine);
  machine.arrange(recording);
  return machine;
}

}  // namespace perfwrap::model
