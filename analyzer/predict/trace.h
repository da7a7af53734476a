// The run as a program that can be run again: for each thread, the steps that it took. A change to
// the job is a change to this. docs/model.md explains it at length.
#pragma once

#include <functional>
#include <memory>

#include "analyzer/predict/machine.h"

namespace perfwrap::model {

enum class Purpose : uint8_t {
  Work,
  HandOver,  // moving a message, or waking the thread that takes it
  Sleep,
  Storage,
  Outside,    // a wait that nothing in the job was seen to end
  PollDelay,  // from the arrival of work to the next look for it
  Launch,     // the kernel or a launcher starts or ends a process
  ForPeers,   // known only by the ledger: the members of a team were late in turn
  Queued      // likewise: the last round of each step left CPUs idle
};

// Of a runtime's team of threads, which all share the lane of their master.
enum class TeamPart : uint8_t { None, Together, Serial, Uneven };

// Its span is where it was in the recording.
struct Step : TimeSpan {
  enum Kind : uint8_t {
    kRun,      // for so many seconds of CPU time
    kRest,     // off the CPUs
    kSignal,   // a gate, which opens when all its signals have come
    kAwait,    // a gate. If that is shut, the seconds pass after it has opened
    kTake,     // a lock, likewise
    kRelease,  //
  };

  Kind kind = kRun;
  Purpose purpose = Purpose::Work;
  TeamPart team = TeamPart::None;
  bool is_starting : 1 = false;  // before MPI is ready, or before a restarted worker's first task
  bool is_locked : 1 = false;
  bool is_input : 1 = false;       // it awaits a task or a reply
  bool is_from_child : 1 = false;  // which comes from a process that its own has started
  bool is_for_lock : 1 = false;    // it awaits one that is known only by its wake-ups
  bool is_spinning : 1 = false;    // it waits, but wants a CPU all the while
  bool is_kept : 1 = false;        // a lock that it took back before a waiter was awake
  bool is_shared : 1 = false;      // a lock that it takes only for reading
  bool is_for_device : 1 = false;  // it rests until a GPU has done its work
  uint8_t gil_takes = 0;
  int id = kNone;  // of its gate or lock, or else of its mix
  float seconds = 0;
  float width = 1;  // the CPUs that it can use at once
  // Its claim to crowded CPUs, against that of others: the less it queued, the more. A scheduler
  // lets short runs finish one after another, and favours threads that sleep.
  float weight = 1;
  float gil_share = 0;
  float poll_s = 0;  // between the looks that it takes while it awaits a gate, if it polls

  [[nodiscard]] bool takes_time() const { return kind == kRun || kind == kRest; }
};

struct Lane {
  ThreadId thread;  // kNone in the last lane of a part, which ends with the part
  int seat = kNone;
  int gil = kNone;  // a lock
  std::vector<Step> steps{};

  [[nodiscard]] bool spins() const {
    return std::ranges::any_of(steps, [](const Step& step) { return step.is_spinning; });
  }
  void stop_spinning() {
    for (Step& step : steps) step.is_spinning = false;
  }
};

struct PartTrace {
  const Part* part = nullptr;
  std::shared_ptr<const Machine> machine{};
  std::vector<Lane> lanes{};
  int gates = 0, locks = 0;
  double weight = 1;  // seconds of the run for each that it takes in a replay
};

// The stacks in which some steps that are alike were sampled, with shares that add up to 1.
using Mix = std::vector<std::pair<StackId, double>>;

struct Trace {
  const Model* model = nullptr;
  std::shared_ptr<const std::vector<Mix>> mixes{};
  std::vector<PartTrace> parts{};
  std::vector<double> devices_s{};  // the least that each of the model's device loads can take

  // Calls visit(part, lane, step).
  template <class Visit>
  void each_step(Visit visit) const {
    for (const PartTrace& part : parts) {
      for (const Lane& lane : part.lanes) {
        for (const Step& step : lane.steps) visit(part, lane, step);
      }
    }
  }
};

using Change = std::function<void(Trace&)>;

}  // namespace perfwrap::model
