// Sleeps, and the calls that wait for any of several descriptors.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/time.h>

#include <optional>

#include "preload/shim/next.h"
#include "preload/shim/seccomp.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

constinit Next<int(const timespec*, timespec*)> next_nanosleep{"nanosleep"},
    next_thrd_sleep{"thrd_sleep"};
constinit Next<int(clockid_t, int, const timespec*, timespec*)> next_clock_nanosleep{
    "clock_nanosleep"};
constinit Next<int(useconds_t)> next_usleep{"usleep"};
constinit Next<unsigned(unsigned)> next_sleep{"sleep"};
constinit Next<int(pollfd*, nfds_t, int)> next_poll{"poll"};
constinit Next<int(pollfd*, nfds_t, const timespec*, const sigset_t*)> next_ppoll{"ppoll"};
// Numerical Recipes has a select of its own, which takes other arguments and returns a float.
constinit Next<long(long, long, long, long, const timeval*, long)> next_select{"select"};
constinit NextIsGlibcs is_glibcs_select{"select"};
constinit Next<int(int, epoll_event*, int, int)> next_epoll_wait{"epoll_wait"};
constinit Next<int(int, epoll_event*, int, int, const sigset_t*)> next_epoll_pwait{"epoll_pwait"};

constinit Next<int(int, int, int, epoll_event*)> next_epoll_ctl{"epoll_ctl"};

// `asked_ns` is called only after a whole sleep, which shows that its arguments can be read.
template <class Sleep, class Asked>
auto timed_sleep(Sleep sleep, Asked asked_ns) {
  if (!notes_waits()) return sleep();
  const TimedCall call;
  const auto result = sleep();
  const int64_t asked_us = result == 0 ? asked_ns() / 1000 : 0;
  call.end(Call::Sleep, 0, asked_us > 0 && asked_us < INT32_MAX ? asked_us : 0);
  return result;
}

int64_t length_ns(const timespec* time) {
  return time->tv_sec * 1'000'000'000 + time->tv_nsec;
}

// Nothing outside a burst, where it is not worth a system call.
std::optional<int64_t> time_in_burst(clockid_t clock) {
  if (open_log() == nullptr) return std::nullopt;
  const Permit permit;
  return permit ? std::optional(clock_ns(clock)) : std::nullopt;
}

// One that does not wait is left out: a loop of those would use up a burst at once.
template <class Poll>
int timed_poll(bool waits, bool has_descriptors, Poll poll, uint64_t channel = 0) {
  if (!notes_waits()) return poll();
  if (!waits) {
    const int ready = poll();
    // An event loop looks without waiting when it has other work to do.
    if (ready == 0 && (channel == 0 || channel != waiter.loop_channel)) note_miss();
    return ready;
  }
  if (channel != 0) waiter.loop_channel = channel;
  const TimedCall call;
  const int ready = poll();
  call.end(!has_descriptors ? Call::Sleep
           : ready == 0     ? Call::TimedOut
                            : Call::Poll,
           ready > 0 ? channel : 0);
  return ready;
}

// Nothing else in memory has so low an address.
uint64_t epoll_channel(int fd) {
  return waits::make_channel(Medium::Memory, static_cast<uint32_t>(fd) + uint64_t{1});
}

[[gnu::noinline]] long timed_select(long count, long in, long out, long other,
                                    const timeval* timeout) {
  return timed_poll(timeout == nullptr || timeout->tv_sec != 0 || timeout->tv_usec != 0,
                    static_cast<int>(count) != 0, [=] {
                      return static_cast<int>(next_select.get()(count, in, out, other, timeout, 0));
                    });
}

}  // namespace

PW_EXPORT int nanosleep(const timespec* time, timespec* left) {
  return timed_sleep([=] { return next_nanosleep.get()(time, left); },
                     [=] { return length_ns(time); });
}

// It was never in libpthread, and so has only one version.
extern "C" int wrap_thrd_sleep(const timespec* time, timespec* left) {
  return timed_sleep([=] { return next_thrd_sleep.get()(time, left); },
                     [=] { return length_ns(time); });
}
PW_EXPORT_VERSION(wrap_thrd_sleep, thrd_sleep, 28);

PW_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  const std::optional<int64_t> from_ns = (flags & TIMER_ABSTIME) != 0 ? time_in_burst(clock) : 0;
  return timed_sleep([=] { return next_clock_nanosleep.get()(clock, flags, time, left); },
                     [=] { return from_ns ? length_ns(time) - *from_ns : 0; });
}

PW_EXPORT int usleep(useconds_t time) {
  return timed_sleep([=] { return next_usleep.get()(time); }, [=] { return int64_t{time} * 1000; });
}

PW_EXPORT unsigned sleep(unsigned seconds) {
  return timed_sleep([=] { return next_sleep.get()(seconds); },
                     [=] { return int64_t{seconds} * 1'000'000'000; });
}

PW_EXPORT int poll(pollfd* fds, nfds_t count, int timeout) {
  return timed_poll(timeout != 0, count != 0, [=] { return next_poll.get()(fds, count, timeout); });
}

PW_EXPORT int ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* signals) {
  return timed_poll(timeout == nullptr || timeout->tv_sec != 0 || timeout->tv_nsec != 0, count != 0,
                    [=] { return next_ppoll.get()(fds, count, timeout, signals); });
}

PW_EXPORT long wrap_select(long a, long b, long c, long d, const timeval* timeout,
                           long f) asm("select");
long wrap_select(long a, long b, long c, long d, const timeval* timeout, long f) {
  if (is_glibcs_select.get()) return timed_select(a, b, c, d, timeout);
  return next_select.get()(a, b, c, d, timeout, f);
}

// A change to what a descriptor is watched for can end another thread's wait.
PW_EXPORT int epoll_ctl(int fd, int operation, int watched, epoll_event* event) noexcept {
  if (operation == EPOLL_CTL_MOD) note_now(Call::WakeOne, epoll_channel(fd));
  return next_epoll_ctl.get()(fd, operation, watched, event);
}

PW_EXPORT int epoll_wait(int fd, epoll_event* events, int most, int timeout) {
  return timed_poll(
      timeout != 0, true, [=] { return next_epoll_wait.get()(fd, events, most, timeout); },
      epoll_channel(fd));
}

PW_EXPORT int epoll_pwait(int fd, epoll_event* events, int most, int timeout,
                          const sigset_t* signals) {
  return timed_poll(
      timeout != 0, true,
      [=] { return next_epoll_pwait.get()(fd, events, most, timeout, signals); },
      epoll_channel(fd));
}

}  // namespace perfwrap::shim
