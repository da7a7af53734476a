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

// With no sign of it, no more than this share of CPU time is expected to be spinning.
constexpr double kMostUnseenSpinning = 0.5;

bool told_not_to_spin(const Process& process) {
  const std::string policy = process.setting("OMP_WAIT_POLICY").value_or("");
  return policy == "passive" || policy == "PASSIVE" || process.setting("KMP_BLOCKTIME") == "0" ||
         process.setting("GOMP_SPINCOUNT") == "0";
}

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
  std::erase_if(pools, [](const auto& pool) { return pool.second.size() < 2; });
  for (const auto& [process, slices] : pools) {
    Account total;
    bool yields = false;
    bool has_runtime = false;
    for (const Slice* slice : slices) {
      total.add(slice->account);
      yields = yields || (slice->mpi_s == 0 && yields_constantly(*slice));
      has_runtime = has_runtime || runtime_of(recording.threads[slice->thread]);
    }
    if (total.cpu_s() <= 0) continue;
    // All threads but one may be waiting.
    const double most = 1 - 1 / static_cast<double>(slices.size());
    double share = 0;
    double most_share = 0;
    if (yields) {
      // A loop of sched_yield spends about as long outside the kernel as inside.
      share = std::min(2 * total.in[kInKernel] / total.cpu_s(), most);
      most_share = 4 * total.in[kInKernel] / total.cpu_s();
    } else if (has_runtime && !told_not_to_spin(recording.processes[process])) {
      // A pool in lockstep waits for whichever thread is queued. But a runtime that sees its own
      // threads crowded hardly spins: it is the other pools that it cannot see.
      const double waiting = most * total.queue_s() / total.runnable_s();
      share = pools.size() > 1 ? std::min(waiting, kMostUnseenSpinning) : 0;
      most_share = waiting * (pools.size() > 1 ? kUnseenSpinFactor : 1);
    }
    for (Slice* slice : slices) {
      const double outside_mpi_s = slice->account.cpu_s() - slice->account.in[kInMpi];
      slice->most_spinning_s = std::min(most_share, kMostSpinning) * outside_mpi_s;
      move_to_spinning(*slice, share * outside_mpi_s);
    }
  }
}

}  // namespace perfwrap::model
