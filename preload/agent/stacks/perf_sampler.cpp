#include "preload/agent/stacks/perf_sampler.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "preload/agent/perf_event.h"

namespace perfwrap::agent {
namespace {

// A record's size has 16 bits. Beside the stack it holds the registers and a few more words.
constexpr size_t kLargestRecord = 1 << 16;
constexpr size_t kBesideStack = (std::tuple_size_v<Registers> + 15) * sizeof(uint64_t);
constexpr size_t kLargestRing = 8 * kLargestRecord;

constexpr uint64_t kPerfRegisterMask = kIsArm ? 0x1'ffff'ffff : 0xff01ff;

// On Arm, perf's order is DWARF's. On x86-64 it is ax, bx, cx, dx, si, di, bp, sp, ip, r8 to r15.
size_t dwarf_number(size_t position) {
  constexpr std::array<size_t, 9> kFirst = {0, 3, 2, 1, 4, 5, 6, 7, 16};
  return kIsArm ? position : position < kFirst.size() ? kFirst[position] : position - 1;
}

size_t page_bytes() {
  return static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

size_t record_bytes(size_t ring_bytes) {
  return std::min(kLargestRecord, ring_bytes / 2);
}

}  // namespace

std::optional<PerfSample> parse_perf_sample(std::string_view record, uint64_t stack_bytes,
                                            bool in_kernel) {
  bool is_short = false;
  const auto next = [&] {
    uint64_t word = 0;
    is_short = is_short || record.size() < sizeof(word);
    if (is_short) return word;
    memcpy(&word, record.data(), sizeof(word));
    record.remove_prefix(sizeof(word));
    return word;
  };
  PerfSample sample{.in_kernel = in_kernel, .state = {.stack = ""}};
  const uint64_t address = next();
  if (!in_kernel) sample.state.registers[kInstructionPointer] = address;
  sample.time_ns = static_cast<int64_t>(next());
  sample.is_fault = next() != 0;  // the address that it touched
  sample.in_kernel = in_kernel || sample.is_fault;
  sample.cpu = static_cast<int>(next() & INT32_MAX);
  if (kCanUnwind && next() != PERF_SAMPLE_REGS_ABI_NONE) {
    for (size_t i = 0; i < sample.state.registers.size(); ++i)
      sample.state.registers[dwarf_number(i)] = next();
    const uint64_t room = next();
    sample.state.stack = record.substr(0, std::min(room, stack_bytes));
  }
  if (is_short || !sample.state.registers[kInstructionPointer]) return std::nullopt;
  return sample;
}

// The kernel allows so much for each CPU, and takes any more from ulimit -l.
int64_t ring_allowance_bytes() {
  constexpr int64_t kUsualKb = 516, kMostOfLimit = 8 << 20;
  const auto each_kb =
      parse_integer(read_file("/proc/sys/kernel/perf_event_mlock_kb").value_or(""));
  rlimit lockable{};
  getrlimit(RLIMIT_MEMLOCK, &lockable);
  return std::min(each_kb.value_or(kUsualKb), kUsualKb) * 1024 * sysconf(_SC_NPROCESSORS_ONLN) +
         static_cast<int64_t>(std::min<rlim_t>(lockable.rlim_cur, kMostOfLimit));
}

PerfSampler::PerfSampler(int tid, int64_t period_ns, int64_t most_ring_bytes)
    : tid_(tid),
      ring_bytes_(std::bit_floor(
          std::clamp<size_t>(std::max<int64_t>(most_ring_bytes, 0), page_bytes(), kLargestRing))),
      period_ns_(period_ns) {
  // The user's other jobs on this node have the same allowance.
  while (open()) {
    void* ring = mmap(nullptr, page_bytes() + ring_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED,
                      event_.fd(), 0);
    if (ring != MAP_FAILED) ring_ = ring;
    if (ring != MAP_FAILED || ring_bytes_ == page_bytes()) return;
    ring_bytes_ /= 2;
  }
}

perf_event_attr PerfSampler::event_of(uint64_t kind, int64_t period) const {
  perf_event_attr event{};
  event.type = PERF_TYPE_SOFTWARE;
  event.config = kind;
  event.sample_period = period;
  event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU;
  event.use_clockid = 1;
  event.clockid = kSampleClock;
  event.watermark = 1;  // nobody polls, so the kernel need not wake anyone
  event.wakeup_watermark = ring_bytes_;
  if (kCanUnwind) {
    event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.sample_regs_user = kPerfRegisterMask;
    event.sample_stack_user = record_bytes(ring_bytes_) - kBesideStack;
  }
  return event;
}

bool PerfSampler::open() {
  perf_event_attr event = event_of(PERF_COUNT_SW_CPU_CLOCK, period_ns_);
  event.mmap = 1;
  event_ = sees_kernel_ ? open_perf_event(event, tid_, InKernel::Too) : File();
  sees_kernel_ = static_cast<bool>(event_);
  if (!event_) event_ = open_perf_event(event, tid_);
  return static_cast<bool>(event_);
}

PerfSampler::~PerfSampler() {
  if (ring_ != nullptr) munmap(ring_, page_bytes() + ring_bytes_);
}

int64_t PerfSampler::locked_bytes() const {
  return static_cast<int64_t>(page_bytes() + ring_bytes_);
}

int64_t PerfSampler::capacity() const {
  return static_cast<int64_t>(ring_bytes_ / record_bytes(ring_bytes_));
}

void PerfSampler::take(const std::function<void(const PerfSample&)>& visit,
                       const std::function<void()>& loaded) {
  auto* control = static_cast<perf_event_mmap_page*>(ring_);
  const uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
  if (head == control->data_tail) return;
  const std::string_view ring(static_cast<char*>(ring_) + page_bytes(), ring_bytes_);
  std::string joined;
  // Records are whole words, so no header wraps around the end.
  for (uint64_t at = control->data_tail; at < head;) {
    perf_event_header header{};
    memcpy(&header, &ring[at % ring_bytes_], sizeof(header));
    if (header.size < sizeof(header)) break;
    // The last word says how much of the room for the stack is used, and that is seldom all.
    uint64_t used = 0;
    memcpy(&used, &ring[(at + header.size - sizeof(used)) % ring_bytes_], sizeof(used));
    const size_t size =
        std::min<size_t>(header.size - sizeof(header), kBesideStack + used % kLargestRecord);
    std::string_view record = ring.substr((at + sizeof(header)) % ring_bytes_, size);
    if (record.size() < size)
      record = joined.assign(record).append(ring.substr(0, size - record.size()));
    const bool in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    if (header.type == PERF_RECORD_SAMPLE) {
      auto sample = parse_perf_sample(record, used, in_kernel);
      if (sample) sample->period_ns = period_ns_;
      if (sample) visit(*sample);
    }
    // Code without a file has the name //anon.
    if (header.type == PERF_RECORD_MMAP && !contains(record, "//anon")) loaded();
    at += header.size;
  }
  __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
}

void PerfSampler::signal_each_sample(bool is_wanted) {
  if (std::exchange(signals_, is_wanted) == is_wanted) return;
  const f_owner_ex owner{F_OWNER_TID, static_cast<int>(syscall(SYS_gettid))};
  if (fcntl(event_.fd(), F_SETOWN_EX, &owner) == 0)
    fcntl(event_.fd(), F_SETFL, is_wanted ? O_ASYNC : 0);
}

void PerfSampler::sample_faults(int64_t faults) {
  if (faults_) return void(ioctl(faults_.fd(), PERF_EVENT_IOC_PERIOD, &faults));
  faults_ = open_perf_event(event_of(PERF_COUNT_SW_PAGE_FAULTS, faults), tid_);
  if (faults_) ioctl(faults_.fd(), PERF_EVENT_IOC_SET_OUTPUT, event_.fd());
}

void PerfSampler::set_period(int64_t period_ns) {
  if (ioctl(event_.fd(), PERF_EVENT_IOC_PERIOD, &period_ns) == 0) period_ns_ = period_ns;
}

}  // namespace perfwrap::agent
