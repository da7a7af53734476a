#include "analyzer/predict/cpus.h"

#include <cmath>

namespace perfwrap::model {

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

void Cpus::start(double now_s, int lane, int seat, double cpu_s, double width) {
  SeatState& own = seats_[seat];
  catch_up(own.pool, now_s);
  own.running.emplace(own.progress_s + cpu_s / width, lane, width);
  pools_[own.pool].demands[own.member].threads += width;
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
    lane = std::get<1>(own.running.top());
    double& threads = pools_[pool].demands[own.member].threads;
    threads = own.running.size() > 1 ? threads - std::get<2>(own.running.top()) : 0;
    own.running.pop();
  }
  plan(pool);
  return lane;
}

void Cpus::catch_up(int pool, double now_s) {
  const CpuPool& shape = machine_.pools[pool];
  PoolState& state = pools_[pool];
  const double passed_s = now_s - state.time_s;
  state.time_s = now_s;
  for (const CpuPool::Member& member : shape.members)
    seats_[member.seat].progress_s += passed_s * seats_[member.seat].rate;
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
    if (own.running.empty()) continue;
    const CpuPool::Demand& demand = state.demands[own.member];
    own.rate = demand.cpus / demand.threads * state.speed / supply.allowed *
               (1 - losses.to_spinning) * (1 - losses.to_waking);
    const double left_s = std::max(std::get<0>(own.running.top()) - own.progress_s, 0.0) / own.rate;
    if (left_s > next_s) continue;
    next_s = left_s;
    state.next_seat = member.seat;
  }
  ++state.version;
  if (std::isfinite(next_s)) events_.emplace(state.time_s + next_s, pool, state.version);
}

}  // namespace perfwrap::model
