// Mutexes, condition variables, barriers and joins.
#include "preload/shim/locks.h"

#include <pthread.h>

#include "catalog/interpreter.h"
#include "preload/shim/followed.h"
#include "preload/shim/next.h"
#include "preload/shim/session.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

using Mutex = pthread_mutex_t;
using Condition = pthread_cond_t;

constinit Next<int(Mutex*)> next_lock{"pthread_mutex_lock"}, next_unlock{"pthread_mutex_unlock"};
// glibc has two versions of these six, which lay out a condition variable differently. All six are
// wrapped, so that all go to the current one, whichever the caller was linked against.
constinit Next<int(Condition*, const pthread_condattr_t*)> next_init{"pthread_cond_init"};
constinit Next<int(Condition*)> next_destroy{"pthread_cond_destroy"},
    next_signal{"pthread_cond_signal"}, next_broadcast{"pthread_cond_broadcast"};
constinit Next<int(Condition*, Mutex*)> next_await{"pthread_cond_wait"};
constinit Next<int(Condition*, Mutex*, const timespec*)> next_timed_await{"pthread_cond_timedwait"};
constinit Next<int(Condition*, Mutex*, clockid_t, const timespec*)> next_clock_await{
    "pthread_cond_clockwait"};
constinit Next<int(pthread_barrier_t*)> next_barrier{"pthread_barrier_wait"};
constinit Next<int(pthread_t, void*)> next_join{"pthread_join"};
// C11's have the same types in glibc, and return 0 alike. They do not pass the wrappers of POSIX's.
constinit Next<int(Mutex*)> next_mtx_lock{"mtx_lock"}, next_mtx_unlock{"mtx_unlock"};
constinit Next<int(Condition*)> next_cnd_signal{"cnd_signal"}, next_cnd_broadcast{"cnd_broadcast"};
constinit Next<int(Condition*, Mutex*)> next_cnd_wait{"cnd_wait"};
constinit Next<int(Condition*, Mutex*, const timespec*)> next_cnd_timedwait{"cnd_timedwait"};
constinit Next<int(pthread_t, void*)> next_thrd_join{"thrd_join"};

// CPython's, since 3.2. It signals the first condition as it drops the GIL, and the second as it
// takes it.
struct Gil {
  Condition dropped;
  Mutex mutex;
  Condition taken;
  Mutex switch_mutex;
};
std::atomic<Gil*> gil;

bool is_in_gil(const void* object) {
  const auto start = reinterpret_cast<uintptr_t>(gil.load(std::memory_order_relaxed));
  return start != 0 && reinterpret_cast<uintptr_t>(object) - start < sizeof(Gil);
}

// The interpreter's own file has no other timed wait on a condition variable.
void look_for_gil(Condition* condition, const Mutex* mutex, const void* caller) {
  static std::atomic<const void*> other_caller;
  auto* found = reinterpret_cast<Gil*>(condition);
  if (gil != nullptr || mutex != &found->mutex || other_caller == caller || !notes_waits()) return;
  other_caller = caller;
  const char* path = module_at(caller).path;
  if (path == nullptr ||
      !catalog::is_interpreter_name(base_name(*path != 0 ? path : executable_path())))
    return;
  gil = found;
  other_caller = nullptr;
  followed.remove(&found->mutex);
  followed.remove(&found->switch_mutex);
}

// 0 is free, and 1 held with nobody waiting. A robust mutex has its owner's id there instead.
int state_of(const Mutex* mutex) {
  return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
}
bool is_shared(const Mutex* mutex) {
  constexpr int kSharedBit = 128;
  return (mutex->__data.__kind & kSharedBit) != 0;
}

[[gnu::noinline]] int timed_lock(Mutex* mutex, Next<int(Mutex*)>& next) {
  // A recursive mutex that is held is mostly the caller's own.
  const bool is_again = mutex->__data.__count != 0 && !followed.has(mutex) &&
                        state_of(mutex) == 1 &&
                        (mutex->__data.__kind & 3) == PTHREAD_MUTEX_RECURSIVE;
  if (is_again || is_in_gil(mutex) || !notes_waits()) return next.jump(mutex);
  const bool is_held = state_of(mutex) != 0;
  is_held ? followed.add(mutex) : followed.use(mutex);
  const TimedCall call;
  const int result = next.jump(mutex);
  if (result == 0)
    call.end(Call::Lock, channel_at(mutex, is_shared(mutex)), is_held ? waits::kWasHeld : 0);
  return result;
}

[[gnu::noinline]] int noted_unlock(Mutex* mutex, Next<int(Mutex*)>& next) {
  constexpr int kAwaited = 2;
  if (is_in_gil(mutex) || !notes_waits()) return next.jump(mutex);
  if (state_of(mutex) == kAwaited) followed.add(mutex);
  if (followed.has(mutex)) note_now(Call::Unlock, channel_at(mutex, is_shared(mutex)));
  return next.jump(mutex);
}

[[gnu::always_inline]] inline int lock(Mutex* mutex, Next<int(Mutex*)>& next) {
  if (state_of(mutex) != 0 || followed.has(mutex)) [[unlikely]] {
    return timed_lock(mutex, next);
  }
  return next.jump(mutex);
}

[[gnu::always_inline]] inline int unlock(Mutex* mutex, Next<int(Mutex*)>& next) {
  if (state_of(mutex) > 1 || followed.has(mutex)) [[unlikely]] {
    return noted_unlock(mutex, next);
  }
  return next.jump(mutex);
}

std::atomic<uintptr_t>& shared_place(waits::Log& log, const Condition* condition) {
  return log.shared_conditions[reinterpret_cast<uintptr_t>(condition) / sizeof(Condition) %
                               log.shared_conditions.size()];
}

template <class Await>
int timed_await(Condition* condition, const Mutex* mutex, Await await) {
  waits::Log* log = wait_log();
  if (log != nullptr && is_in_gil(condition)) {
    note_gil_wait();
    return await();
  }
  if (log == nullptr || !notes_waits()) return await();
  followed.add(condition);
  const bool shared = is_shared(mutex);
  if (shared) shared_place(*log, condition) = reinterpret_cast<uintptr_t>(condition);
  const TimedCall call;
  const int result = await();
  call.end(result == 0 ? Call::Await : Call::TimedOut, channel_at(condition, shared));
  return result;
}

bool is_shared(waits::Log& log, const Condition* condition) {
  return shared_place(log, condition) == reinterpret_cast<uintptr_t>(condition);
}

[[gnu::noinline]] int noted_wake(Condition* condition, Call call, Next<int(Condition*)>& next,
                                 waits::Log& log) {
  if (is_in_gil(condition)) {
    condition == &gil.load()->dropped ? note_gil_dropped() : note_gil_taken();
  } else {
    followed.use(condition);
    note_now(call, channel_at(condition, is_shared(log, condition)));
  }
  return next.jump(condition);
}

[[gnu::always_inline]] inline int wake(Condition* condition, Call call,
                                       Next<int(Condition*)>& next) {
  waits::Log* log = wait_log();
  if (log != nullptr && (is_in_gil(condition) || followed.has(condition) ||
                         is_shared(*log, condition))) [[unlikely]] {
    return noted_wake(condition, call, next, *log);
  }
  return next.jump(condition);
}

int join_thread(pthread_t thread, void* value, Next<int(pthread_t, void*)>& next) {
  if (!notes_waits()) return next.get()(thread, value);
  const TimedCall call;
  const int result = next.get()(thread, value);
  if (result == 0) call.end(Call::Join, waits::make_channel(Medium::Memory, thread));
  return result;
}

}  // namespace

void forget_gil() {
  if (gil != nullptr) gil = nullptr;
}

PW_EXPORT int pthread_mutex_lock(Mutex* mutex) noexcept {
  return lock(mutex, next_lock);
}

PW_EXPORT int pthread_mutex_unlock(Mutex* mutex) noexcept {
  return unlock(mutex, next_unlock);
}

PW_EXPORT int pthread_cond_init(Condition* condition,
                                const pthread_condattr_t* attributes) noexcept {
  return next_init.get()(condition, attributes);
}

PW_EXPORT int pthread_cond_destroy(Condition* condition) noexcept {
  followed.remove(condition);
  if (is_in_gil(condition)) forget_gil();
  return next_destroy.get()(condition);
}

PW_EXPORT int pthread_cond_signal(Condition* condition) noexcept {
  return wake(condition, Call::WakeOne, next_signal);
}

PW_EXPORT int pthread_cond_broadcast(Condition* condition) noexcept {
  return wake(condition, Call::WakeAll, next_broadcast);
}

PW_EXPORT int pthread_cond_wait(Condition* condition, Mutex* mutex) {
  return timed_await(condition, mutex, [=] { return next_await.get()(condition, mutex); });
}

PW_EXPORT int pthread_cond_timedwait(Condition* condition, Mutex* mutex, const timespec* until) {
  look_for_gil(condition, mutex, __builtin_return_address(0));
  return timed_await(condition, mutex,
                     [=] { return next_timed_await.get()(condition, mutex, until); });
}

extern "C" int wrap_cond_clockwait(Condition* condition, Mutex* mutex, clockid_t clock,
                                   const timespec* until) {
  return timed_await(condition, mutex,
                     [=] { return next_clock_await.get()(condition, mutex, clock, until); });
}
PW_EXPORT_VERSION(wrap_cond_clockwait, pthread_cond_clockwait, 30);
PW_EXPORT_VERSION(wrap_cond_clockwait, pthread_cond_clockwait, 34);

PW_EXPORT int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  if (!notes_waits()) return next_barrier.get()(barrier);
  // glibc keeps FUTEX_SHARED in the fourth word.
  const uint64_t channel = channel_at(barrier, reinterpret_cast<const int*>(barrier)[3] != 0);
  const TimedCall call;
  const int result = next_barrier.get()(barrier);
  call.end(Call::Barrier, channel);
  return result;
}

PW_EXPORT int pthread_join(pthread_t thread, void** value) {
  return join_thread(thread, static_cast<void*>(value), next_join);
}

extern "C" int wrap_mtx_lock(Mutex* mutex) {
  return lock(mutex, next_mtx_lock);
}
PW_EXPORT_C11(mtx_lock);

extern "C" int wrap_mtx_unlock(Mutex* mutex) {
  return unlock(mutex, next_mtx_unlock);
}
PW_EXPORT_C11(mtx_unlock);

extern "C" int wrap_cnd_signal(Condition* condition) {
  return wake(condition, Call::WakeOne, next_cnd_signal);
}
PW_EXPORT_C11(cnd_signal);

extern "C" int wrap_cnd_broadcast(Condition* condition) {
  return wake(condition, Call::WakeAll, next_cnd_broadcast);
}
PW_EXPORT_C11(cnd_broadcast);

extern "C" int wrap_cnd_wait(Condition* condition, Mutex* mutex) {
  return timed_await(condition, mutex, [=] { return next_cnd_wait.get()(condition, mutex); });
}
PW_EXPORT_C11(cnd_wait);

extern "C" int wrap_cnd_timedwait(Condition* condition, Mutex* mutex, const timespec* until) {
  return timed_await(condition, mutex,
                     [=] { return next_cnd_timedwait.get()(condition, mutex, until); });
}
PW_EXPORT_C11(cnd_timedwait);

extern "C" int wrap_thrd_join(pthread_t thread, int* value) {
  return join_thread(thread, value, next_thrd_join);
}
PW_EXPORT_C11(thrd_join);

}  // namespace perfwrap::shim
