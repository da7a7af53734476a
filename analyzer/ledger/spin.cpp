#include "analyzer/ledger/spin.h"

#include <algorithm>

#include "analyzer/ledger/activities.h"
#include "catalog/binding.h"

namespace perfwrap::model {
namespace {

// Linux lets a busy thread run for 0.75 ms at the least, so much shorter turns are its own doing.
constexpr double kYieldingTurnS = 300e-6;
// The turns of a thread that is started for one small task are as short.
constexpr int64_t kTurnsOfShortLife = 10;
// A thread that gets its CPU back must refill caches and predictors, which looks like work. That
// takes a few microseconds.
constexpr double kRefillS = 5e-6;
// A thread that is runnable for less of its time than this is not taking part in a pool's work.
constexpr double kTakingPart = 0.2;

// With no sign of it, no more than this share of CPU time is expected to be spinning.
constexpr double kMostUnseenSpinning = 0.5;

bool told_not_to_spin(const Process& process) {
  return std::ranges::any_of(catalog::kNoSpinning, [&](const auto& setting) {
    return process.setting(setting.first) == setting.second;
  });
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

// One that yields is queued afterwards. One that fights over a lock is blocked.
bool yields_constantly(const Slice& slice) {
  return slice.account.cpu_s() < slice.time_slices * kYieldingTurnS &&
         slice.account.blocked_s() < slice.account.queue_s();
}

double find_spinning(const Recording& recording, NodeWindow& window) {
  std::map<const Slice*, double> inferred_s;
  std::map<int, std::vector<Slice*>> pools;  // by process
  for (Slice& slice : window.slices) {
    if (takes_part(slice)) pools[recording.threads[slice.thread].process].push_back(&slice);
  }
  std::erase_if(pools, [](const auto& pool) { return pool.second.size() < 2; });
  for (const auto& [process, slices] : pools) {
    Account total;
    double turns = 0;
    bool yields = false;
    bool has_runtime = false;
    for (const Slice* slice : slices) {
      total.add(slice->account);
      turns += slice->time_slices;
      // Threads that pass messages have short turns too, and Python's own never yield in a loop.
      const Thread& thread = recording.threads[slice->thread];
      const bool has_many_turns = thread.totals().slices > kTurnsOfShortLife * thread.lives;
      const bool may_yield =
          slice->sampled_spinning_s
              ? *slice->sampled_spinning_s > kYieldingShare * slice->account.cpu_s()
              : thread.runtime() || !catalog::is_python(recording.processes[process].program());
      yields =
          yields || (may_yield && has_many_turns && slice->mpi_s == 0 && yields_constantly(*slice));
      has_runtime = has_runtime || thread.runtime();
    }
    if (total.cpu_s() <= 0) continue;
    // All threads but one may be waiting.
    const double most = 1 - 1 / static_cast<double>(slices.size());
    double share = 0;
    if (yields) {
      // A loop of sched_yield spends about as long outside the kernel as inside.
      share = std::min((2 * total.in[kInKernel] + turns * kRefillS) / total.cpu_s(), most);
    } else if (has_runtime && !told_not_to_spin(recording.processes[process])) {
      // A pool in lockstep waits for whichever thread is queued. But a runtime that sees its own
      // threads crowded hardly spins: it is the other pools that it cannot see.
      const double waiting = most * total.queue_s() / total.runnable_s();
      share = pools.size() > 1 ? std::min(waiting, kMostUnseenSpinning) : 0;
    }
    for (Slice* slice : slices) {
      const double outside_mpi_s = slice->account.cpu_s() - slice->account.in[kInMpi];
      // A loop around sched_yield has no pause in it, and often no name.
      if (slice->sampled_spinning_s &&
          (!yields || *slice->sampled_spinning_s >= share * outside_mpi_s))
        continue;
      slice->sampled_spinning_s.reset();
      inferred_s[slice] = share * outside_mpi_s;
    }
  }
  double total_inferred_s = 0;
  for (Slice& slice : window.slices) {
    total_inferred_s += inferred_s[&slice];
    move_to_spinning(slice, slice.sampled_spinning_s.value_or(inferred_s[&slice]));
  }
  return total_inferred_s;
}

}  // namespace perfwrap::model
