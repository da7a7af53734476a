#include "preload/shim/mpi_threads.h"

#include <algorithm>
#include <cstring>

#include "preload/shim/memory.h"
#include "preload/shim/seccomp.h"
#include "preload/shim/session.h"
#include "preload/shim/threads.h"

namespace perfwrap::shim {

PW_THREAD_LOCAL ThreadState thread_state;

namespace {

// The largest ring holds 160 ms at the full rate. Rings shrink as the node's allowance is used up.
constexpr uint64_t kMaxRingEvents = 32768, kMinRingEvents = 256;
constexpr uint64_t kNodeAllowanceBytes = 128 << 20;
constexpr uint64_t kShareOfRemainder = 32;
// Of its free space. With the journal that is a tenth of a container's 64 MB.
constexpr uint64_t kShareOfTmpfs = 16;

// A new segment takes a millisecond to make, and the agent frees it only some time after its thread
// has ended. So a process in which threads come and go keeps their segments for the next ones.
constexpr uint32_t kEndsBeforeReuse = 16;
std::atomic<uint32_t> ended_threads;
constinit std::array<std::atomic<Recorder*>, 256> parked{};

// What the recorder had counted for earlier threads.
PW_THREAD_LOCAL uint64_t earlier_ticks;

// 0 if even the smallest ring would crowd tmpfs, which the job may need for itself.
uint64_t choose_capacity(const journal::Journal& journal) {
  struct statfs space {};
  if (system_call(SYS_statfs, journal::directory(), &space) != 0) return 0;
  const uint64_t used = journal.segment_bytes.load();
  const uint64_t allowance = std::min<uint64_t>(
      kNodeAllowanceBytes, (space.f_bavail * space.f_bsize + used) / kShareOfTmpfs);
  if (used + mpi::segment_size(kMinRingEvents) > allowance) return 0;
  uint64_t capacity = kMaxRingEvents;
  while (capacity > kMinRingEvents &&
         capacity * sizeof(mpi::Event) > (allowance - used) / kShareOfRemainder) {
    capacity /= 2;
  }
  return capacity;
}

mpi::Header* create_segment(journal::Journal& journal, uint32_t serial) {
  const uint64_t capacity = choose_capacity(journal);
  if (capacity == 0) return nullptr;
  FixedText<200> path;
  path << journal_path() << "." << uint64_t{serial};
  const uint64_t size = mpi::segment_size(capacity);
  auto* header = static_cast<mpi::Header*>(create_shared_file(path.c_str(), size));
  if (header == nullptr) return nullptr;
  journal.segment_bytes.fetch_add(size);
  // Takes the page faults now, rather than in the middle of timed calls.
  memset(static_cast<void*>(header->ring()), 0, capacity * sizeof(mpi::Event));
  header->capacity = capacity;
  header->decodes_arguments = abi.family != Family::Unknown ? 1 : 0;
  copy_text(header->library, library_version());
  header->site_count.set(1);  // site 0 is what empty slots of the index point at
  return header;
}

Recorder* take_parked() {
  if (ended_threads < kEndsBeforeReuse) return nullptr;
  for (auto& place : parked) {
    Recorder* recorder = place != nullptr ? place.exchange(nullptr) : nullptr;
    if (recorder == nullptr) continue;
    recorder->start_thread();
    return recorder;
  }
  return nullptr;
}

bool park(Recorder* recorder) {
  return ++ended_threads >= kEndsBeforeReuse &&
         std::any_of(parked.begin(), parked.end(), [&](auto& place) {
           Recorder* none = nullptr;
           return place.compare_exchange_strong(none, recorder);
         });
}

Recorder* make_recorder(journal::Journal& journal) {
  const uint32_t serial = journal.segments_wanted.fetch_add(1);
  mpi::Header* header = create_segment(journal, serial);
  if (header == nullptr) return nullptr;
  header->serial = serial;
  return Recorder::on(header);
}

Recorder* find_recorder() {
  journal::Journal* journal = join();
  if (journal == nullptr || journal->agent_pid < 0 || (journal->joins & journal::kClosed) != 0)
    return nullptr;
  const Permit permit;
  Recorder* recorder = permit ? take_parked() : nullptr;
  const bool is_reused = recorder != nullptr;
  if (!is_reused && !load_library()) return nullptr;
  if (!permit) ++journal->segments_wanted;
  if (permit && !is_reused) recorder = make_recorder(*journal);
  if (recorder == nullptr) return nullptr;
  journal::Event event =
      make_event(is_reused ? journal::Kind::MpiSegmentReused : journal::Kind::MpiSegment);
  event.other = static_cast<int32_t>(recorder->header().serial);
  event.totals.mpi_ticks = earlier_ticks = recorder->header().ticks_in_mpi.get();
  post(event);
  mark_as_rank();
  watch_for_thread_end();
  return recorder;
}

void leave_recorder() {
  thread_state.recorder = nullptr;
  thread_state.last_polls = {};
  thread_state.repeated.caller = nullptr;
}

}  // namespace

Recorder* start_recorder() {
  if (thread_state.unrecorded) return nullptr;
  const KeepErrno keep;
  thread_state.recorder = find_recorder();
  thread_state.unrecorded = thread_state.recorder == nullptr;
  if (thread_state.recorder != nullptr) describe_world(*thread_state.recorder);
  return thread_state.recorder;
}

uint64_t release_recorder() {
  Recorder* recorder = thread_state.recorder;
  if (recorder == nullptr) return 0;
  leave_recorder();
  recorder->end_thread();
  const uint64_t ticks = recorder->header().ticks_in_mpi.get() - earlier_ticks;
  if (!park(recorder)) recorder->destroy();
  return std::max<uint64_t>(ticks, 1);
}

void forget_recorders() {
  if (thread_state.recorder != nullptr) leave_recorder();
  if (ended_threads == 0) return;
  for (auto& place : parked) place = nullptr;
}

}  // namespace perfwrap::shim
