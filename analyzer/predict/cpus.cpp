#include "analyzer/predict/cpus.h"

#include <cmath>

namespace perfwrap::model {

double Cpus::SeatState::threads() const {
  double all = spinners;
  for (const Group& group : groups) all += group.threads;
  return all;
}

void Cpus::SeatState::share_out(double cpus, double most_rate) {
  // Those that spin take an even share.
  cpus *= 1 - spinners / threads();
  double weights = 0;
  for (const Group& group : groups) weights += group.weight * group.threads;
  for (Group& group : groups) {
    if (group.running.empty()) continue;
    group.rate = std::min(cpus * group.weight / weights, most_rate);
    cpus -= group.rate * group.threads;
    weights -= group.weight * group.threads;
  }
}

Cpus::Cpus(const Machine& machine)
    : machine_(machine), seats_(machine.seats.size()), pools_(machine.pools.size()) {
  for (int pool = 0; pool < count_of(pools_); ++pool) {
    for (const CpuPool::Member& member : machine.pools[pool].members) {
      seats_[member.seat].pool = pool;
      seats_[member.seat].member = count_of(pools_[pool].demands);
      pools_[pool].demands.emplace_back();
    }
  }
}

void Cpus::start(double now_s, int lane, const Lane& shape, double cpu_s, double width,
                 double weight) {
  SeatState& own = seats_[shape.seat];
  catch_up(own.pool, now_s);
  auto group = std::ranges::lower_bound(own.groups, weight, std::greater(), &Group::weight);
  if (group == own.groups.end() || group->weight != weight)
    group = own.groups.insert(group, {weight});
  group->running.emplace(group->progress_s + cpu_s / width, lane, width);
  group->threads += width;
  pools_[own.pool].demands[own.member].threads = own.threads();
  plan(own.pool);
}

void Cpus::spin(double now_s, const Lane& shape, int threads) {
  SeatState& own = seats_[shape.seat];
  catch_up(own.pool, now_s);
  own.spinners += threads;
  pools_[own.pool].demands[own.member].threads = own.threads();
  plan(own.pool);
}

double Cpus::next_event_s() {
  for (; !events_.empty(); events_.pop()) {
    const auto& [time_s, pool, version] = events_.top();
    if (version == pools_[pool].version) return time_s;
  }
  return INFINITY;
}

int Cpus::take_event() {
  const auto [time_s, pool, version] = events_.top();
  events_.pop();
  catch_up(pool, time_s);
  int lane = kNone;
  if (pools_[pool].next_seat == kNone) {
    pools_[pool].budget_s = 0;
  } else {
    SeatState& own = seats_[pools_[pool].next_seat];
    Group& group = own.groups[pools_[pool].next_group];
    lane = std::get<1>(group.running.top());
    group.threads = group.running.size() > 1 ? group.threads - std::get<2>(group.running.top()) : 0;
    group.running.pop();
    pools_[pool].demands[own.member].threads = own.threads();
  }
  plan(pool);
  return lane;
}

void Cpus::catch_up(int pool, double now_s) {
  const CpuPool& shape = machine_.pools[pool];
  PoolState& state = pools_[pool];
  const double passed_s = now_s - state.time_s;
  state.time_s = now_s;
  for (const CpuPool::Member& member : shape.members) {
    for (Group& group : seats_[member.seat].groups) group.progress_s += passed_s * group.rate;
  }
  state.budget_s = std::clamp(state.budget_s + passed_s * (shape.quota - state.speed), 0.0,
                              shape.quota * shape.period_s);
}

void Cpus::plan(int pool) {
  const CpuPool& shape = machine_.pools[pool];
  PoolState& state = pools_[pool];
  const CpuPool::Supply supply = shape.allot(state.demands);
  const Losses& losses = shape.losses;
  state.speed = supply.ideal - losses.to_scheduler * supply.at_risk;
  const bool draws = shape.quota > 0 && state.speed > shape.quota;
  if (draws && state.budget_s <= 0) state.speed = shape.quota;
  double next_s =
      draws && state.budget_s > 0 ? state.budget_s / (state.speed - shape.quota) : INFINITY;
  state.next_seat = kNone;
  for (const CpuPool::Member& member : shape.members) {
    SeatState& own = seats_[member.seat];
    const CpuPool::Demand& demand = state.demands[own.member];
    if (demand.threads <= 0) continue;
    const double full = (1 - losses.to_spinning) * (1 - losses.to_waking);
    own.share_out(demand.cpus * state.speed / supply.allowed * full, full);
    for (int at = 0; at < count_of(own.groups); ++at) {
      const Group& group = own.groups[at];
      if (group.running.empty()) continue;
      const double left_s =
          std::max(std::get<0>(group.running.top()) - group.progress_s, 0.0) / group.rate;
      if (left_s > next_s) continue;
      next_s = left_s;
      state.next_seat = member.seat;
      state.next_group = at;
    }
  }
  ++state.version;
  if (std::isfinite(next_s)) events_.emplace(state.time_s + next_s, pool, state.version);
}

}  // namespace perfwrap::model
