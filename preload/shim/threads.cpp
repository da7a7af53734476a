// Reports the starts and ends of threads, and changes of CPU mask.
#include "preload/shim/threads.h"

#include <pthread.h>
#include <sched.h>

#include "preload/shim/guarded.h"
#include "preload/shim/mpi_threads.h"
#include "preload/shim/next.h"
#include "preload/shim/session.h"
#include "preload/shim/totals.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

using journal::Event;
using journal::Kind;

constinit Next<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)> next_create{
    "pthread_create"};
constinit Next<int(pthread_t*, int (*)(void*), void*)> next_thrd_create{"thrd_create"};
constinit Next<int(pid_t, size_t, const cpu_set_t*)> next_set_mask{"sched_setaffinity"};
constinit Next<int(pthread_t, size_t, const cpu_set_t*)> next_set_thread_mask{
    "pthread_setaffinity_np"};
// It is variadic, which makes no difference for integer arguments.
constinit Next<int(void*, void*, int, void*, void*, void*, void*)> next_clone{"clone"};

PW_THREAD_LOCAL uint64_t thread_born_ns;

void name_library(journal::Name& name, const void* address) {
  const char* path = module_at(address).path;
  if (path != nullptr) copy_text(name, base_name(*path != 0 ? path : executable_path()));
}

void post_mask_change(journal::MaskCall call, int32_t tid, const void* caller) {
  Event event = make_event(Kind::MaskChange);
  event.call = call;
  event.other = tid != 0 ? tid : event.tid;
  // What the kernel made of the request, since a cpuset may have narrowed it.
  system_call(SYS_sched_getaffinity, tid, sizeof(event.mask), event.mask.data());
  name_library(event.library, caller);
  post(event);
}

struct Birth {
  void* function;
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

// 0 if the shim may make no system call.
int32_t creating_tid() {
  const Permit permit;
  return permit ? own_tid() : 0;
}

void announce_thread_end(void* /*value*/) {
  note_now(Call::End, waits::make_channel(Medium::Memory, pthread_self()));
  start_noting_waits(0);  // the agent may give the slot to another thread from now on
  const Permit permit;
  if (!permit) return;
  Event event = make_event(Kind::ThreadEnd);
  event.totals = own_totals();
  event.totals.mpi_ticks = release_recorder();
  post_for_reading(event, thread_born_ns);
}

pthread_key_t thread_end_key;
pthread_once_t thread_end_once = PTHREAD_ONCE_INIT;
bool has_thread_end_key;

// A key's destructor runs after return, pthread_exit and cancellation alike.
void make_thread_end_key() {
  has_thread_end_key = pthread_key_create(&thread_end_key, announce_thread_end) == 0;
}

[[gnu::noinline]] void announce_thread(const Birth& birth) {
  const Permit permit;
  if (!permit) return;
  Event event = make_event(Kind::ThreadStart);
  event.other = birth.creator;
  event.handle = pthread_self();
  read_own_mask(event.mask);
  name_library(event.library, birth.caller);
  name_library(event.start_library, birth.function);
  event.start_offset = reinterpret_cast<uintptr_t>(birth.function) - module_at(birth.function).base;
  event.wait_slot = claim_wait_slot();
  post(event);
  start_noting_waits(event.wait_slot);
  note_now(Call::Start, 0);
  if (birth.pinned) post_mask_change(journal::MaskCall::PthreadAttribute, 0, birth.caller);
  thread_born_ns = event.time_ns;
  watch_for_thread_end();
}

template <class Result>
Result run_thread(void* data) {
  const Birth birth = *static_cast<Birth*>(data);
  release_birth(static_cast<Birth*>(data));
  announce_thread(birth);
  return reinterpret_cast<Result (*)(void*)>(birth.function)(birth.argument);
}

// `create` takes a function and its argument, and returns 0 if it has started a thread for them.
template <class Result, class Create>
int create_thread(Result (*function)(void*), void* argument, const pthread_attr_t* attributes,
                  const void* caller, Create create) {
  const int32_t creator = join() != nullptr ? creating_tid() : 0;
  Birth* birth = creator != 0 ? claim_birth() : nullptr;
  if (birth == nullptr) return create(function, argument);
  *birth = {reinterpret_cast<void*>(function), argument, caller, creator, sets_mask(attributes)};
  const int result = create(run_thread<Result>, birth);
  if (result != 0) release_birth(birth);
  return result;
}

}  // namespace

void watch_for_thread_end() {
  const KeepErrno keep;
  pthread_once(&thread_end_once, make_thread_end_key);
  if (has_thread_end_key) pthread_setspecific(thread_end_key, &thread_end_key);
}

PW_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                             void* (*function)(void*), void* argument) noexcept {
  const auto create = next_create.get();
  if (create == nullptr) return EAGAIN;
  return create_thread(
      function, argument, attributes, __builtin_return_address(0),
      [=](auto* start, void* data) { return create(thread, attributes, start, data); });
}

extern "C" int wrap_thrd_create(pthread_t* thread, int (*function)(void*), void* argument) {
  return create_thread(
      function, argument, nullptr, __builtin_return_address(0),
      [=](auto* start, void* data) { return next_thrd_create.get()(thread, start, data); });
}
PW_EXPORT_C11(thrd_create);

// A child with a thread pointer of its own may have no memory there, so that even a look at it
// would crash. glibc's own threads and children do not come this way.
PW_EXPORT int wrap_clone(void* function, void* stack, int flags, void* argument, void* parent_tid,
                         void* tls, void* child_tid) asm("clone");
int wrap_clone(void* function, void* stack, int flags, void* argument, void* parent_tid, void* tls,
               void* child_tid) {
  const bool sets_tls = (flags & CLONE_SETTLS) != 0;
  if (sets_tls) pause_wait_log();
  const int child = next_clone.get()(function, stack, flags, argument, parent_tid, tls, child_tid);
  const bool still_shares_memory = child > 0 && (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM;
  if (sets_tls && !still_shares_memory) resume_wait_log();
  return child;
}

PW_EXPORT int sched_setaffinity(pid_t tid, size_t size, const cpu_set_t* mask) noexcept {
  const bool recorded = join() != nullptr;
  const int result = next_set_mask.get()(tid, size, mask);
  if (result == 0 && recorded) {
    guarded([tid, caller = __builtin_return_address(0)] {
      post_mask_change(journal::MaskCall::SchedSetaffinity, tid, caller);
    });
  }
  return result;
}

PW_EXPORT int pthread_setaffinity_np(pthread_t thread, size_t size,
                                     const cpu_set_t* mask) noexcept {
  const bool recorded = join() != nullptr;
  const int result = next_set_thread_mask.get()(thread, size, mask);
  clockid_t clock = 0;
  if (result == 0 && recorded && pthread_getcpuclockid(thread, &clock) == 0) {
    // The kernel's id for a thread's clock is its inverted tid, shifted past three flag bits.
    guarded([tid = ~(clock >> 3), caller = __builtin_return_address(0)] {
      post_mask_change(journal::MaskCall::PthreadSetaffinity, tid, caller);
    });
  }
  return result;
}

}  // namespace perfwrap::shim
