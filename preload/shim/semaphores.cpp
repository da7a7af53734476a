// Semaphores, of which Python makes its locks and multiprocessing its queues.
#include <semaphore.h>

#include "preload/shim/followed.h"
#include "preload/shim/next.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

constinit Next<int(sem_t*)> next_post{"sem_post"}, next_wait{"sem_wait"}, next_try{"sem_trywait"};
constinit Next<int(sem_t*, const timespec*)> next_timed_wait{"sem_timedwait"};
constinit Next<int(sem_t*, clockid_t, const timespec*)> next_clock_wait{"sem_clockwait"};
constinit Next<sem_t*(const char*, int, mode_t, unsigned)> next_open{"sem_open"};

// Since 2.21, glibc keeps the value in the first word, the waiters in the second, and FUTEX_SHARED
// in the third.
uint32_t word_of(const sem_t* semaphore, size_t word) {
  return __atomic_load_n(reinterpret_cast<const uint32_t*>(semaphore) + word, __ATOMIC_RELAXED);
}
bool is_shared(const sem_t* semaphore) {
  return word_of(semaphore, 2) == 128;
}

// A process that opens a semaphore by its name gets it at an address of its own.
struct Named {
  std::atomic<const sem_t*> semaphore;
  std::atomic<uint64_t> name;
};
constinit std::array<Named, 1024> named{};

// Each has a page of its own, and neighbours get neighbouring pages.
Named& named_at(const sem_t* semaphore) {
  return named[reinterpret_cast<uintptr_t>(semaphore) / 4096 % named.size()];
}

uint64_t channel_of(const sem_t* semaphore) {
  const Named& entry = named_at(semaphore);
  return is_shared(semaphore) && entry.semaphore == semaphore
             ? waits::make_channel(Medium::SharedMemory, entry.name)
             : channel_at(semaphore, is_shared(semaphore));
}

[[gnu::always_inline]] inline bool is_noted(const sem_t* semaphore) {
  return followed.has(semaphore) || word_of(semaphore, 1) != 0 || is_shared(semaphore);
}

template <class Wait>
[[gnu::noinline]] int timed_take(sem_t* semaphore, bool waits, Wait wait) {
  if (!notes_waits()) return wait();
  const uint32_t value = word_of(semaphore, 0);
  if ((waits && value == 0) || word_of(semaphore, 1) != 0) {
    followed.add(semaphore);
  } else if (followed.has(semaphore)) {
    followed.use(semaphore);
  }
  // The thread that posts may free it as soon as this one has it.
  const uint64_t channel = channel_of(semaphore);
  const TimedCall call;
  const int result = wait();
  if (result == 0 || waits) {
    call.end(result == 0 ? Call::Take : Call::TimedOut, channel, value);
  } else {
    note_miss(channel);
  }
  return result;
}

template <class Wait>
[[gnu::always_inline]] inline int take(sem_t* semaphore, Wait wait) {
  return word_of(semaphore, 0) == 0 || is_noted(semaphore) ? timed_take(semaphore, true, wait)
                                                           : wait();
}

[[gnu::noinline]] int noted_post(sem_t* semaphore) {
  if (notes_waits()) {
    const uint64_t channel = channel_of(semaphore);
    withdraw_miss(channel);
    note_now(Call::Post, channel, word_of(semaphore, 0));
  }
  return next_post.jump(semaphore);
}

}  // namespace

PW_EXPORT int sem_post(sem_t* semaphore) noexcept {
  if (is_noted(semaphore)) return noted_post(semaphore);
  return next_post.jump(semaphore);
}

PW_EXPORT int sem_trywait(sem_t* semaphore) noexcept {
  const auto take_now = [=] { return next_try.jump(semaphore); };
  return is_noted(semaphore) ? timed_take(semaphore, false, take_now) : take_now();
}

PW_EXPORT int sem_wait(sem_t* semaphore) {
  return take(semaphore, [=] { return next_wait.jump(semaphore); });
}

PW_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* until) {
  return take(semaphore, [=] { return next_timed_wait.get()(semaphore, until); });
}

extern "C" int wrap_sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* until) {
  return take(semaphore, [=] { return next_clock_wait.get()(semaphore, clock, until); });
}
PW_EXPORT_VERSION(wrap_sem_clockwait, sem_clockwait, 30);
PW_EXPORT_VERSION(wrap_sem_clockwait, sem_clockwait, 34);

// glibc's is variadic, which makes no difference for integer arguments.
PW_EXPORT sem_t* wrap_sem_open(const char* name, int flags, mode_t mode,
                               unsigned value) asm("sem_open");
sem_t* wrap_sem_open(const char* name, int flags, mode_t mode, unsigned value) {
  sem_t* semaphore = next_open.get()(name, flags, mode, value);
  if (semaphore == SEM_FAILED) return semaphore;
  uint64_t hash = 1;
  for (; *name != 0; ++name) hash = hash_of(hash, name, 1);
  named_at(semaphore).name = hash;
  named_at(semaphore).semaphore = semaphore;
  return semaphore;
}

}  // namespace perfwrap::shim
