// Exclusive locks on files. Of those on a range, only the ones that reach to the file's end are
// noted: any two of them overlap, so the file can stand for the lock.
#include <sys/file.h>
#include <sys/stat.h>

#include "preload/shim/descriptors.h"
#include "preload/shim/next.h"
#include "preload/shim/seccomp.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

// F_OFD_SETLK and F_OFD_SETLKW, which older headers lack.
constexpr int kTryOpenFileLock = 37, kAwaitOpenFileLock = 38;

using Control = int(int, int, ...);
constinit Next<Control> next_fcntl{"fcntl"}, next_fcntl64{"fcntl64"};
constinit Next<int(int, int, off_t)> next_lockf{"lockf"}, next_lockf64{"lockf64"};
constinit Next<int(int, int)> next_flock{"flock"};

// SQLite locks and unlocks around each transaction, and never waits in fcntl. It is spared fstat.
std::atomic<bool> has_waited_in_fcntl;

// Not inline, so that the stat has left the stack before the event is noted.
[[gnu::noinline]] uint64_t channel_of_file(int fd) {
  struct stat info {};
  const Permit permit;
  return permit && system_call(SYS_fstat, fd, &info) == 0
             ? waits::make_channel(Medium::File, info.st_ino ^ info.st_dev << 40)
             : 0;
}

template <class Change>
int change_lock(int fd, bool releases, Change change) {
  const uint64_t channel = notes_waits() ? channel_of_file(fd) : 0;
  if (channel != 0 && releases) note_now(Call::Unlock, channel);
  if (channel == 0 || releases) return change();
  const TimedCall call;
  const int result = change();
  result == 0 ? call.end(Call::Lock, channel, 1) : note_miss(waits::kAnyFileLock);
  return result;
}

int lock_rest(Next<int(int, int, off_t)>& next, int fd, int command, off_t length) {
  const auto change = [&] { return next.get()(fd, command, length); };
  return command == F_TEST || length != 0 ? change() : change_lock(fd, command == F_ULOCK, change);
}

// A bad pointer must give EFAULT, so the range is read only once the kernel has accepted it.
[[gnu::noinline]] int lock_range(Control* next, int fd, int command, const struct flock* range) {
  if (command == F_SETLKW || command == kAwaitOpenFileLock) has_waited_in_fcntl = true;
  if (!has_waited_in_fcntl) {
    const int tried = next(fd, command, range);
    if (tried != 0) note_miss(waits::kAnyFileLock);
    return tried;
  }
  const TimedCall call;
  const int result = next(fd, command, range);
  if (result != 0) note_miss(waits::kAnyFileLock);
  if (result != 0 || range->l_len != 0 || range->l_type == F_RDLCK) return result;
  const uint64_t channel = channel_of_file(fd);
  const bool releases = range->l_type == F_UNLCK;
  if (channel != 0) call.end(releases ? Call::Unlock : Call::Lock, channel, releases ? 0 : 1);
  return result;
}

int control(Control* next, int fd, int command, void* argument) {
  const bool locks = command == F_SETLK || command == F_SETLKW || command == kTryOpenFileLock ||
                     command == kAwaitOpenFileLock;
  if (locks && notes_waits())
    return lock_range(next, fd, command, static_cast<const struct flock*>(argument));
  if (command != F_DUPFD && command != F_DUPFD_CLOEXEC) return next(fd, command, argument);
  const int copy = next(fd, command, argument);
  forget_descriptor(copy);
  return copy;
}

}  // namespace

PW_EXPORT int flock(int fd, int operation) noexcept {
  const auto change = [=] { return next_flock.get()(fd, operation); };
  if ((operation & LOCK_SH) != 0) return change();
  return change_lock(fd, (operation & LOCK_UN) != 0, change);
}

// These are declared here: the headers may rename them, and fcntl is variadic, which makes no
// difference for an integer argument.
PW_EXPORT int wrap_fcntl(int fd, int command, void* argument) asm("fcntl");
PW_EXPORT int wrap_fcntl64(int fd, int command, void* argument) asm("fcntl64");
PW_EXPORT int wrap_lockf(int fd, int command, off_t length) asm("lockf");
PW_EXPORT int wrap_lockf64(int fd, int command, off_t length) asm("lockf64");

int wrap_fcntl(int fd, int command, void* argument) {
  return control(next_fcntl.get(), fd, command, argument);
}

// glibc has it since 2.28. With 64 bits the two are the same.
int wrap_fcntl64(int fd, int command, void* argument) {
  Control* next = next_fcntl64.get();
  return control(next != nullptr ? next : next_fcntl.get(), fd, command, argument);
}

int wrap_lockf(int fd, int command, off_t length) {
  return lock_rest(next_lockf, fd, command, length);
}

int wrap_lockf64(int fd, int command, off_t length) {
  return lock_rest(next_lockf64, fd, command, length);
}

}  // namespace perfwrap::shim
