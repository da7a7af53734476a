#include "analyzer/predict/ledger_trace.h"

#include "analyzer/predict/losses.h"
#include "analyzer/predict/replay.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

enum LedgerGate : uint8_t { kAloneGate, kEndGate };

// The threads of one process, or of one mask.
struct Turns {
  Account total;
  int threads = 0;
  bool has_runtime = false;
  int lock = kNone;

  void add(const Thread& thread, const Account& account) {
    total.add(account);
    ++threads;
    has_runtime = has_runtime || thread.runtime();
  }
  // If they wait for a lock more than for a CPU, what queueing they show is the hand-over.
  [[nodiscard]] bool are_by_lock() const {
    const double waited_s = total.in[kOnGil] + (has_runtime ? 0 : total.in[kOnLock]);
    return threads > 1 && waited_s > total.queue_s() && total.queue_s() < total.cpu_s();
  }
  // More threads than CPUs that hardly ever queue do not want to run at once.
  [[nodiscard]] bool are_by_choice(const CpuSet& mask) const {
    return threads > mask.size() && total.queue_s() < kSlightShare * total.cpu_s();
  }
  // Of their CPU time, that goes one at a time.
  [[nodiscard]] double serial_share() const {
    return 1 / std::max(total.cpu_s() * threads / total.alive_s(), 1.0);
  }
};

class LedgerTracer {
 public:
  LedgerTracer(const Model& model, const Part& part, const TeamWorks& teams, Mixer& mixer)
      : model_(model),
        part_(part),
        teams_(teams),
        mixer_(mixer),
        window_(model.ledger.windows.at(part.start_ns + part.length_ns() / 2)),
        share_(to_seconds(part.length_ns()) / model.ledger.windows.length_s),
        resting_s_(model.ledger.windows.length_s) {
    double weighted = 0;
    double weights = 0;
    each_slice(model, part, [&](const Slice& slice, double) {
      const Account& account = slice.account;
      weighted += account.queue_s() * account.queue_s();
      weights += account.queue_s() * account.cpu_s();
      if (!model.workers.is_active[slice.thread]) return;
      const Thread& thread = model.recording.threads[slice.thread];
      of_process_[thread.process].add(thread, account);
      of_mask_[{model.recording.processes[thread.process].node, *slice.mask}].add(thread, account);
      workers_.add(account);
      ++worker_threads_;
      resting_s_ = std::clamp(model.ledger.windows.length_s - busy_s_of(slice), 0.0, resting_s_);
      const auto rank = model.mpi.ranks.find(thread.process);
      if (!thread.uses_mpi || rank == model.mpi.ranks.end()) return;
      const MpiTime& time = rank->second.windows[window_].time;
      least_waiting_s_ = std::min(least_waiting_s_.value_or(time.waiting_s), time.waiting_s);
      const double moving_s =
          4 * account.queue_s() < account.cpu_s() ? time.transfer_s + time.unsplit_s : 0;
      least_moving_s_ = std::min(least_moving_s_.value_or(moving_s), moving_s);
    });
    queue_ratio_ = weights > 0 ? weighted / weights : 0;
  }

  PartTrace trace() {
    std::map<int, int> seat_of;
    Machine machine = measure_machine(model_, part_, seat_of);
    estimate_losses(model_, machine);
    trace_.machine = std::make_shared<const Machine>(std::move(machine));
    for (const auto& [thread, seat] : seat_of) {
      const Slice* slice = model_.slice(thread, window_);
      if (slice != nullptr && model_.roles.master_of[thread] == kNone) add_lane(*slice, seat);
    }
    trace_.lanes.push_back({.steps = {gate_step(Step::kAwait, kEndGate)}});
    add_remainder(to_seconds(part_.length_ns()) - replay_part(trace_));
    return std::move(trace_);
  }

 private:
  [[nodiscard]] Step gate_step(Step::Kind kind, int gate) const {
    Step step{{part_.start_ns, part_.start_ns}, kind};
    step.id = gate;
    return step;
  }

  void add_step(Lane& lane, Step step, double seconds) {
    if (seconds <= 0) return;
    step.seconds = static_cast<float>(share_ * seconds);
    step.id = mixer_.add(lane.thread, step, -1 - window_);
    lane.steps.push_back(step);
  }

  void add_lane(const Slice& slice, int seat) {
    const Account& account = slice.account;
    const Thread& thread = model_.recording.threads[slice.thread];
    const TeamWork* team = teams_.of(slice.thread, window_);
    const bool rests = model_.roles.is_member[slice.thread] && !model_.is_background[slice.thread];
    if (team == nullptr && !rests && slice.useful_s() < 1e-3 * model_.ledger.windows.length_s)
      return;
    Lane& lane = trace_.lanes.emplace_back(Lane{slice.thread, seat});
    Step step{part_, Step::kRun};
    const auto rank = model_.mpi.ranks.find(thread.process);
    step.is_starting = rank != model_.mpi.ranks.end() && part_.end_ns <= rank->second.start_ns;
    Turns* turns = &of_process_[thread.process];
    if (!turns->are_by_lock()) {
      turns = &of_mask_[{model_.recording.processes[thread.process].node, *slice.mask}];
      if (!turns->are_by_choice(*slice.mask)) turns = nullptr;
    }
    if (turns != nullptr) {
      step.gil_share = static_cast<float>(turns->serial_share());
      lane.gil = turns->lock = turns->lock != kNone ? turns->lock : trace_.locks++;
    }
    const double moving_s =
        std::clamp(account.in[kInMpi] - slice.mpi_waiting_s, 0.0, std::max(slice.useful_s(), 0.0));
    double work_s = slice.useful_s() - moving_s;
    if (model_.workers.role_of[slice.thread] == Role::Coordinator && team == nullptr) {
      const double contended_s = queue_ratio_ > 0 ? account.queue_s() / queue_ratio_ : 0;
      const double alone_s = std::clamp(work_s - contended_s, 0.0, resting_s_);
      add_step(lane, step, alone_s);
      work_s -= alone_s;
      // Several coordinators each have their own workers.
      if (alone_s > 0 && ++coordinators_ == 1)
        lane.steps.push_back(gate_step(Step::kSignal, kAloneGate));
    } else if (model_.workers.is_active[slice.thread]) {
      lane.steps.push_back(gate_step(Step::kAwait, kAloneGate));
    }
    team != nullptr ? add_team_steps(*team, share_, step, mixer_, lane)
                    : add_step(lane, step, work_s);
    step.purpose = Purpose::HandOver;
    if (team == nullptr) add_step(lane, step, moving_s);
    step.kind = Step::kRest;
    if (thread.uses_mpi) add_step(lane, step, least_moving_s_.value_or(0) - moving_s);
    step.purpose = Purpose::Storage;
    add_step(lane, step, account.in[kOnStorage]);
    step.purpose = Purpose::Sleep;
    if (rests) add_step(lane, step, account.in[kAsleep]);
    lane.steps.push_back(gate_step(Step::kSignal, kEndGate));
  }

  void add_remainder(double left_s) {
    const auto add = [&](Purpose purpose, double most_s) {
      Step step{part_, Step::kRest, purpose};
      step.seconds = static_cast<float>(std::min(left_s, most_s));
      left_s -= step.seconds;
      if (step.seconds > 0) trace_.lanes.back().steps.push_back(step);
    };
    if (left_s <= 0) return;
    if (worker_threads_ == 0) return add(Purpose::Launch, left_s);
    const double each = share_ / worker_threads_;
    add(Purpose::Queued, each * workers_.in[kBehindOwn]);
    add(Purpose::ForPeers, share_ * least_waiting_s_.value_or(0) + each * workers_.in[kSpinning]);
    add(Purpose::Outside, left_s);
  }

  const Model& model_;
  const Part& part_;
  const TeamWorks& teams_;
  Mixer& mixer_;
  int window_;
  double share_;      // of the window
  double resting_s_;  // in which no worker was at work, at the most
  PartTrace trace_{.part = &part_, .gates = 2};
  std::map<int, Turns> of_process_;
  std::map<std::pair<int, CpuSet>, Turns> of_mask_;  // and node
  Account workers_;
  int worker_threads_ = 0, coordinators_ = 0;
  // Of any rank. What all of them spend in MPI is not spent waiting for the one with most work.
  std::optional<double> least_waiting_s_, least_moving_s_;
  // How many seconds threads queue for each that they run, when they do.
  double queue_ratio_ = 0;
};

}  // namespace

PartTrace trace_ledger(const Model& model, const Part& part, const TeamWorks& teams, Mixer& mixer) {
  return LedgerTracer(model, part, teams, mixer).trace();
}

}  // namespace perfwrap::model
