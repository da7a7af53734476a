#include "analyzer/model/spin.h"

#include <algorithm>

#include "analyzer/model/programs.h"

namespace perfwrap::model {
namespace {

// Linux lets a busy thread run for 0.75 ms at the least, so much shorter turns are its own doing.
constexpr double kYieldingTurnS = 300e-6;
// A thread that is runnable for less of its time than this is not taking part in a pool's work.
constexpr double kTakingPart = 0.2;
// A pool that spins without yielding can burn a whole time slice for each short step of work.
constexpr double kUnseenSpinFactor = 4, kMostSpinning = 0.9;

bool takes_part(const Slice& slice) {
  return slice.account.runnable_s() > kTakingPart * slice.account.alive_s();
}

void move_to_spinning(Slice& slice, double spin_s) {
  for (const State from : {kInKernel, kWorking}) {
    const double moved_s = std::min(spin_s, slice.account.in[from]);
    slice.account.in[from] -= moved_s;
    slice.account.in[kSpinning] += moved_s;
    spin_s -= moved_s;
  }
}

}  // namespace

bool yields_constantly(const Slice& slice) {
  return slice.account.cpu_s() < slice.time_slices * kYieldingTurnS &&
         slice.account.blocked_s() < slice.account.runnable_s();
}

void infer_spinning(const Recording& recording, NodeWindow& window) {
  std::map<int, std::vector<Slice*>> pools;  // by process
  for (Slice& slice : window.slices) {
    if (takes_part(slice)) pools[recording.threads[slice.thread].process].push_back(&slice);
  }
  for (const auto& [process, slices] : pools) {
    if (slices.size() < 2) continue;
    Account total;
    bool yields = false;
    bool has_runtime = false;
    for (const Slice* slice : slices) {
      total.add(slice->account);
      yields = yields || (slice->mpi_s == 0 && yields_constantly(*slice));
      has_runtime = has_runtime || runtime_of(recording.threads[slice->thread]);
    }
    const auto threads = static_cast<double>(slices.size());
    // All threads but one may be waiting.
    const double most = 1 - 1 / threads;
    // A pool in lockstep waits for whichever thread is queued.
    double share = has_runtime ? most * total.queue_s() / total.runnable_s() : 0;
    // A loop of sched_yield spends about as long outside the kernel as inside.
    if (yields) share = 2 * total.in[kInKernel] / total.cpu_s();
    for (Slice* slice : slices) {
      const double outside_mpi_s = slice->account.cpu_s() - slice->account.in[kInMpi];
      slice->most_spinning_s =
          std::min(share * (yields ? 2 : kUnseenSpinFactor), kMostSpinning) * outside_mpi_s;
      move_to_spinning(*slice, std::min(share, most) * outside_mpi_s);
    }
  }
}

}  // namespace perfwrap::model
