#include "analyzer/ledger/masks.h"

#include <algorithm>

#include "base/clock.h"
#include "schemas/requests.h"

namespace perfwrap::model {
namespace {

// hwloc and BLAS libraries visit each CPU to probe it, and then put the mask back. Such a visit is
// over within this time, even on a crowded node, and sets nothing.
constexpr int64_t kProbeNs = 500 * kMillisecond;

int entry_at(const Thread& thread, int64_t time_ns) {
  const auto after = std::ranges::upper_bound(thread.masks, time_ns, {}, &MaskEntry::time_ns);
  return std::max(static_cast<int>(after - thread.masks.begin()) - 1, 0);
}

// The earliest entry from which the thread has had this mask, probes aside.
int first_entry_with_mask(const Thread& thread, int index) {
  const std::vector<MaskEntry>& masks = thread.masks;
  for (int earlier = index - 1; earlier >= 0; --earlier) {
    const MaskEntry& between = masks[earlier + 1];
    if (earlier + 1 != index) {
      const bool is_probe = (between.call.empty() || between.library == masks[index].library) &&
                            masks[index].time_ns - between.time_ns < kProbeNs;
      if (!is_probe) break;
    }
    if (masks[earlier].cpus == masks[index].cpus) index = earlier;
  }
  return index;
}

int creator_of(const Recording& recording, int index) {
  const Thread& thread = recording.threads[index];
  if (thread.creator != kNone) return thread.creator;
  const Process& process = recording.process_of(index);
  if (process.threads[0] != index) return process.threads[0];
  if (process.parent == kNone || recording.processes[process.parent].threads.empty()) return kNone;
  const int parent = recording.processes[process.parent].threads[0];
  return parent < index ? parent : kNone;
}

}  // namespace

const CpuSet* mask_at(const Thread& thread, int64_t time_ns) {
  return thread.masks.empty() ? nullptr : &thread.masks[entry_at(thread, time_ns)].cpus;
}

const CpuSet* usual_mask(const Thread& thread) {
  std::map<CpuSet, int64_t> held_ns;
  const CpuSet* usual = nullptr;
  for (size_t i = 0; i < thread.masks.size(); ++i) {
    const MaskEntry& entry = thread.masks[i];
    const int64_t until_ns =
        i + 1 < thread.masks.size() ? thread.masks[i + 1].time_ns : thread.end_ns();
    held_ns[entry.cpus] += until_ns - entry.time_ns;
    if (usual == nullptr || held_ns[entry.cpus] >= held_ns[*usual]) usual = &entry.cpus;
  }
  return usual;
}

MaskOrigin origin_of_mask(const Recording& recording, ThreadId index, int64_t time_ns) {
  const Thread& thread = recording.threads[index];
  if (thread.masks.empty()) return {MaskOrigin::Kind::Unseen, index};
  int current = entry_at(thread, time_ns);
  // A mask that perfwrap rebind has put back is still that of whoever set it before.
  if (thread.masks[current].call == requests::kCall) {
    const CpuSet& cpus = thread.masks[current].cpus;
    for (int earlier = current; earlier-- > 0 && thread.masks[current].call == requests::kCall;)
      current = thread.masks[earlier].cpus == cpus ? earlier : current;
  }
  const int first = first_entry_with_mask(thread, current);
  const MaskEntry& entry = thread.masks[first];
  if (!entry.call.empty()) return {MaskOrigin::Kind::Call, index, &entry};

  if (first == 0) {
    const int creator = creator_of(recording, index);
    if (creator == kNone) return {MaskOrigin::Kind::Given, index, &entry};
    // A start time from /proc can be a tick early.
    for (const int64_t born_ns : {thread.start_ns(), thread.start_ns() + 10 * kMillisecond}) {
      const CpuSet* inherited = mask_at(recording.threads[creator], born_ns);
      if (inherited != nullptr && *inherited == entry.cpus) {
        return origin_of_mask(recording, creator, born_ns);
      }
    }
  }
  // The agent may have seen the new mask just before the shim could report the call.
  const int next = first + 1;
  if (next < count_of(thread.masks) && thread.masks[next].cpus == entry.cpus &&
      !thread.masks[next].call.empty()) {
    return {MaskOrigin::Kind::Call, index, &thread.masks[next]};
  }
  return {MaskOrigin::Kind::Unseen, index, &entry};
}

}  // namespace perfwrap::model
