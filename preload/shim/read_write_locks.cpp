// Locks that readers share, as std::shared_mutex is.
#include <pthread.h>

#include "preload/shim/followed.h"
#include "preload/shim/next.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

using Lock = pthread_rwlock_t;
using NextCall = Next<int(Lock*)>;

constinit NextCall next_read{"pthread_rwlock_rdlock"}, next_write{"pthread_rwlock_wrlock"},
    next_unlock{"pthread_rwlock_unlock"};

// In the lock's first word, from glibc 2.25 on. Before, that word is nearly always 0, so no wait is
// noted. Trying the lock first would tell on any version, but can hang it in 2.25 to 2.28.
constexpr uint32_t kHasWriter = 2, kHasReaders = ~uint32_t{7};

bool has_any(const Lock* lock, uint32_t holders) {
  return (__atomic_load_n(reinterpret_cast<const uint32_t*>(lock), __ATOMIC_RELAXED) & holders) !=
         0;
}

uint64_t channel_of(const Lock* lock) {
  return channel_at(lock, lock->__data.__shared != 0);
}

[[gnu::noinline]] int timed_lock(Lock* lock, NextCall& next, bool is_held, uint32_t sharing) {
  if (!notes_waits()) return next.jump(lock);
  is_held ? followed.add(lock) : followed.use(lock);
  const TimedCall call;
  const int result = next.jump(lock);
  if (result == 0)
    call.end(Call::Lock, channel_of(lock), sharing | (is_held ? waits::kWasHeld : 0));
  return result;
}

[[gnu::always_inline]] inline int take(Lock* lock, NextCall& next, uint32_t rivals,
                                       uint32_t sharing) {
  if (const bool is_held = has_any(lock, rivals); is_held || followed.has(lock)) [[unlikely]] {
    return timed_lock(lock, next, is_held, sharing);
  }
  return next.jump(lock);
}

[[gnu::noinline]] int noted_unlock(Lock* lock) {
  note_now(Call::Unlock, channel_of(lock));
  return next_unlock.jump(lock);
}

}  // namespace

PW_EXPORT int pthread_rwlock_rdlock(Lock* lock) noexcept {
  return take(lock, next_read, kHasWriter, waits::kIsShared);
}

PW_EXPORT int pthread_rwlock_wrlock(Lock* lock) noexcept {
  return take(lock, next_write, kHasWriter | kHasReaders, 0);
}

PW_EXPORT int pthread_rwlock_unlock(Lock* lock) noexcept {
  return followed.has(lock) ? noted_unlock(lock) : next_unlock.jump(lock);
}

}  // namespace perfwrap::shim
