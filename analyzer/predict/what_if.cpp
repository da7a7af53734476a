#include "analyzer/predict/what_if.h"

#include <algorithm>
#include <cmath>

#include "analyzer/ledger/occupancy.h"

namespace perfwrap::model {
namespace {

struct Assumptions {
  // As a share of the useful time: waiting that better placement leaves.
  double mpi_wait_kept;
  // On the inferred spinning in thread runtimes. None: the most that fits.
  std::optional<double> spin_factor;
  double lockstep_share;     // of the idle time that uneven rounds explain, how much is won back
  double shared_core_speed;  // of a thread whose core runs another
  bool coordinator_serial;   // its uncontended work cannot overlap with the workers'
  bool slack_shrinks;        // the window's unexplained rest shrinks with the bound
  bool more_workers_help;
  double sampled_spin_factor;
  double Saving::*saving_factor;  // none: all of it
};

// Two busy hyperthreads typically get 1.1 to 1.5 times one thread's work out of their core.
constexpr Assumptions kCautious{0.5, 0.2, 0.5, 0.75, true, false, false, 0.75, &Saving::cautious};
constexpr Assumptions kExpected{0, 1, 1, 0.625, true, false, true, 1, nullptr};
constexpr Assumptions kHopeful{0, std::nullopt, 1, 0.55, false, true, true, 1.1, &Saving::hopeful};

// Spinning costs nothing on a CPU that nobody else wants, and in full once this many threads lack
// one.
constexpr double kCrowdedThreads = 0.5;
// A thread that is runnable for less of a window than this does not hold the job up.
constexpr double kNegligibleShare = 0.05;

// No fix makes a part of the run vanish altogether.
constexpr double kLeastLeftShare = 0.002;

// Threads that draw on the same CPU time.
struct Load {
  double needed_s = 0, waste_s = 0, demand_s = 0, cpu_s = 0, serial_s = 0;

  void add(const Load& other) {
    needed_s += other.needed_s;
    waste_s += other.waste_s;
    demand_s += other.demand_s;
    cpu_s += other.cpu_s;
    serial_s = std::max(serial_s, other.serial_s);
  }
};

// The threads of one process. If they wait for a lock more than for a CPU, they run one at a time
// wherever they are: what queueing they show is the hand-over.
struct Turns {
  Account total;
  int threads = 0;
  bool has_runtime = false;

  void add(const Thread& thread, const Account& account) {
    total.add(account);
    ++threads;
    has_runtime = has_runtime || thread.runtime();
  }
  [[nodiscard]] double serial_s() const {
    const bool by_lock = threads > 1 && total.in[kOnLock] + total.in[kOnGil] > total.queue_s() &&
                         total.queue_s() < total.cpu_s();
    return by_lock ? total.cpu_s() / std::max(total.cpu_s() * threads / total.alive_s(), 1.0) : 0;
  }
};

// The least time that one node needs for one window's work.
class Bound {
 public:
  Bound(const Model& model, NodeId node, const NodeWindow& window, const Assumptions& assume)
      : model_(model),
        node_(node),
        window_(window),
        assume_(assume),
        length_s_(model.ledger.windows.length_s) {
    // How many seconds threads queue for each that they run, when they do. Weighted by queue time.
    double weighted = 0;
    double weights = 0;
    for (const Slice& slice : window.slices) {
      weighted += slice.account.queue_s() * slice.account.queue_s();
      weights += slice.account.queue_s() * slice.account.cpu_s();
      if (model.workers.is_active[slice.thread]) {
        const Thread& thread = model.recording.threads[slice.thread];
        turns_[thread.process].add(thread, slice.account);
        workers_resting_s_ =
            std::clamp(length_s_ - slice.account.runnable_s(), 0.0, workers_resting_s_);
      }
    }
    queue_ratio_ = weights > 0 ? weighted / weights : 0;
  }

  [[nodiscard]] double with(const Changes& changes) const {
    std::map<CpuSet, Load> by_mask;
    std::map<int, Load> by_cgroup;
    double bound_s = 0;
    for (const Slice& slice : window_.slices) {
      const Load load = load_of(slice, changes);
      by_mask[*slice.mask].add(load);
      for (const CgroupId cgroup : model_.recording.process_of(slice.thread).cgroups)
        by_cgroup[cgroup].add(load);
      if (assume_.coordinator_serial || model_.workers.is_active[slice.thread]) {
        bound_s = std::max(bound_s, load.needed_s);
      }
    }
    for (const auto& [process, turns] : turns_) {
      // A runtime's barrier is a lock too, and goes with its threads.
      if (!turns.has_runtime || !changes.has(Change::OneThreadEach))
        bound_s = std::max(bound_s, turns.serial_s());
    }
    for (const CpuSet& cpus : contended_sets(by_mask, changes)) {
      Load load;
      for (const auto& [mask, each] : by_mask) {
        if (changes.has(Change::WidenMasks) || mask.without(cpus).empty()) load.add(each);
      }
      bound_s = std::max(bound_s, time_for(load, capacity_s(cpus, load, changes)));
    }
    for (const auto& [cgroup, load] : by_cgroup) {
      if (const auto quota_s = quota_capacity_s(cgroup, load, changes)) {
        bound_s = std::max(bound_s, (load.needed_s + load.waste_s) * length_s_ / *quota_s);
      }
    }
    return bound_s;
  }

  // The useful work, and the CPUs that it could be spread over.
  [[nodiscard]] std::pair<double, double> work_and_cpus(const Changes& changes) const {
    CpuSet open = changes.has(Change::WidenMasks) ? model_.allocations[node_].cpus : CpuSet();
    Load all;
    double useful_s = 0;
    for (const Slice& slice : window_.slices) {
      if (model_.workers.is_active[slice.thread] ||
          slice.account.runnable_s() >= kNegligibleShare * length_s_)
        open.add(*slice.mask);
      all.cpu_s += slice.account.cpu_s();
      useful_s += slice.useful_s();
    }
    double cpus = std::max(capacity_s(open, all, changes) / length_s_, 1.0);
    const auto quota = changes.has(Change::LiftQuota) ? std::nullopt : quota_on(model_, node_);
    return {useful_s, quota ? std::min(cpus, *quota) : cpus};
  }

 private:
  [[nodiscard]] Load load_of(const Slice& slice, const Changes& changes) const {
    const Account& account = slice.account;
    const double outside_mpi_s = account.cpu_s() - slice.mpi_waiting_s;
    const double spin_s =
        slice.sampled_spinning_s
            ? std::min(assume_.sampled_spin_factor * account.in[kSpinning], outside_mpi_s)
        : assume_.spin_factor
            ? std::max(*assume_.spin_factor * account.in[kSpinning], slice.least_spinning_s)
            : std::max(slice.most_spinning_s, account.in[kSpinning]);
    const double useful_s = outside_mpi_s - spin_s;
    const double wait_s =
        std::max(slice.mpi_waiting_s - assume_.mpi_wait_kept * useful_s, slice.mpi_waiting_s / 2);
    Load load{.needed_s = account.cpu_s() - spin_s - wait_s,
              .demand_s = account.runnable_s(),
              .cpu_s = account.cpu_s()};
    if (!changes.has(Change::FewerWorkers)) {
      load.waste_s = wait_s;
      // A pool spins on when its threads are placed better, so no other fix is credited with ending
      // it.
      if (!changes.has(Change::OneThreadEach)) load.needed_s += spin_s;
    }
    if (assume_.coordinator_serial && model_.workers.role_of[slice.thread] == Role::Coordinator) {
      const double contended_s = queue_ratio_ > 0 ? account.queue_s() / queue_ratio_ : 0;
      // It ran alone only as long as the workers did not want to run.
      load.serial_s = std::clamp(load.needed_s - contended_s, 0.0, workers_resting_s_);
    }
    return load;
  }

  // Each mask that holds real work, and all of them together.
  [[nodiscard]] std::vector<CpuSet> contended_sets(const std::map<CpuSet, Load>& by_mask,
                                                   const Changes& changes) const {
    std::vector<CpuSet> sets;
    CpuSet all;
    for (const auto& [mask, load] : by_mask) {
      if (load.demand_s < kNegligibleShare * length_s_) continue;
      all.add(mask);
      if (!changes.has(Change::WidenMasks)) sets.push_back(mask);
    }
    if (changes.has(Change::WidenMasks)) all.add(model_.allocations[node_].cpus);
    if (sets.size() != 1) sets.push_back(all);
    return sets;
  }

  [[nodiscard]] double capacity_s(const CpuSet& cpus, const Load& load,
                                  const Changes& changes) const {
    // An agent that started late, or was killed, saw only a part of the window.
    const double scale = window_.observed_s > 0 ? length_s_ / window_.observed_s : 0;
    double spare_s = window_.idle_s(cpus);
    if (changes.has(Change::RemoveOthers)) spare_s += window_.others_on(cpus);
    return std::min(load.cpu_s + spare_s * scale, std::max(cpus.size() * length_s_, load.cpu_s));
  }

  [[nodiscard]] double time_for(const Load& load, double capacity_s) const {
    if (capacity_s <= 0) return 0;
    const double crowding =
        std::clamp((load.demand_s - capacity_s) / (kCrowdedThreads * length_s_), 0.0, 1.0);
    const double work_s = load.needed_s + crowding * load.waste_s;
    const double cpus = capacity_s / length_s_;
    const double serial_s = cpus > 1 ? load.serial_s : 0;
    return serial_s + (work_s - serial_s) / cpus;
  }

  // While a group is throttled, what it got is all that it could get: others may share its quota.
  [[nodiscard]] std::optional<double> quota_capacity_s(CgroupId cgroup, const Load& load,
                                                       const Changes& changes) const {
    const double quota_s = model_.recording.cgroups[cgroup].quota() * length_s_;
    const auto found = window_.throttling.find(cgroup);
    const Throttling throttling = found != window_.throttling.end() ? found->second : Throttling{};
    if (quota_s <= 0 || load.cpu_s <= 0) return std::nullopt;
    if (throttling.throttled_periods > 0 && changes.has(Change::LiftQuota)) return std::nullopt;
    const double share = throttling.periods > 0
                             ? std::min(throttling.throttled_periods / throttling.periods, 1.0)
                             : 0;
    return std::max(load.cpu_s, share * load.cpu_s + (1 - share) * quota_s);
  }

  const Model& model_;
  int node_;
  const NodeWindow& window_;
  const Assumptions& assume_;
  double length_s_;
  std::map<int, Turns> turns_;  // by process
  double queue_ratio_ = 0, workers_resting_s_ = length_s_;
};

// Workers in lockstep take whole rounds: three on two CPUs need two, and leave one CPU idle in the
// second.
double uneven_rounds_s(const Model& model, NodeId node, const NodeWindow& window) {
  const CpuSet& allocated = model.allocations[node].cpus;
  const double workers = measure_occupancy(model, node, window).busy_workers;
  const double cpus = allocated.size();
  Account total;
  for (const Slice& slice : window.slices) {
    if (model.workers.is_active[slice.thread]) total.add(slice.account);
  }
  if (workers <= cpus || total.in[kThrottled] > 0) return 0;
  const double most_s = total.cpu_s() / cpus * (std::ceil(workers / cpus) * cpus / workers - 1);
  const double waited_s = total.blocked_s() - total.in[kAsleep] - total.in[kOnStorage];
  const double idle_s = (window.idle_s(allocated) - total.in[kMasked]) / cpus;
  // Far more idle time than rounds can leave has another cause, such as a straggler.
  constexpr double kBeyondRounds = 1.5;
  // While the hypervisor has taken one CPU, the others wait for the worker on it.
  if (idle_s - window.most_taken_s() > kBeyondRounds * most_s) return 0;
  return std::max(std::min({most_s, idle_s, waited_s / cpus}), 0.0);
}

// By how much the changes that do not touch queueing shorten a node's busy time.
double speed_factor(const Model& model, NodeId node, const NodeWindow& window,
                    const Changes& changes, const Assumptions& assume) {
  double factor = 1;
  if (changes.has(Change::WholeCores)) {
    const Sharing sharing = measure_sharing(model, node, window);
    if (sharing.avoidable_s > 0) {
      // In lockstep the slowest sets the pace, so freeing every core gains in full.
      const double slowed = assume.slack_shrinks
                                ? sharing.avoidable_s / sharing.shared_s *
                                      std::min(sharing.shared_s / window.observed_s, 1.0)
                                : 2 * sharing.avoidable_s / sharing.job_s;
      factor *= 1 - std::min(slowed, 1.0) * (1 - assume.shared_core_speed);
    }
  }
  if (changes.has(Change::MoreWorkers) && assume.more_workers_help) {
    const Occupancy occupancy = measure_occupancy(model, node, window);
    const bool wanted =
        occupancy.saturated || (model.allocations[node].source != Allocation::Source::Machine &&
                                occupancy.busy_workers > 0);
    const double threads = std::max(occupancy.threads, 1.0);
    if (wanted && occupancy.free_cores > threads + 0.5) factor *= threads / occupancy.free_cores;
  }
  return factor;
}

// What is left of a window of `left_s` after the savings.
double after_savings(const Model& model, int at, const Changes& changes, const Assumptions& assume,
                     double left_s, double speed) {
  const double length_s = model.ledger.windows.length_s;
  Cost saved;
  for (const auto& saving : changes.savings()) {
    const double factor = assume.saving_factor != nullptr ? (*saving).*assume.saving_factor : 1;
    saved = {saved.wall_s + factor * saving->windows[at].wall_s,
             saved.cpu_s + factor * saving->windows[at].cpu_s};
  }
  if (saved.wall_s <= 0) return left_s;
  double work_s = -saved.cpu_s;
  double cpus = 0;
  for (NodeId node = 0; node < count_of(model.ledger.nodes); ++node) {
    if (!model.allocations[node].has_workers) continue;
    const auto [useful_s, open] =
        Bound(model, node, model.ledger.nodes[node][at], assume).work_and_cpus(changes);
    work_s += useful_s;
    cpus += open;
  }
  const double least_s = std::max(cpus > 0 ? work_s * speed / cpus : 0, kLeastLeftShare * left_s);
  return std::min(left_s, std::max(left_s * (1 - saved.wall_s / length_s), least_s));
}

// Nodes are taken to wait for each other, so the slowest counts.
double predict_window(const Model& model, int at, const Changes& changes,
                      const Assumptions& assume) {
  const double length_s = model.ledger.windows.length_s;
  double before_s = 0;
  double placed_s = 0;
  double after_s = 0;
  double queued_s = 0;
  double rounds_s = 0;
  for (NodeId node = 0; node < count_of(model.ledger.nodes); ++node) {
    const NodeWindow& window = model.ledger.nodes[node][at];
    const Bound bound(model, node, window, assume);
    const double now_s = std::min(bound.with({}), length_s);
    const double then_s = std::min(bound.with(changes), now_s);
    const bool has_workers = model.allocations[node].has_workers;
    before_s = std::max(before_s, now_s);
    placed_s = std::max(placed_s, then_s);
    after_s = std::max(
        after_s, then_s * (has_workers ? speed_factor(model, node, window, changes, assume) : 1));
    for (const Slice& slice : window.slices) queued_s += slice.account.queue_s();
    if (has_workers && changes.has(Change::FewerWorkers)) {
      rounds_s = std::max(rounds_s, assume.lockstep_share * uneven_rounds_s(model, node, window));
    }
  }
  if (placed_s <= 0) return after_savings(model, at, changes, assume, length_s, 1);
  const double scale = assume.slack_shrinks ? length_s / before_s : 1;
  const double won_s =
      std::min((before_s - placed_s) * scale + std::min(rounds_s, length_s - before_s), queued_s);
  const double left_s = std::max(length_s - won_s, placed_s);
  const double speed = after_s / placed_s;
  return after_savings(model, at, changes, assume,
                       left_s - std::min(placed_s * scale, left_s) * (1 - speed), speed);
}

}  // namespace

Prediction predict(const Model& model, const Changes& changes) {
  Prediction prediction;
  for (int at = 0; at < model.ledger.windows.count; ++at) {
    prediction.cautious_s += predict_window(model, at, changes, kCautious);
    prediction.expected_s +=
        prediction.windows_s.emplace_back(predict_window(model, at, changes, kExpected));
    prediction.hopeful_s += predict_window(model, at, changes, kHopeful);
  }
  return prediction;
}

}  // namespace perfwrap::model
