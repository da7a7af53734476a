#include "analyzer/ledger/gil.h"

#include "catalog/interpreter.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

// In CPUs: a GIL that is fought over is always held, by one thread.
constexpr double kLeastUse = 0.7, kMostUse = 1.3;

}  // namespace

double infer_gil_waits(const Recording& recording, NodeWindow& window, double length_s) {
  std::map<int, std::vector<Slice*>> by_process;
  for (Slice& slice : window.slices) {
    const Thread& thread = recording.threads[slice.thread];
    // The threads of a native library wait at its own locks.
    if (catalog::is_python(recording.processes[thread.process].program()) && !thread.runtime() &&
        (thread.start_library.empty() || catalog::is_interpreter_name(thread.start_library)))
      by_process[thread.process].push_back(&slice);
  }
  double moved_s = 0;
  for (const auto& [process, slices] : by_process) {
    Account total;
    bool seen = false;
    for (const Slice* slice : slices) {
      total.add(slice->account);
      seen = seen || (recording.threads[slice->thread].totals().flags & spool::kGilSeen) != 0;
    }
    if (seen || total.runnable_s() < kLeastUse * length_s || total.cpu_s() > kMostUse * length_s)
      continue;
    for (Slice* slice : slices) {
      const double others_s = total.runnable_s() - slice->account.runnable_s();
      const double gil_s =
          std::min({slice->account.in[kOnLock], slice->time_slices * catalog::kGilTurnS, others_s});
      slice->account.in[kOnLock] -= gil_s;
      slice->account.in[kOnGil] += gil_s;
      moved_s += gil_s;
    }
  }
  return moved_s;
}

}  // namespace perfwrap::model
