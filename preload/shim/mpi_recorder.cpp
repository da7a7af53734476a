#include "preload/shim/mpi_recorder.h"

#include <pthread.h>

#include <algorithm>
#include <cstring>

#include "preload/shim/memory.h"
#include "preload/shim/mpi_requests.h"
#include "preload/shim/seccomp.h"
#include "preload/shim/session.h"

namespace perfwrap::shim {

RequestTable* requests;

namespace {

// The promise is 200,000 calls a second; the margin covers the calibration of the cycle counter.
constexpr double kMaxEventsPerSecond = 210'000;
// Calls this long cannot come fast enough to flood the ring, so they are never folded.
constexpr double kLongCallNs = 20'000;
// Reading the CPU clock takes about 0.3 µs, a thousandth of such a stretch.
constexpr double kLongStretchNs = 250'000;
constexpr double kFoldSpanNs = 1'000'000;
// Timing a poll and crediting those before it takes under a hundredth of this.
constexpr double kPollSampleSpanNs = 25'000;

double ns_per_tick;
pthread_once_t process_once = PTHREAD_ONCE_INIT;

// Only thresholds depend on this, so a percent is close enough. The agent converts the times.
double measure_ns_per_tick() {
  constexpr uint64_t kSpanNs = 50'000;
  struct Reading {
    uint64_t ticks, ns, error_ticks;
  };
  const auto read_both = [] {
    Reading best{0, 0, ~0ULL};
    for (int attempt = 0; attempt < 4; ++attempt) {
      const uint64_t before = mpi::read_ticks();
      const uint64_t ns = clock_ns(CLOCK_MONOTONIC);
      const uint64_t error = mpi::read_ticks() - before;
      if (error < best.error_ticks) best = {before, ns, error};
    }
    return best;
  };
  const Reading first = read_both();
  Reading last = first;
  while (last.ns - first.ns < kSpanNs || last.ticks == first.ticks) last = read_both();
  return static_cast<double>(last.ns - first.ns) / static_cast<double>(last.ticks - first.ticks);
}

// What a timed call takes that does nothing.
uint64_t measure_clock_ticks() {
  constexpr int kReadings = 64;
  uint64_t least = ~0ULL;
  for (int attempt = 0; attempt < 4; ++attempt) {
    // In a row, because some counters move in steps that are as long as a reading.
    const uint64_t first = mpi::read_ticks();
    uint64_t last = first;
    for (int reading = 0; reading < kReadings; ++reading) last = mpi::read_ticks();
    least = std::min(least, (last - first) / kReadings);
  }
  return least;
}

void prepare_process() {
  ns_per_tick = measure_ns_per_tick();
  requests = static_cast<RequestTable*>(map_memory(sizeof(RequestTable)));
}

}  // namespace

Recorder* Recorder::on(mpi::Header* header) {
  pthread_once(&process_once, prepare_process);
  auto* self = static_cast<Recorder*>(requests != nullptr ? map_memory(sizeof(Recorder)) : nullptr);
  if (self == nullptr) return nullptr;
  const auto ticks = [](double ns) { return static_cast<uint64_t>(ns / ns_per_tick); };
  self->header_ = header;
  self->ring_mask_ = header->capacity - 1;
  self->ns_per_tick_ = ns_per_tick;
  self->long_call_ticks_ = ticks(kLongCallNs);
  self->long_stretch_ticks_ = ticks(kLongStretchNs);
  self->fold_span_ticks_ = ticks(kFoldSpanNs);
  self->event_ticks_ = ticks(1e9 / kMaxEventsPerSecond);
  self->burst_ticks_ = self->event_ticks_ * header->capacity / 2;
  self->sample_span_ticks_ = ticks(kPollSampleSpanNs);
  self->clock_ticks_ = measure_clock_ticks();
  header->last_end.set(mpi::read_ticks());
  self->start_thread();
  return self;
}

void Recorder::start_thread() {
  clock_read_ns_ = clock_ns(CLOCK_MONOTONIC);
  clock_read_cpu_ns_ = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  voluntary_switches_ = -1;
  header_->in_call_since.set(0);
}

void Recorder::destroy() {
  header_->is_closed.set(1);
  if (scratch_ != nullptr) unmap(scratch_, scratch_size_);
  unmap(header_, mpi::segment_size(ring_mask_ + 1));
  unmap(this, sizeof(Recorder));
}

uint32_t Recorder::find_site(uint64_t key) {
  uint32_t at = slot(key);
  for (; index_[at] != 0; at = (at + 1) % index_.size()) {
    if (header_->sites[index_[at]].key == key) return index_[at];
  }
  // The last places are kept for one site a function, so that its totals stay exact.
  const uint64_t anywhere = site_key(static_cast<mpi::Id>(key & 0xff), this);
  const uint32_t count = header_->site_count.get();
  if (count >= mpi::kMaxSites - mpi::kFunctionCount && key != anywhere) return find_site(anywhere);
  describe_site(header_->sites[count], key);
  header_->site_count.set(count + 1);
  index_[at] = count;
  return count;
}

void Recorder::describe_site(mpi::Site& site, uint64_t key) {
  site.key = key;
  site.function = key & 0xff;
  site.module = -1;
  const Module module = module_at(as_pointer<void>(key >> 8));
  if (module.path == nullptr) return;
  const char* path = *module.path != 0 ? module.path : executable_path();
  const uint32_t count = header_->module_count.get();
  uint32_t found = 0;
  while (found < count && strcmp(header_->modules[found].data(), path) != 0) ++found;
  if (found == mpi::kMaxModules) return;
  if (found == count) {
    copy_text(header_->modules[count], path);
    header_->module_count.set(count + 1);
  }
  site.module = static_cast<int16_t>(found);
  site.offset = (key >> 8) - module.base;
}

void Recorder::keep_or_fold(const mpi::Event& call) {
  const uint64_t ticks = call.ticks();
  if (ticks > long_stretch_ticks_) [[unlikely]] {
    account_off_cpu(ticks, true);
  }
  if (fold_until_ != 0) [[unlikely]] {
    keep_while_folding(call);
    return;
  }
  const bool affordable = budget_spent_until_ + event_ticks_ <= call.start + burst_ticks_;
  if ((!affordable && ticks < long_call_ticks_) || !push(call)) start_folding(call);
}

void Recorder::start_folding(const mpi::Event& call) {
  rate_window_start_ = call.start;
  calls_in_window_ = 0;
  fold(call);
  fold_until_ = call.start + fold_span_ticks_;
}

void Recorder::fold(const mpi::Event& call) {
  if (header_->fold_calls.get() == 0) header_->fold_start.set(call.start);
  header_->fold_calls.add(call.is_polls() ? call.bytes() : 1);
  header_->fold_ticks.add(call.is_polls() ? call.folded_ticks() : call.ticks());
  if (call.is_polls()) polls_in_fold_ += call.bytes();
}

// Reached by a long call or run of polls, and by the first after the fold's span.
void Recorder::keep_while_folding(const mpi::Event& call) {
  const uint64_t stop = call.start + call.ticks();
  if (!has_room(2)) {
    fold(call);
    fold_until_ = stop + fold_span_ticks_;
    return;
  }
  if (const uint64_t calls = header_->fold_calls.get(); calls != 0) {
    const uint64_t ticks = header_->fold_ticks.get();
    header_->fold_calls.set(0);
    header_->fold_ticks.set(0);
    const uint64_t end = std::min(header_->last_end.get(), call.start);
    push(mpi::Event::fold(header_->fold_start.get(), end, calls, ticks));
    // Polls need no room in the ring, so they are no reason to go on folding.
    calls_in_window_ += calls - std::exchange(polls_in_fold_, 0);
  }
  push(call);
  header_->fold_start.set(stop);
  if (stop < fold_until_) return;
  const bool still_too_fast = calls_in_window_ * event_ticks_ > stop - rate_window_start_;
  fold_until_ = still_too_fast ? stop + fold_span_ticks_ : 0;
  rate_window_start_ = stop;
  calls_in_window_ = 0;
}

// Since the last reading.
int64_t Recorder::read_off_cpu_ns() {
  const Permit permit;
  if (!permit) return 0;
  // The wall clock first: the thread is often preempted as it returns from reading the other.
  const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
  const uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  return static_cast<int64_t>((now_ns - std::exchange(clock_read_ns_, now_ns)) -
                              (cpu_ns - std::exchange(clock_read_cpu_ns_, cpu_ns)));
}

// Time off the CPU since the last reading fell in the long stretch that just ended, as far as it
// fits. The rest was lost in short stretches, which in practice means yielding inside MPI.
void Recorder::account_off_cpu(uint64_t stretch_ticks, bool in_mpi) {
  int64_t off_ns = read_off_cpu_ns();
  if (!in_mpi) off_ns -= static_cast<int64_t>(static_cast<double>(stretch_ticks) * ns_per_tick_);
  if (off_ns > 0) header_->off_cpu_in_mpi_ns.add(off_ns);
}

void Recorder::members(const Communicator& comm, int first, int stride, int count) {
  if (!push(mpi::Event::make(mpi::EventKind::Members, comm.handle, comm.peers, 0, count, comm.id,
                             first, stride))) {
    header_->undescribed_communicators.add(1);
  }
}

void* Recorder::grow_scratch(size_t size) {
  const Permit permit;
  size = std::max<size_t>(2 * size, 4096);
  void* larger = permit ? map_memory(size) : nullptr;
  if (larger == nullptr) return nullptr;
  if (scratch_ != nullptr) unmap(scratch_, scratch_size_);
  scratch_size_ = size;
  return scratch_ = larger;
}

}  // namespace perfwrap::shim
