#include "preload/agent/native_sampler.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "preload/agent/perf_event.h"

namespace perfwrap::agent {
namespace {

// The ring is a page of control and a page of data, the least that perf takes: it is locked memory.
size_t page_bytes() {
  return static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace

NativeSampler::NativeSampler(int tid, int64_t period_ns) : period_ns_(period_ns) {
  perf_event_attr event{};
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_CPU_CLOCK;
  event.sample_period = period_ns;
  event.sample_type = PERF_SAMPLE_IP;
  event_ = open_perf_event(event, tid);
  if (!event_) return;
  void* ring = mmap(nullptr, 2 * page_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, event_.fd(), 0);
  if (ring != MAP_FAILED) ring_ = ring;
}

NativeSampler::~NativeSampler() {
  if (ring_ != nullptr) munmap(ring_, 2 * page_bytes());
}

std::vector<uint64_t> NativeSampler::take() {
  auto* control = static_cast<perf_event_mmap_page*>(ring_);
  const size_t size = page_bytes();
  const char* data = static_cast<char*>(ring_) + size;
  const uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
  std::vector<uint64_t> addresses;
  // Records are whole words, so no word wraps around the end.
  for (uint64_t at = control->data_tail; at < head;) {
    perf_event_header header{};
    memcpy(&header, data + at % size, sizeof(header));
    if (header.size == 0) break;
    if (header.type == PERF_RECORD_SAMPLE) {
      memcpy(&addresses.emplace_back(), data + (at + sizeof(header)) % size, sizeof(uint64_t));
    }
    at += header.size;
  }
  __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
  return addresses;
}

void NativeSampler::set_period(int64_t period_ns) {
  if (period_ns != period_ns_ && ioctl(event_.fd(), PERF_EVENT_IOC_PERIOD, &period_ns) == 0) {
    period_ns_ = period_ns;
  }
}

}  // namespace perfwrap::agent
