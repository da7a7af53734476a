// Reports the end of a killed process. It cannot itself, and its parent often reaps it before the
// agent looks. Also hides the agent's keeper. These are called from signal handlers, and the waits
// stay cancellation points.
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "preload/shim/guarded.h"
#include "preload/shim/next.h"
#include "preload/shim/session.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

constinit Next<pid_t(pid_t, int*, int)> next_waitpid{"waitpid"};
constinit Next<pid_t(int*, int, rusage*)> next_wait3{"wait3"};
constinit Next<pid_t(pid_t, int*, int, rusage*)> next_wait4{"wait4"};
constinit Next<int(idtype_t, id_t, siginfo_t*, int)> next_waitid{"waitid"};
constinit Next<int(pid_t, int)> next_kill{"kill"};

// A pool's workers are killed together, so the agent reads them all before the first.
void announce_kill(pid_t pid) {
  constexpr uint64_t kTogetherNs = 20'000'000;
  static constinit std::atomic<uint64_t> last_kill_ns;
  journal::Event event = make_event(journal::Kind::AboutToKill);
  event.other = pid;
  const uint64_t before_ns = last_kill_ns.exchange(event.time_ns);
  if (event.time_ns > before_ns + kTogetherNs) post_for_reading(event, before_ns);
}

bool has_child(idtype_t which, int options) {
  return system_call(SYS_waitid, which, 0, nullptr, WEXITED | WNOHANG | WNOWAIT | options,
                     nullptr) == 0;
}

// The keeper has no exit signal, so only a wait for such children would find it, and never end. The
// job's own of that kind are told from it by their process group.
bool awaits_only_keeper(bool is_for_any, int options) {
  const journal::Journal* journal = joined();
  if (!is_for_any || (options & (__WALL | __WCLONE)) == 0 || journal == nullptr ||
      journal->has_keeper == 0)
    return false;
  const Permit permit;
  if (!permit || journal->founder_pid != own_pid() || has_child(P_PGID, __WCLONE) ||
      ((options & __WALL) != 0 && has_child(P_ALL, 0)))
    return false;
  errno = ECHILD;
  return true;
}

pid_t note_reaped(pid_t child, const int* status) {
  if (child <= 0 || status == nullptr || !WIFSIGNALED(*status) || joined() == nullptr) return child;
  guarded([child, signal = WTERMSIG(*status)] {
    journal::Event event = make_event(journal::Kind::ChildKilled);
    event.other = child;
    event.signal = signal;
    post(event);
  });
  return child;
}

template <class Reap>
[[gnu::always_inline]] inline pid_t timed_reap(Reap reap) {
  if (!notes_waits()) return reap();
  const TimedCall call;
  const pid_t child = reap();
  if (child > 0) call.end(Call::Reap, waits::make_channel(Medium::None, child));
  if (child == 0) note_miss();
  return child;
}

}  // namespace

PW_EXPORT int kill(pid_t pid, int signal) noexcept {
  if (pid > 0 && (signal == SIGTERM || signal == SIGKILL) && joined() != nullptr)
    guarded([pid] { announce_kill(pid); });
  return next_kill.get()(pid, signal);
}

PW_EXPORT pid_t waitpid(pid_t pid, int* status, int options) {
  if (awaits_only_keeper(pid == -1, options)) return -1;
  return note_reaped(timed_reap([=] { return next_waitpid.get()(pid, status, options); }), status);
}

PW_EXPORT pid_t wait3(int* status, int options, rusage* usage) noexcept {
  if (awaits_only_keeper(true, options)) return -1;
  return note_reaped(timed_reap([=] { return next_wait3.get()(status, options, usage); }), status);
}

PW_EXPORT pid_t wait4(pid_t pid, int* status, int options, rusage* usage) noexcept {
  if (awaits_only_keeper(pid == -1, options)) return -1;
  const pid_t child = timed_reap([=] { return next_wait4.get()(pid, status, options, usage); });
  return note_reaped(child, status);
}

PW_EXPORT int waitid(idtype_t which, id_t id, siginfo_t* info, int options) {
  if (awaits_only_keeper(which == P_ALL, options)) return -1;
  return next_waitid.get()(which, id, info, options);
}

}  // namespace perfwrap::shim
