// Reports the starts and ends of processes and threads, and changes of CPU mask.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include <cstdlib>
#include <cstring>

#include "preload/shim/mpi_recorder.h"
#include "preload/shim/next.h"
#include "preload/shim/session.h"
#include "preload/shim/system.h"

namespace perfwrap::shim {
namespace {

using journal::Event;
using journal::Kind;

// Reading a thread's totals takes about 20 µs. A larger pool is left to the agent's last sample.
constexpr int kMaxThreadsReadAtExit = 256;

PW_THREAD_LOCAL int32_t forking_tid;
std::atomic<int32_t> ended_pid;
std::atomic<bool> has_made_threads;

// Other architectures came later, and have one version only.
#if defined(__x86_64__)
constexpr const char* kAffinityVersion = "GLIBC_2.3.4";
#else
constexpr const char* kAffinityVersion = nullptr;
#endif

constinit Next<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)> next_create{
    "pthread_create"};
constinit Next<int(pid_t, size_t, const cpu_set_t*)> next_set_mask{"sched_setaffinity",
                                                                   kAffinityVersion};
constinit Next<int(pthread_t, size_t, const cpu_set_t*)> next_set_thread_mask{
    "pthread_setaffinity_np", kAffinityVersion};
constinit Next<void(int)> next_exit{"_exit"};

void name_library(journal::Name& name, const void* address) {
  const char* path = module_at(address).path;
  if (path != nullptr) copy_text(name, base_name(*path != 0 ? path : executable_path()));
}

uint64_t to_ns(timeval time) {
  return time.tv_sec * 1'000'000'000ULL + time.tv_usec * 1000ULL;
}

// The next number in `text`, which moves past it.
uint64_t next_number(const char*& text) {
  while (*text != 0 && (*text < '0' || *text > '9')) ++text;
  uint64_t number = 0;
  for (; *text >= '0' && *text <= '9'; ++text) number = number * 10 + (*text - '0');
  return number;
}

bool read_thread_file(int32_t tid, const char* name, std::array<char, 256>& buffer) {
  Text<64> path;
  path << "/proc/self/task/" << static_cast<uint64_t>(tid) << name;
  return read_small_file(path.c_str(), buffer.data(), buffer.size());
}

void post_thread_end(int32_t tid) {
  Event event = make_event(Kind::ThreadEnd);
  journal::Totals& totals = event.totals;
  std::array<char, 256> buffer;
  if (read_thread_file(tid, "/schedstat", buffer)) {
    const char* text = buffer.data();
    totals.cpu_ns = next_number(text);
    totals.queue_ns = next_number(text);
    totals.slices = next_number(text);
  }
  if (read_thread_file(tid, "/io", buffer)) {
    const char* text = buffer.data();
    totals.read_bytes = next_number(text);
    totals.written_bytes = next_number(text);
    next_number(text);
    totals.writes = next_number(text);
    totals.storage_read_bytes = next_number(text);
    totals.storage_written_bytes = next_number(text);
  }
  if (tid == event.tid) {
    // schedstat lags by up to a tick, which is all the life that many threads have.
    totals.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    totals.kernel_ns = to_ns(usage.ru_stime);
  }
  event.tid = tid;
  post(event);
}

void post_all_thread_ends() {
  struct Entry {
    uint64_t inode, offset;
    uint16_t size;
    uint8_t type;
  };
  constexpr size_t kNameOffset = 19;
  const int32_t self = own_tid();
  post_thread_end(self);
  if (!has_made_threads) return;
  const File folder("/proc/self/task", O_RDONLY | O_DIRECTORY);
  alignas(Entry) std::array<char, 512> buffer;
  for (int threads = 0; folder && threads < kMaxThreadsReadAtExit;) {
    const long size = syscall(SYS_getdents64, folder.fd(), buffer.data(), buffer.size());
    if (size <= 0) break;
    for (long at = 0; at < size; at += reinterpret_cast<Entry*>(&buffer[at])->size, ++threads) {
      const char* name = &buffer[at + kNameOffset];
      const auto tid = static_cast<int32_t>(next_number(name));
      if (tid != 0 && tid != self) post_thread_end(tid);
    }
  }
}

// A child of vfork shares our memory, hence a pid and not a flag.
void announce_process_end(int status) {
  const int32_t pid = getpid();
  if (joined() == nullptr || ended_pid.exchange(pid) == pid) return;
  const KeepErrno keep;
  post_all_thread_ends();
  Event event = make_event(Kind::ProcessEnd);
  event.other = status & 0xff;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  event.totals.cpu_ns = to_ns(usage.ru_utime) + to_ns(usage.ru_stime);
  event.peak_memory_bytes = usage.ru_maxrss * 1024;
  getrusage(RUSAGE_CHILDREN, &usage);
  event.children_cpu_ns = to_ns(usage.ru_utime) + to_ns(usage.ru_stime);
  post(event);
  wait_for_last_block();
}

void announce_fork() {
  const KeepErrno keep;
  forget_recorder();
  Event event = make_event(Kind::Fork);
  event.other = forking_tid;
  read_own_mask(event.mask);
  post(event);
  let_agent_read_memory();
}

void post_mask_change(journal::MaskCall call, int32_t tid, const void* caller) {
  Event event = make_event(Kind::MaskChange);
  event.call = call;
  event.other = tid != 0 ? tid : event.tid;
  // What the kernel made of the request, since a cpuset may have narrowed it.
  syscall(SYS_sched_getaffinity, tid, sizeof(event.mask), event.mask.data());
  name_library(event.library, caller);
  post(event);
}

struct Birth {
  void* (*function)(void*);
  void* argument;
  const void* caller;
  int32_t creator;
  bool pinned;
};

// Not from malloc: a free() in the new thread would make glibc reserve a 64 MB arena for it.
std::array<Birth, 1024> births;
std::array<std::atomic<bool>, births.size()> birth_taken;

// Null if that many threads are waiting to run. The agent then finds this one in /proc.
Birth* claim_birth() {
  for (size_t i = 0; i < births.size(); ++i) {
    if (!birth_taken[i].load(std::memory_order_relaxed) && !birth_taken[i].exchange(true))
      return &births[i];
  }
  return nullptr;
}

void release_birth(const Birth* birth) {
  birth_taken[birth - births.data()] = false;
}

// glibc reports every CPU for an attribute whose mask was never set.
bool sets_mask(const pthread_attr_t* attributes) {
  journal::Mask mask{};
  auto* set = reinterpret_cast<cpu_set_t*>(mask.data());
  if (attributes == nullptr || pthread_attr_getaffinity_np(attributes, sizeof(mask), set) != 0) {
    return false;
  }
  return mask.back() != ~0ULL;
}

pthread_key_t thread_end_key;
pthread_once_t thread_end_once = PTHREAD_ONCE_INIT;
bool has_thread_end_key;

// A key's destructor runs after return, pthread_exit and cancellation alike.
void make_thread_end_key() {
  has_thread_end_key = pthread_key_create(&thread_end_key, [](void*) {
                         const KeepErrno keep;
                         release_recorder();
                         post_thread_end(own_tid());
                       }) == 0;
}

[[gnu::noinline]] void announce_thread(const Birth& birth) {
  const KeepErrno keep;
  Event event = make_event(Kind::ThreadStart);
  event.other = birth.creator;
  read_own_mask(event.mask);
  name_library(event.library, birth.caller);
  const auto* function = reinterpret_cast<void*>(birth.function);
  name_library(event.start_library, function);
  event.start_offset = reinterpret_cast<uintptr_t>(function) - module_at(function).base;
  post(event);
  if (birth.pinned) post_mask_change(journal::MaskCall::PthreadAttribute, 0, birth.caller);
  if (has_thread_end_key) pthread_setspecific(thread_end_key, &thread_end_key);
}

void* run_thread(void* data) {
  const Birth birth = *static_cast<Birth*>(data);
  release_birth(static_cast<Birth*>(data));
  announce_thread(birth);
  return birth.function(birth.argument);
}

__attribute__((constructor)) void on_load() {
  next_create.get();
  next_set_mask.get();
  next_set_thread_mask.get();
  next_exit.get();
  prepare_module_lookup();
  if (join() == nullptr) return;
  let_agent_read_memory();
  pthread_atfork([] { forking_tid = own_tid(); }, nullptr, announce_fork);
  // Unlike a destructor this runs after those of all libraries, which may still call MPI.
  on_exit([](int status, void*) { announce_process_end(status); }, nullptr);
}

}  // namespace

PW_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                             void* (*function)(void*), void* argument) noexcept {
  const auto create = next_create.get();
  if (create == nullptr) return EAGAIN;
  has_made_threads = true;
  Birth* birth = join() != nullptr ? claim_birth() : nullptr;
  if (birth == nullptr) return create(thread, attributes, function, argument);
  pthread_once(&thread_end_once, make_thread_end_key);
  *birth = {function, argument, __builtin_return_address(0), own_tid(), sets_mask(attributes)};
  const int result = create(thread, attributes, run_thread, birth);
  if (result != 0) release_birth(birth);
  return result;
}

PW_EXPORT int sched_setaffinity(pid_t tid, size_t size, const cpu_set_t* mask) noexcept {
  const bool recorded = join() != nullptr;
  const int result = next_set_mask.get()(tid, size, mask);
  if (result == 0 && recorded) {
    const KeepErrno keep;
    post_mask_change(journal::MaskCall::SchedSetaffinity, tid, __builtin_return_address(0));
  }
  return result;
}

PW_EXPORT int pthread_setaffinity_np(pthread_t thread, size_t size,
                                     const cpu_set_t* mask) noexcept {
  const bool recorded = join() != nullptr;
  const int result = next_set_thread_mask.get()(thread, size, mask);
  clockid_t clock = 0;
  if (result == 0 && recorded && pthread_getcpuclockid(thread, &clock) == 0) {
    const KeepErrno keep;
    // The kernel's id for a thread's clock is its inverted tid, shifted past three flag bits.
    post_mask_change(journal::MaskCall::PthreadSetaffinity, ~(clock >> 3),
                     __builtin_return_address(0));
  }
  return result;
}

// Pool workers and some shells end this way, which runs no exit handler.
PW_EXPORT void _exit(int status) {
  announce_process_end(status);
  if (const auto next = next_exit.function.load()) next(status);
  for (;;) syscall(SYS_exit_group, status);
}

PW_EXPORT void _Exit(int status) noexcept {
  _exit(status);
}

}  // namespace perfwrap::shim
