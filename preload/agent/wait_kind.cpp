#include "preload/agent/wait_kind.h"

#include <sys/syscall.h>

#include "catalog/system.h"

namespace perfwrap::agent {
namespace {

using enum spool::State;

WaitKind kind_of_function(char state, std::string_view wchan) {
  if (contains_any(wchan, catalog::kLockWaits)) return {OnLock};
  if (contains_any(wchan, catalog::kOpenWaits)) return {OnWorker, true};
  if (contains_any(wchan, catalog::kLocalWaits)) return {OnWorker};
  if (contains_any(wchan, catalog::kSleeps)) return {Asleep};
  return {state == 'D' || contains_any(wchan, catalog::kStorageWaits) ? OnStorage : Unknown};
}

WaitKind kind_of_file(const std::string& file) {
  if (file.starts_with("socket:")) return {OnWorker, true};
  if (file.starts_with("pipe:") || contains(file, "[eventfd]")) return {OnWorker};
  if (contains(file, "[timerfd]") || contains(file, "[signalfd]")) return {Asleep};
  if (file.starts_with("/dev/")) return {OnWorker, true};
  return {file.starts_with('/') ? OnStorage : Unknown};
}

WaitKind kind_of_call(const SystemCall& call, const WaitSources& sources) {
  // Python before 3.11 sleeps in a select on no descriptors.
  const WaitKind polling =
      call.arguments == std::array<uint64_t, 2>{} ? WaitKind{Asleep} : WaitKind{OnWorker, true};
  switch (call.number) {
    case SYS_futex:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_flock:
    case SYS_fcntl:
      return {OnLock};
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
      return {Asleep};
    case SYS_wait4:
    case SYS_waitid:
    case SYS_clone:
    case SYS_msgrcv:
    case SYS_msgsnd:
      return {OnWorker};
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_epoll_pwait:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendto:
    case SYS_sendmsg:
      return polling;
    case SYS_read:
    case SYS_write:
    case SYS_readv:
    case SYS_writev:
      return kind_of_file(sources.file(call.arguments[0]));
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_ftruncate:
    case SYS_fallocate:
    case SYS_fstat:
    case SYS_newfstatat:
    case SYS_getdents64:
    case SYS_openat:
    case SYS_close:
    case SYS_unlinkat:
    case SYS_mkdirat:
    case SYS_renameat:
    case SYS_faccessat:
    case SYS_io_getevents:
      return {OnStorage};
#ifdef SYS_poll  // newer processors have only the calls above
    case SYS_poll:
    case SYS_select:
    case SYS_epoll_wait:
      return polling;
    case SYS_pause:
      return {Asleep};
    case SYS_vfork:
      return {OnWorker};
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_unlink:
    case SYS_mkdir:
    case SYS_rename:
    case SYS_access:
      return {OnStorage};
#endif
    default:
      return {};
  }
}

}  // namespace

WaitKind classify_wait(char state, const std::string& wchan, const WaitSources& sources) {
  if (state == 'R') return {Runnable};
  if (state == 'T' || state == 't') return {Asleep};
  // Of a program's own threads, only one that waits for a file server is in this state.
  if (state == 'I') return {OnStorage};
  const WaitKind named = kind_of_function(state, wchan);
  if (named.state != Unknown && !contains_any(wchan, catalog::kAmbiguousWaits)) return named;
  const std::optional<SystemCall> call = sources.call();
  const WaitKind called = call ? kind_of_call(*call, sources) : WaitKind{};
  return called.state != Unknown ? called : named;
}

}  // namespace perfwrap::agent
