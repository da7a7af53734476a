#include "analyzer/predict/losses.h"

#include <cmath>

#include "analyzer/predict/replay.h"
#include "analyzer/predict/thread_clocks.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

struct Run {
  Step* step = nullptr;
  double queue_s = 0;

  [[nodiscard]] double cpu_s() const { return step->seconds / step->width; }
  [[nodiscard]] int64_t end_ns() const {
    return step->start_ns + std::llround((cpu_s() + queue_s) * 1e9);
  }
};

struct PoolUse {
  // In the number of threads that wanted a CPU: when, of which member, and by how many.
  std::vector<std::tuple<int64_t, int, double>> changes;
  double cpu_s = 0, queue_s = 0;
  std::vector<Run> runs;
  Curve even_queue_s;  // so far, of a thread that always wanted a CPU and got an even share
};

// The loss that, once the pool's crowding has weakened it, is this share.
double before_crowding(const CpuPool& pool, double share) {
  return pool.crowding > 0 ? std::min(share / pool.crowding, 1 - kSlightShare) : 0;
}

double spinning_in(const Machine& machine, const CpuPool& pool) {
  double spinning = 0;
  for (const CpuPool::Member& member : pool.members)
    spinning += machine.seats[member.seat].spinning;
  return pool.crowding * spinning;
}

// Of the time off its CPU within a step, as much as the ledger has as queued wanted a CPU.
void add_lane(Lane& lane, int member, double queue_s, PoolUse& use) {
  std::vector<Run> runs;
  double off_s = 0;
  for (size_t i = 0; i < lane.steps.size(); ++i) {
    Step& step = lane.steps[i];
    if (step.kind != Step::kRun || step.length_ns() <= 0 || step.seconds < 1e-9) continue;
    double own_s = to_seconds(step.length_ns()) - step.seconds / step.width;
    // What it rested within the same span follows it.
    for (size_t next = i + 1; next < lane.steps.size() && lane.steps[next].kind == Step::kRest &&
                              lane.steps[next].start_ns < step.end_ns;
         ++next)
      own_s -= lane.steps[next].seconds;
    off_s += runs.emplace_back(Run{&step, std::max(own_s, 0.0)}).queue_s;
  }
  const double queued_share = off_s > queue_s ? std::max(queue_s, 0.0) / off_s : 1;
  for (Run& run : runs) {
    use.cpu_s += run.step->seconds;
    run.queue_s *= queued_share;
    use.queue_s += run.queue_s;
    use.changes.emplace_back(run.step->start_ns, member, run.step->width);
    use.changes.emplace_back(run.end_ns(), member, -run.step->width);
    use.runs.push_back(run);
  }
}

// From how much less it queued than with an even share. Queueing falls more slowly than a weight
// rises, so that ratio is squared. It is rounded, since the replay is quicker with few weights.
float weight_of(const Run& run, const Curve& even_queue_s) {
  const double even_s =
      even_queue_s.at(to_seconds(run.end_ns())) - even_queue_s.at(to_seconds(run.step->start_ns));
  const double slight_s = kNotableShare * run.cpu_s();
  const double ratio = (even_s + slight_s) / (run.queue_s + slight_s);
  return static_cast<float>(std::exp2(std::round(std::clamp(2 * std::log2(ratio), -2.0, 2.0))));
}

// While it waited so, it wanted a CPU as any other does.
void add_spinning(const Lane& lane, int member, double spun_s, PoolUse& use) {
  int64_t done_ns = INT64_MIN;
  for (const Step& step : lane.steps) {
    if (!step.is_spinning || step.end_ns <= done_ns) continue;
    use.changes.emplace_back(std::max(step.start_ns, done_ns), member, 1);
    use.changes.emplace_back(done_ns = step.end_ns, member, -1);
  }
  use.cpu_s += spun_s;
}

Losses losses_of(const Machine& machine, const CpuPool& pool, PoolUse& use, double length_s) {
  std::ranges::sort(use.changes);
  std::vector<CpuPool::Demand> demands(pool.members.size());
  double ideal_s = 0;
  double at_risk_s = 0;
  double wanting = 0;
  double even_queue_s = 0;
  int64_t last_ns = 0;
  for (const auto& [time_ns, member, change] : use.changes) {
    const double seconds = to_seconds(time_ns - std::exchange(last_ns, time_ns));
    const CpuPool::Supply supply = pool.allot(demands);
    ideal_s += seconds * (pool.quota > 0 ? std::min(supply.ideal, pool.quota) : supply.ideal);
    at_risk_s += pool.quota > 0 ? 0 : seconds * supply.at_risk;
    if (wanting > 1e-3) even_queue_s += seconds * std::max(1 - supply.ideal / wanting, 0.0);
    use.even_queue_s.add(to_seconds(time_ns), even_queue_s);
    double& threads = demands[member].threads;
    threads = threads + change > 1e-3 ? threads + change : 0;
    wanting += change;
  }
  double lost_s = ideal_s - use.cpu_s;
  if (lost_s <= 0) return {};
  const double to_spinning_s = std::min(lost_s, spinning_in(machine, pool) * length_s);
  lost_s -= to_spinning_s;
  // Threads that seldom ran at once say little about how well the scheduler spreads them.
  const double seldom_s = ideal_s / 10;
  Losses losses{.to_scheduler = std::min(
                    lost_s * at_risk_s / (at_risk_s * at_risk_s + seldom_s * seldom_s), 1.0)};
  const double given_s = ideal_s - losses.to_scheduler * at_risk_s;
  losses.to_spinning = before_crowding(pool, to_spinning_s / given_s);
  losses.to_waking = std::clamp(
      (given_s - to_spinning_s - use.cpu_s) / std::max(given_s - to_spinning_s, length_s / 4), 0.0,
      0.5);
  return losses;
}

// A fluid follows time slices only roughly. So where threads queued, the losses are set by the
// burst's length, as far as their queueing can explain.
void fit_scheduler(const Model& model, PartTrace& burst, Machine machine, double queue_s) {
  const double length_s = to_seconds(burst.part->length_ns());
  const auto replay = [&] {
    machine.arrange(model.recording);
    burst.machine = std::make_shared<const Machine>(machine);
    return queue_s > kSlightShare * length_s ? replay_part(burst) : length_s;
  };
  double replayed_s = replay();
  const auto fit = [&](double Losses::*loss, double step, double least, double most) {
    if (std::abs(replayed_s - length_s) < length_s / 100) return;
    const std::vector<Seat> before = machine.seats;
    const auto replay_at = [&](double more) {
      for (size_t seat = 0; seat < before.size(); ++seat)
        machine.seats[seat].losses.*loss = std::clamp(before[seat].losses.*loss + more, 0.0, 1.0);
      return replay();
    };
    const double slope = (replay_at(step) - replayed_s) / step;
    const double gap_s = std::clamp(length_s - replayed_s, -queue_s / 4, queue_s / 4);
    replayed_s = replay_at(
        std::abs(slope) > kSlightShare * length_s ? std::clamp(gap_s / slope, least, most) : 0);
  };
  // Only a small part of a crowded CPU is left for work, so a small error in that share is a large
  // one.
  if (replayed_s > length_s) fit(&Losses::to_spinning, -0.02, -0.05, 0);
  fit(&Losses::to_scheduler, replayed_s < length_s ? 0.25 : -0.25, -1, 0.5);
  if (replayed_s > length_s) fit(&Losses::to_waking, -0.01, -1, 0);
}

}  // namespace

void measure_losses(const Model& model, PartTrace& burst, Machine machine) {
  std::vector<PoolUse> uses(machine.pools.size());
  std::vector<std::pair<int, int>> places(machine.seats.size());  // pool and member
  for (int pool = 0; pool < count_of(uses); ++pool) {
    for (int member = 0; member < count_of(machine.pools[pool].members); ++member)
      places[machine.pools[pool].members[member].seat] = {pool, member};
  }
  // By the thread whose lane has it: all of it, and the part that was not spent spinning.
  std::map<int, std::pair<double, double>> queue_s;
  Weights spun_s;
  each_slice(model, *burst.part, [&](const Slice& slice, double share) {
    const ThreadId master = model.roles.master_of[slice.thread];
    auto& [all_s, at_work_s] = queue_s[master != kNone ? master : slice.thread];
    const Account& account = slice.account;
    all_s += share * account.queue_s();
    spun_s[slice.thread] += share * account.in[kSpinning];
    if (account.cpu_s() > 0)
      at_work_s += share * account.queue_s() * slice.useful_s() / account.cpu_s();
  });
  for (Lane& lane : burst.lanes) {
    if (lane.seat == kNone) continue;
    const auto [pool, member] = places[lane.seat];
    const auto [all_s, at_work_s] = queue_s[lane.thread];
    const bool spins = lane.spins();
    const double crowding = spins ? 0 : machine.pools[pool].crowding;
    add_lane(lane, member, std::lerp(at_work_s, all_s, crowding), uses[pool]);
    if (spins) add_spinning(lane, member, spun_s[lane.thread], uses[pool]);
  }
  double most_queue_s = 0;
  for (int at = 0; at < count_of(uses); ++at) {
    const CpuPool& pool = machine.pools[at];
    const Losses losses = losses_of(machine, pool, uses[at], to_seconds(burst.part->length_ns()));
    for (const CpuPool::Member& member : pool.members) machine.seats[member.seat].losses = losses;
    for (const Run& run : uses[at].runs) run.step->weight = weight_of(run, uses[at].even_queue_s);
    if (pool.cpus > 1) most_queue_s = std::max(most_queue_s, 2 * uses[at].queue_s / pool.cpus);
  }
  fit_scheduler(model, burst, std::move(machine), most_queue_s);
}

void estimate_losses(const Model& model, Machine& machine) {
  for (const CpuPool& pool : machine.pools) {
    const double cpus = pool.quota > 0 ? std::min(pool.quota, pool.cpus) : pool.cpus;
    for (const CpuPool::Member& member : pool.members)
      machine.seats[member.seat].losses.to_spinning =
          before_crowding(pool, spinning_in(machine, pool) / cpus);
  }
  machine.arrange(model.recording);
}

}  // namespace perfwrap::model
